package planner

import (
	"sync"
	"sync/atomic"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/pace"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/lang/eval"
)

// load upgrades an object and, if asked to, refreshes it, each at most once. It demands no cell, so it is safe to wait for.
func (p *planner) load(o *object, subject resource.Subject, refresh bool) (resource.Object, hcl.Diagnostics) {
	p.noteReviewer(o.addr, subject)
	o.mu.Lock()
	defer o.mu.Unlock()
	subject.Deposed = o.addr.Deposed
	if !o.upgraded {
		o.upgraded = true
		o.current, o.problems = p.upgrade(o, subject)
	}
	if refresh && !p.SkipRefresh && !o.refreshed && !o.problems.HasErrors() {
		p.refresh(o, subject)
	}
	if o.currentRecord == nil && o.current.Exists() {
		record, diags := subject.Record(*o.record, o.current)
		o.currentRecord = record
		o.problems = append(o.problems, diags...)
		if record.Equal(o.record) {
			o.currentRecord = o.record
		}
	}
	return o.current, o.problems
}

func (p *planner) refresh(o *object, subject resource.Subject) {
	recorded := o.current
	if refusal := p.refuseRefreshOverProtected(o); refusal != nil {
		o.problems = append(o.problems, refusal...)
		return
	}
	current, diags := subject.Refresh(recorded)
	o.current = current
	o.currentRecord = nil
	o.refreshed = true
	o.problems = append(o.problems, diags...)
	o.drifted = !diags.HasErrors() && (!current.Exists() || subject.Drifted(recorded, current))
	if o.drifted || o.moved() {
		o.former = &former{recorded, subject.Server}
	}
}

func (p *planner) upgrade(o *object, subject resource.Subject) (resource.Object, hcl.Diagnostics) {
	was := o.record.Provider.Provider
	is := subject.Server.Provider
	if o.from.Type == o.addr.Type && (!o.explicit || was.Short() == is.Short()) {
		return subject.Upgrade(o.record)
	}
	mover, err := p.Providers.Shared(p.Ctx, is)
	if err != nil {
		return resource.Object{}, diag.Error(nil, "Provider is not available", "%s cannot be used: %s", is, err)
	}
	return subject.Move(mover, o.from.Type, o.record)
}

// prefetch refreshes objects without waiting for what they depend on: a read needs only its provider and its record.
// Whoever plans an object later finds the answer, and reports its errors.
func (p *planner) prefetch(group *sync.WaitGroup) {
	if p.SkipRefresh || p.MinimalRefresh || p.Partial() {
		return
	}
	byServer := map[addr.ProviderConfig][]*object{}
	for _, o := range p.objects {
		server := o.record.Provider.ProviderConfig
		if o.addr.Mode == addr.Managed && server.Provider != addr.BuiltinTerraform {
			byServer[server] = append(byServer[server], o)
		}
	}
	readers := p.Parallelism
	if p.Windows != nil {
		readers = pace.Total
	}
	// Each provider configuration has readers of its own, so that one which is yet to start holds up no other.
	for _, objects := range byServer {
		var next atomic.Int64
		for range min(readers, len(objects)) {
			group.Go(func() {
				task := p.ev.Task()
				for i := next.Add(1) - 1; i < int64(len(objects)) && !p.Interrupted(); i = next.Add(1) - 1 {
					p.fetch(task.Blank().Aside(), objects[i])
				}
			})
		}
	}
}

func (p *planner) fetch(scope *eval.Scope, o *object) {
	defer scope.Recover()
	binding, keyed, configured := p.Program.Binding(o.addr.Instance)
	if !configured || keyed || binding != o.record.Provider.ProviderConfig || p.Carry.Decided(o.addr.Instance) {
		return
	}
	served, _ := scope.StoredProvider(addr.ProviderInstance{ProviderConfig: binding})
	if served.Provider == nil {
		return
	}
	if subject, ok := p.Subject(scope, o.addr.Instance, served, hcl.Range{}); ok {
		_, _ = p.load(o, subject, true)
	}
}
