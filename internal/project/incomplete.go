package project

import (
	"slices"

	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/state"
)

// leavesWork reports whether more is to do once a plan has been applied.
func leavesWork(p *plan.Plan) bool { return len(p.Deferred) > 0 || p.LeavesDeletes }

// embark has the state say what it would lack, were the apply of a plan to be cut short.
func (r *Run) embark(p *plan.Plan, stored *state.State) error {
	if !p.HasChanges() && !leavesWork(p) || p.Mode == plan.RefreshOnly || p.Errored {
		return nil
	}
	stale := slices.Clone(stored.StaleOutputs)
	// Outputs are stored last, so they can only fall behind if an object changes first.
	if slices.ContainsFunc(p.Changes, func(c *plan.Change) bool { return c.Action != plan.NoOp }) {
		for _, c := range p.Outputs {
			if _, exists := stored.Outputs[c.Name]; exists && c.Action != plan.NoOp {
				stale = append(stale, c.Name)
			}
		}
	}
	slices.Sort(stale)
	return r.State.Embark(slices.Compact(stale))
}

// noteWhatIsLeft has the state say what it lacks after an apply that began with before.
func (r *Run) noteWhatIsLeft(p *plan.Plan, before *state.State, succeeded bool) {
	if succeeded && p.Mode != plan.RefreshOnly {
		r.State.Supersede()
		if !p.Partial() {
			r.State.SetIncomplete(leavesWork(p), undecided(p, before.StaleOutputs))
			return
		}
	}
	now := r.State.State()
	incomplete := now.Incomplete
	stale := now.StaleOutputs
	if succeeded { // which says nothing of the rest
		incomplete = before.Incomplete
		stale = before.StaleOutputs
	} else if len(now.Pending) == 0 && len(state.Diff(before, now)) == 0 {
		stale = before.StaleOutputs
	}
	r.State.SetIncomplete(incomplete, slices.DeleteFunc(slices.Clone(stale), func(name string) bool {
		output, exists := now.Outputs[name]
		return !exists || !output.Equal(before.Outputs[name])
	}))
}

// undecided gives those of some outputs that a plan leaves for a later round.
func undecided(p *plan.Plan, outputs []string) []string {
	if len(p.Deferred) == 0 {
		return nil
	}
	decided := map[string]bool{}
	for _, c := range p.Outputs {
		decided[c.Name] = true
	}
	return slices.DeleteFunc(slices.Clone(outputs), func(name string) bool { return decided[name] })
}
