package loam

import (
	"context"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
)

// Result is what has come of applying a plan to one root.
type Result struct {
	// Outputs are the root module's, as they are now stored.
	Outputs map[string]Output
	// Complete is false if changes were deferred. Plan and apply again to make them.
	Complete bool
}

// Output is one output of a root module.
type Output struct {
	// Value is there in full, with no cty mark.
	Value cty.Value
	// Sensitive says that Value must not be shown: it is declared so, or holds a copy of a secret.
	Sensitive bool
}

func outputsOf(stored map[string]state.Output, secrets *secret.Set) map[string]Output {
	outputs := make(map[string]Output, len(stored))
	for name, o := range stored {
		outputs[name] = Output{Value: o.Value, Sensitive: o.Sensitive || len(secrets.Paths(o.Value, nil)) > 0}
	}
	return outputs
}

// Apply makes the changes of a plan, and no others. It asks nobody: to call it is to approve the plan.
// It gives a [*StaleError] if the plan has been applied before, or the state has changed since it was made.
//
// After an error there is no Result, but what was done is stored; plan again to see what is left. Only a plan that was refused
// before anything was begun, as for a [*LockedError], may be tried again.
func (r *Root) Apply(ctx context.Context, p *Plan) (*Result, error) {
	var result *Result
	err := r.handle().do(ctx, func(c *call) hcl.Diagnostics {
		return p.held().redeem(c, func() hcl.Diagnostics {
			result = c.apply(p)
			return nil
		})
	})
	return unlessFailed(result, err)
}

func (c *call) apply(p *Plan) (result *Result) {
	planned := p.saved.Plan
	c.secrets.Add(planned.Exposed)
	dir, ok := c.openDir()
	if !ok || !c.report("", p.saved.CheckAlone(cannotApply)) {
		return nil
	}
	run, diags := project.OpenSaved(c.ctx, dir, p.saved, c.runOptions("", c.access(workdir.ApplyOperation)))
	c.within(run, diags, func(run *project.Run) hcl.Diagnostics {
		p.ticket.spent = true
		applied, diags := run.Apply(c.ctx, planned)
		result = &Result{Outputs: outputsOf(applied.Outputs, c.secrets), Complete: len(planned.Deferred) == 0}
		return diags
	})
	return result
}
