package resource

import (
	"context"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/provider"
)

// Replan has the provider plan again with everything known, and holds it to what it promised.
func (s Subject) Replan(promised *plan.Change, req Request) (Outcome, hcl.Diagnostics) {
	var out Outcome
	diags := s.quietly(call{config: req.Config, prior: req.Prior}, func(ctx context.Context) hcl.Diagnostics {
		// Warnings were shown with the plan.
		diags := diag.Errors(s.validate(ctx, req.Config))
		if diags.HasErrors() {
			return diags
		}
		shown := Unmarked(promised.After, cty.NilVal, promised.Private)
		out, diags = s.plan(provider.WhileApplying(ctx, shown.Snapshot), req)
		if diags.HasErrors() {
			return diags
		}
		return s.confirm(promised, out)
	})
	return out, diags
}

func (s Subject) confirm(promised *plan.Change, again Outcome) hcl.Diagnostics {
	const summary = "Provider produced inconsistent final plan"
	if promised.Action == plan.Update && again.Action.Replaces() {
		return s.fault(summary, "now asks for a replacement, where it had planned an update.")
	}
	errs := s.Schema.Block.CheckResult(promised.After, again.Planned.Marked())
	if errs == nil {
		return nil
	}
	diags := s.fault(summary, "now plans other values than it did:", errs...)
	diags[0].Detail += " It can also come of a file or other input that changed between plan and apply: then plan again."
	return diags
}

// Apply makes a create or an update. The result exists if there is anything to record, errors or not:
// a create that fails may still have made an object that costs money. The caller ends the report, once that is recorded.
func (s Subject) Apply(prior Object, out Outcome) (Object, event.Work, hcl.Diagnostics) {
	op := event.Create
	if prior.Exists() {
		op = event.Update
	}
	c := call{event: about(op, prior), config: out.Config, prior: prior}
	return s.begin(c, func(ctx context.Context, _ event.Work) (Object, hcl.Diagnostics) {
		if !out.Touches(prior) {
			return out.Planned, nil
		}
		return s.apply(ctx, prior, out)
	})
}

// Touches reports whether the provider has anything to do. It has not where only the sensitivity of values changes,
// or what was unknown has turned out the same.
func (out Outcome) Touches(prior Object) bool {
	return !prior.Exists() || !value.Equal(prior.Value, out.Planned.Value)
}

func (s Subject) apply(ctx context.Context, prior Object, out Outcome) (Object, hcl.Diagnostics) {
	if !prior.Exists() {
		prior = s.None()
	}
	answer, diags := s.Provider.Apply(ctx, provider.ApplyRequest{
		Type: s.Addr.Type, Prior: prior.Value, Planned: out.Planned.Snapshot, Config: out.Config.Value, Meta: s.Meta,
	})
	return s.acceptApplied(answer, prior, out, diags)
}

// Await waits until an unsettled object is ready. It takes no slot. The result is to be recorded if it exists, errors or not.
func (s Subject) Await(made Object, out Outcome) (Object, hcl.Diagnostics) {
	awaiter, ok := provider.Behind[provider.Awaiter](s.Provider)
	if !ok {
		return Object{}, s.fault(invalidObject, "says that the object is not ready, and cannot wait for it.")
	}
	c := call{config: out.Config, prior: made, idle: true}
	return s.complete(c, func(ctx context.Context, _ event.Work) (Object, hcl.Diagnostics) {
		settled, diags := awaiter.Await(ctx, provider.AwaitRequest{
			Type: s.Addr.Type, Planned: out.Planned.Snapshot, Made: made.Snapshot, Config: out.Config.Value,
		})
		return s.acceptApplied(provider.Applied{Snapshot: settled}, made, out, diags)
	})
}

// Outlook is an object as the language sees it in a destroy or a refresh. These must not fail for reading what a wait has not brought.
func (s Subject) Outlook(o Object) cty.Value {
	awaiter, ok := provider.Behind[provider.Awaiter](s.Provider)
	if ok && o.Exists() {
		o.Value = awaiter.Outlook(o.Snapshot)
	}
	return o.Marked()
}

func (s Subject) acceptApplied(answer provider.Applied, prior Object, out Outcome, diags hcl.Diagnostics) (Object, hcl.Diagnostics) {
	const summary = "Provider produced inconsistent result after apply"
	if answer.Value.IsNull() || !answer.Value.IsKnown() {
		if !answer.Value.IsNull() || !diags.HasErrors() {
			answer.Value = cty.NilVal
		}
		if !diags.HasErrors() {
			diags = append(diags, s.fault(summary, "reported success but gave back no object. One may exist all the same.")...)
		}
		return Object{Snapshot: provider.Snapshot{Value: answer.Value}}, diags
	}
	if !value.Known(answer.Value) {
		answer.Value = value.UnknownAsNull(answer.Value)
		if !diags.HasErrors() {
			diags = append(diags, s.fault(summary, "left some values unknown. They are stored as null.")...)
		}
	}
	if fault := s.noWriteOnly(answer.Value, summary); fault != nil {
		answer.Value = s.Schema.Block.NullWriteOnly(answer.Value)
		diags = append(diags, fault...)
	}
	// The plan has no marks within what it did not know, and the copy of an earlier secret may still be there.
	earlier := append(s.liveSecrets(prior), s.liveCopies(prior, answer.Value)...)
	secrets := slices.Concat(out.Config.storedSecrets(s), s.liveSecrets(out.Planned), earlier)
	result := WithSecrets(s.Schema, answer.Snapshot, secrets)
	result.Unsettled = answer.Unsettled
	result.Unmarked = out.Config.keptSecrets(s, answer.Value)
	if !answer.Legacy && !answer.Unsettled && !diags.HasErrors() {
		if errs := s.Schema.Block.CheckResult(out.Planned.Marked(), result.Marked()); errs != nil {
			diags = append(diags, s.fault(summary, "gave back other values than it planned:", errs...)...)
		}
	}
	return result, diags
}

// storedSecrets are the sensitive paths of the arguments that state will hold.
func (c Config) storedSecrets(s Subject) []cty.Path {
	var paths []cty.Path
	for _, p := range c.Sensitive {
		if !s.Schema.Block.IsWriteOnly(p) {
			paths = append(paths, p)
		}
	}
	return paths
}

// keptSecrets are the paths to which the provider copies the sensitive and ephemeral parts of a write-only argument.
func (c Config) keptSecrets(s Subject, object cty.Value) []cty.Path {
	keeps := s.Schema.Keeps
	if keeps == nil || len(c.Sensitive)+len(c.Ephemeral) == 0 || equalAt(keeps.To, object, s.None().Value) {
		return nil
	}
	var paths []cty.Path
	for _, p := range slices.Concat(c.Sensitive, c.Ephemeral) {
		if p.HasPrefix(keeps.From) {
			paths = append(paths, slices.Concat(keeps.To, p[len(keeps.From):]))
		}
	}
	return paths
}

// StillKept picks, of the exposed paths of an object before an update, those in a stored copy that the update has left alone.
func (s Subject) StillKept(exposed []cty.Path, before, after Object) []cty.Path {
	keeps := s.Schema.Keeps
	if keeps == nil || len(exposed) == 0 || !equalAt(keeps.To, before.Value, after.Value) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(exposed), func(p cty.Path) bool { return !p.HasPrefix(keeps.To) })
}

// Delete destroys an object. With errors, the result exists if the provider said what is left of it.
// The caller ends the report.
func (s Subject) Delete(prior Object) (Object, event.Work, hcl.Diagnostics) {
	return s.begin(
		call{event: about(event.Delete, prior), prior: prior},
		func(ctx context.Context, _ event.Work) (Object, hcl.Diagnostics) {
			return s.delete(ctx, prior)
		},
	)
}

func (s Subject) delete(ctx context.Context, prior Object) (Object, hcl.Diagnostics) {
	none := s.None().Value
	answer, diags := s.Provider.Apply(ctx, provider.ApplyRequest{
		Type: s.Addr.Type, Prior: prior.Value, Config: none, Meta: s.Meta,
		Planned: provider.Snapshot{Value: none, Private: prior.Private, Identity: prior.Identity},
	})
	if answer.Value.IsNull() {
		return Object{Snapshot: provider.Snapshot{Value: answer.Value}}, diags
	}
	if !diags.HasErrors() {
		diags = append(diags, s.fault("Provider did not delete the object",
			"reported success but gave the object back. It stays in state.")...)
	}
	answer.Value = s.Schema.Block.NullWriteOnly(value.UnknownAsNull(answer.Value))
	return WithSecrets(s.Schema, answer.Snapshot, prior.Sensitive), diags
}

// Unresolved is the error for arguments that are still unknown when they are to be used.
func Unresolved(at hcl.Range) hcl.Diagnostics {
	return diag.Error(&at, "Arguments are still unknown",
		"Some arguments of this block depend on objects that do not exist and that this run does not create.")
}
