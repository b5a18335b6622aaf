package eval

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/lang/program"
)

// Fate says whether the configuration has an instance and, if not, why.
type Fate uint8

// The fates of an address.
const (
	Present Fate = iota
	// Undecided means that a key set on the way is held back.
	Undecided
	NoBlock
	NoModuleInstance
	// WrongRepetition means that the key is not of the kind that the block's instances have.
	WrongRepetition
	NoSuchKey
	Disabled
)

// Gone reports whether the instance is known not to be in the configuration.
func (f Fate) Gone() bool { return f > Undecided }

// descend finds a module instance. With orphans, one that is not there is made up, as long as its call is.
func (t *Task) descend(at addr.ModuleInstance, orphans bool) (*moduleInstance, Fate) {
	if at.IsRoot() {
		return t.ev.root, Present
	}
	parent, fate := t.descend(at.Parent(), orphans)
	if parent == nil {
		return nil, fate
	}
	step := at.Last()
	call := parent.module.Calls[step.Name]
	if call == nil {
		return nil, NoBlock
	}
	if fate == Present {
		var set *keySet
		var index int
		set, index, fate = t.lookUp(parent, call, step.Key)
		if fate == Present {
			return set.modules[index], Present
		} else if fate.Gone() {
			fate = NoModuleInstance
		}
	}
	if orphans {
		return parent.orphanOf(call, step), fate
	}
	return nil, fate
}

func (t *Task) lookUp(mi *moduleInstance, d *program.Decl, key addr.Key) (*keySet, int, Fate) {
	c := t.force(mi.second(d))
	index, found := c.set.find(key)
	switch {
	case found:
		return c.set, index, Present
	case !c.set.known || c.hold != nil:
		return nil, 0, Undecided
	case key.Kind != c.set.kind:
		return nil, 0, WrongRepetition
	case key == addr.NoKey:
		return nil, 0, Disabled
	}
	return nil, 0, NoSuchKey
}

func (t *Task) find(a addr.Instance) (*cell, Fate) {
	d := t.ev.program.Block(a.Block())
	if d == nil || d.Members != nil && d.Member(a.Key) == nil {
		return nil, NoBlock
	}
	mi, fate := t.descend(a.Module, false)
	switch {
	case mi == nil:
		return nil, fate
	case d.HasKeySet():
		set, index, fate := t.lookUp(mi, d, a.Key)
		if fate != Present {
			return nil, fate
		}
		return &set.cells[index], Present
	case a.Key != addr.NoKey:
		return nil, WrongRepetition
	}
	return mi.main(d), Present
}

// Fate works out the key sets on the way to an instance, and says whether it is there.
func (t *Task) Fate(a addr.Instance) Fate {
	_, fate := t.find(a)
	return fate
}

// ModuleFate is Fate for a module instance.
func (t *Task) ModuleFate(m addr.ModuleInstance) Fate {
	_, fate := t.descend(m, false)
	return fate
}

// Demand evaluates one instance, if it is there. It gives a handle on it, and why it is held back if it is.
func (t *Task) Demand(a addr.Instance) (Handle, *Hold, Fate) {
	c, fate := t.find(a)
	if c == nil {
		return Handle{}, nil, fate
	}
	return Handle{c}, t.force(c).hold, Present
}

// Value evaluates one instance. It reports false if that is not there, or is held back.
func (t *Task) Value(a addr.Instance) (cty.Value, bool) {
	h, hold, fate := t.Demand(a)
	if fate != Present || hold != nil {
		return cty.DynamicVal, false
	}
	return h.cell.value, true
}

// WholeDemanded reports whether anything has demanded all instances of the resource that an instance belongs to.
// It evaluates nothing, and no work may be under way.
func (ev *Evaluator) WholeDemanded(a addr.Instance) bool {
	mi := ev.root
	for _, step := range a.Module.Steps() {
		call := mi.module.Calls[step.Name]
		if call == nil || !mi.second(call).done.Load() {
			return false
		}
		set := mi.second(call).set
		index, found := set.find(step.Key)
		if !found {
			return mi.main(call).done.Load()
		}
		mi = set.modules[index]
	}
	d := mi.module.Resources[a.Resource]
	return d != nil && mi.main(d).done.Load()
}

// Instances lists the instances of a module, as far as they are known.
func (t *Task) Instances(path addr.Module) []addr.ModuleInstance {
	level := []*moduleInstance{t.ev.root}
	for _, name := range path.Names() {
		var next []*moduleInstance
		for _, mi := range level {
			if call := mi.module.Calls[name]; call != nil {
				next = append(next, t.force(mi.second(call)).set.modules...)
			}
		}
		level = next
	}
	instances := make([]addr.ModuleInstance, len(level))
	for i, mi := range level {
		instances[i] = mi.addr
	}
	return instances
}

// Keys lists the keys of a resource in one module instance. It reports false if they are not known.
func (t *Task) Keys(whole addr.Instance) ([]addr.Key, bool) {
	d := t.ev.program.Block(whole.Block())
	mi, _ := t.descend(whole.Module, false)
	if d == nil || mi == nil {
		return nil, false
	}
	if !d.HasKeySet() {
		return []addr.Key{addr.NoKey}, true
	}
	set := t.force(mi.second(d)).set
	return set.keys, set.known
}
