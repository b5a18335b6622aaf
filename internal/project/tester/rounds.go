package tester

import (
	"maps"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/provider/mock"
	"github.com/loam-iac/loam/internal/state"
)

// This file cuts the clean-up of a state into rounds, so that each object is destroyed by the run that owns it.

// nobody owns the objects that a round has failed to destroy.
const nobody = -1

// firstRound sets all objects aside, and brings back those that go first.
func (m *memory) firstRound() (owner int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.aside = m.originals()
	return m.bringBack()
}

// nextRound follows one that has ended.
func (m *memory) nextRound() (owner int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for a, record := range m.state.Objects {
		if a.Mode == addr.Managed && !mock.MadeUp(record.Private) {
			m.aside[a] = original{record: record, borrowed: m.borrowed[a], owner: nobody}
		}
	}
	return m.bringBack()
}

// bringBack puts the objects of one round into the state, among copies of all that stay aside.
// It gives their owner, or nobody if no round is left. The caller holds mu.
func (m *memory) bringBack() (owner int) {
	owner, due := dueNext(m.aside)
	maps.DeleteFunc(m.state.Objects, func(a addr.Object, _ *state.Record) bool { return a.Mode == addr.Managed })
	clear(m.borrowed)
	for a, o := range m.aside {
		m.state.Objects[a] = madeUp(nil, o.record)
	}
	for _, a := range due {
		m.state.Objects[a] = m.aside[a].record
		m.borrowed[a] = m.aside[a].borrowed
		delete(m.aside, a)
	}
	m.announce()
	return owner
}

// dueNext gives the latest owner that has objects on which those of no other depend, and those objects.
func dueNext(left map[addr.Object]original) (owner int, due []addr.Object) {
	neededBy := map[addr.Block]map[int]bool{}
	for _, o := range left {
		for _, block := range o.record.Dependencies {
			if neededBy[block] == nil {
				neededBy[block] = map[int]bool{}
			}
			neededBy[block][o.owner] = true
		}
	}
	free := map[int][]addr.Object{}
	waiting := map[int][]addr.Object{}
	for a, o := range left {
		switch needers := neededBy[a.Block()]; {
		case o.owner == nobody || needers[nobody]:
		case len(needers) == 0 || len(needers) == 1 && needers[o.owner]:
			free[o.owner] = append(free[o.owner], a)
		default:
			waiting[o.owner] = append(waiting[o.owner], a)
		}
	}
	if len(free) == 0 {
		free = waiting // blocks can depend on each other where their instances do not
	}
	owner = nobody
	for candidate := range free {
		owner = max(owner, candidate)
	}
	return owner, free[owner]
}
