package history

import (
	"cmp"
	"context"
	"slices"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/state"
)

// Opening is how a run found the state.
type Opening struct {
	// Found is what was stored. Author is the run that wrote it, if a journal says so.
	Found  Stored
	Author string
	// Base is that with what interrupted runs had left, and is what the run starts from.
	Base Stored
	// Masks gives the Mask for the secrets of some states, and of all that it was given before.
	Masks func(...*state.State) Mask
}

// describe fills in what became of the objects and outputs. Every change of a record is made and masked here.
func (b *Book) describe(o Opening, run *Run, before, after *state.State, e Evidence) {
	run.After = markOf(after)
	before = cmp.Or(before, state.New())
	after = cmp.Or(after, state.New())
	run.Changes = b.mask(o, before, after).changes(Between(before, after, e))
	run.Outputs = ChangedOutputs(before, after)
}

func (b *Book) mask(o Opening, states ...*state.State) Mask {
	return b.index.Hidden.widen(o.Masks(states...))
}

// arrears is what has happened since the last record was written.
type arrears struct {
	runs []Run
	// same is set if the base says just what the last recorded state did, though its text may differ.
	same bool
}

// catchUp works out what a run that never ended has done, and notices writes that left no record. It reads a version
// only if there is one of the two. An unfinished run is given the outcome.
func (b *Book) catchUp(ctx context.Context, o Opening, outcome Outcome) arrears {
	last := b.index.Last
	if last == nil {
		return arrears{}
	}
	previous, known := b.previous(ctx, o.Found)
	alike := func(s *state.State) bool {
		return known && markOf(s) == last.Mark && (s == previous || s != nil && previous != nil && state.Equal(s, previous))
	}
	open := b.index.Open
	// Taking over a lock rewrites the state, and changes nothing in it.
	untouched := alike(o.Found.State) || !known && open != nil && markOf(o.Found.State) == last.Mark
	foreign := !untouched && (open == nil || open.ID != o.Author)

	a := arrears{same: alike(o.Base.State)}
	if open != nil {
		run := *open
		run.Outcome = outcome
		run.Changes = nil
		run.Unknown = !known
		evidence := Evidence{Notes: notesOf(open.Changes)}
		if foreign {
			b.describe(o, &run, o.Found.State, o.Base.State, evidence)
			run.After = run.Before
		} else if known {
			b.describe(o, &run, previous, o.Base.State, evidence)
		} else {
			run.After = markOf(o.Base.State)
		}
		a.runs = append(a.runs, run)
	}
	if foreign {
		gap := Run{ID: newID(), Began: now(), Outcome: Gap, Before: last.Mark, After: markOf(o.Found.State), Unknown: !known}
		if known {
			b.describe(o, &gap, previous, o.Found.State, Evidence{})
		}
		a.runs = append(a.runs, gap)
	}
	if open != nil {
		a.credit(crossingsMade(open.Changes, o.Base.State))
	}
	return a
}

func (c Change) crosses() bool { return c.Action == MoveIn || c.Action == MoveOut }

// crossingsMade are the planned moves between roots that a state bears out.
func crossingsMade(planned []Change, s *state.State) (made []Change) {
	for _, c := range planned {
		in, err := addr.ParseInstance(c.Address)
		if err != nil || !c.crosses() || s == nil {
			continue
		}
		held := s.Objects[addr.Object{Instance: in, Deposed: c.Deposed}] != nil
		if held == (c.Action == MoveIn) {
			made = append(made, c)
		}
	}
	return made
}

// credit puts some moves between roots down to the run that never ended, which is the first. Its writes may have left
// no sign of their author, and a restore must know where the objects are.
func (a *arrears) credit(moves []Change) {
	if moves == nil {
		return
	}
	moved := map[string]bool{}
	for _, c := range moves {
		moved[c.Address] = true
	}
	for i := range a.runs {
		a.runs[i].Changes = slices.DeleteFunc(a.runs[i].Changes, func(c Change) bool { return moved[c.Address] })
	}
	run := &a.runs[0]
	run.Changes = append(moves, run.Changes...)
	if gap := a.runs[len(a.runs)-1]; gap.Outcome == Gap && !gap.Unknown && len(gap.Changes)+len(gap.Outputs) == 0 {
		run.After = gap.After
		a.runs = a.runs[:1]
	}
}

// previous is the state as the records leave it, which is nil if there was none.
func (b *Book) previous(ctx context.Context, found Stored) (_ *state.State, known bool) {
	hash := b.index.Last.Hash
	if hash == found.Hash {
		return found.State, true
	}
	i := b.index.version(hash)
	if i < 0 {
		return nil, hash == ""
	}
	s, err := b.State(ctx, b.index.Versions[i])
	return s, err == nil
}

// maxPlanned bounds the changes that a run stores before it makes them. A larger one that is killed has no causes.
// A move between roots is stored whatever its size.
const maxPlanned = 500

func plannedChanges(notes Notes) (planned []Change) {
	if len(notes) > maxPlanned && notes[0].Root == "" {
		return nil
	}
	for _, note := range notes {
		c := note.change()
		if note.Action != Create {
			c.Computed = note.Computed
			c.Refreshed = checksum(note.Prior)
		}
		planned = append(planned, c)
	}
	return planned
}

func notesOf(planned []Change) Notes {
	var notes []*Note
	for _, c := range planned {
		in, err := addr.ParseInstance(c.Address)
		if err != nil {
			continue
		}
		was, _ := addr.ParseInstance(cmp.Or(c.From, c.There)) // most have neither
		a := addr.Object{Instance: in, Deposed: c.Deposed}
		notes = append(notes, &Note{
			Addr: a, Action: c.Action, Reason: c.Reason, Causes: c.Causes, Was: was, Root: c.Root,
			Computed: c.Computed, Refreshed: c.Refreshed,
		})
	}
	return Sorted(notes...)
}

// Runs gives every record, oldest first, up to the state as it was found. With an error, some are missing.
func (b *Book) Runs(ctx context.Context, o Opening) ([]Run, error) {
	runs, err := b.runs(ctx)
	return append(runs, b.catchUp(ctx, o, Unfinished).runs...), err
}
