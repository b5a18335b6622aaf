package rollout

import (
	"maps"
	"slices"

	"github.com/loam-iac/loam/internal/base/digraph"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/twin"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// freedName is the name that a change gives up by a delete, or empty.
func freedName(p *plan.Plan, c *plan.Change) string {
	if !deletes(c) || !twin.Possible(c.Provider.Provider) {
		return ""
	}
	name := p.Folder.Name(p.Schema(c), c.Before)
	if c.Action != plan.Delete && name == p.Folder.Name(p.Schema(c), c.After) {
		return ""
	}
	return name
}

// orderTakers has each root that may take a name yield to those that free it, where that makes no loop.
func (p *Plan) orderTakers() {
	if p.Mode() != plan.Normal {
		return
	}
	freers := map[claim][]int32{}
	for i, part := range p.Parts {
		for c := range part.frees() {
			freers[c] = append(freers[c], int32(i))
		}
	}
	if len(freers) == 0 {
		return
	}
	waits := p.waits()
	var edges []digraph.Edge
	for i, part := range p.Parts {
		first := map[int32]bool{}
		for c := range part.takes() {
			for _, freer := range freers[c] {
				first[freer] = true
			}
		}
		delete(first, int32(i))
		if len(first) == 0 {
			continue
		}
		earlier := waits.Reach([]int32{int32(i)})
		for _, freer := range slices.Sorted(maps.Keys(first)) {
			if !earlier[freer] {
				edges = append(edges, digraph.Edge{From: int32(i), To: freer})
			}
		}
	}
	dropped := map[int]bool{}
	for _, i := range waits.AddWithoutLoops(edges) {
		dropped[i] = true
	}
	for i, edge := range edges {
		if taker := p.Parts[edge.From]; !dropped[i] {
			taker.YieldsTo = append(taker.YieldsTo, p.Parts[edge.To].Path)
		}
	}
}

// frees is the set of claims that could be on a name which the root gives up.
func (p *Part) frees() map[claim]bool {
	if !p.Planned() {
		return nil
	}
	freed := map[claim]bool{}
	for _, c := range p.Plan().Changes {
		if name := freedName(p.Plan(), c); name != "" {
			freed[claim{kind: c.Addr.Type, name: name}] = true
			freed[claim{kind: c.Addr.Type, nameless: true}] = true
		}
	}
	return freed
}

// takes is the set of claims that the root makes in this round, on names that it does not have yet.
func (p *Part) takes() map[claim]bool {
	if !p.Planned() {
		return nil
	}
	own := p.Plan()
	taken := map[claim]bool{}
	for _, c := range own.Changes {
		name, makes := takes(own, c)
		if makes && (name == "" || name != own.Folder.Name(own.Schema(c), c.Before)) {
			taken[claim{kind: c.Addr.Type, name: name, nameless: name == ""}] = true
		}
	}
	return taken
}

// stillToFree reports whether a root that was not applied in full has a delete to come, of a name that another may take.
func (o Outcome) stillToFree(taker *Part) bool {
	if o.left == nil {
		return true
	}
	own := o.Plan()
	taken := taker.takes()
	contested := map[claim]bool{}
	schemas := map[string]*schema.Resource{}
	for _, c := range own.Changes {
		freed := claim{kind: c.Addr.Type, name: freedName(own, c)}
		if freed.name != "" && (taken[freed] || taken[claim{kind: freed.kind, nameless: true}]) {
			contested[freed] = true
			schemas[freed.kind] = own.Schema(c)
		}
	}
	for at, record := range o.left.Objects {
		if sch := schemas[at.Type]; sch != nil && contested[claim{kind: at.Type, name: own.Folder.Name(sch, valueOf(record, sch))}] {
			return true
		}
	}
	return false
}
