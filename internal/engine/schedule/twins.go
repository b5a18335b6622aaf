package schedule

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/digraph"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/twin"
)

// A plan can delete an object at one address and make it at another: after a rename, or a shift in a list.
// Were the delete to come last, it would take the new object with it.

// kind is the objects among which any two may be the same.
type kind struct {
	provider addr.Provider
	name     string
}

func kindOf(c *plan.Change) kind {
	anywhere := c.Named(c.Provider, "")
	return kind{anywhere.Server.Provider, anywhere.Kind}
}

// group is the steps that concern a name, of any kind; all of a kind, or those of it that have no name; or a place.
// With both a name and a kind, it is the updates that give that name up.
type group struct {
	name     string
	kind     kind
	nameless bool
	place    plan.Place
	within   within
}

// within is one batch of a roll, all of a roll or, if zero, all that is in none. Between batches, the roll alone gives the order.
type within struct {
	roll  *roll
	batch int32
}

func (b *builder) whereIs(step int32) within {
	for _, r := range b.rolls {
		if batch := r.ofStep[step]; batch != 0 {
			return within{r, batch}
		}
	}
	return within{}
}

// register finds steps by the objects that they may concern.
type register struct {
	*builder
	groups map[group][]int32
	joins  map[group]int32
}

func (b *builder) newRegister() register { return register{b, map[group][]int32{}, map[group]int32{}} }

func (r register) enter(g group, step int32) {
	g.within = r.whereIs(step)
	r.groups[g] = append(r.groups[g], step)
	if g.within.roll != nil {
		g.within.batch = 0
		r.groups[g] = append(r.groups[g], step)
	}
}

// enrol notes a step that concerns an object with the given value.
func (r register) enrol(step int32, c *plan.Change, v cty.Value) {
	k := kindOf(c)
	r.enter(group{kind: k}, step)
	if name := r.plan.Folder.Name(r.plan.Schema(c), v); name != "" {
		r.enter(group{name: name}, step)
	} else {
		r.enter(group{kind: k, nameless: true}, step)
	}
}

// awaiting has a step wait for each in a group, but for those in other batches of its own roll.
func (r register) awaiting(step int32, g group) []digraph.Edge {
	edges := r.awaitingJoin(step, g)
	own := r.whereIs(step)
	for _, each := range r.rolls {
		g.within = within{roll: each}
		if own.roll == each {
			g.within = own
		}
		edges = append(edges, r.awaitingJoin(step, g)...)
	}
	return edges
}

// awaitingJoin makes the join of a group when it is first needed.
func (r register) awaitingJoin(step int32, g group) []digraph.Edge {
	if len(r.groups[g]) == 0 {
		return nil
	}
	if r.joins[g] == 0 {
		r.joins[g] = r.add(plan.Step{}, r.groups[g]...)
	}
	return []digraph.Edge{{From: step, To: r.joins[g]}}
}

// awaitingTwins has a step wait for each that may concern an object with the given value.
func (r register) awaitingTwins(step int32, c *plan.Change, v cty.Value) []digraph.Edge {
	k := kindOf(c)
	name := r.plan.Folder.Name(r.plan.Schema(c), v)
	if name == "" {
		return r.awaiting(step, group{kind: k})
	}
	return append(r.awaiting(step, group{name: name}), r.awaiting(step, group{kind: k, nameless: true})...)
}

func (b *builder) renames(c *plan.Change) bool {
	sch := b.plan.Schema(c)
	return c.Action == plan.Update && b.plan.Folder.Name(sch, c.Before) != b.plan.Folder.Name(sch, c.After)
}

// orderTwins has what takes a name wait for what may be giving that up. A delete that is meant to come late is waited for
// only if it surely frees the name. Otherwise it waits itself, so that the applier can tell whether its object is still there.
func (b *builder) orderTwins() {
	leaving := b.newRegister()
	arriving := b.newRegister()
	var arrivals, late []int
	for i, c := range b.plan.Changes {
		if !twin.Possible(c.Provider.Provider) {
			continue
		}
		if c.Action.Creates() || b.renames(c) || c.Action == plan.Read && b.plan.Writes(c) {
			arrivals = append(arrivals, i)
			arriving.enrol(b.makes[i], c, c.After)
		}
		switch {
		case b.renames(c):
			leaving.enter(group{name: b.plan.Folder.Name(b.plan.Schema(c), c.Before), kind: kind{name: c.Kind()}}, b.makes[i])
		case b.removes[i] == 0:
		case deletesLate(c):
			late = append(late, i)
			leaving.enter(group{place: b.plan.PlaceOf(c, c.Holder(), c.Before)}, b.removes[i])
		default:
			leaving.enrol(b.removes[i], c, c.Before)
		}
	}
	var first, then []digraph.Edge
	for _, i := range arrivals {
		c := b.plan.Changes[i]
		step := b.makes[i]
		first = append(first, leaving.awaitingTwins(step, c, c.After)...)
		if name := b.plan.Folder.Name(b.plan.Schema(c), c.After); name != "" {
			first = append(first, leaving.awaiting(step, group{name: name, kind: kind{name: c.Kind()}})...)
		}
		at := b.plan.PlaceOf(c, c.Provider, c.After)
		if at.Name != "" && (c.Action == plan.Create || at != b.plan.PlaceOf(c, c.Holder(), c.Before)) {
			first = append(first, leaving.awaiting(step, group{place: at})...)
		}
	}
	b.addSoftly(first)
	for _, i := range late {
		c := b.plan.Changes[i]
		then = append(then, arriving.awaitingTwins(b.removes[i], c, c.Before)...)
	}
	b.addSoftly(then)
}
