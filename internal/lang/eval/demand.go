package eval

import (
	"cmp"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/program"
)

// read demands what some expressions of a module instance refer to, and makes the context for them.
// Each and count are those of the instance cell given, if any.
func (s *Scope) read(mi *moduleInstance, r *program.Reads, instance *cell) {
	ev := s.task.ev
	s.ctx = ev.context(mi.module).NewChild()
	s.bindings = nil
	s.ctx.Variables = map[string]cty.Value{}
	if instance != nil {
		instance.set.bind(s.ctx.Variables, instance.index)
		s.readMirrored(instance)
	}
	if r == nil {
		return
	}
	if r.Diags.HasErrors() {
		s.broken = true
		s.Report(r.Diags)
		return
	}
	if r.Caller != nil {
		s.ctx.Variables["caller"] = *cmp.Or(s.caller, &cty.DynamicVal)
	}
	if r.Hoists {
		mi.memo.Offer(s.ctx)
	}
	if len(r.Functions) > 0 && !s.addFunctions(mi.module, r.Functions) {
		s.broken = true
	}
	s.bindings = make([]binding, 0, len(r.Uses))
	s.cell.deps = slices.Grow(s.cell.deps, len(r.Uses)+1)
	ev.Reader.resolve(s, mi, r)
	nest(s.ctx.Variables, s.bindings)
}

func (s *Scope) demandUses(mi *moduleInstance, r *program.Reads) {
	nested := 0
	for _, u := range r.Uses {
		if u.Key == nil {
			s.readWhole(mi, r, u, u.Outputs)
			continue
		}
		// The names in a key come earlier, and need to be in the context by now.
		if nested < len(s.bindings) && (nested == 0 || u.Refs[0].NestedKey) {
			nest(s.ctx.Variables, s.bindings)
			nested = len(s.bindings)
		}
		s.readKeyed(mi, r, u)
	}
}

func (s *Scope) bind(u *program.Use, v cty.Value, steps ...string) {
	if !u.Waits {
		s.bindings = append(s.bindings, binding{append(slices.Clip(u.Refs[0].Names), steps...), v})
	}
}

// wholeCell is the cell for every instance of a use's target.
func (s *Scope) wholeCell(mi *moduleInstance, u *program.Use, outputs []string) *cell {
	if outputs == nil || s.task.ev.BlockOrdering && u.WaitsForModule() {
		return mi.main(u.Target)
	}
	return mi.projectionOf(u.Target, outputs)
}

func (s *Scope) readWhole(mi *moduleInstance, r *program.Reads, u *program.Use, outputs []string) {
	d := u.Target
	switch {
	case u.Self && u.Key == nil:
		s.selves = append(s.selves, u.Refs[0].Names)
	case u.Keys && !u.Looped && !s.task.ev.BlockOrdering && s.task.ev.NarrowKeys:
		s.readKeys(mi, u)
	case d.Kind == program.VariableDecl && r.Unvalidated && d.RuleReads != nil:
		s.bind(u, s.demand(mi.second(d), u).value)
	default:
		s.bind(u, s.demand(s.wholeCell(mi, u, outputs), u).value)
		if u.WaitsForModule() {
			s.after(mi.second(d))
		}
	}
}

// after orders the cell after a module instance, or all instances of a call, as long as that makes no loop.
func (s *Scope) after(module *cell) {
	s.cell.more().soft = append(s.cell.more().soft, module)
	s.task.ev.takeIn(module)
}

// readKeyed demands only the instance that a key picks, and hands HCL an object that holds just that one.
// HCL indexes such an object as it would the whole tuple or map.
func (s *Scope) readKeyed(mi *moduleInstance, r *program.Reads, u *program.Use) {
	d := u.Target
	if s.task.ev.BlockOrdering && d.Members == nil && !u.Self {
		s.readWhole(mi, r, u, u.EveryOutput)
		return
	}
	set := s.demand(mi.second(d), u).set
	if !set.known {
		s.bind(u, cty.DynamicVal)
		return
	}
	key, diags := u.Key.Value(s.ctx)
	if u.Pick != nil {
		s.readPicked(mi, r, u, set, key)
		return
	}
	index, name, found := set.findSpelled(key)
	found = found && !diags.HasErrors()
	own := found && s.isOwn(set, index)
	switch {
	case own && u.Self:
		s.selves = append(s.selves, append(slices.Clip(u.Refs[0].Names), name))
	case own && u.Looped:
		s.miss(u, "This is the instance that is being worked out, and it cannot read itself.")
	case found && u.Whole != nil && !u.Looped:
		s.readInstance(u, set, index, name)
		s.demand(s.wholeCell(mi, u, u.Outputs), u.Whole)
	case found:
		s.cell.narrowed = true
		s.readInstance(u, set, index, name)
	case u.Looped && (diags.HasErrors() || set.surelyLacks(key)):
		s.miss(u, d.Name+" has no instance with this key.")
	case u.Looped && s.cell.hold != nil:
		s.bind(u, cty.DynamicVal)
	default:
		s.readWhole(mi, r, u, u.EveryOutput)
	}
}

// surelyLacks reports whether indexing all instances with the key would fail too.
func (set *keySet) surelyLacks(key cty.Value) bool {
	if key.IsMarked() || !key.IsKnown() {
		return false
	}
	if set.kind == addr.IntKind {
		key, _ = value.Convert(key, cty.Number)
	} else {
		key, _ = value.Convert(key, cty.String)
	}
	if key.Type() == cty.NilType {
		return true
	}
	_, _, found := set.findSpelled(key)
	return !found
}

// isOwn reports whether the instance at an index is the scope's own, or the module instance that it lies in.
func (s *Scope) isOwn(set *keySet, index int) bool {
	if set.modules != nil {
		return set.modules[index].addr.Contains(s.cell.module.addr)
	}
	return s.cell.set == set && int(s.cell.index) == index && s.cell.role != keysRole
}

func (s *Scope) miss(u *program.Use, detail string) {
	s.missed = append(s.missed, miss{u, detail})
	s.bind(u, cty.NilVal)
}

// readPicked reads the one instance that an index takes from a list of them, or all if the index is not plainly of one.
func (s *Scope) readPicked(mi *moduleInstance, r *program.Reads, u *program.Use, set *keySet, index cty.Value) {
	key, _ := addr.KeyOf(index)
	size := len(set.keys)
	if key.Kind != addr.IntKind || key.Int < 0 || size == 0 || key.Int >= size && !u.Pick.Wraps {
		s.readWhole(mi, r, u, u.EveryOutput)
		return
	}
	s.cell.narrowed = true
	s.bindings = append(s.bindings, binding{[]string{u.Pick.Variable}, s.demandInstance(u, set, key.Int%size)})
}

func (s *Scope) readInstance(u *program.Use, set *keySet, index int, name string) {
	v := s.demandInstance(u, set, index)
	if u.Outputs == nil {
		s.bind(u, v, name)
	} else {
		s.bind(u, v, name, u.Outputs[0])
	}
}

// demandInstance gives an instance, or the output that is read of it.
func (s *Scope) demandInstance(u *program.Use, set *keySet, index int) cty.Value {
	if u.Target.Kind != program.CallDecl {
		return s.demand(&set.cells[index], u).value
	}
	child := set.modules[index]
	if u.Outputs == nil {
		return s.demand(&child.whole, u).value
	}
	v := s.demand(child.main(child.module.Outputs[u.Outputs[0]]), u).value
	if u.WaitsForModule() {
		s.after(&child.whole)
	}
	return v
}

// readKeys gives count or for_each a block whose instances are there, but unknown.
func (s *Scope) readKeys(mi *moduleInstance, u *program.Use) {
	set := s.demand(mi.second(u.Target), u).set
	s.bind(u, set.gather(func(int) cty.Value { return cty.DynamicVal }))
	if c := s.cell; c.role == keysRole && c.decl.Mirrors == u {
		c.set.mirrored = set
	}
}

func (s *Scope) readMirrored(instance *cell) {
	if instance.set == nil || instance.set.mirrored == nil {
		return
	}
	s.cell.narrowed = true
	v := s.demandInstance(instance.decl.Mirrors, instance.set.mirrored, int(instance.index))
	s.ctx.Variables["each"] = cty.ObjectVal(map[string]cty.Value{"key": instance.key().Value(), "value": v})
}
