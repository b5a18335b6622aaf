package rollout

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/state/history"
)

// mostLoopRounds ends roots that keep changing each other's outputs.
const mostLoopRounds = 5

// Converge plans and applies until nothing is deferred and the loops have settled. It asks approve about each round that
// needs it; a refusal ends the rounds, and is no error by itself. It gives the last outcome of each root, in order.
func (r *Rollout) Converge(request Request, approve func(*Plan) bool) ([]Outcome, hcl.Diagnostics) {
	p := r.newPlanning(request)
	latest := map[string]Outcome{}
	diags := p.repeat(latest, approve)
	var outcomes []Outcome
	for _, path := range slices.Sorted(maps.Keys(latest)) {
		outcomes = append(outcomes, latest[path])
	}
	return outcomes, diags
}

func (p *planning) repeat(latest map[string]Outcome, approve func(*Plan) bool) hcl.Diagnostics {
	for loopRounds := 0; ; {
		whole, diags := p.plan()
		if whole == nil {
			return diags
		}
		if p.round > 1 {
			whole.LeftOut = nil
			p.keepWaiting(whole, latest)
		}
		p.Progress.Planned(whole)
		if stuck := refuseStuck(whole, p.round); stuck != nil {
			return stuck
		}
		if whole.NeedsApproval() && !approve(whole) {
			return p.giveUp(history.Cancelled)
		}
		outcomes := p.firstPass(whole)
		if outcomes == nil {
			return nil
		}
		for _, o := range outcomes {
			latest[o.Path] = o
		}
		looping := p.looping(outcomes)
		p.finishRound(latest, looping)
		if p.ctx.Err() != nil || !p.pickNextRound(latest, looping) {
			return nil
		}
		if len(looping) > 0 {
			loopRounds++
		}
		if loopRounds > mostLoopRounds {
			return diag.Error(nil, "Roots in a loop do not settle",
				"After %d rounds, outputs that these read are still changing:%s", p.round, diag.List(slices.Sorted(maps.Keys(looping))))
		}
		p.Progress.Note("Planning what is left.")
	}
}

// keepWaiting holds a root's deletes back for a reader that is not in this round, because it has failed in an earlier one.
func (p *planning) keepWaiting(whole *Plan, latest map[string]Outcome) {
	earlier := &Plan{}
	for _, path := range slices.Sorted(maps.Keys(latest)) {
		earlier.Parts = append(earlier.Parts, latest[path].Part)
	}
	needed := map[string]bool{}
	for i, read := range earlier.readBy(func(i int) bool { return !latest[earlier.Parts[i].Path].Applied }) {
		needed[earlier.Parts[i].Path] = read && p.Mode == plan.Normal
	}
	all := whole.claims()
	for _, part := range whole.Parts {
		if part.Planned() && (needed[part.Path] || latest[part.Path].Waiting > 0) {
			part.holdDeletes(all)
		}
	}
}

// finishRound has the last pass go by all rounds so far. A root that is to go again for a loop's sake still counts as a reader.
func (p *planning) finishRound(latest map[string]Outcome, looping map[string]bool) {
	all := &Plan{estate: p.Estate}
	var outcomes []Outcome
	for _, i := range p.order.Sequence {
		if o, found := latest[p.members[i].Path]; found {
			o.loops = looping[o.Path]
			all.Parts = append(all.Parts, o.Part)
			outcomes = append(outcomes, o)
		}
	}
	p.lastPass(all, outcomes)
	for _, o := range outcomes {
		latest[o.Path] = o
	}
}

func refuseStuck(whole *Plan, round int) hcl.Diagnostics {
	var waiting *Part
	for _, part := range whole.Parts {
		own := part.Plan()
		switch {
		case own == nil:
		case own.Advances() || round == 1 && own.HasChanges():
			return nil
		case slices.ContainsFunc(own.Outputs, func(o plan.OutputChange) bool { return o.Action != plan.NoOp }) && len(own.Deferred) == 0:
			return nil
		case len(own.Deferred) > 0 && len(own.Held) == 0 && waiting == nil:
			waiting = part
		}
	}
	if waiting == nil || round == 1 {
		return nil
	}
	first := waiting.Plan().Deferred[0]
	return diag.Error(nil, "Deferred changes cannot be made",
		"Applying again would not make known what they need. For %s in the root %s, %s.", first.Addr, waiting.Path, first.Cause)
}

// looping is the set of roots that were planned on stored outputs which this round has changed.
func (p *planning) looping(outcomes []Outcome) map[string]bool {
	changed := map[string][]string{}
	for _, o := range outcomes {
		if o.Applied && p.Mode != plan.Destroy {
			changed[o.Path] = o.changedOutputs()
		}
	}
	readers := map[string]bool{}
	for _, m := range p.members {
		for _, i := range p.order.Loops[m.number] {
			if feeder := p.members[i]; m.eligible && m.mayRead(feeder, changed[feeder.Path]) {
				readers[m.Path] = true
			}
		}
	}
	return readers
}

// changedOutputs leaves out those that were unknown in the plan and have come back the same.
func (o Outcome) changedOutputs() []string {
	var names []string
	for _, c := range o.applied.Outputs {
		now, stored := o.left.Outputs[c.Name]
		if c.Action != plan.NoOp && (!stored || !value.Equal(now.Value, c.Before)) {
			names = append(names, c.Name)
		}
	}
	return names
}

// pickNextRound reports whether any root has more to do. One that was not applied drops out, with all that waits for it.
func (p *planning) pickNextRound(latest map[string]Outcome, looping map[string]bool) bool {
	more := false
	stopped := make([]bool, len(p.members))
	disturbed := make([]bool, len(p.members))
	for _, i := range p.order.Sequence {
		m := p.members[i]
		o, begun := latest[m.Path]
		waits := p.order.Waits[i]
		stopped[i] = begun && !o.Applied || slices.ContainsFunc(waits, func(feeder int32) bool { return stopped[feeder] })
		disturbed[i] = looping[m.Path] || slices.ContainsFunc(waits, func(feeder int32) bool { return disturbed[feeder] })
		m.eligible = m.eligible && !stopped[i]
		m.picked = m.eligible && (looping[m.Path] || o.Deferred())
		more = more || m.picked
		if disturbed[i] && p.carriedBy(m.Path).run == nil {
			// What it has decided rests on outputs that have changed since.
			_ = p.release(m.Path) // with no run open, there is nothing to report
		}
	}
	return more
}
