package schedule

import (
	"cmp"
	"slices"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/digraph"
	"github.com/loam-iac/loam/internal/engine/plan"
)

// span is the least and the greatest of some positive numbers, or zero for none.
type span struct{ first, last int32 }

func only(n int32) span { return span{n, n} }

func (s span) several() bool { return s.first != s.last }

func (s span) with(other span) span {
	if s.first == 0 || other.first == 0 {
		return cmp.Or(s, other)
	}
	return span{min(s.first, other.first), max(s.last, other.last)}
}

// gather gives each vertex of a graph with no loop what decide makes of the spans of those that its edges lead to.
func gather(graph digraph.Graph, decide func(v int32, beyond span) span) []span {
	spans := make([]span, len(graph))
	for _, v := range graph.LeavesFirst() {
		var beyond span
		for _, w := range graph[v] {
			beyond = beyond.with(spans[w])
		}
		spans[v] = decide(v, beyond)
	}
	return spans
}

// condition orders the units of a rule. The worst off go first, or each retry after a failure would take down one more.
type condition uint8

const (
	// down: what the rule names is missing or tainted, or no change touches anything that works.
	down condition = iota
	// unchecked: only reads and conditions are left, as after a rollout that they have stopped.
	unchecked
	// tainted: a part is tainted, or an earlier run has stopped in the middle of its change.
	tainted
	incomplete
	healthy
)

// standing reports whether a unit works, at least in part, and is disturbed by its changes.
func (c condition) standing() bool { return c > unchecked }

// unit is an instance that a rolling rule names, with the changes that depend on it and on no other.
type unit struct {
	name addr.Target
	// changes are places in the plan's, and steps all that those take.
	changes, steps []int32
	condition      condition
}

// findUnits gives those with anything to do, in the order that they go in.
func (b *builder) findUnits(t ties, pattern addr.Pattern) []*unit {
	var units []*unit
	numbers := map[addr.Target]int32{}
	named := make([]int32, len(b.plan.Changes))
	for i, c := range b.plan.Changes {
		if name, found := pattern.Match(c.Addr.Instance); found {
			if numbers[name] == 0 {
				units = append(units, &unit{name: name})
				numbers[name] = int32(len(units))
			}
			named[i] = numbers[name]
		}
	}
	owners := gather(t.dependencies, func(v int32, beyond span) span {
		if i := t.change[v]; i >= 0 && named[i] != 0 {
			return only(named[i])
		}
		return beyond
	})
	for v, owner := range owners {
		if i := t.change[v]; i >= 0 && owner.first != 0 && !owner.several() {
			u := units[owner.first-1]
			u.changes = append(u.changes, i)
			u.steps = append(u.steps, b.stepsOfChange(i)...)
		}
	}
	cutShort := cutShort(b.plan)
	for _, u := range units {
		u.condition = b.conditionOf(u, named, cutShort)
	}
	disturbs := slices.ContainsFunc(units, func(u *unit) bool { return u.condition.standing() })
	units = slices.DeleteFunc(units, func(u *unit) bool { return u.condition == unchecked && (!disturbs || len(u.steps) == 0) })
	slices.SortStableFunc(units, func(a, b *unit) int { return cmp.Compare(a.condition, b.condition) })
	return units
}

// alters reports whether a change does something to an object.
func (b *builder) alters(i int32) bool {
	return b.removes[i] != 0 || b.makes[i] != 0 && b.plan.Changes[i].Action != plan.Read
}

func (b *builder) stepsOfChange(i int32) []int32 {
	own := b.makes[i]
	if node := int32(b.plan.Changes[i].Node); b.Steps[node].Kind == plan.RecheckStep {
		own = node
	}
	steps := []int32{own, b.followUps[own], b.removes[i]}
	return slices.DeleteFunc(steps, func(step int32) bool { return step == 0 })
}

// cutShort is the set of instances, at the addresses that they had, whose last change has no result or owes an action.
func cutShort(p *plan.Plan) map[addr.Instance]bool {
	cut := map[addr.Instance]bool{}
	for _, pending := range p.Prior.Pending {
		if pending.Addr.Deposed == "" {
			cut[pending.Addr.Instance] = true
		}
	}
	for _, debt := range p.Prior.Owed {
		if trigger, named := debt.Trigger(); named {
			cut[trigger] = true
		}
	}
	return cut
}

func (b *builder) conditionOf(u *unit, named []int32, cutShort map[addr.Instance]bool) condition {
	if !slices.ContainsFunc(u.changes, b.alters) {
		return unchecked
	}
	worst := healthy
	stands := false
	disturbs := false
	for _, i := range u.changes {
		c := b.plan.Changes[i]
		switch {
		case c.Addr.Deposed != "":
		case c.Reason == plan.ReplaceTainted:
			worst = min(worst, tainted)
		case c.Action == plan.Create && !c.Adopted:
			worst = min(worst, incomplete)
		default:
			stands = stands || named[i] != 0
			disturbs = disturbs || b.alters(i)
			if cutShort[cmp.Or(c.PrevAddr, c.Addr.Instance)] || b.plan.Schema(c).Unready(c.Before) {
				worst = min(worst, tainted)
			}
		}
	}
	if !stands || !disturbs {
		return down
	}
	return worst
}

// batch cuts units into batches of at most a size, with those of one condition in each.
func batch(units []*unit, size int) [][]*unit {
	var batches [][]*unit
	for _, u := range units {
		last := len(batches) - 1
		if last < 0 || batches[last][0].condition != u.condition || u.condition.standing() && len(batches[last]) == size {
			batches = append(batches, nil)
			last++
		}
		batches[last] = append(batches[last], u)
	}
	return batches
}
