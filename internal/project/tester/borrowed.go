package tester

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/provider/mock"
)

// borrow notes the objects that a plan takes over, and follows those that it moves. It refuses a plan that destroys one.
func (m *memory) borrow(p *plan.Plan, at *hcl.Range) hcl.Diagnostics {
	m.mu.Lock()
	defer m.mu.Unlock()
	var left, kept, destroyed []addr.Object
	for _, c := range p.Changes {
		record := p.Prior.Objects[c.Addr]
		former := addr.Object{Instance: c.PrevAddr, Deposed: c.Addr.Deposed}
		imported := c.Importing != nil && (record == nil || !mock.MadeUp(record.Private))
		if !imported && !c.Adopted && !m.borrowed[former] {
			continue
		}
		left = append(left, former)
		switch {
		case c.Action.Deletes():
			destroyed = append(destroyed, c.Addr)
		case c.Adopted || !c.Action.Removes() && !c.Action.Creates():
			kept = append(kept, c.Addr)
		}
	}
	if destroyed != nil {
		return diag.Error(at, "Run would destroy what the test did not make",
			"These objects were there before the test took them over:\n%s\n\nOverride or mock them, or give the run command = plan.",
			listed(destroyed))
	}
	for _, a := range left {
		delete(m.borrowed, a)
	}
	for _, a := range kept {
		m.borrowed[a] = true
	}
	return nil
}

// spare has a plan to destroy forget the borrowed objects, and the copies of those that are set aside.
// They stay in it until then, as providers may be configured from them.
func (m *memory) spare(p *plan.Plan, destination func(addr.Object) addr.Object) {
	m.mu.Lock()
	defer m.mu.Unlock()
	borrowed := map[addr.Object]bool{}
	for a, is := range m.borrowed {
		borrowed[destination(a)] = is
	}
	m.borrowed = borrowed
	spared := maps.Clone(borrowed)
	for a := range m.aside {
		spared[destination(a)] = true
	}
	for _, c := range p.Changes {
		if spared[c.Addr] && c.Action == plan.Delete {
			c.Action = plan.Forget
			p.Schedule = nil
		}
	}
	p.Invocations = slices.DeleteFunc(p.Invocations,
		func(in *plan.Invocation) bool { return spared[addr.Object{Instance: in.Trigger}] })
}
