package eval

import (
	"sync"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/lang/program"
)

// moduleInstance holds the cells of one instance of a module.
type moduleInstance struct {
	module *program.Module
	parent *moduleInstance
	addr   addr.ModuleInstance
	cells  []cell
	// whole is the instance as a value. Its set and index give each and count to the call's arguments.
	whole cell
	// siblings is how many instances of this module there would be if every outer instance had as many as this one's.
	siblings int64
	// orphan marks an instance that the configuration no longer has, made to evaluate what its leftovers need.
	orphan bool
	memo   program.Memo
	// texts has those of each declaration that an edit has been sought in.
	texts sync.Map
	// projections has a *cell for each projectionKey, and orphans a *moduleInstance for each addr.Step.
	projections, orphans sync.Map
}

func newModuleInstance(m *program.Module, parent *moduleInstance, at addr.ModuleInstance) *moduleInstance {
	mi := &moduleInstance{module: m, parent: parent, addr: at, cells: make([]cell, m.Slots), siblings: 1}
	mi.whole.decl, mi.whole.module, mi.whole.role = m.Call, mi, moduleRole
	for i, d := range m.Decls {
		end := m.Slots
		if i+1 < len(m.Decls) {
			end = m.Decls[i+1].Slot
		}
		for j, r := range rolesOf(d)[:end-d.Slot] {
			c := &mi.cells[d.Slot+j]
			c.decl = d
			c.module = mi
			c.role = r
		}
	}
	return mi
}

// rolesOf gives those of a declaration's cells in a module instance.
func rolesOf(d *program.Decl) []role {
	switch {
	case d.HasKeySet():
		return []role{hubRole, keysRole}
	case d.Kind == program.ResourceDecl, d.Kind == program.ProviderDecl:
		return []role{instanceRole}
	}
	return []role{mainRole, givenRole}
}

func (mi *moduleInstance) main(d *program.Decl) *cell { return &mi.cells[d.Slot] }

// second is the key set of a block that has one, or else the cell of what a variable is given.
func (mi *moduleInstance) second(d *program.Decl) *cell { return &mi.cells[d.Slot+1] }

// gate is the key set of the call that made the instance. Everything inside depends on it.
func (mi *moduleInstance) gate() *cell {
	if mi.parent == nil || mi.orphan {
		return nil
	}
	return mi.parent.second(mi.module.Call)
}

func (s *Scope) passGate() {
	if gate := s.cell.module.gate(); gate != nil {
		s.cell.gated = s.demand(gate, nil).gated
	}
}

// orphanOf stands in for a child instance that is gone or undecided. Its each.value and its resources are unknown.
func (mi *moduleInstance) orphanOf(call *program.Decl, step addr.Step) *moduleInstance {
	if orphan, ok := mi.orphans.Load(step); ok {
		return orphan.(*moduleInstance)
	}
	orphan := newModuleInstance(call.Child, mi, mi.addr.Append(step))
	orphan.orphan, orphan.whole.set = true, formerSet(step.Key)
	stored, _ := mi.orphans.LoadOrStore(step, orphan)
	return stored.(*moduleInstance)
}
