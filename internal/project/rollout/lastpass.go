package rollout

import (
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/digraph"
	"github.com/loam-iac/loam/internal/engine/applier"
	"github.com/loam-iac/loam/internal/engine/approval"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/project"
)

// lastPass makes the deletes that have waited, where all that reads their root is applied in full.
func (r *Rollout) lastPass(p *Plan, outcomes []Outcome) {
	needed := p.readBy(func(i int) bool { return !outcomes[i].Applied || outcomes[i].Unfinished() })
	due := make([]bool, len(outcomes))
	for i, o := range outcomes {
		// A root that is kept open for another round deletes after that one.
		due[i] = o.Applied && o.Waiting > 0 && !needed[i] && r.carriedBy(o.Path).run == nil
	}
	r.deleteInOrder(p, due, func(i int32) bool {
		o := &outcomes[i]
		defer r.enter(o.Saved.Tree)()
		run, diags := r.watch(project.OpenSaved(r.ctx, o.Dir, o.Saved.Following(o.left), r.Run(o.Path)))
		approved := o.Plan()
		ok := r.deleteLate(o.Part, run, diags, leftover{approved.Options, approved.Timestamp, o.applied.Deferred, approval.Of(approved)})
		r.noteEnd(o, ok)
		if ok {
			o.Waiting = 0
		}
		return ok
	})
}

// deleteInOrder has the parts that are due do their work, each after its readers. A failure stops all that it reads.
func (r *Rollout) deleteInOrder(p *Plan, due []bool, work func(i int32) bool) {
	if !slices.Contains(due, true) {
		return
	}
	r.Progress.Note("Last pass: deleting what has waited for its readers.")
	r.beginPass(p)
	var edges []digraph.Edge
	for _, g := range []digraph.Graph{p.waits(), p.reads()} {
		for reader, feeders := range g {
			for _, feeder := range feeders {
				edges = append(edges, digraph.Edge{From: feeder, To: int32(reader)})
			}
		}
	}
	waits := make(digraph.Graph, len(due))
	waits.AddWithoutLoops(edges)
	stopped := make([]bool, len(due))
	inOrder(waits, func(i int32) {
		stopped[i] = r.ctx.Err() != nil || slices.ContainsFunc(waits[i], func(reader int32) bool { return stopped[reader] })
		if due[i] && !stopped[i] {
			stopped[i] = !work(i)
		}
	})
}

// leftover is what a last pass needs to know of the plan whose deletes it makes.
type leftover struct {
	options   plan.Options
	timestamp time.Time
	later     []plan.Deferral
	approved  approval.Approval
}

// deleteLate takes a run as it was opened, or not, and closes it.
func (r *Rollout) deleteLate(part *Part, run *project.Run, diags hcl.Diagnostics, l leftover) bool {
	var result applier.Result
	if run != nil {
		// All that the configuration has stays as it is, so that only what it has lost is planned.
		var settled []addr.Instance
		for a := range run.State.State().Objects {
			settled = append(settled, a.Instance)
		}
		run.Carry = session.CarryOn(l.timestamp, settled)
		for a, grant := range l.approved.Grants {
			if grant.Action == plan.Delete || grant.Action == plan.Forget || grant.Missing {
				run.Carry.NoteRemoved(a.Instance)
			}
		}
		p, more := r.planWithin(run, l.options, l.later, l.approved.Deletes())
		if !more.HasErrors() {
			p.Outputs = nil // the readers have gone by those that are stored
			result, more = r.carryOut(part, run, p)
		}
		diags = slices.Concat(diags, more, r.closeCarried(carried{run.Carry, run}))
	}
	r.Progress.RootApplied(part, result, diags)
	return !diags.HasErrors()
}
