package tester

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/moves"
	"github.com/loam-iac/loam/internal/provider/mock"
	"github.com/loam-iac/loam/internal/state"
)

// This file keeps real objects from the runs that mock or override them. Such a run gets a made-up copy, since what it
// writes there may name another object, and its providers may be set up for another account.

// original is an object that is set aside.
type original struct {
	record   *state.Record
	borrowed bool
	// owner is the place among the steps of the last one that had the object itself.
	owner int
}

// start is what a run begins with.
type start struct {
	state *state.State
	// aside is by the addresses that the run's moves lead to.
	aside    map[addr.Object]original
	borrowed map[addr.Object]bool
}

// startOf sets aside the real objects that a run stands in for, and brings back the others. It leaves the memory as it is.
func (m *memory) startOf(s *step) (start, hcl.Diagnostics) {
	m.mu.Lock()
	defer m.mu.Unlock()
	from := start{state: m.state.Clone(), aside: map[addr.Object]original{}, borrowed: maps.Clone(m.borrowed)}
	originals := m.originals()
	for a, o := range originals {
		from.state.Objects[a] = o.record
	}
	destination := s.destinations(from.state)
	var retyped []addr.Object
	for a, o := range originals {
		to := destination(a)
		if mock.MadeUp(o.record.Private) || !s.standsInFor(to.Instance, o.record) {
			from.borrowed[a] = o.borrowed
			continue
		}
		if to.Type != a.Type {
			retyped = append(retyped, a)
		}
		from.aside[to] = o
		delete(from.borrowed, a)
		from.state.Objects[a] = madeUp(m.state.Objects[a], o.record)
	}
	if retyped != nil {
		slices.SortFunc(retyped, addr.Object.Compare)
		return from, diag.Error(&s.run.Range, "A mock cannot change the type of a real object",
			"An earlier run made these with the real provider:\n%s\n\nGive one of the runs a state_key of its own.", listed(retyped))
	}
	return from, nil
}

// originals are the managed objects, with each that is set aside in place of its copy. The caller holds mu.
func (m *memory) originals() map[addr.Object]original {
	all := map[addr.Object]original{}
	for a, record := range m.state.Objects {
		if a.Mode == addr.Managed {
			all[a] = original{record: record, borrowed: m.borrowed[a], owner: len(m.steps) - 1}
		}
	}
	maps.Copy(all, m.aside)
	return all
}

// madeUp gives the copy of a real record, unless an earlier run has left one.
func madeUp(left, record *state.Record) *state.Record {
	if left != nil && mock.MadeUp(left.Private) {
		return left
	}
	copied := *record
	copied.Private = mock.Private()
	copied.Identity = nil
	return &copied
}

// begin changes all at once, so that the keeper's file never lacks a real object.
func (m *memory) begin(s *step, from start) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.steps = append(m.steps, s)
	m.state = from.state
	m.state.Helper = nil
	if h := s.run.Helper; h != nil {
		m.state.Helper = &state.Helper{Dir: h.Tree.Dir, Call: h.Call}
	}
	m.aside = from.aside
	m.borrowed = from.borrowed
	m.announce()
}

// destinations says where the run's configuration moves each object of a state.
func (s *step) destinations(from *state.State) func(addr.Object) addr.Object {
	var moved moves.Result
	rules, diags := moves.Collect(s.in.Program.Tree)
	if !diags.HasErrors() { // planning reports them
		var instances []addr.Instance
		for _, a := range from.Addrs() {
			instances = append(instances, a.Instance)
		}
		moved = rules.Apply(slices.Compact(instances))
	}
	return func(a addr.Object) addr.Object {
		if to, found := moved.To[a.Instance]; found {
			a.Instance = to
		}
		return a
	}
}

// standsInFor reports whether the run mocks or overrides an object, or a module that it is in.
func (s *step) standsInFor(in addr.Instance, record *state.Record) bool {
	bound, _, configured := s.in.Program.Binding(in)
	if s.Mocks(record.Provider.ProviderConfig) || configured && s.Mocks(bound) || s.findOverride(in) != nil {
		return true
	}
	for module := in.Module; !module.IsRoot(); module = module.Parent() {
		if s.findOverride(addr.Instance{Module: module}) != nil {
			return true
		}
	}
	return false
}
