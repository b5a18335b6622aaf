package history

import (
	"cmp"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/state"
)

// Note is what a run means to do to an object, and why. The record has it only as far as it was done.
type Note struct {
	Action Action
	Reason string
	Causes []Cause
	// Was is the address that the object moves from, if it does. With a Root, it is the address there.
	Was  addr.Instance
	Root string
	// Prior is the object as refresh found it.
	Prior *state.Record
	// Computed are the attributes that are no arguments.
	Computed []string
}

// Notes are those of one run.
type Notes map[addr.Object]*Note

// With is the notes and those of a further round, neither of which is changed. An object keeps the weightier action.
func (n Notes) With(more Notes) Notes {
	if len(n) == 0 {
		return more
	}
	n = maps.Clone(n)
	for a, note := range more {
		first := n[a]
		if first == nil {
			n[a] = note
		} else if note.Action == Replace || note.Action == Delete || first.Action == Refresh || first.Action == Move {
			later := *note
			later.Was = cmp.Or(first.Was, note.Was)
			n[a] = &later
		}
	}
	return n
}

func (n *Note) moves() bool { return n.Root == "" && n.Was != addr.Instance{} }

func (n *Note) change(a addr.Object) Change {
	c := Change{Address: a.Instance.String(), Deposed: a.Deposed, Action: n.Action, Reason: n.Reason, Causes: n.Causes, Root: n.Root}
	if n.moves() {
		c.From = n.Was.String()
	} else if n.Root != "" {
		c.There = n.Was.String()
	}
	return c
}

// Progress is how far the provider calls for an object came.
type Progress uint8

// The stages. Made is for a create that gave an object.
const (
	Begun Progress = iota + 1
	Made
)

// Evidence is what is known of a run, beside the states before and after it.
type Evidence struct {
	Notes Notes
	Calls map[addr.Object]Progress
	// Complete marks a run that did all that it meant to.
	Complete bool
}

// Pair is an object before and after. Either record may be nil.
type Pair struct {
	Was, Addr addr.Object
	Old, New  *state.Record
}

// Pairs lists the objects that differ between two states, in address order. One that has moved is one pair.
func Pairs(before, after *state.State) []Pair { return pairs(before, after, nil) }

func pairs(before, after *state.State, notes Notes) []Pair {
	var list []Pair
	movedFrom := map[addr.Object]bool{}
	for a, note := range notes {
		p := Pair{a, a, before.Objects[a], after.Objects[a]}
		if note.moves() {
			was := addr.Object{Instance: note.Was, Deposed: a.Deposed}
			if old := before.Objects[was]; old != nil && !old.Equal(after.Objects[was]) {
				p.Was = was
				p.Old = old
				movedFrom[was] = true
			}
		}
		list = append(list, p)
	}
	for i, p := range list {
		if p.Was == p.Addr && movedFrom[p.Addr] {
			list[i].Old = nil
		}
	}
	var rest []Pair
	for a, record := range after.Objects {
		if notes[a] == nil && !record.Equal(before.Objects[a]) {
			rest = append(rest, Pair{a, a, before.Objects[a], record})
		}
	}
	for a, record := range before.Objects {
		if after.Objects[a] == nil && notes[a] == nil && !movedFrom[a] {
			rest = append(rest, Pair{a, a, record, nil})
		}
	}
	sortPairs(rest)
	rest = joinMoves(rest, attributesOf, false)
	rest = joinMoves(rest, (*state.Record).RemoteID, true)
	list = append(list, rest...)
	sortPairs(list)
	return list
}

func sortPairs(list []Pair) {
	// Pairs are large, so they are moved once.
	order := make([]*Pair, len(list))
	unsorted := slices.Clone(list)
	for i := range unsorted {
		order[i] = &unsorted[i]
	}
	slices.SortFunc(order, func(a, b *Pair) int { return a.Addr.Compare(b.Addr) })
	for i, p := range order {
		list[i] = *p
	}
}

func attributesOf(o *state.Record) string {
	text, _ := jsontext.AppendFormat(nil, o.Attrs) // writers differ in what they escape
	return string(text)
}

// joinMoves makes one pair of an object that leaves and one of its type and name that arrives. Unless names must be
// unique, those that are alike are joined in order.
func joinMoves(list []Pair, name func(*state.Record) string, unique bool) []Pair {
	if !slices.ContainsFunc(list, Pair.leaves) || !slices.ContainsFunc(list, Pair.arrives) {
		return list
	}
	type key struct {
		mode       addr.Mode
		kind, name string
	}
	leaving := map[key][]int{}
	arriving := map[key][]int{}
	for i, p := range list {
		if p.leaves() {
			k := key{p.Addr.Mode, p.Addr.Type, name(p.Old)}
			leaving[k] = append(leaving[k], i)
		} else if p.arrives() {
			k := key{p.Addr.Mode, p.Addr.Type, name(p.New)}
			arriving[k] = append(arriving[k], i)
		}
	}
	for k, from := range leaving {
		to := arriving[k]
		if k.name == "" || unique && len(from)+len(to) > 2 {
			continue
		}
		for i := range min(len(from), len(to)) {
			list[to[i]].Was = list[from[i]].Addr
			list[to[i]].Old = list[from[i]].Old
			list[from[i]].Old = nil
		}
	}
	return slices.DeleteFunc(list, func(p Pair) bool { return p.Old == nil && p.New == nil })
}

func (p Pair) leaves() bool  { return p.New == nil }
func (p Pair) arrives() bool { return p.Old == nil }

// Between is what became of the managed objects between two states, in address order.
func Between(before, after *state.State, e Evidence) []Change {
	all := pairs(before, after, e.Notes)
	changes := make([]Change, 0, len(all))
	for _, p := range all {
		if p.Addr.Mode != addr.Managed {
			continue
		}
		c, done := e.planned(p)
		if !done {
			c = unplanned(p)
		}
		if c.Action != "" {
			changes = append(changes, c)
		}
	}
	return changes
}

// planned is the change that a note describes, if that was made or at least begun.
func (e Evidence) planned(p Pair) (_ Change, done bool) {
	note := e.Notes[p.Addr]
	if note == nil {
		return Change{}, false
	}
	c := note.change(p.Addr)
	if p.Was == p.Addr {
		c.From = ""
	}
	prior := cmp.Or(note.Prior, p.Old)
	if note.Action == Refresh {
		prior = p.Old
	}
	differs := p.New != nil && (prior == nil || !state.SameJSON(prior.Attrs, p.New.Attrs))
	switch note.Action {
	case Delete, Forget, Gone, MoveOut:
		done = p.New == nil && p.Old != nil
	case Import, MoveIn:
		done = p.New != nil
	case Refresh:
		done = differs
	case Move:
		return Change{}, false
	default:
		done = p.New != nil && (differs || e.Complete || e.Calls[p.Addr] == Made)
		c.Failed = done && p.New.Tainted
	}
	if done && note.Action != Create && prior != nil && p.New != nil {
		c.Arguments = slices.DeleteFunc(Differing(prior, p.New), func(name string) bool {
			return note.Action != Refresh && slices.Contains(note.Computed, name)
		})
	}
	switch {
	case done:
		return c, true
	case note.Action == Replace && p.Old != nil && p.New == nil:
		c.Action = Delete
		return c, true
	}
	c.Failed = true
	return c, e.Calls[p.Addr] != 0
}

// unplanned has no Action for what only loam's bookkeeping has changed.
func unplanned(p Pair) Change {
	c := Change{Address: p.Addr.Instance.String(), Deposed: p.Addr.Deposed}
	if p.Old != nil && p.New != nil {
		c.Arguments = Differing(p.Old, p.New)
	}
	switch {
	case p.Old == p.New && p.Was == p.Addr:
	case p.Old == nil:
		c.Action = Add
	case p.New == nil:
		c.Action = Remove
	case p.Was != p.Addr:
		c.Action = Move
	case len(c.Arguments) > 0:
		c.Action = Edit
	case p.New.Tainted && !p.Old.Tainted:
		c.Action = Taint
	case p.Old.Tainted && !p.New.Tainted:
		c.Action = Untaint
	case p.Old.Provider.Provider != p.New.Provider.Provider:
		c.Action = Rehome
	}
	if p.Was.Instance != p.Addr.Instance {
		c.From = p.Was.Instance.String()
	}
	return c
}

// Differing names the top-level attributes in which two records differ, in order. It goes no deeper, as keys are values.
func Differing(a, b *state.Record) (names []string) {
	if state.SameJSON(a.Attrs, b.Attrs) {
		return nil
	}
	var from, to map[string]jsontext.Value
	if json.Unmarshal(a.Attrs, &from, lenient) != nil || json.Unmarshal(b.Attrs, &to, lenient) != nil {
		return nil // one is so old that it has flat attributes
	}
	unset := func(v jsontext.Value) bool { return v == nil || v.Kind() == 'n' }
	for name, v := range to {
		if !state.SameJSON(from[name], v) && (!unset(from[name]) || !unset(v)) {
			names = append(names, name)
		}
	}
	for name, v := range from {
		if to[name] == nil && !unset(v) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// ChangedOutputs names the root outputs that differ between two states, in order.
func ChangedOutputs(before, after *state.State) []string {
	all := maps.Clone(before.Outputs)
	maps.Copy(all, after.Outputs)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool {
		old, had := before.Outputs[name]
		now, has := after.Outputs[name]
		return had && has && old.Equal(now)
	})
}
