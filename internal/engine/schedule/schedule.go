// Package schedule turns a plan into ordered steps. It is a pure function, and proves at plan time that they hold no loop.
package schedule

import (
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/check"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/digraph"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/config"
)

// builder numbers a step as the plan numbers its node, and adds the steps that have no node after those.
type builder struct {
	plan.Schedule
	plan *plan.Plan
	// makes and removes have the steps of each change, or zero.
	makes, removes []int32
	// followUps has, for the node of a change, the step that runs its after-actions.
	followUps map[int32]int32
	quiet     []digraph.Edge
	// rolls are those that are in force so far.
	rolls []*roll
	diags hcl.Diagnostics
}

// Build orders a plan's changes. Its warnings name the recorded dependencies that cannot be kept.
func Build(p *plan.Plan) (*plan.Schedule, hcl.Diagnostics) {
	b, soft := begin(p)
	if rolls(p) || slices.ContainsFunc(b.removes, func(step int32) bool { return step != 0 }) {
		b.orderRemovals()
	} else if slices.ContainsFunc(p.Changes, b.renames) {
		b.orderTwins()
	}
	b.addSoftly(slices.DeleteFunc(append(soft, b.quiet...), b.overruled()))
	b.awaitFollowUps()
	b.putChecksLast()
	return new(b.Schedule), b.diags
}

// Needs is the schedule with only those waits for a delete that a change cannot do without: of the delete of what the object
// rests on, and of what may take its name.
func Needs(p *plan.Plan) *plan.Schedule {
	b, _ := begin(p)
	t := b.tie()
	removal := b.stepsOf(t, b.removes, func(*plan.Change) bool { return true })
	b.addSoftly(b.connect(t.dependents, removal, removal))
	b.orderTwins()
	return new(b.Schedule)
}

// begin gives the steps in the order of the configuration, and the edges to add where they close no loop.
func begin(p *plan.Plan) (*builder, []digraph.Edge) {
	size := max(len(p.Nodes), 1)
	room := size + 2*len(p.Changes)
	b := &builder{
		Schedule: plan.Schedule{Steps: make([]plan.Step, size, room), Waits: make(digraph.Graph, size, room)}, plan: p,
		makes: make([]int32, len(p.Changes)), removes: make([]int32, len(p.Changes)), followUps: map[int32]int32{},
	}
	var soft []digraph.Edge
	for n, node := range p.Nodes {
		b.Waits[n] = vertices(node.After)
		for _, m := range node.Soft {
			soft = append(soft, digraph.Edge{From: int32(n), To: int32(m)})
		}
	}
	b.addChanges()
	b.addInvocations()
	b.orderNeeds()
	return b, soft
}

func vertices(nodes []plan.NodeID) []int32 {
	list := make([]int32, len(nodes))
	for i, n := range nodes {
		list[i] = int32(n)
	}
	return list
}

func (b *builder) add(s plan.Step, waits ...int32) int32 {
	b.Steps = append(b.Steps, s)
	b.Waits = append(b.Waits, slices.DeleteFunc(waits, func(w int32) bool { return w == 0 }))
	return int32(len(b.Steps) - 1)
}

func (b *builder) addChanges() {
	conditional := map[string]bool{}
	for _, result := range b.plan.Checks {
		if result.Kind == check.Resource {
			conditional[result.Addr] = true
		}
	}
	for i, c := range b.plan.Changes {
		node := int32(c.Node)
		switch {
		case c.Action.Makes():
			b.Steps[node] = plan.Step{Kind: plan.MakeStep, Change: c}
			b.makes[i] = node
		case c.Action == plan.NoOp && node != 0 && len(conditional) > 0 && conditional[c.Addr.Block().String()]:
			b.Steps[node] = plan.Step{Kind: plan.RecheckStep, Change: c}
		}
		switch c.Action {
		case plan.Forget:
			// It touches no object, so it takes no part in the order.
			b.add(plan.Step{Kind: plan.RemoveStep, Change: c})
		case plan.Delete:
			b.removes[i] = b.add(plan.Step{Kind: plan.RemoveStep, Change: c}, int32(c.ProviderNode))
		case plan.CreateThenDelete:
			if !c.KeepsOld {
				b.removes[i] = b.add(plan.Step{Kind: plan.RemoveStep, Change: c}, node, holderNode(c))
			}
		case plan.DeleteThenCreate:
			b.removes[i] = b.add(plan.Step{Kind: plan.RemoveStep, Change: c}, holderNode(c))
			b.Waits[node] = append(b.Waits[node], b.removes[i])
		}
	}
}

func holderNode(c *plan.Change) int32 {
	if c.Former != nil {
		return int32(c.Former.Node)
	}
	return int32(c.ProviderNode)
}

func (b *builder) addInvocations() {
	var needs []digraph.Edge
	var needers []*plan.Invocation
	for _, inv := range b.plan.Invocations {
		step := b.place(inv)
		need := inv.Node
		if inv.Settled {
			need = inv.ProviderNode
			if inv.Node != 0 && b.Steps[step].Kind != plan.RemoveStep {
				b.quiet = append(b.quiet, digraph.Edge{From: step, To: int32(inv.Node)})
			}
		}
		if need != 0 {
			needs = append(needs, digraph.Edge{From: step, To: int32(need)})
			needers = append(needers, inv)
		}
	}
	if len(needs) == 0 {
		return
	}
	for _, i := range b.Waits.AddWithoutLoops(needs) {
		inv := needers[i]
		b.diags = append(b.diags, diag.Error(&inv.Range, "Action needs what comes after it",
			"%s is to run at %s of %s, but its arguments or its provider need values that exist only after that. Use an "+
				"after_ event, or other values.", inv.Action, inv.Event, inv.Trigger)...)
	}
}

// place puts an invocation in the step that runs it.
func (b *builder) place(inv *plan.Invocation) int32 {
	if inv.Event == "" {
		return b.add(plan.Step{Kind: plan.InvokeStep, After: []*plan.Invocation{inv}})
	}
	i, _ := b.placeOfChange(inv.Object())
	step := b.makes[i]
	switch config.Event(inv.Event) {
	case config.BeforeDestroy:
		step = b.removes[i]
		fallthrough
	case config.BeforeCreate, config.BeforeUpdate:
		b.Steps[step].Before = append(b.Steps[step].Before, inv)
		return step
	case config.AfterDestroy:
		step = b.removes[i]
	default:
		// These are a step of their own, since they may read the object that the change makes.
		if b.followUps[step] == 0 {
			b.followUps[step] = b.add(plan.Step{Kind: plan.InvokeStep, Change: b.plan.Changes[i]}, step)
		}
		step = b.followUps[step]
	}
	b.Steps[step].After = append(b.Steps[step].After, inv)
	return step
}

// awaitFollowUps has an object's dependents, and the end of its own replacement, wait for its after-actions.
func (b *builder) awaitFollowUps() {
	if len(b.followUps) == 0 {
		return
	}
	nodes := make(digraph.Graph, len(b.plan.Nodes))
	for n, node := range b.plan.Nodes {
		nodes[n] = vertices(node.After)
	}
	edges := b.connect(nodes,
		func(n int32) int32 { return b.followUps[n] },
		func(n int32) int32 {
			if b.Steps[n].Kind == plan.MakeStep {
				return n
			}
			return 0
		})
	for i, c := range b.plan.Changes {
		if followUp := b.followUps[b.makes[i]]; followUp != 0 && c.Action == plan.CreateThenDelete && !c.KeepsOld {
			edges = append(edges, digraph.Edge{From: b.removes[i], To: followUp})
		}
	}
	b.addSoftly(edges)
}

// putChecksLast has the reads of check blocks wait for every other step. Nothing waits for them, so that makes no loop.
func (b *builder) putChecksLast() {
	var reads, others []int32
	for i, step := range b.Steps {
		if step.Change != nil && step.Change.InCheck {
			reads = append(reads, int32(i))
		} else if step.Kind != plan.JoinStep {
			others = append(others, int32(i))
		}
	}
	if len(reads) > 0 {
		all := b.add(plan.Step{}, others...)
		for _, read := range reads {
			b.Waits[read] = append(b.Waits[read], all)
		}
	}
}
