package planner

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/change"
	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/eval"
	"github.com/loam-iac/loam/internal/event"
	"github.com/loam-iac/loam/internal/moves"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/value"
)

// stored is the state after its moves.
type stored struct {
	state *state.State
	// objects are in the order of their former addresses.
	objects []*object
	at      map[addr.Object]*object
	keys    func() map[addr.Instance][]addr.Key
}

// object is one record of the state, and what its provider has said of it.
type object struct {
	addr   addr.Object
	from   addr.Instance
	record *state.Object
	// explicit marks an object that a moved block brought here.
	explicit bool
	// visited is set by the instance of the configuration that has this address, if it gets as far as its provider.
	visited *visit
	// dropped marks a data source that leaves state.
	dropped bool

	mu                  sync.Mutex
	upgraded, refreshed bool
	// drifted marks an object that refreshing found changed or gone.
	drifted       bool
	current       change.Object
	currentRecord *state.Object
	// former is kept only for an object that drifted or moved, since there are as many objects as the state is large.
	former   *former
	problems hcl.Diagnostics
}

// former is an object as it was recorded, and the provider instance that read it anew.
type former struct {
	change.Object
	server addr.ProviderInstance
}

type visit struct {
	cell   eval.Handle
	served eval.Served
}

// relocate applies the rules, which may be nil.
func relocate(from *state.State, rules *moves.Rules) (*stored, hcl.Diagnostics) {
	records := from.Records()
	instances := make([]addr.Instance, len(records))
	for i, r := range records {
		instances[i] = r.Addr.Instance
	}
	instances = slices.Compact(instances)
	var moved moves.Result
	if rules != nil {
		moved = rules.Apply(instances)
	}
	rewriter := moved.Rewriter(instances)
	s := &stored{state: from, objects: make([]*object, len(records)), at: make(map[addr.Object]*object, len(records))}
	if len(moved.To) > 0 {
		s.state = from.Clone()
		clear(s.state.Objects)
	}
	for i, r := range records {
		o := &object{addr: r.Addr, from: r.Addr.Instance, record: r.Object}
		if len(moved.To) > 0 {
			if to, moves := moved.To[o.from]; moves {
				o.addr.Instance, o.explicit = to, moved.Explicit[to]
			}
			o.record = rewriter.Rewrite(o.addr.Instance, o.record)
			s.state.Objects[o.addr] = o.record
		}
		s.objects[i], s.at[o.addr] = o, o
	}
	s.keys = sync.OnceValue(s.keysByResource)
	return s, moved.Warnings
}

// keysByResource also has the keys of module instances that hold managed objects, under the address of their call.
func (s *stored) keysByResource() map[addr.Instance][]addr.Key {
	keys := map[addr.Instance][]addr.Key{}
	seen := map[addr.ModuleInstance]bool{}
	for _, o := range s.objects {
		if o.addr.Deposed != "" || o.addr.Mode != addr.Managed {
			continue
		}
		keys[o.addr.Whole()] = append(keys[o.addr.Whole()], o.addr.Key)
		for m := o.addr.Module; !m.IsRoot() && !seen[m]; m = m.Parent() {
			call := addr.Instance{Module: m.Parent().Child(m.Last().Name, addr.NoKey)}
			keys[call], seen[m] = append(keys[call], m.Last().Key), true
		}
	}
	return keys
}

func (s *stored) hasLeftovers(whole addr.Instance, has func(addr.Key) bool) bool {
	return slices.ContainsFunc(s.keys()[whole], func(k addr.Key) bool { return !has(k) })
}

func (o *object) moved() bool { return o.from != o.addr.Instance }

// load upgrades an object and, if asked to, refreshes it, each at most once. It demands no cell, so it is safe to wait for.
func (p *planner) load(o *object, subject change.Subject, refresh bool) (change.Object, hcl.Diagnostics) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.upgraded {
		o.upgraded = true
		o.current, o.problems = p.Call(subject, event.Event{Addr: o.addr}, func(ctx context.Context) (change.Object, hcl.Diagnostics) {
			return p.upgrade(ctx, o, subject)
		})
	}
	if refresh && !p.SkipRefresh && !o.refreshed && !o.problems.HasErrors() {
		p.refresh(o, subject)
	}
	if o.currentRecord == nil && o.current.Exists() {
		record, diags := subject.Record(*o.record, o.current)
		if o.currentRecord, o.problems = record, append(o.problems, diags...); record.Equal(o.record) {
			o.currentRecord = o.record
		}
	}
	return o.current, o.problems
}

func (p *planner) refresh(o *object, subject change.Subject) {
	recorded, e := o.current, event.Event{Op: event.Refresh, Addr: o.addr}
	e.IDKey, e.ID = recorded.Name()
	current, diags := p.Call(subject, e, func(ctx context.Context) (change.Object, hcl.Diagnostics) {
		return subject.Refresh(ctx, recorded)
	})
	o.current, o.currentRecord, o.refreshed, o.problems = current, nil, true, append(o.problems, diags...)
	o.drifted = !diags.HasErrors() && (!current.Exists() || !value.Equal(recorded.Value, current.Value))
	if o.drifted || o.moved() {
		o.former = &former{recorded, subject.Server}
	}
}

func (p *planner) upgrade(ctx context.Context, o *object, subject change.Subject) (change.Object, hcl.Diagnostics) {
	was, is := o.record.Provider.Provider, subject.Server.Provider
	if o.from.Type == o.addr.Type && (!o.explicit || was.Short() == is.Short()) {
		return subject.Upgrade(ctx, o.record)
	}
	mover, err := p.Providers.Shared(ctx, is)
	if err != nil {
		return change.Object{}, provider.Errorf("Provider is not available", "%s cannot be used: %s", is, err)
	}
	return subject.Move(ctx, mover, o.from.Type, o.record)
}

// prefetch refreshes objects without waiting for what they rest on: a read needs only its provider and its record.
// Whoever plans an object later finds the answer, and reports its errors.
func (p *planner) prefetch(group *sync.WaitGroup) {
	if p.SkipRefresh || p.MinimalRefresh || p.Partial() {
		return
	}
	var next atomic.Int64
	for range min(p.Parallelism, len(p.objects)) {
		group.Go(func() {
			task := p.ev.Task()
			for i := next.Add(1) - 1; i < int64(len(p.objects)) && !p.Interrupted(); i = next.Add(1) - 1 {
				if o := p.objects[i]; o.addr.Mode == addr.Managed && o.record.Provider.Provider != addr.BuiltinTerraform {
					p.fetch(task.Blank().Aside(), o)
				}
			}
		})
	}
}

func (p *planner) fetch(scope *eval.Scope, o *object) {
	defer scope.Recover()
	binding, keyed, configured := p.Program.Binding(o.addr.Instance)
	if !configured || keyed {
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

// checkMoves refuses an ambiguous move, one from an address that is still declared, and one that a partial run would leave half done.
func (p *planner) checkMoves(rules *moves.Rules) {
	if rules == nil {
		return
	}
	task := p.ev.Task()
	ends := moves.Ends{}
	for _, s := range rules.Statements {
		for _, module := range task.Instances(s.Module) {
			p.ev.Report(ends.Add(s, module))
			if from := moves.In(module, s.From); p.declares(task, from, s.Exact()) {
				p.ev.Report(diag.Error(&s.Range, "Moved object still exists",
					"This block moves %s away, but the configuration still declares it. Rename or remove that block.", from))
			}
		}
	}
	if !p.Partial() {
		return
	}
	var left []addr.Instance
	for _, o := range p.objects {
		if o.moved() && o.addr.Mode == addr.Managed && !o.upgraded {
			left = append(left, o.addr.Instance)
		}
	}
	if len(left) > 0 {
		p.ev.Report(diag.Error(nil, "Moved objects are left out",
			"These objects have new addresses, and the run leaves them out. Take them in too, or apply the moves first:%s", diag.List(left)))
	}
}

func (p *planner) declares(task *eval.Task, t addr.Target, exact bool) bool {
	switch {
	case exact && t.IsModule():
		return task.ModuleFate(t.Module) == eval.Present
	case exact:
		return task.Fate(t.Instance()) == eval.Present
	case t.IsModule():
		return p.Program.Tree.Find(t.Module.Module()) != nil && task.ModuleFate(t.Module.Parent()) == eval.Present
	}
	return p.Program.Tree.Block(t.Instance().Block()) != nil && task.ModuleFate(t.Module) == eval.Present
}
