package history

import (
	"cmp"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/state"
)

// Note is what a run means to do to an object, and why. The record has it only as far as it was done.
type Note struct {
	Addr   addr.Object
	Action Action
	Reason string
	Causes []Cause
	// Was is the address that the object moves from, if it does. With a Root, it is the address there.
	Was  addr.Instance
	Root string
	// Prior is the object as refresh found it. Of a run that was killed, there is only its checksum, in Refreshed.
	Prior     *state.Record
	Refreshed uint32
	// Computed are the attributes that are no arguments.
	Computed []string
}

// Notes are in address order, with one at most for each object.
type Notes []*Note

func byAddress(a, b *Note) int { return a.Addr.Compare(b.Addr) }

// Sorted makes Notes of some that are in any order.
func Sorted(notes ...*Note) Notes { return slices.SortedFunc(slices.Values(notes), byAddress) }

func (n Notes) has(a addr.Object) bool {
	_, found := slices.BinarySearchFunc(n, &Note{Addr: a}, byAddress)
	return found
}

// With is the notes and some later ones, neither of which is changed. An object keeps the weightier action.
func (n Notes) With(later Notes) Notes {
	if len(n) == 0 {
		return later
	}
	var all Notes
	for _, note := range later {
		for len(n) > 0 && byAddress(n[0], note) < 0 {
			all, n = append(all, n[0]), n[1:]
		}
		if len(n) > 0 && n[0].Addr == note.Addr {
			note, n = n[0].followedBy(note), n[1:]
		}
		all = append(all, note)
	}
	return append(all, n...)
}

func (n *Note) followedBy(later *Note) *Note {
	passive := n.Action == Refresh || n.Action == Gone || n.Action == Move
	if !passive && later.Action != Replace && later.Action != Delete {
		return n
	}
	both := *later
	both.Was = cmp.Or(n.Was, later.Was)
	return &both
}

func (n *Note) moves() bool { return n.Root == "" && n.Was != addr.Instance{} }

func (n *Note) change() Change {
	c := Change{Address: n.Addr.Instance.String(), Deposed: n.Addr.Deposed, Action: n.Action, Reason: n.Reason, Causes: n.Causes}
	c.Root = n.Root
	if n.moves() {
		c.From = n.Was.String()
	} else if n.Root != "" {
		c.There = n.Was.String()
	}
	return c
}

// Progress is how far the provider calls for an object came.
type Progress uint8

// The stages. Made is for a create that gave an object, and Whole for one whose object was not tainted.
const (
	Begun Progress = iota + 1
	Made
	Whole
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
func Pairs(before, after *state.State) []Pair { return unnoted(before, after, nil, nil) }

// unnoted is Pairs for the objects that have no note, and have not left their address by one.
func unnoted(before, after *state.State, notes Notes, left map[addr.Object]bool) (list []Pair) {
	for a, record := range after.Objects {
		if old := before.Objects[a]; !record.Equal(old) && !notes.has(a) {
			list = append(list, Pair{a, a, old, record})
		}
	}
	for a, record := range before.Objects {
		if after.Objects[a] == nil && !left[a] && !notes.has(a) {
			list = append(list, Pair{a, a, record, nil})
		}
	}
	slices.SortFunc(list, func(a, b Pair) int { return a.Addr.Compare(b.Addr) })
	list = joinMoves(list, attributesOf, false)
	return joinMoves(list, (*state.Record).RemoteID, true)
}

func (n *Note) source() addr.Object { return addr.Object{Instance: n.Was, Deposed: n.Addr.Deposed} }

// left has the addresses that objects have really moved from.
func (n Notes) left(before, after *state.State) map[addr.Object]bool {
	left := map[addr.Object]bool{}
	for _, note := range n {
		if !note.moves() {
			continue
		}
		if old := before.Objects[note.source()]; old != nil && !old.Equal(after.Objects[note.source()]) {
			left[note.source()] = true
		}
	}
	return left
}

func attributesOf(o *state.Record) string {
	text, _ := jsontext.AppendFormat(nil, o.Attrs) // writers differ in what they escape
	return string(text)
}

// checksum is zero for no object.
func checksum(o *state.Record) uint32 {
	if o == nil {
		return 0
	}
	return crc32.ChecksumIEEE([]byte(attributesOf(o)))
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

// Between is what became of the managed objects between two states: those with a note, and then the rest, each in address order.
func Between(before, after *state.State, e Evidence) []Change {
	changes := make([]Change, 0, len(e.Notes))
	add := func(p *Pair, c Change) {
		if c.Action != "" && p.Addr.Mode == addr.Managed {
			c.Tainted = c.Tainted || p.New != nil && p.New.Tainted && (p.Old == nil || !p.Old.Tainted)
			changes = append(changes, c)
		}
	}
	left := e.Notes.left(before, after)
	unseen := len(before.Objects) + len(after.Objects)
	for _, note := range e.Notes {
		p := Pair{note.Addr, note.Addr, before.Objects[note.Addr], after.Objects[note.Addr]}
		if p.Old != nil {
			unseen--
		}
		if p.New != nil {
			unseen--
		}
		if note.moves() && left[note.source()] {
			p.Was = note.source()
			p.Old = before.Objects[p.Was]
		} else if left[p.Addr] {
			p.Old = nil
		}
		c, done := e.planned(&p, note)
		if !done {
			c = unplanned(p)
		}
		add(&p, c)
	}
	if unseen > 0 {
		for _, p := range unnoted(before, after, e.Notes, left) {
			add(&p, unplanned(p))
		}
	}
	return changes
}

// planned is the change that a note describes, if that was made or at least begun.
func (e Evidence) planned(p *Pair, note *Note) (_ Change, done bool) {
	c := note.change()
	if p.Was == p.Addr {
		c.From = ""
	}
	prior := cmp.Or(note.Prior, p.Old)
	if note.Action == Refresh {
		prior = p.Old
	}
	differs := p.New != nil && (prior == nil || !state.SameJSON(prior.Attrs, p.New.Attrs))
	if note.Refreshed != 0 && note.Refreshed == checksum(p.New) {
		differs = false
	}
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
		done = p.New != nil && (differs || e.Complete || e.Calls[p.Addr] >= Made)
		// A create that fails leaves its object tainted. After any other call, an action has tainted it.
		c.Tainted = done && p.New.Tainted && note.Action != Update
		c.Failed = c.Tainted && e.Calls[p.Addr] != Whole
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
