package schedule

import (
	"fmt"
	"slices"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/digraph"
	"github.com/loam-iac/loam/internal/engine/plan"
)

// roll is the order of one rolling rule. Its batches are numbered from 1.
type roll struct {
	plan.Roll
	rule plan.Rule
	// ofChange and ofStep have the batch of each, or zero.
	ofChange []int32
	ofStep   map[int32]int32
}

func rolls(p *plan.Plan) bool {
	return p.Converges() && p.Rules.AnyRolling()
}

// orderRolls comes after the waits that a delete cannot do without, and before those that a rule may overrule.
func (b *builder) orderRolls(t ties) {
	for i, rule := range b.plan.Rules {
		if rule.Rolling == 0 {
			continue
		}
		r := b.newRoll(t, i)
		if len(r.Batches) > 1 {
			if problem := b.enforce(t, r); problem != "" {
				b.diags = append(b.diags, diag.Error(&r.rule.Range, "Rolling cannot hold",
					"The rule at %s keeps some of %s up while others change, but %s", r.rule.Place(), r.rule.Label, problem)...)
				continue
			}
			b.rolls = append(b.rolls, r)
		}
		if len(r.Batches) > 0 {
			b.Rolls = append(b.Rolls, r.Roll)
		}
	}
}

func (b *builder) newRoll(t ties, rule int) *roll {
	r := &roll{rule: b.plan.Rules[rule], ofChange: make([]int32, len(b.plan.Changes)), ofStep: map[int32]int32{}}
	r.Rule = rule
	for n, units := range batch(b.findUnits(t, r.rule.Pattern), r.rule.Rolling) {
		summary := plan.Batch{Down: !units[0].condition.standing()}
		r.Steps = append(r.Steps, nil)
		for _, u := range units {
			summary.Units = append(summary.Units, u.name)
			r.take(int32(n+1), u.steps)
			for _, i := range u.changes {
				r.ofChange[i] = int32(n + 1)
				if b.alters(i) {
					summary.Changes++
				} else if b.makes[i] != 0 {
					summary.Checks++
				}
			}
		}
		r.Batches = append(r.Batches, summary)
	}
	return r
}

func (r *roll) take(batch int32, steps []int32) {
	r.Steps[batch-1] = append(r.Steps[batch-1], steps...)
	for _, step := range steps {
		r.ofStep[step] = batch
	}
}

// enforce has each batch wait for the one before. If that cannot be, it says why, in words that follow "but".
func (b *builder) enforce(t ties, r *roll) (problem string) {
	for _, check := range []func(ties, *roll) string{b.checkWhole, b.placeFoundations, b.checkReaders, b.checkNames} {
		if problem := check(t, r); problem != "" {
			return problem
		}
	}
	awaited := b.awaitedBatches(r)
	for n, steps := range r.Steps {
		own := int32(n + 1)
		// An old object that waits for a reader of later units is deleted after that.
		r.Steps[n] = slices.DeleteFunc(steps, func(step int32) bool {
			trails := awaited[step].last > own && b.Steps[step].Kind == plan.RemoveStep && deletesLate(b.Steps[step].Change)
			if trails {
				delete(r.ofStep, step)
			}
			return trails
		})
		for _, step := range r.Steps[n] {
			if awaited[step].last > own {
				return b.explainLoop(r, awaited, step)
			}
		}
	}
	var ended int32
	for _, steps := range r.Steps {
		for _, step := range steps {
			if ended != 0 {
				b.Waits[step] = append(b.Waits[step], ended)
			}
		}
		ended = b.add(plan.Step{}, append(slices.Clone(steps), ended)...)
	}
	return ""
}

// checkWhole refuses to roll units of which a later round may change more.
func (b *builder) checkWhole(_ ties, r *roll) string {
	units := map[addr.Target]bool{}
	for _, each := range r.Batches {
		for _, name := range each.Units {
			units[name] = !each.Down
		}
	}
	for _, a := range b.plan.Undecided() {
		if name, found := r.rule.Pattern.Match(a.Instance); found && units[name] {
			return fmt.Sprintf("%s is deferred, so its unit would not be done before the next begins. First apply what it waits for, "+
				"with -target, or lift the rule for this change.", a)
		}
	}
	return ""
}

// awaitedBatches gives, for each step, the batches that it is in or waits for.
func (b *builder) awaitedBatches(r *roll) []span {
	return gather(b.Waits, func(step int32, beyond span) span { return beyond.with(only(r.ofStep[step])) })
}

// standing gives the batch of the change at a vertex, unless that batch is down already.
func (r *roll) standing(t ties, v int32) span {
	if i := t.change[v]; i >= 0 && r.ofChange[i] != 0 && !r.Batches[r.ofChange[i]-1].Down {
		return only(r.ofChange[i])
	}
	return span{}
}

// placeFoundations deals with what units rest on and is deleted first. It goes with its batch, and cannot be under several.
func (b *builder) placeFoundations(t ties, r *roll) string {
	above := gather(t.dependents, func(v int32, beyond span) span { return beyond.with(r.standing(t, v)) })
	for v, batches := range above {
		i := t.change[v]
		if i < 0 || r.ofChange[i] != 0 || batches.first == 0 || b.plan.Changes[i].Action != plan.DeleteThenCreate {
			continue
		}
		if batches.several() {
			return restOn(b.plan.Changes[i])
		}
		r.take(batches.first, b.stepsOfChange(i))
	}
	return ""
}

func restOn(c *plan.Change) string {
	return fmt.Sprintf("units of several batches rest on %s, which is destroyed first. Give that create_before_destroy, "+
		"or lift the rule for this change.", c.Addr)
}

// checkReaders refuses to change, only at the end, an object whose old values name what each batch deletes.
func (b *builder) checkReaders(t ties, r *roll) string {
	deleted := gather(t.dependencies, func(v int32, beyond span) span {
		if i := t.change[v]; i >= 0 && b.plan.Changes[i].Action == plan.DeleteThenCreate && r.ofChange[i] != 0 {
			return beyond.with(only(r.ofChange[i]))
		}
		return beyond
	})
	for v, batches := range deleted {
		i := t.change[v]
		if i < 0 || r.ofChange[i] != 0 || !batches.several() {
			continue
		}
		if c := b.plan.Changes[i]; c.Action == plan.Update || c.Action.Replaces() {
			return fmt.Sprintf("%s reads units of several batches, so it changes only once their old objects are all gone. "+
				"Add create_before_destroy = true to the rule, which keeps those until then. If it is meant to read one unit, have its "+
				"arguments, count and for_each take no more of the others than their keys.", c.Addr)
		}
	}
	return ""
}

// checkNames refuses to give an object the name of one that a later batch has yet to delete or rename.
func (b *builder) checkNames(_ ties, r *roll) string {
	names := func(c *plan.Change) (before, after plan.Place) {
		sch := b.plan.Schema(c)
		before = c.Named(c.Holder(), b.plan.Folder.Name(sch, c.Before))
		after = c.Named(c.Provider, b.plan.Folder.Name(sch, c.After))
		return before, after
	}
	givenUp := map[plan.Place][]int{}
	for i, c := range b.plan.Changes {
		if before, after := names(c); r.ofChange[i] != 0 && b.alters(int32(i)) && before.Name != "" && before != after {
			givenUp[before] = append(givenUp[before], i)
		}
	}
	for i, c := range b.plan.Changes {
		before, after := names(c)
		// A name that several objects have at once is not one that they compete for.
		if r.ofChange[i] == 0 || b.makes[i] == 0 || before == after || len(givenUp[after]) != 1 {
			continue
		}
		other := givenUp[after][0]
		holder := b.plan.Changes[other]
		wanted := b.plan.PlaceOf(c, c.Provider, c.After)
		if r.ofChange[other] > r.ofChange[i] && (wanted.Name == "" || wanted == b.plan.PlaceOf(holder, holder.Holder(), holder.Before)) {
			return fmt.Sprintf("%s would take the name of %s, whose turn comes later. If it is the same object, write a moved block. "+
				"If not, give it another name, or lift the rule for this change.", c.Addr, holder.Addr)
		}
	}
	return ""
}

// explainLoop follows the waits from a step to one of a later batch, and names what lies between.
func (b *builder) explainLoop(r *roll, awaited []span, first int32) string {
	last := awaited[first].last
	var between *plan.Change
	step := first
	for r.ofStep[step] != last {
		next := slices.IndexFunc(b.Waits[step], func(w int32) bool { return awaited[w].last == last })
		if next < 0 {
			break
		}
		step = b.Waits[step][next]
		if c := b.Steps[step].Change; c != nil && r.ofStep[step] == 0 && between == nil {
			between = c
		}
	}
	if between != nil && between.Action == plan.DeleteThenCreate {
		return restOn(between)
	}
	by := ""
	if between != nil {
		by = ", by way of " + between.Addr.String()
	}
	return fmt.Sprintf("%s must wait for %s%s, whose turn comes later. Have the rule name only what others rest on, let more "+
		"units go at once, or lift the rule for this change.",
		b.Steps[first].Change.Addr, b.Steps[step].Change.Addr, by)
}

// overruled gives a test for the waits that would have a batch wait for a later one. It spares a search for each one's loop.
func (b *builder) overruled() func(digraph.Edge) bool {
	if len(b.rolls) == 0 {
		return func(digraph.Edge) bool { return false }
	}
	waiters := b.Waits.Reversed()
	var awaited, needed [][]span
	for _, r := range b.rolls {
		awaited = append(awaited, b.awaitedBatches(r))
		needed = append(needed, gather(waiters, func(step int32, beyond span) span { return beyond.with(only(r.ofStep[step])) }))
	}
	return func(e digraph.Edge) bool {
		for i := range b.rolls {
			if first := needed[i][e.From].first; first != 0 && awaited[i][e.To].last > first {
				return true
			}
		}
		return false
	}
}
