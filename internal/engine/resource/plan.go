package resource

import (
	"context"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/ref"
	"github.com/loam-iac/loam/internal/provider"
)

// Config is a block's arguments without marks, and the paths in them that had one.
type Config struct {
	Value                cty.Value
	Sensitive, Ephemeral []cty.Path
}

// Request is what a change is planned from.
type Request struct {
	// Prior does not exist for a create. Its Private is passed on even then.
	Prior  Object
	Config Config
	Ignore Ignore
	// Replace forces a replacement.
	Replace bool
	// Overlook are dotted paths. An object that differs only in these is left unchanged.
	Overlook []string
}

// Outcome is a planned change. A replacement is always DeleteThenCreate here: its order is decided later.
type Outcome struct {
	Action  plan.Action
	Planned Object
	// Config is what the provider planned from, with the ignored changes taken out.
	Config       Config
	ReplacePaths []cty.Path
	// Adopts exists if a create takes over an object.
	Adopts Object
}

// Validate has the provider check the arguments as far as they are known.
func (s Subject) Validate(config Config) hcl.Diagnostics {
	return s.quietly(call{config: config}, func(ctx context.Context) hcl.Diagnostics { return s.validate(ctx, config) })
}

func (s Subject) validate(ctx context.Context, config Config) hcl.Diagnostics {
	return s.Provider.Validate(ctx, s.Addr.Mode, s.Addr.Type, config.Value)
}

// Plan validates the arguments, and works out what becomes of an object.
func (s Subject) Plan(req Request) (Outcome, hcl.Diagnostics) {
	var out Outcome
	diags := s.quietly(call{config: req.Config, prior: req.Prior}, func(ctx context.Context) hcl.Diagnostics {
		diags := s.validate(ctx, req.Config)
		if diags.HasErrors() {
			return diags
		}
		if s.overlooks(ctx, req) {
			out = Outcome{Action: plan.NoOp, Planned: req.Prior}
			return diags
		}
		var more hcl.Diagnostics
		out, more = s.plan(ctx, req)
		return append(diags, more...)
	})
	return out, diags
}

func (s Subject) plan(ctx context.Context, req Request) (Outcome, hcl.Diagnostics) {
	prior := req.Prior
	if !prior.Exists() {
		out, _, diags := s.ask(ctx, s.blank(prior.Private), req.Config, Ignore{})
		out.Action = plan.Create
		return out, diags
	}
	config := req.Config
	if req.Ignore.All || len(req.Ignore.Paths) > 0 {
		config.Value = s.Schema.Block.Untrim(config.Value)
		config = req.Ignore.config(s.Schema.Block, s.asConfigured(prior), config)
	}
	out, replace, diags := s.ask(ctx, prior, config, req.Ignore)
	if diags.HasErrors() {
		return out, diags
	}
	same := value.Equal(prior.Value, out.Planned.Value)
	replace = slices.DeleteFunc(replace, func(p cty.Path) bool {
		return !s.Schema.Block.IsWriteOnly(p) && (same || equalAt(p, prior.Value, out.Planned.Value))
	})
	switch {
	case req.Replace || len(replace) > 0:
		again, _, more := s.ask(ctx, s.blank(out.Planned.Private), req.Config, Ignore{})
		again.Action = plan.DeleteThenCreate
		again.ReplacePaths = replace
		again.Adopts = Object{}
		if kept := req.Ignore.secrets(prior); len(kept) > 0 && again.Planned.Exists() {
			// What was secret at an ignored path stays hidden in the plan, though the successor has a value of its own there.
			again.Planned = WithSecrets(s.Schema, again.Planned.Snapshot, append(kept, again.Planned.Sensitive...))
		}
		return again, append(diags, diag.Errors(more)...)
	case same && slices.EqualFunc(prior.Sensitive, out.Planned.Sensitive, cty.Path.Equals):
		out.Action = plan.NoOp
		out.Planned = prior
	default:
		out.Action = plan.Update
	}
	return out, diags
}

// asConfigured has a stored copy stand for its write-only argument, so that ignoring changes to that does not clear it.
func (s Subject) asConfigured(o Object) Object {
	if keeps := s.Schema.Keeps; keeps != nil {
		o.Value = s.Schema.Block.Untrim(keeps.AsConfigured(o.Value))
	}
	return o
}

func (s Subject) blank(private []byte) Object {
	o := s.None()
	o.Private = private
	return o
}

// ask makes one call, and checks the answer.
func (s Subject) ask(ctx context.Context, prior Object, config Config, ignore Ignore) (Outcome, []cty.Path, hcl.Diagnostics) {
	const summary = "Provider produced invalid plan"
	block := s.Schema.Block
	answer, diags := s.Provider.Plan(ctx, provider.PlanRequest{
		Type: s.Addr.Type, Prior: prior.Snapshot, Config: config.Value, Meta: s.Meta,
		Proposed: block.NullWriteOnly(block.Proposed(prior.Value, config.Value)),
	})
	switch {
	case diags.HasErrors():
		return Outcome{}, nil, diags
	case answer.Value.IsNull() || !answer.Value.IsKnown():
		return Outcome{}, nil, append(diags, s.fault(summary, "planned no object.")...)
	case answer.Legacy:
		answer.Value = ignore.paths(prior.Value, answer.Value)
	default:
		if errs := block.CheckPlan(prior.Value, config.Value, answer.Value); errs != nil {
			return Outcome{}, nil, append(diags, s.fault(summary, "planned what the configuration does not say:", errs...)...)
		}
	}
	if fault := s.noWriteOnly(answer.Value, summary); fault != nil {
		return Outcome{}, nil, append(diags, fault...)
	}
	if value.Infinite(answer.Value) {
		return Outcome{}, nil, append(diags, diag.Error(nil, "Object cannot be stored",
			"%s would hold an infinite number, which state has no way to write. Look for a division by zero.", s.Addr)...)
	}
	planned := WithSecrets(s.Schema, answer.Snapshot, append(config.storedSecrets(s), s.liveSecrets(prior)...))
	out := Outcome{Planned: planned, Config: config}
	if answer.Adopts.Type() != cty.NilType {
		out.Adopts = WithSecrets(s.Schema, provider.Snapshot{Value: answer.Adopts}, planned.Sensitive)
	}
	return out, answer.RequiresReplace, diags
}

// PlanDelete lets a provider that asks for it have its say on a delete. It gives the private data for the call that deletes.
func (s Subject) PlanDelete(prior Object) ([]byte, hcl.Diagnostics) {
	if !s.Traits.PlansDestroy {
		return prior.Private, nil
	}
	none := s.None().Value
	var private []byte
	diags := s.quietly(call{prior: prior}, func(ctx context.Context) hcl.Diagnostics {
		request := provider.PlanRequest{Type: s.Addr.Type, Prior: prior.Snapshot, Proposed: none, Config: none, Meta: s.Meta}
		answer, diags := s.Provider.Plan(ctx, request)
		private = answer.Private
		if !diags.HasErrors() && !answer.Value.IsNull() {
			diags = append(diags, s.fault("Provider produced invalid plan", "planned to keep an object that is to be deleted.")...)
		}
		return diags
	})
	return private, diags
}

// equalAt reports whether two values are known to be the same at a path. What is absent counts as null.
func equalAt(path cty.Path, a, b cty.Value) bool {
	a, inA := at(a, path)
	b, inB := at(b, path)
	if !inA || !inB {
		return (!inA || a.IsNull()) && (!inB || b.IsNull())
	}
	return a.IsNull() && b.IsNull() || value.Equal(a, b)
}

// at follows a path leniently, as providers mix up attributes and keys. Within an unknown or a set, it gives that whole.
func at(v cty.Value, path cty.Path) (cty.Value, bool) {
	for _, step := range path {
		if !v.IsKnown() || v.Type().IsSetType() {
			break
		}
		next, diags := hcl.ApplyPath(v, cty.Path{step}, nil)
		if diags.HasErrors() {
			return cty.NilVal, false
		}
		v = next
	}
	return v, true
}

// Differences are the top-level attributes that are not known to be the same in two objects, in order.
func Differences(before, after cty.Value) []string {
	names := []string{}
	for name := range before.Type().AttributeTypes() {
		if !after.Type().HasAttribute(name) || !equalAt(nil, before.GetAttr(name), after.GetAttr(name)) {
			names = append(names, name)
		}
	}
	for name := range after.Type().AttributeTypes() {
		if !before.Type().HasAttribute(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// DiffersAt reports whether a traversal leads to values that are not known to be the same.
func DiffersAt(t hcl.Traversal, before, after cty.Value) bool {
	return !equalAt(ref.PathOf(t), before, after)
}
