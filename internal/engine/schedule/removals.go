package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/digraph"
	"github.com/loam-iac/loam/internal/engine/plan"
)

// ties is the relation between the objects of a plan, with no loop, and the change at each of its vertices.
type ties struct {
	dependencies, dependents digraph.Graph
	// change has a place in the plan's changes, or -1.
	change []int32
}

// orderRemovals adds the rules that concern deleting. Where they conflict, an earlier one wins.
func (b *builder) orderRemovals() {
	t := b.tie()
	removal := b.stepsOf(t, b.removes, func(*plan.Change) bool { return true })
	early := b.stepsOf(t, b.removes, func(c *plan.Change) bool { return !deletesLate(c) })
	late := b.stepsOf(t, b.removes, deletesLate)
	making := b.stepsOf(t, b.makes, func(c *plan.Change) bool { return c.Action != plan.Read })

	lost := b.addSoftly(b.connect(t.dependents, removal, removal))
	makes := slices.ContainsFunc(b.makes, func(step int32) bool { return step != 0 })
	if makes {
		lost = append(lost, b.addSoftly(b.connect(t.dependents, making, late))...)
	}
	// What checks a successor may yet find it wanting, and then the old object is all that works.
	b.addSoftly(b.connect(t.dependents, b.checking(t), late))
	if rolls(b.plan) {
		b.orderRolls(t)
	}
	if makes {
		lost = append(lost, b.addSoftly(append(b.connect(t.dependents, early, making), b.connect(t.dependencies, early, making)...))...)
		b.orderTwins()
		// A read sees the world without what is deleted first.
		reading := b.stepsOf(t, b.makes, func(c *plan.Change) bool { return c.Action == plan.Read })
		b.addSoftly(b.connect(t.dependencies, early, reading))
		// Nothing breaks if an old object goes before what it depended on is brought up to date.
		b.addSoftly(append(b.connect(t.dependencies, making, late), b.deposedAfterCurrent()...))
	}
	b.warnOf(lost)
}

// stepsOf gives, for a vertex, the step that its change has among some, if the change is wanted.
func (b *builder) stepsOf(t ties, steps []int32, wanted func(*plan.Change) bool) func(int32) int32 {
	return func(v int32) int32 {
		if i := t.change[v]; i >= 0 && wanted(b.plan.Changes[i]) {
			return steps[i]
		}
		return 0
	}
}

// checking gives, for a vertex, the step that reads it or checks its conditions again. Those of check blocks stop nothing.
func (b *builder) checking(t ties) func(int32) int32 {
	return func(v int32) int32 {
		if t.change[v] < 0 {
			return 0
		}
		c := b.plan.Changes[t.change[v]]
		if c.Action == plan.Read && !c.InCheck || b.Steps[c.Node].Kind == plan.RecheckStep {
			return int32(c.Node)
		}
		return 0
	}
}

// deletesLate reports whether an object stays until those that used it have moved on.
func deletesLate(c *plan.Change) bool {
	return c.Action == plan.CreateThenDelete || c.Action == plan.Delete && (c.Addr.Deposed != "" || c.CreateBeforeDestroy)
}

// deposedAfterCurrent keeps an old object until its successor is made, and has had its after-actions.
func (b *builder) deposedAfterCurrent() []digraph.Edge {
	var edges []digraph.Edge
	current := 0
	for i, c := range b.plan.Changes {
		if c.Addr.Deposed == "" {
			current = i
		} else if b.plan.Changes[current].Addr.Instance == c.Addr.Instance && b.makes[current] != 0 && b.removes[i] != 0 {
			edges = append(edges, digraph.Edge{From: b.removes[i], To: cmp.Or(b.followUps[b.makes[current]], b.makes[current])})
		}
	}
	return edges
}

// tie joins what state records with what the configuration says now. Where they disagree, state wins:
// it tells how the objects that are to be deleted were built.
func (b *builder) tie() ties {
	r := Relate(b.recorded(), b.plan.BlockOrdering)
	nodes := int32(len(r.graph))
	r.graph = slices.Grow(r.graph, len(b.plan.Nodes))
	for _, node := range b.plan.Nodes {
		v := r.add()
		for _, n := range node.After {
			r.graph[v] = append(r.graph[v], nodes+int32(n))
		}
	}
	vertices := make([]int32, len(b.plan.Changes))
	var configured []digraph.Edge
	var current *plan.Change
	next := 0
	for i, c := range b.plan.Changes {
		for next < len(r.objects) && r.objects[next].Addr.Compare(c.Addr) < 0 {
			next++
		}
		v := int32(next)
		if next == len(r.objects) || r.objects[next].Addr != c.Addr {
			v = r.add()
		}
		vertices[i] = v
		if c.Former != nil && c.Former.Node != 0 {
			configured = append(configured, digraph.Edge{From: v, To: nodes + int32(c.Former.Node)})
		}
		switch node := nodes + int32(c.Node); {
		case c.Node != 0:
			for _, w := range r.graph[node] {
				configured = append(configured, digraph.Edge{From: v, To: w})
			}
			r.graph[node] = []int32{v}
			current = c
			continue
		case current != nil && current.Addr.Instance == c.Addr.Instance:
			node = nodes + int32(current.Node)
			r.graph[node] = append(r.graph[node], v)
		}
		if c.ProviderNode != 0 {
			configured = append(configured, digraph.Edge{From: v, To: nodes + int32(c.ProviderNode)})
		}
	}
	b.warnOfLoops(r, r.graph.AddWithoutLoops(r.recorded))
	r.graph.AddWithoutLoops(configured)
	t := ties{r.graph, r.graph.Reversed(), slices.Repeat([]int32{-1}, len(r.graph))}
	for i, v := range vertices {
		t.change[v] = int32(i)
	}
	return t
}

func (b *builder) warnOfLoops(r *Relation, dropped []int) {
	var lines []string
	for _, i := range dropped {
		e := r.recorded[i]
		if c := b.plan.Change(r.objects[e.From].Addr); c != nil && c.Action.Deletes() {
			on := r.objects[r.graph[e.To][0]].Addr.Block()
			b.Untied = append(b.Untied, plan.Dependency{From: c.Addr, On: on})
			lines = append(lines, fmt.Sprintf("%s may outlast %s", c.Addr, on))
		}
	}
	b.warn("The dependencies in state go round in a loop", lines)
}

func (b *builder) warnOf(lost []digraph.Edge) {
	var lines []string
	for _, e := range lost {
		waiter := b.Steps[e.From]
		awaited := b.Steps[e.To]
		// An object cannot be deleted until its provider is ready, so what that reads is made first as a matter of course.
		if waiter.Kind == plan.MakeStep && awaited.Change.ProviderNode != 0 {
			continue
		}
		b.Lost = append(b.Lost, e)
		lines = append(lines, describe(waiter)+" does not wait for "+describe(awaited))
	}
	b.warn("Keeping every recorded dependency would make a loop", lines)
}

func describe(s plan.Step) string {
	verb := "creating "
	if s.Kind == plan.RemoveStep {
		verb = "deleting "
	} else if s.Change.Action == plan.Update {
		verb = "updating "
	}
	return verb + s.Change.Addr.String()
}

const maxLinesShown = 10

func (b *builder) warn(reason string, lines []string) {
	if len(lines) == 0 {
		return
	}
	slices.Sort(lines)
	lines = diag.Clip(slices.Compact(lines), maxLinesShown)
	b.diags = append(b.diags, diag.Warning(nil, "Some recorded order is not kept",
		"%s, so:\n  %s\n\nIf that order matters, make the changes in two runs, with -target or -exclude.", reason,
		strings.Join(lines, "\n  "))...)
}
