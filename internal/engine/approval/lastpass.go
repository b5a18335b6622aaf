package approval

import (
	"slices"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/schedule"
)

// LateDeletes lists the objects whose deletes can wait until the rest of a plan is applied. The first half of a replacement
// never can, nor what must go before that, nor a delete that may free a name which the plan takes. Contested picks those
// that may free one which another root takes.
func LateDeletes(p *plan.Plan, contested func(*plan.Change) bool) []addr.Object {
	if !slices.ContainsFunc(p.Changes, func(c *plan.Change) bool { return c.Action.Deletes() }) {
		return nil
	}
	steps := schedule.Needs(p)
	canWait := func(step plan.Step) bool { return mayWait(step) && !contested(step.Change) }
	var staying []int32
	for i, step := range steps.Steps {
		if step.Kind != plan.JoinStep && !canWait(step) {
			staying = append(staying, int32(i))
		}
	}
	awaited := steps.Waits.Reach(staying)
	var late []addr.Object
	for i, step := range steps.Steps {
		if canWait(step) && !awaited[i] {
			late = append(late, step.Change.Addr)
		}
	}
	slices.SortFunc(late, addr.Object.Compare)
	return late
}

func mayWait(step plan.Step) bool {
	return step.Kind == plan.RemoveStep && (step.Change.Action == plan.Delete || step.Change.Action == plan.CreateThenDelete)
}

// WithoutDeletes is the plan with its LateDeletes left out. The old objects of replacements stay, deposed.
func WithoutDeletes(p *plan.Plan, late []addr.Object) *plan.Plan {
	left := map[addr.Object]bool{}
	for _, a := range late {
		left[a] = true
	}
	rest := *p
	rest.Schedule = nil
	rest.LeavesDeletes = len(late) > 0
	rest.Changes = make([]*plan.Change, 0, len(p.Changes))
	for _, c := range p.Changes {
		switch {
		case !left[c.Addr]:
			rest.Changes = append(rest.Changes, c)
		case c.Action == plan.CreateThenDelete:
			keeping := *c
			keeping.KeepsOld = true
			rest.Changes = append(rest.Changes, &keeping)
		}
	}
	rest.Invocations = slices.DeleteFunc(slices.Clone(p.Invocations), func(in *plan.Invocation) bool {
		return in.AtDestroy() && left[in.Object()]
	})
	return &rest
}

// Deletes is the part of an approval that a last pass may use.
func (a Approval) Deletes() Approval {
	deletes := Approval{Grants: map[addr.Object]Grant{}, Runs: a.Runs}
	for at, g := range a.Grants {
		if g.Action == plan.Delete || g.Action == plan.CreateThenDelete {
			deletes.Grants[at] = Grant{Action: g.Action, From: at.Instance, TakesAlong: g.TakesAlong}
		}
	}
	return deletes
}
