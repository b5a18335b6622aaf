package planner

import (
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/moves"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/state"
)

// stored is the state after its moves.
type stored struct {
	state *state.State
	// objects are in the order of their former addresses.
	objects []*object
	at      map[addr.Object]*object
	pending map[addr.Instance]state.Pending
	owed    []state.Owed
	keys    func() map[addr.Instance][]addr.Key
	// reviewedTypes is the set of types whose provider has turned out to review plans.
	reviewedTypes sync.Map
}

// object is one record of the state, and what its provider has said of it.
type object struct {
	addr   addr.Object
	from   addr.Instance
	record *state.Record
	// explicit marks an object that a moved block brought here.
	explicit bool
	// visited is set by the instance of the configuration that has this address, if it gets as far as its provider.
	visited *visit
	// dropped marks a data source that leaves state.
	dropped bool
	// unfound marks an object that was to be removed and is not there.
	unfound bool
	// blocked is where a moved block would have taken the object, had that address been free.
	blocked *addr.Instance

	mu                  sync.Mutex
	upgraded, refreshed bool
	// drifted marks an object that refreshing found changed or gone.
	drifted       bool
	current       resource.Object
	currentRecord *state.Record
	// former is kept only for an object that drifted or moved, since there are as many objects as the state is large.
	former   *former
	problems hcl.Diagnostics
}

// former is an object as it was recorded, and the provider instance that read it anew.
type former struct {
	resource.Object
	server addr.ProviderInstance
}

type visit struct {
	cell   eval.Handle
	served eval.Served
}

// relocate applies the rules, and then the moves that providers have recognised.
func relocate(from *state.State, rules *moves.Rules, recognised map[addr.Instance]addr.Instance) (*stored, hcl.Diagnostics) {
	records := from.Records()
	instances := make([]addr.Instance, len(records))
	for i, r := range records {
		instances[i] = r.Addr.Instance
	}
	instances = slices.Compact(instances)
	moved := rules.Apply(instances)
	moved = moved.Then(instances, recognised)
	rewriter := moved.Rewriter(instances)
	s := &stored{state: from, objects: make([]*object, len(records)), at: make(map[addr.Object]*object, len(records))}
	if len(moved.To) > 0 {
		s.state = from.Clone()
		clear(s.state.Objects)
	}
	for i, r := range records {
		o := &object{addr: r.Addr, from: r.Addr.Instance, record: r.Object}
		if to, blocked := moved.Blocked[o.from]; blocked {
			o.blocked = &to
		}
		if len(moved.To) > 0 {
			if to, moves := moved.To[o.from]; moves {
				o.addr.Instance = to
				o.explicit = moved.Explicit[to]
			}
			o.record = rewriter.Rewrite(o.addr.Instance, o.record)
			s.state.Objects[o.addr] = o.record
		}
		s.objects[i] = o
		s.at[o.addr] = o
	}
	s.pending = pendingCreates(from, rules)
	s.owed = state.MoveOwed(from.Owed, moved.To)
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
			keys[call] = append(keys[call], m.Last().Key)
			seen[m] = true
		}
	}
	return keys
}

func (s *stored) hasLeftovers(whole addr.Instance, has func(addr.Key) bool) bool {
	return slices.ContainsFunc(s.keys()[whole], func(k addr.Key) bool { return !has(k) })
}

func (o *object) moved() bool { return o.from != o.addr.Instance }

// isMissing reports whether refreshing has found the object gone.
func (o *object) isMissing() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.drifted && !o.current.Exists()
}

// vanished reports whether the current object of an instance has been looked for, and not found.
func (o *object) vanished() bool {
	return o.addr.Deposed == "" && o.refreshed && o.drifted && !o.current.Exists()
}
