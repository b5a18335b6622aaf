package schedule

import (
	"slices"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/state"
)

// recorded is the state to take dependencies from. A peer records only blocks, as loam does for for_each = BLOCK with no rule,
// and by those each object would rest on all units of a rolling rule. So with such a rule, whole blocks are narrowed.
func (b *builder) recorded() *state.State {
	if !rolls(b.plan) {
		return b.plan.Prior
	}
	s := b.plan.Prior.Clone()
	rolled := map[addr.Block]bool{}
	isRolled := func(on addr.Block) bool {
		if _, known := rolled[on]; !known {
			rolled[on] = b.plan.Rules.Rolls(on)
		}
		return rolled[on]
	}
	for _, c := range b.plan.Changes {
		record := s.Objects[c.Addr]
		if record == nil || c.Addr.Mode != addr.Managed {
			continue
		}
		edges := c.Edges
		if c.Action == plan.Delete {
			edges = b.sameKeyEdges(c.Addr, record, isRolled)
		} else if !narrows(c, record) {
			continue
		}
		if edges != nil {
			narrowed := *record
			narrowed.Edges = edges
			s.Objects[c.Addr] = &narrowed
		}
	}
	return s
}

// narrows reports whether the configuration names instances of the very blocks that a record has, and contradicts none of its edges.
func narrows(c *plan.Change, record *state.Record) bool {
	blocks := setOf(c.Dependencies)
	if slices.ContainsFunc(record.Dependencies, func(on addr.Block) bool { return !blocks[on] }) {
		return false
	}
	edges := setOf(c.Edges)
	return !slices.ContainsFunc(record.Edges, func(e addr.Instance) bool { return e.Key != addr.NoKey && !edges[e] })
}

func setOf[T comparable](list []T) map[T]bool {
	set := make(map[T]bool, len(list))
	for _, member := range list {
		set[member] = true
	}
	return set
}

// sameKeyEdges is for an object that has no configuration left. It is taken to rest on the unit that has its own key, if there is one.
func (b *builder) sameKeyEdges(a addr.Object, record *state.Record, isRolled func(addr.Block) bool) []addr.Instance {
	if !slices.ContainsFunc(record.Dependencies, isRolled) {
		return nil
	}
	if a.Key == addr.NoKey || slices.ContainsFunc(record.Edges, func(e addr.Instance) bool { return e.Key != addr.NoKey }) {
		return nil
	}
	var edges []addr.Instance
	for _, on := range record.Dependencies {
		in := addr.Instance{Module: on.Module.Unkeyed(), Resource: on.Resource}
		if on.Module == a.Module.Module() {
			in.Module = a.Module
		}
		partner := b.plan.Prior.Objects[addr.Object{Instance: in.WithKey(a.Key)}]
		switch {
		case on.Mode != addr.Managed:
		case partner != nil && (isRolled(on) || slices.ContainsFunc(partner.Dependencies, isRolled)):
			edges = append(edges, in.WithKey(a.Key))
		case !isRolled(on):
			edges = append(edges, in)
		case in.Module != a.Module && !in.Module.IsRoot():
			in.Module = in.Module.Parent().Child(in.Module.Last().Name, a.Key)
			edges = append(edges, in)
		default:
			return nil
		}
	}
	return edges
}
