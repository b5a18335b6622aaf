// Package mock stands in for a provider in tests: it makes objects up, and calls nothing that could touch a real one.
package mock

import (
	"bytes"
	"context"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// marker is the private data of a made-up object.
var marker = []byte(`{"loam":"mock"}`)

// MadeUp reports whether an object with this private data exists only in a test's state.
func MadeUp(private []byte) bool { return bytes.Equal(private, marker) }

// Private is the private data that makes an object a made-up one.
func Private() []byte { return bytes.Clone(marker) }

// Provider serves one instance. Whatever the run says, a made-up object never reaches the real provider, where its id
// could name something that exists; and a real object is changed only where the instance is not mocked.
type Provider struct {
	// Provider is the real one. It always validates.
	provider.Provider
	// Configured is false if the whole provider is mocked.
	Configured bool
	// Active means that the instance is mocked or overridden in this run.
	Active bool
	Schema *schema.Block
	// Values gives objects with values for computed attributes, strongest first.
	Values func() ([]cty.Value, hcl.Diagnostics)
	// Restate has the strongest values hold for an object that an earlier run made up, too.
	Restate bool
	// Early reports whether a new object's computed attributes are known in its plan.
	Early func() bool
	// Seed decides the strings that are made up, so that planning again gives the same.
	Seed string
}

func (p *Provider) handles(private []byte) bool { return p.Active || MadeUp(private) }

// Upgrade decodes what was stored, which cannot be of an older schema.
func (p *Provider) Upgrade(ctx context.Context, stored provider.Stored) (provider.Snapshot, hcl.Diagnostics) {
	if !p.handles(stored.Private) || p.Configured && !MadeUp(stored.Private) {
		return p.Provider.Upgrade(ctx, stored)
	}
	v, err := p.Schema.FromJSON(stored.JSON)
	if err != nil {
		return provider.Snapshot{}, diag.Error(nil, "Stored object cannot be read", "%s.", value.ErrorText(err))
	}
	return provider.Snapshot{Value: v, Private: stored.Private}, nil
}

// Read finds a mocked object as it was.
func (p *Provider) Read(ctx context.Context, req provider.ReadRequest) (provider.Snapshot, hcl.Diagnostics) {
	if !p.handles(req.Prior.Private) {
		return p.Provider.Read(ctx, req)
	}
	if !p.Restate || !MadeUp(req.Prior.Private) {
		return req.Prior, nil
	}
	layers, _ := p.Values() // fill reports the same
	attrs := req.Prior.Value.AsValueMap()
	for name := range layers[0].AsValueMap() {
		if attr := p.Schema.Attributes[name]; attr != nil && attr.Computed {
			attrs[name] = cty.UnknownVal(attr.ImpliedType())
		}
	}
	var diags hcl.Diagnostics
	req.Prior.Value, diags = p.fill(cty.ObjectVal(attrs), isUnknown, false)
	return req.Prior, diags
}

func isUnknown(v cty.Value) bool { return !v.IsKnown() }

// Plan accepts what is proposed, and never asks for a replacement. Its answers claim the allowances of SDKv2,
// since a schema alone does not say enough to keep every rule.
func (p *Provider) Plan(ctx context.Context, req provider.PlanRequest) (provider.Planned, hcl.Diagnostics) {
	creates := req.Prior.Value.IsNull()
	madeUp := MadeUp(req.Prior.Private)
	if creates && madeUp {
		req.Prior.Private = nil
		madeUp = false
	}
	if !madeUp && !p.Active {
		return p.Provider.Plan(ctx, req)
	}
	if !madeUp && !creates {
		return provider.Planned{}, refuseReal()
	}
	planned := provider.Planned{Snapshot: req.Prior, Legacy: true}
	var diags hcl.Diagnostics
	req.Proposed = p.Schema.Trim(req.Proposed)
	planned.Value = req.Proposed
	switch {
	case creates:
		planned.Private = marker
		planned.Value, diags = p.fill(req.Proposed, cty.Value.IsNull, !p.Early())
	case !req.Proposed.IsNull() && !value.Equal(req.Proposed, req.Prior.Value):
		planned.Value, diags = p.fill(req.Proposed, cty.Value.IsNull, false)
	}
	return planned, diags
}

func refuseReal() hcl.Diagnostics {
	return diag.Error(nil, "A mock cannot change a real object",
		"An earlier run made this object with the real provider. Give one of the runs a state_key of its own.")
}

// Apply gives values to what the plan left unknown.
func (p *Provider) Apply(ctx context.Context, req provider.ApplyRequest) (provider.Applied, hcl.Diagnostics) {
	switch deletes, madeUp := req.Planned.Value.IsNull(), MadeUp(req.Planned.Private); {
	case deletes && madeUp:
		return provider.Applied{Snapshot: provider.Snapshot{Value: req.Planned.Value}}, nil
	case deletes && p.Active:
		return provider.Applied{Snapshot: provider.Snapshot{Value: req.Prior, Private: req.Planned.Private}}, refuseReal()
	case !p.handles(req.Planned.Private):
		return p.Provider.Apply(ctx, req)
	}
	applied := provider.Applied{Snapshot: req.Planned, Legacy: true}
	var diags hcl.Diagnostics
	applied.Value, diags = p.fill(req.Planned.Value, isUnknown, false)
	return applied, diags
}

// Import makes up an object with the id.
func (p *Provider) Import(ctx context.Context, typeName, id string, identity cty.Value) ([]provider.Imported, hcl.Diagnostics) {
	if !p.Active {
		return p.Provider.Import(ctx, typeName, id, identity)
	}
	attrs := p.Schema.Empty().AsValueMap()
	if known, has := attrs["id"]; has && id != "" && known.Type() == cty.String {
		attrs["id"] = cty.StringVal(id)
	}
	v, diags := p.fill(cty.ObjectVal(attrs), cty.Value.IsNull, false)
	return []provider.Imported{{Type: typeName, Snapshot: provider.Snapshot{Value: v, Private: marker}}}, diags
}

// ReadData completes the configuration.
func (p *Provider) ReadData(ctx context.Context, typeName string, config, meta cty.Value) (cty.Value, hcl.Diagnostics) {
	if !p.Active {
		return p.Provider.ReadData(ctx, typeName, config, meta)
	}
	return p.fill(config, cty.Value.IsNull, false)
}

// Inert is a Provider for ephemeral resources and actions, which are mocked only with their whole provider.
type Inert struct{ *Provider }

// OpenEphemeral completes the configuration.
func (p Inert) OpenEphemeral(_ context.Context, _ string, config cty.Value) (cty.Value, provider.Lease, hcl.Diagnostics) {
	v, diags := p.fill(config, cty.Value.IsNull, false)
	return v, provider.Lease{}, diags
}

// CloseEphemeral has nothing to close.
func (Inert) CloseEphemeral(context.Context, string, []byte) hcl.Diagnostics { return nil }

// PlanAction accepts any action.
func (Inert) PlanAction(context.Context, string, cty.Value) hcl.Diagnostics { return nil }

// InvokeAction does nothing.
func (Inert) InvokeAction(context.Context, string, cty.Value, func(string)) hcl.Diagnostics {
	return nil
}

// For is the stand-in for an instance of a mode.
func (p *Provider) For(mode addr.Mode) provider.Provider {
	if !p.Configured && (mode == addr.Ephemeral || mode == addr.Action) {
		return Inert{p}
	}
	return p
}

// Unwrap is the real provider, if calls go to it.
func (p *Provider) Unwrap() provider.Provider {
	if p.Active {
		return nil
	}
	return p.Provider
}
