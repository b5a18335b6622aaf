package stateedit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/moves"
	"github.com/loam-iac/loam/internal/state"
)

// Move gives a module, a resource or an instance a new address, in the same state or in another.
func Move(source, target *state.State, from, to addr.Target) error {
	route := routeResource
	if from.IsModule() {
		route = routeModule
	}
	routes, err := route(source, target, from, to)
	if err != nil {
		return err
	}
	before := Instances(source)
	moved := map[addr.Object]*state.Record{}
	for o, record := range source.Objects {
		if at, found := routes[o.Instance]; found {
			moved[addr.Object{Instance: at, Deposed: o.Deposed}] = record
			delete(source.Objects, o)
		}
	}
	// All instances of a resource share one provider configuration in the file.
	joined := map[addr.Instance]addr.ProviderConfig{}
	for o, record := range target.Objects {
		joined[o.Whole()] = record.Provider.ProviderConfig
	}
	for o, record := range moved {
		if config, found := joined[o.Whole()]; found && config != record.Provider.ProviderConfig {
			adopted := *record
			adopted.Provider.ProviderConfig, record = config, &adopted
		}
		target.Objects[o] = record
	}
	follow(target, before, routes, from)
	if target == source {
		target.Owed = state.MoveOwed(source.Owed, routes)
	}
	return nil
}

func routeModule(source, target *state.State, from, to addr.Target) (map[addr.Instance]addr.Instance, error) {
	if !to.IsModule() {
		return nil, fmt.Errorf("%s is a module, so it can move only to the address of a module", from)
	}
	occupied := map[addr.ModuleInstance]bool{}
	for o := range target.Objects {
		occupied[o.Module] = true
	}
	routes := map[addr.Instance]addr.Instance{}
	for _, in := range Instances(source) {
		if !from.Module.Contains(in.Module) {
			continue
		}
		at := in
		at.Module = to.Module.Append(in.Module.Steps()[from.Module.Depth():]...)
		if occupied[at.Module] {
			return nil, taken(at.Module)
		}
		routes[in] = at
	}
	if len(routes) == 0 {
		return nil, missing(source, from)
	}
	return routes, nil
}

func routeResource(source, target *state.State, from, to addr.Target) (map[addr.Instance]addr.Instance, error) {
	instances := Instances(source, from)
	if len(instances) == 0 {
		return nil, missing(source, from)
	}
	single := len(instances) == 1 && instances[0] == from.Instance()
	if to.IsModule() {
		return nil, fmt.Errorf("%s is a module; give the whole new address, such as %[1]s.%s", to, from.Resource)
	}
	if to.Mode != from.Mode || to.Type != from.Type {
		return nil, fmt.Errorf("%s and %s are of different types; to change an object's type, use a moved block", from, to)
	}
	there := Instances(target, addr.Target(to.Instance().Whole()))
	switch {
	case single && slices.Contains(there, to.Instance()), !single && to.Key == addr.NoKey && len(there) > 0:
		return nil, taken(to)
	case single:
		return map[addr.Instance]addr.Instance{instances[0]: to.Instance()}, nil
	case to.Key != addr.NoKey:
		return nil, fmt.Errorf("%s is a whole resource, so it cannot move to the one instance %s", from, to)
	}
	routes := make(map[addr.Instance]addr.Instance, len(instances))
	for _, in := range instances {
		routes[in] = to.Instance().WithKey(in.Key)
	}
	return routes, nil
}

// ErrTaken is wrapped by the error for a new address that has an object.
var ErrTaken = errors.New("state already holds")

func taken(at fmt.Stringer) error {
	return fmt.Errorf("%w %s; move or remove that first", ErrTaken, at)
}

// follow keeps the order of destruction across a move. The peers empty the dependencies that name what moved, until the
// next apply. loam writes the same, but first turns them into edges, which it alone reads.
func follow(s *state.State, before []addr.Instance, routes map[addr.Instance]addr.Instance, from addr.Target) {
	rewriter := moves.Result{To: routes}.Rewriter(before)
	left := map[addr.Block]bool{}
	for in := range routes {
		left[in.Block()] = true
	}
	wholes := map[addr.Block][]addr.Instance{}
	present := map[addr.Instance]bool{}
	for _, in := range Instances(s) {
		if whole := in.Whole(); in.Mode == addr.Managed && !present[whole] {
			wholes[in.Block()] = append(wholes[in.Block()], whole)
			present[whole] = true
		}
	}
	// A key on the way to a module keeps the peers from matching it with a dependency, which has none.
	emptied := !from.IsModule() || from.Module == from.Module.Module().Unkeyed()
	for o, record := range s.Objects {
		next := *rewriter.Rewrite(o.Instance, record)
		if slices.ContainsFunc(record.Dependencies, func(b addr.Block) bool { return left[b] }) {
			if len(next.Edges) == 0 {
				next.Edges = edges(o.Instance, next.Dependencies, wholes, present)
			}
			switch {
			case len(next.Edges) == 0:
			case emptied:
				next.Dependencies = nil
			default:
				next.Dependencies = record.Dependencies
			}
		}
		s.Objects[o] = &next
	}
}

// maxEdges keeps a state from growing with the square of its module instances.
const maxEdges = 256

// edges names the resources of some blocks, or none if they are too many, and then the blocks must keep the order.
// Within its own module, an instance rests only on its own module instance.
func edges(at addr.Instance, blocks []addr.Block, wholes map[addr.Block][]addr.Instance, present map[addr.Instance]bool) []addr.Instance {
	var list []addr.Instance
	for _, b := range blocks {
		if beside := (addr.Instance{Module: at.Module, Resource: b.Resource}); beside.Block() == b && present[beside] {
			list = append(list, beside)
		} else if len(list)+len(wholes[b]) > maxEdges {
			return nil
		} else {
			list = append(list, wholes[b]...)
		}
	}
	slices.SortFunc(list, addr.Instance.Compare)
	return list
}
