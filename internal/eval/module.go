package eval

import (
	"sync"

	"github.com/loam-iac/loam/internal/addr"
)

// moduleInstance holds the cells of one instance of a module.
type moduleInstance struct {
	module *module
	parent *moduleInstance
	addr   addr.ModuleInstance
	cells  []cell
	// whole is the instance as a value. Its set and index give each and count to the call's arguments.
	whole cell
	// siblings is how many instances of this module there would be if every outer instance had as many as this one's.
	siblings int64
	// ghost marks an instance that the configuration no longer has, made to evaluate what its leftovers need.
	ghost bool
	memo  memo
	// projections has a *cell for each projectionKey, and ghosts a *moduleInstance for each addr.Step.
	projections, ghosts sync.Map
}

func newModuleInstance(m *module, parent *moduleInstance, at addr.ModuleInstance) *moduleInstance {
	mi := &moduleInstance{module: m, parent: parent, addr: at, cells: make([]cell, m.slots), siblings: 1}
	mi.whole.decl, mi.whole.module, mi.whole.role = m.call, mi, moduleRole
	for i, d := range m.decls {
		end := m.slots
		if i+1 < len(m.decls) {
			end = m.decls[i+1].slot
		}
		for j, r := range d.roles()[:end-d.slot] {
			c := &mi.cells[d.slot+j]
			c.decl, c.module, c.role = d, mi, r
		}
	}
	return mi
}

// roles are those of the declaration's cells in a module instance.
func (d *decl) roles() []role {
	switch {
	case d.hasKeySet():
		return []role{hubRole, keysRole}
	case d.kind == resourceDecl, d.kind == providerDecl:
		return []role{instanceRole}
	}
	return []role{mainRole, givenRole}
}

func (mi *moduleInstance) main(d *decl) *cell { return &mi.cells[d.slot] }

func (mi *moduleInstance) second(d *decl) *cell { return &mi.cells[d.slot+1] }

// gate is the key set of the call that made the instance. Everything inside rests on it.
func (mi *moduleInstance) gate() *cell {
	if mi.parent == nil || mi.ghost {
		return nil
	}
	return mi.parent.second(mi.module.call)
}

func (s *Scope) passGate() {
	if gate := s.cell.module.gate(); gate != nil {
		s.cell.gated = s.demand(gate, nil).gated
	}
}

// ghostOf stands in for a child instance that is gone or undecided. Its each.value and its resources are unknown.
func (mi *moduleInstance) ghostOf(call *decl, step addr.Step) *moduleInstance {
	if ghost, ok := mi.ghosts.Load(step); ok {
		return ghost.(*moduleInstance)
	}
	ghost := newModuleInstance(call.child, mi, mi.addr.Append(step))
	ghost.ghost, ghost.whole.set = true, formerSet(step.Key)
	stored, _ := mi.ghosts.LoadOrStore(step, ghost)
	return stored.(*moduleInstance)
}
