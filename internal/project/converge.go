package project

import (
	"context"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/engine/applier"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/rounds"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/state/history"
)

// ConvergeOptions say what to plan, and who follows the rounds.
type ConvergeOptions struct {
	plan.Options
	// Progress may be nil. The diagnostics that it is given are not returned as well.
	Progress Progress
}

// Progress follows the rounds of Converge, so that a plan and its warnings are seen before it is approved.
type Progress interface {
	// Planning counts rounds from 1.
	Planning(round int)
	// Planned gets a plan that is incomplete or nil after errors.
	Planned(*plan.Plan, hcl.Diagnostics)
	Applying(*plan.Plan)
	Applied(applier.Result, hcl.Diagnostics)
}

// Converge plans and applies until nothing is deferred, and gives the result of the last apply.
// It asks approve about each plan that needs it. A refusal ends the rounds, and is no error by itself.
func (r *Run) Converge(ctx context.Context, o ConvergeOptions, approve func(*plan.Plan) bool) (applier.Result, hcl.Diagnostics) {
	var unshown collector
	c := &convergence{ctx: ctx, run: r, progress: o.Progress, approve: approve}
	if c.progress == nil {
		c.progress = &unshown
	}
	diags := rounds.Run(c, o.Options)
	r.Carry = nil
	if diags.HasErrors() {
		r.conclude(ctx, false)
	}
	return c.result, append(unshown.diags, diags...)
}

// convergence is the rounds.Command of a run.
type convergence struct {
	ctx      context.Context
	run      *Run
	progress Progress
	approve  func(*plan.Plan) bool
	round    int
	result   applier.Result
}

func (c *convergence) Plan(carry *session.Carry, o plan.Options) (*plan.Plan, bool) {
	c.round++
	c.progress.Planning(c.round)
	c.run.Carry = carry
	p, diags := c.run.Plan(c.ctx, o)
	c.progress.Planned(p, diags)
	return p, !diags.HasErrors()
}

func (c *convergence) Apply(carry *session.Carry, p *plan.Plan) bool {
	if p.NeedsApproval() && !c.approve(p) {
		c.run.State.Conclude(history.Cancelled)
		return false
	}
	c.progress.Applying(p)
	apply := c.run.applyRound
	if carry == nil { // no round follows
		apply = c.run.Apply
	}
	result, diags := apply(c.ctx, p)
	c.result = result
	c.progress.Applied(result, diags)
	return !diags.HasErrors()
}

// collector is the Progress of a caller that wants only the diagnostics.
type collector struct{ diags hcl.Diagnostics }

func (*collector) Planning(int)        {}
func (*collector) Applying(*plan.Plan) {}

func (c *collector) Planned(_ *plan.Plan, diags hcl.Diagnostics) { c.diags = append(c.diags, diags...) }

func (c *collector) Applied(_ applier.Result, diags hcl.Diagnostics) {
	c.diags = append(c.diags, diags...)
}
