package schedule

import (
	"slices"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/digraph"
	"github.com/loam-iac/loam/internal/state"
)

// Relation says which managed objects rest on which, by the record in state. Its first vertices are the objects;
// the others stand for groups of them, which keeps the edges linear.
type Relation struct {
	objects []addr.Object
	vertex  map[addr.Object]int32
	// graph leads from a group to its members, and recorded from an object to the groups that it rests on.
	graph    digraph.Graph
	recorded []digraph.Edge
	groups   map[group]int32
}

// group is the objects of one instance, of one resource, or of one block within a module instance.
type group struct {
	instance addr.Instance
	whole    bool
	block    addr.Module
}

// Relate reads the dependencies of a state. With blockOrdering, it takes the blocks even where edges know better.
func Relate(s *state.State, blockOrdering bool) *Relation {
	r := &Relation{vertex: make(map[addr.Object]int32, len(s.Objects)), groups: map[group]int32{}}
	r.objects = slices.DeleteFunc(s.Addrs(), func(a addr.Object) bool { return a.Mode != addr.Managed })
	r.graph = make(digraph.Graph, len(r.objects))
	var related, narrowed bool
	for v, a := range r.objects {
		r.vertex[a] = int32(v)
		related = related || len(s.Objects[a].Dependencies)+len(s.Objects[a].Edges) > 0
		narrowed = narrowed || len(s.Objects[a].Edges) > 0
	}
	if !related {
		return r
	}
	for v, a := range r.objects {
		r.enrol(int32(v), a, narrowed)
	}
	for v, a := range r.objects {
		r.read(int32(v), a, s.Objects[a], blockOrdering)
	}
	return r
}

func (r *Relation) enrol(v int32, a addr.Object, narrowed bool) {
	if narrowed {
		r.join(group{instance: a.Whole(), whole: true}, v)
		if a.Key != addr.NoKey {
			r.join(group{instance: a.Instance}, v)
		}
	}
	for scope := a.Module; ; scope = scope.Parent() {
		r.join(blockGroup(scope, a.Block()), v)
		if scope.IsRoot() {
			return
		}
	}
}

func blockGroup(scope addr.ModuleInstance, b addr.Block) group {
	// The dot keeps a block of the root module apart from an instance with no key.
	return group{instance: addr.Instance{Module: scope, Resource: b.Resource}, block: "." + b.Module}
}

func (r *Relation) join(g group, member int32) {
	v, found := r.groups[g]
	if !found {
		v = r.add()
		r.groups[g] = v
	}
	r.graph[v] = append(r.graph[v], member)
}

func (r *Relation) add() int32 {
	r.graph = append(r.graph, nil)
	return int32(len(r.graph) - 1)
}

func (r *Relation) read(v int32, a addr.Object, record *state.Object, blockOrdering bool) {
	restOn := func(g group) bool {
		w, found := r.groups[g]
		if found {
			r.recorded = append(r.recorded, digraph.Edge{From: v, To: w})
		}
		return found
	}
	// Edges are direct, so one whose object has left state would cut the way to all that lies behind it.
	complete := len(record.Edges) > 0
	for _, e := range record.Edges {
		complete = restOn(group{instance: e, whole: e.Key == addr.NoKey}) && complete
	}
	if complete && !blockOrdering {
		return
	}
	for _, b := range record.Dependencies {
		if b.Mode == addr.Managed && b != a.Block() {
			restOn(blockGroup(sharedScope(a.Module, b.Module), b))
		}
	}
}

// sharedScope is the innermost instance around m whose module also holds the other. Block edges never leave it.
func sharedScope(m addr.ModuleInstance, other addr.Module) addr.ModuleInstance {
	for !m.IsRoot() && !m.Module().Contains(other) {
		m = m.Parent()
	}
	return m
}

func (r *Relation) whole() digraph.Graph {
	graph := slices.Clone(r.graph)
	for _, e := range r.recorded {
		graph[e.From] = append(graph[e.From], e.To) // an object has no edges in r.graph, so no list is shared
	}
	return graph
}

// Dependencies is the set of the objects that pick accepts, and of all that they rest on.
func (r *Relation) Dependencies(pick func(addr.Object) bool) map[addr.Object]bool {
	return r.closure(r.whole(), pick)
}

// Dependents is the set of the objects that pick accepts, and of all that rest on them.
func (r *Relation) Dependents(pick func(addr.Object) bool) map[addr.Object]bool {
	return r.closure(r.whole().Reversed(), pick)
}

func (r *Relation) closure(graph digraph.Graph, pick func(addr.Object) bool) map[addr.Object]bool {
	set := map[addr.Object]bool{}
	var starts []int32
	for v, a := range r.objects {
		if pick(a) {
			set[a], starts = true, append(starts, int32(v))
		}
	}
	for v, reached := range graph.Reach(starts)[:len(r.objects)] {
		if reached {
			set[r.objects[v]] = true
		}
	}
	return set
}
