package rollout

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/applier"
	"github.com/loam-iac/loam/internal/engine/approval"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/state"
)

// Outcome is what has come of one root.
type Outcome struct {
	*Part
	// A root that is neither Applied nor Failed was not begun: it has no plan, it waited for SkippedFor, or an interrupt came first.
	Applied, Failed bool
	SkippedFor      string
	// Waiting counts the deletes that are left for a last pass.
	Waiting int

	// applied is the plan as it was applied, with its late deletes, and left the state after that.
	applied *plan.Plan
	left    *state.State
	// loops marks a root that is to be planned again, as outputs that it reads have changed after it.
	loops bool
	// interrupted marks one that has Failed after an interrupt.
	interrupted bool
}

// Deferred reports whether a root has left something for a later round.
func (o Outcome) Deferred() bool { return o.Applied && len(o.applied.Deferred) > 0 }

// Unfinished is Deferred, or that outputs which the root reads in a loop have changed after it.
func (o Outcome) Unfinished() bool { return o.Deferred() || o.loops }

// WhyNotApplied is a phrase, for a root that was not.
func (o Outcome) WhyNotApplied() string {
	switch {
	case o.interrupted:
		return "interrupted"
	case o.Failed:
		return "failed"
	case o.SkippedFor != "" || o.BlockedBy != "":
		return "skipped, as it waits for " + o.SkippedFor + o.BlockedBy
	case !o.Planned():
		return "has no plan (" + o.Errors[0].Summary + ")"
	}
	return "not begun, because of the interrupt"
}

func (o Outcome) changed() bool { return o.applied != nil && o.applied.HasChanges() }

// Apply carries out a plan: each root after those that it waits for, and then the last pass. It reports to Progress.
// The outcomes are those of the parts, or nil if one was found stale before anything was begun.
func (r *Rollout) Apply(p *Plan) []Outcome {
	outcomes := r.firstPass(p)
	if outcomes == nil {
		return nil
	}
	changed := map[string]bool{}
	for _, o := range outcomes {
		changed[o.Path] = o.Applied && p.Mode() != plan.Destroy && o.changedOutputs() != nil
	}
	for i, o := range outcomes {
		outcomes[i].loops = slices.ContainsFunc(o.Loops, func(feeder string) bool { return changed[feeder] })
	}
	r.lastPass(p, outcomes)
	return outcomes
}

func (r *Rollout) firstPass(p *Plan) []Outcome {
	if !r.checkFresh(p) {
		return nil
	}
	r.Progress.Applying(p)
	r.beginPass(p)
	outcomes := make([]Outcome, len(p.Parts))
	waits := p.waits()
	yields := p.graph(func(part *Part) []string { return part.YieldsTo })
	for _, part := range p.Parts {
		if own := part.Plan(); own != nil {
			r.others.planned[part.Path] = true
			r.held.notePlanned(part.Path, own.Folder, own.Prior, approval.Of(own))
		}
	}
	inOrder(p.graph(func(part *Part) []string { return slices.Concat(part.After, part.YieldsTo) }), func(i int32) {
		o := &outcomes[i]
		o.Part = p.Parts[i]
		if !o.Planned() {
			return
		}
		if j := slices.IndexFunc(waits[i], func(other int32) bool { return !outcomes[other].Applied }); j >= 0 {
			o.SkippedFor = outcomes[waits[i][j]].culprit()
			return
		}
		for _, freer := range yields[i] {
			if other := outcomes[freer]; !other.Applied && other.stillToFree(o.Part) {
				o.SkippedFor = other.culprit()
				return
			}
		}
		defer r.enter(o.Saved.Tree)()
		if r.ctx.Err() == nil {
			disturbed := slices.ContainsFunc(waits[i], func(other int32) bool { return outcomes[other].changed() })
			r.applyRoot(o, o.Plan().Provisional() || disturbed && o.Plan().Mode != plan.Destroy)
		}
	})
	return outcomes
}

// culprit is the root at which the trouble began, for one that was not applied.
func (o Outcome) culprit() string { return cmp.Or(o.SkippedFor, o.BlockedBy, o.Path) }

// checkFresh takes each lock in turn, so that a root which is stale or busy is found while nothing has been changed.
func (r *Rollout) checkFresh(p *Plan) bool {
	faults := make([]hcl.Diagnostics, len(p.Parts))
	unchecked := make([][]string, len(p.Parts))
	inOrder(make([][]int32, len(p.Parts)), func(i int32) {
		part := p.Parts[i]
		if !part.Planned() || r.carriedBy(part.Path).run != nil {
			return
		}
		defer r.enter(part.Saved.Tree)()
		o := r.planAccess(part.Path)
		o.Idle = true
		run, diags := project.OpenSaved(r.ctx, part.Dir, part.Saved, o)
		// A further round or a job has no list of roots left out, and has been planned a moment ago.
		if run != nil && p.LeftOut != nil {
			var stale hcl.Diagnostics
			stale, unchecked[i] = r.recheckReads(run, part.Saved)
			diags = append(diags, stale...)
		}
		if run != nil {
			diags = append(diags, run.Close()...)
		}
		faults[i] = diag.Errors(diags)
	})
	if roots := slices.Sorted(slices.Values(slices.Concat(unchecked...))); len(roots) > 0 {
		r.Progress.Note("The states of these roots cannot be read, to check that their outputs are still as planned:" +
			diag.List(slices.Compact(roots)))
	}
	fresh := true
	others := r.recheckOthers(p)
	for i, diags := range faults {
		diags = append(diags, others[p.Parts[i]]...)
		if diags.HasErrors() {
			fresh = false
			r.Progress.RootApplied(p.Parts[i], applier.Result{}, diags)
		}
	}
	return fresh
}

// applyRoot plans again first if what the root was planned on may have changed.
func (r *Rollout) applyRoot(o *Outcome, again bool) {
	kept := r.carriedBy(o.Path)
	var diags hcl.Diagnostics
	if kept.run == nil {
		options := r.Run(o.Path)
		options.Idle = !again && !o.Plan().HasChanges()
		kept.run, diags = r.watch(project.OpenSaved(r.ctx, o.Dir, o.Saved, options))
	}
	var result applier.Result
	if run := kept.run; run != nil {
		if kept.Carry == nil {
			kept.Carry = session.CarryOn(o.Plan().Timestamp, nil)
		}
		run.Carry = kept.Carry
		var more hcl.Diagnostics
		result, more = r.applyRun(o, run, again)
		diags = slices.Concat(diags, more, r.setAside(o, kept, diags.HasErrors() || more.HasErrors()))
		o.left = run.State.State()
		r.held.noteBegun(o.Path, o.Plan().Folder, o.left, approval.Of(o.Plan()))
	}
	r.noteEnd(o, !diags.HasErrors())
	r.Progress.RootApplied(o.Part, result, diags)
}

func (r *Rollout) noteEnd(o *Outcome, applied bool) {
	o.Applied = applied
	o.Failed = !applied
	o.interrupted = !applied && r.ctx.Err() != nil
}

func (r *Rollout) applyRun(o *Outcome, run *project.Run, again bool) (applier.Result, hcl.Diagnostics) {
	p := o.Plan()
	late := o.Late
	if again {
		var diags hcl.Diagnostics
		p, diags = r.planWithin(run, p.Options, p.Deferred, approval.Of(p))
		if diags.HasErrors() {
			return applier.Result{}, diags
		}
		late = o.lateIn(p)
	}
	o.applied = p
	o.Waiting = len(late)
	if len(late) > 0 {
		p = approval.WithoutDeletes(p, late)
	}
	return r.carryOut(o.Part, run, p)
}

// planWithin plans a root again, and refuses what does more than was approved. Its warnings were given the first time.
func (r *Rollout) planWithin(
	run *project.Run, o plan.Options, later []plan.Deferral, approved approval.Approval,
) (*plan.Plan, hcl.Diagnostics) {
	o.Later = later
	p, diags := run.Plan(r.ctx, o)
	if diags.HasErrors() {
		return nil, diags
	}
	return p, holdTo(approved, p)
}

// holdTo is for every plan that is made again, and refuses one that does more than was approved. Such a plan passes over what
// was deferred, so it must be told which of that is held.
func holdTo(approved approval.Approval, p *plan.Plan) hcl.Diagnostics {
	p.Held = slices.Concat(p.Held, approved.Held)
	slices.SortFunc(p.Held, addr.Instance.Compare)
	p.Held = slices.Compact(p.Held)
	excess := approved.Excess(p)
	if excess == nil {
		return nil
	}
	return diag.Error(nil, "Root would do more than was approved",
		"It was planned again, on what has been applied so far, and none of this was begun:%s\n\nPlan again to review "+
			"that.", diag.List(excess))
}

// setAside closes a root after its apply, and keeps what a further round of it needs.
func (r *Rollout) setAside(o *Outcome, kept carried, failed bool) hcl.Diagnostics {
	r.carry(o.Path, kept)
	if failed || len(o.applied.Deferred)+o.Waiting == 0 {
		return r.release(o.Path)
	}
	kept.Note(o.applied)
	switch {
	case !kept.Lends():
		r.carry(o.Path, carried{Carry: kept.Carry})
		return r.close(kept.run)
	case len(o.applied.Deferred) == 0:
		return r.release(o.Path)
	}
	// Its readers are next, and read what is stored.
	return diag.Failure("State cannot be stored", kept.run.State.Flush())
}
