package jsonplan

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/view/report"
)

// The reasons of a deferred change that can be told from a plan.
const (
	keysUnknown       = "instance_count_unknown"
	dependsOnDeferred = "deferred_prereq"
)

// deferredChanges has an entry for each existing object that is left to a later round, and for each block or instance
// that the round may make. Nothing is known of their values afterwards.
func (w *writer) deferredChanges(p *plan.Plan, root *config.Tree) {
	existing := p.Undecided()
	w.OptArray("deferred_changes", func() {
		for _, a := range existing {
			v, _, err := report.Decode(a, p.Prior.Objects[a], w.schemas)
			if err != nil {
				v = cty.NullVal(cty.DynamicPseudoType) // its provider, which would upgrade it, is deferred too
			}
			c := &plan.Change{Addr: a, PrevAddr: a.Instance, Provider: p.Prior.Objects[a].Provider, Action: plan.Update, Before: v}
			w.deferredChange(p, c, reasonFor(p, a.Instance))
		}
		for _, d := range p.Deferred {
			if root != nil {
				w.deferredBlocks(p, root.Find(d.Addr.Module.Module()), d.Addr)
			}
		}
	})
	w.OptArray("deferred_may_delete", func() {
		for _, a := range existing {
			w.Object(func() {
				w.Key("address").String(a.Instance.String())
				w.OptString("module_address", a.Module.String())
				w.resourceName(a.Instance, p.Prior.Objects[a].Provider.Provider)
				w.OptString("deposed", a.Deposed)
			})
		}
	})
}

// reasonFor tells an instance that is deferred by itself from one whose whole block or module is.
func reasonFor(p *plan.Plan, in addr.Instance) string {
	_, itself := slices.BinarySearchFunc(p.Deferred, in,
		func(d plan.Deferral, in addr.Instance) int { return d.Addr.Instance().Compare(in) })
	if itself {
		return dependsOnDeferred
	}
	return keysUnknown
}

// deferredBlocks writes what the configuration has at a target and state has not.
func (w *writer) deferredBlocks(p *plan.Plan, t *config.Tree, target addr.Target) {
	if t == nil {
		return
	}
	if target.IsModule() {
		for _, r := range slices.SortedFunc(maps.Keys(t.Resources), func(a, b addr.Resource) int {
			return addr.Instance{Resource: a}.Compare(addr.Instance{Resource: b})
		}) {
			w.deferredBlocks(p, t, addr.Target{Module: target.Module, Resource: r})
		}
		for _, name := range sorted(t.Children) {
			w.deferredBlocks(p, t.Children[name], addr.Target{Module: target.Module.Child(name, addr.NoKey)})
		}
		return
	}
	in := target.Instance()
	r := t.Resources[target.Resource]
	c := &plan.Change{Addr: addr.Object{Instance: in}, PrevAddr: in, Action: plan.Create, Before: cty.NullVal(cty.DynamicPseudoType)}
	switch {
	case r == nil || in.Mode != addr.Managed && in.Mode != addr.Data:
		return
	case in.Mode == addr.Data:
		c.Action = plan.Read
	case p.Prior != nil && p.Prior.Objects[c.Addr] != nil:
		return
	}
	c.Provider.Provider = t.ProviderNamed(r.Provider.Name)
	reason := reasonFor(p, in)
	if in.Key == addr.NoKey && (r.Count != nil || r.ForEach != nil) {
		reason = keysUnknown
	}
	w.deferredChange(p, c, reason)
}

func (w *writer) deferredChange(p *plan.Plan, c *plan.Change, reason string) {
	c.After = cty.DynamicVal
	if s := p.Schema(c); s != nil {
		attrs := map[string]cty.Value{}
		for name, ty := range s.Block.ImpliedType().AttributeTypes() {
			attrs[name] = cty.UnknownVal(ty)
		}
		delete(attrs, s.Block.Omitted)
		c.After = cty.ObjectVal(attrs)
	}
	w.Object(func() {
		w.Key("reason").String(reason)
		w.Key("resource_change")
		w.changes(p, []*plan.Change{c})
	})
}
