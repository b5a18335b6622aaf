package eval

import (
	"slices"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/lang/program"
	"github.com/loam-iac/loam/internal/lang/ref"
)

// Visit makes a scope for expressions that belong to no cell, such as those typed at the console. The references
// are resolved in a module instance, which may be gone; so may the instance whose key gives each.key or count.index.
// Where even the module's call is gone, the nearest module that is left stands in for it.
func (t *Task) Visit(a addr.Instance, refs *ref.Set) *Scope {
	mi, _ := t.descend(a.Module, true)
	for at := a.Module; mi == nil; mi, _ = t.descend(at, true) {
		at = at.Parent()
	}
	c := &cell{decl: t.ev.program.Block(a.Block()), module: mi, role: visitorRole, set: formerSet(a.Key)}
	if slices.ContainsFunc(refs.Refs, func(r ref.Ref) bool { return r.Kind == ref.Each && r.Name() == "value" }) {
		if live, _ := t.find(a); live != nil && live.set != nil {
			c.set = live.set
			c.index = live.index
		}
	}
	return t.scopeOf(c, a, refs)
}

// Detached is Visit for expressions that read no cell, such as those of a destroy provisioner. It works out
// no key set, since that could demand an object which is yet to be applied.
func (t *Task) Detached(a addr.Instance, refs *ref.Set) *Scope {
	mi := t.ev.root
	for _, step := range a.Module.Steps() {
		call := mi.module.Calls[step.Name]
		if call == nil {
			break
		}
		mi = mi.orphanOf(call, step)
	}
	s := t.scopeOf(&cell{decl: t.ev.program.Block(a.Block()), module: mi, role: visitorRole, set: formerSet(a.Key)}, a, refs)
	s.quiet = false
	return s
}

func (t *Task) scopeOf(c *cell, a addr.Instance, refs *ref.Set) *Scope {
	s := &Scope{task: t, cell: c, quiet: t.ev.Reader.quiet()}
	mi := c.module
	if len(refs.Refs)+len(refs.Functions)+len(refs.Diags) == 0 {
		s.read(mi, nil, nil)
		return s
	}
	s.read(mi, t.ev.program.Resolve(mi.module, c.decl, refs, a.Resource != (addr.Resource{})), c)
	return s
}

// Blank is a scope with no references, from which to demand providers and report diagnostics.
func (t *Task) Blank() *Scope {
	return &Scope{task: t, cell: &cell{module: t.ev.root, role: visitorRole}}
}

// Revisit gives a fresh scope for an instance, apart from its cell, for the applier to evaluate it again.
// It is nil if the configuration does not have the instance.
func (t *Task) Revisit(a addr.Instance) (*Instance, Fate) {
	c, fate := t.find(a)
	if c == nil {
		return nil, fate
	}
	return t.visitor(c.module, c.decl, c.set, c.index), fate
}

// Former gives a scope for an instance that is gone though its block is not, or nil.
func (t *Task) Former(a addr.Instance) *Instance {
	d := t.ev.program.Block(a.Block())
	if d.Member(a.Key) == nil {
		return nil
	}
	mi, _ := t.descend(a.Module, true)
	return t.visitor(mi, d, formerSet(a.Key), 0)
}

func (t *Task) visitor(mi *moduleInstance, d *program.Decl, set *keySet, index int32) *Instance {
	return (&Scope{task: t, cell: &cell{decl: d, module: mi, role: visitorRole, set: set, index: index}}).asInstance()
}

// Foresee gives a scope that reports nothing, for an instance that is deferred, or for any instance of a block whose keys are.
// It is nil if the module instance is not known to be there.
func (t *Task) Foresee(a addr.Instance) (*Instance, Fate) {
	c, fate := t.find(a)
	if c == nil {
		d := t.ev.program.Block(a.Block())
		mi, _ := t.descend(a.Module, false)
		if fate != Undecided || mi == nil {
			return nil, fate
		}
		c = &cell{decl: d, module: mi, set: &keySet{kind: mi.second(d).set.kind, sample: true, keys: []addr.Key{addr.NoKey}}}
	}
	in := t.visitor(c.module, c.decl, c.set, c.index)
	in.quiet = true
	return in, fate
}
