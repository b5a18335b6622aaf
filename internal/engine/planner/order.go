package planner

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/bound"
)

// spreadCreateBeforeDestroy passes the setting on to all that an object which has it depends on. Were one of those
// deleted first, the object would have to be deleted before it, and so before its own successor exists.
func (p *planner) spreadCreateBeforeDestroy(entries []*entry) {
	asks := p.constantlyAsking()
	for _, o := range p.deferredObjects() {
		// The setting of a deferred block is not evaluated, so it is taken to be what it was.
		if r := p.Program.Resource(o.addr.Instance); r != nil && o.record.CreateBeforeDestroy && r.CreateBeforeDestroy != nil &&
			len(r.CreateBeforeDestroy.Variables()) > 0 {
			asks[o.addr.Block()] = true
		}
	}
	for _, o := range p.objects {
		// A rule may name its object by key, and holds though this plan leaves that out.
		if p.entries[o.addr] == nil && p.Program.Resource(o.addr.Instance) != nil && p.Rules.CreateFirst(o.addr.Instance) {
			asks[o.addr.Block()] = true
		}
	}
	for _, e := range entries {
		if e.CreateBeforeDestroy && e.Action != plan.Delete && e.Action != plan.Forget {
			asks[e.Addr.Block()] = true
		}
	}
	if len(asks) == 0 {
		return
	}
	below := p.Program.Below(slices.Collect(maps.Keys(asks)))
	changing := map[addr.Block]bool{}
	var inheriting []*entry
	for _, e := range entries {
		switch block := e.Addr.Block(); {
		case e.Addr.Mode != addr.Managed:
			continue
		case e.Action == plan.Create || e.Action == plan.Update:
			inheriting = append(inheriting, e)
		case below.Block(block) || asks[block] && e.Action == plan.Delete:
			e.CreateBeforeDestroy = true
		}
		if e.CreateBeforeDestroy && e.Action == plan.DeleteThenCreate {
			e.Action = plan.CreateThenDelete
		}
		if e.CreateBeforeDestroy && e.Action.Makes() {
			changing[e.Addr.Block()] = true
		}
	}
	// For an object that is created or updated the setting decides nothing, and is only recorded. The peers record it
	// there by a narrower rule, which is kept so that state does not depend on which tool wrote it.
	below = p.Program.Below(slices.Collect(maps.Keys(changing)))
	for _, e := range inheriting {
		e.CreateBeforeDestroy = e.CreateBeforeDestroy || below.Instance(e.Addr.Instance)
	}
}

// constantlyAsking is the set of blocks whose setting is a plain true, which holds even with no instance in this run.
func (p *planner) constantlyAsking() map[addr.Block]bool {
	asks := map[addr.Block]bool{}
	for tree := range p.Program.Tree.All() {
		for _, r := range tree.Resources {
			block := addr.Block{Module: tree.Path, Resource: r.Addr}
			if p.Rules.CreateFirst(addr.Instance{Module: tree.Path.Unkeyed(), Resource: r.Addr}) {
				asks[block] = true
			}
			if r.CreateBeforeDestroy == nil {
				continue
			}
			if v, diags := bound.Constant(r.CreateBeforeDestroy); !diags.HasErrors() && v.RawEquals(cty.True) {
				asks[block] = true
			}
		}
	}
	return asks
}

// spareOldObjects leaves deposed the old object of a replacement that a targeted run takes in only as a dependency,
// or that deferred objects depend on.
func (p *planner) spareOldObjects(entries []*entry) {
	needed := p.neededByDeferred()
	read := p.readByDeferred()
	for _, e := range entries {
		if e.Action == plan.CreateThenDelete {
			e.KeepsOld = needed[e.Addr] || read(e.Addr.Block()) || len(p.Targets) > 0 && !p.targets.Contains(e.Addr.Instance)
		}
	}
}
