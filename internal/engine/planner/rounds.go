package planner

import (
	"maps"
	"slices"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/schedule"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/engine/twin"
	"github.com/loam-iac/loam/internal/lang/eval"
)

// recall answers for an instance that an earlier round has dealt with. Its provider is asked for nothing new.
func (p *planner) recall(in *eval.Instance) eval.Result {
	o := p.at[addr.Object{Instance: in.Addr}]
	in.Demand()
	if o == nil || in.Hold() != nil || !session.Preconditions(in) {
		return eval.Result{}
	}
	if in.Addr.Mode == addr.Data {
		v := p.Recorded(in, p.state)
		session.Postconditions(in, v)
		return eval.Result{Value: v}
	}
	served := in.Provider()
	subject, ok := p.Subject(in.Scope, in.Addr, served, in.Config.Range)
	if !ok || served.Provider == nil {
		return eval.Result{}
	}
	current, diags := p.load(o, subject, false)
	if !p.TellOf(in, diags) {
		return eval.Result{}
	}
	v := current.Marked()
	asks, _ := session.Flag(in.Scope, "create_before_destroy", in.Config.CreateBeforeDestroy, false)
	p.enter(&entry{cell: in.Handle(), server: served.Handle, Change: plan.Change{
		Addr: o.addr, PrevAddr: in.Addr, Provider: served.Addr, Private: current.Private,
		Before: v, After: v, BeforeIdentity: current.Identity, AfterIdentity: current.Identity,
		CreateBeforeDestroy: asks, SkipDestroy: o.record.SkipDestroy,
	}})
	session.Postconditions(in, v)
	return eval.Result{Value: v}
}

// readNow lists the data sources that planning has read for good.
func (p *planner) readNow() []addr.Instance {
	var read []addr.Instance
	for _, u := range p.learnt {
		if u.Addr.Mode == addr.Data && u.Object != nil && p.entries[u.Addr] == nil {
			read = append(read, u.Addr.Instance)
		}
	}
	return read
}

// deferred is all that is left for a later round so far. No work may be under way.
func (p *planner) deferred() addr.TargetSet {
	deferred := addr.TargetSet{}
	for _, d := range p.ev.Deferrals() {
		deferred[d.Addr] = true
	}
	return deferred
}

// deferrals are in address order. For other roots' sake, they tell what a later round may make.
func (p *planner) deferrals(folder twin.Folder) []plan.Deferral {
	var all []plan.Deferral
	task := p.ev.Task()
	for _, d := range p.ev.Deferrals() {
		deferral := plan.Deferral{Addr: d.Addr, Cause: d.Cause}
		if p.Links != nil && p.Converges() && !d.Addr.IsModule() && d.Addr.Mode == addr.Managed {
			in, fate := task.Foresee(d.Addr.Instance())
			deferral.Leaving = fate.Gone()
			deferral.Name = p.foreseenName(in, folder)
		}
		all = append(all, deferral)
	}
	slices.SortFunc(all, func(a, b plan.Deferral) int { return a.Addr.Instance().Compare(b.Addr.Instance()) })
	return all
}

// foreseenName is empty unless the arguments of an instance, which may be nil, tell its object's name.
func (p *planner) foreseenName(in *eval.Instance, folder twin.Folder) string {
	if in == nil || !twin.Possible(in.Source) {
		return ""
	}
	sch := p.Schema(in.Source, in.Addr.Resource)
	if sch == nil {
		return ""
	}
	in.Demand()
	arguments, ok := session.Decode(in, sch)
	if !ok {
		return ""
	}
	return folder.Name(sch, arguments.Value)
}

// deferredObjects are the existing objects whose fate a later round decides.
func (p *planner) deferredObjects() []*object {
	deferred := p.deferred()
	if len(deferred) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.objects), func(o *object) bool {
		return o.addr.Mode != addr.Managed || !deferred.Contains(o.addr.Instance) || p.entries[o.addr] != nil
	})
}

// deferredBlocks are the resource blocks that have, or may have, a deferred instance.
func (p *planner) deferredBlocks() map[addr.Block]bool {
	blocks := map[addr.Block]bool{}
	modules := map[addr.Module]bool{}
	for t := range p.deferred() {
		if t.IsModule() {
			modules[t.Module.Module()] = true
		} else {
			blocks[t.Instance().Block()] = true
		}
	}
	for path := range modules {
		for tree := range p.Program.Tree.Find(path).All() {
			for _, r := range tree.Resources {
				blocks[addr.Block{Module: tree.Path, Resource: r.Addr}] = true
			}
		}
	}
	return blocks
}

// deferredClaims is the set of types of which a later round may import an object, or know one again at a new address.
func (p *planner) deferredClaims() map[string]bool {
	types := map[string]bool{}
	blocks := p.deferredBlocks()
	for to := range p.Program.Imports {
		if blocks[to] {
			types[twin.Kind(to.Type)] = true
		}
	}
	for b := range blocks {
		if b.Mode == addr.Managed && p.isReviewed(b.Type) {
			types[twin.Kind(b.Type)] = true
		}
	}
	return types
}

// neededByDeferred is the set of objects that cannot go yet, as one that is left for a later round depends on them.
func (p *planner) neededByDeferred() map[addr.Object]bool {
	deferred := p.deferred()
	if len(deferred) == 0 {
		return nil
	}
	needed := schedule.Relate(p.state, p.BlockOrdering).Dependencies(func(a addr.Object) bool { return deferred.Contains(a.Instance) })
	read := p.readByDeferred()
	for _, o := range p.objects {
		if o.addr.Deposed != "" && read(o.addr.Block()) {
			needed[o.addr] = true
		}
	}
	return needed
}

// readByDeferred tests for the blocks that a later round reads, as to check a successor. State knows nothing of such readers.
func (p *planner) readByDeferred() func(addr.Block) bool {
	blocks := p.deferredBlocks()
	if len(blocks) == 0 {
		return func(addr.Block) bool { return false }
	}
	return p.Program.Below(slices.Collect(maps.Keys(blocks))).Block
}
