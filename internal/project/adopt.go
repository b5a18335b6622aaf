package project

import (
	"context"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/project/spec"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/kube"
	"github.com/loam-iac/loam/internal/state"
)

// Adopt records all that Kusion had applied, or nothing. The run's document is the one that came with the list.
func (r *Run) Adopt(ctx context.Context, applied []spec.Applied) (diags hcl.Diagnostics) {
	stored := r.State.State()
	updates := make([]state.Update, len(applied))
	for i, res := range applied {
		at := addr.Object{Instance: res.Addr}
		if stored.Objects[at] != nil {
			return diag.Error(&res.Range, "Resource already managed", "State already holds %s. Adopt into a new folder or workspace.", at)
		}
		record, more := r.adopted(ctx, res)
		updates[i] = state.Update{Addr: at, Object: record}
		diags = append(diags, more...)
	}
	if diags.HasErrors() {
		return diags
	}
	r.explainImports(updates)
	return diag.Failure("State cannot be stored", r.State.Record(updates...))
}

// adopted takes the attributes to be of the schema's present version. Kusion records none, but it pins the provider's.
func (r *Run) adopted(ctx context.Context, res spec.Applied) (*state.Record, hcl.Diagnostics) {
	const summary = "Resource cannot be adopted"
	member := r.Program.Resource(res.Addr)
	binding, _, _ := r.Program.Binding(res.Addr)
	schemas, err := r.Providers.Schemas(ctx, binding.Provider)
	if err != nil {
		return nil, diag.Failure("Provider is not available", err)
	}
	subject := resource.Subject{
		Addr:   res.Addr,
		Server: addr.ProviderInstance{ProviderConfig: binding},
		Schema: schemas.Resource(addr.Managed, res.Addr.Type),
	}
	if subject.Schema == nil {
		return nil, diag.Error(&res.Range, summary, "The provider %s has no resource of the type %q.", binding.Provider, res.Addr.Type)
	}
	v, named := kube.Recorded(res.Attributes)
	if binding.Provider != addr.BuiltinKube {
		v, err = conform(res.Attributes, subject.Schema.Block.ImpliedType())
		if err != nil {
			return nil, diag.Error(&res.Range, summary, "The attributes of %s do not suit its type: %s.", spec.ID(res.Addr),
				value.ErrorText(err))
		}
	} else if !named {
		return nil, diag.Error(&res.Range, summary, "The attributes of %s do not name a Kubernetes object.", spec.ID(res.Addr))
	}
	base := state.Record{Origin: member.Origin, SkipDestroy: member.Borrowed, Edges: res.DependsOn}
	for _, on := range res.DependsOn {
		if on.Resource != res.Addr.Resource {
			base.Dependencies = append(base.Dependencies, on.Block())
		}
	}
	base.Dependencies = slices.Compact(base.Dependencies)
	return subject.Record(base, resource.WithSecrets(subject.Schema, provider.Snapshot{Value: v}, nil))
}

// conform gives plain JSON values their type, as reading state does: what is missing is null, and what the type lacks is dropped.
func conform(attributes cty.Value, ty cty.Type) (cty.Value, error) {
	attrs := map[string]cty.Value{}
	for name, want := range ty.AttributeTypes() {
		attrs[name] = cty.NullVal(want)
		if !attributes.Type().HasAttribute(name) {
			continue
		}
		var err error
		if v := attributes.GetAttr(name); want.HasDynamicTypes() {
			attrs[name], err = value.Convert(v, want)
		} else {
			attrs[name], err = value.FromJSON(provider.StripRemoved(value.AppendSimpleJSON(nil, v), want), want)
		}
		if err != nil {
			return cty.NilVal, cty.GetAttrPath(name).NewError(err)
		}
	}
	return cty.ObjectVal(attrs), nil
}
