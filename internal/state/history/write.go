package history

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
)

// Writer adds one run to a Book.
type Writer struct {
	*Book
	Opening
	// Keep is how many earlier versions are wanted.
	Keep int
	// Spared stay too.
	Spared []Version
	// Protection is how the server is told to guard what is written. Reseal has all written anew even if that is as it was.
	Protection string
	Reseal     bool
	// Restored is the hash of the version that the run brings back, which is then no longer the last record of its objects.
	Restored string

	// overwriting is set once the base is to be a last copy.
	overwriting bool
	// from is what the changes are counted from, if that is not the base.
	from *state.State
}

// CatchUp records what has happened since the last record, and keeps the base. If a run is given, it is stored as begun,
// with what it plans. A recovery that no record accounts for is put down to the recoverer.
func (w *Writer) CatchUp(ctx context.Context, recoverer Run, begun *Run, notes Notes) error {
	if !w.Exists() {
		// What could not be removed must not be written.
		err := w.removeItems(ctx, indexName+"-probe")
		if err != nil {
			return err
		}
	}
	if w.index.Open != nil && w.index.Open.ID == recoverer.ID {
		w.index.Open = nil // a first try has landed
	}
	late := w.catchUp(ctx, w.Opening, Interrupted)
	if w.index.Open == nil && w.Found.Hash != w.Base.Hash {
		run := Run{ID: newID(), Began: recoverer.Began, Ended: now(), Command: "recovery", Source: recoverer.Source, Outcome: Succeeded}
		run.Before = markOf(w.Found.State)
		w.describe(w.Opening, &run, w.Found.State, w.Base.State, Evidence{})
		if run.Before != run.After {
			late.runs = append(late.runs, run)
		}
	}
	base, notKept := w.baseVersion(ctx, late.same)
	mask := w.mask(w.Opening, cmp.Or(w.Base.State, state.New()))
	hidden := secretKeys(mask, w.Base.State, notes)
	if begun != nil {
		begun = new(*begun)
		begun.Outcome = Unfinished
		begun.Before = markOf(w.Base.State)
		begun.Changes = hidden.widen(mask).changes(plannedChanges(notes))
	}
	seen := w.index.Last
	err := w.update(ctx, func(x *index) {
		if x.Last != nil && x.Last.Hash != w.Base.Hash && (seen == nil || x.Last.Hash != seen.Hash) {
			return // another run has written since this one read the state, and knows better
		}
		if x.Last == nil && len(x.blobs()) == 0 {
			x.Protection = w.Protection
		}
		x.add(late.runs...)
		x.Open = begun
		x.Hidden = x.Hidden.with(hidden)
		x.Last = w.Base.stamp()
		if base != nil {
			base.Overwritten = w.overwriting
			x.keep(*base)
		}
	})
	if err != nil {
		return err
	}
	w.Found = w.Base
	if notKept != nil {
		return Partial{notKept}
	}
	return nil
}

// Partial is the error of a record that was stored without its version.
type Partial struct{ error }

func (p Partial) Unwrap() error { return p.error }

// baseVersion stores the base, unless it is kept already. It is nil if there is none to keep.
func (w *Writer) baseVersion(ctx context.Context, sameAsLast bool) (*Version, error) {
	if w.Keep == 0 || w.Base.State == nil {
		return nil, nil
	}
	i := w.index.version(w.Base.Hash)
	if i < 0 && sameAsLast {
		i = w.index.version(w.index.Last.Hash)
	}
	if i >= 0 {
		v := w.index.Versions[i]
		v.Hash = w.Base.Hash
		return &v, nil
	}
	v, err := w.putVersion(ctx, w.Base)
	if err != nil {
		return nil, err
	}
	return &v, nil
}

// Record is a run that is ready to be stored.
type Record struct {
	run Run
	// page is set for a large one. It is that and the runs in the index of the version over, packed.
	page []byte
	over backend.Version
}

// largeRun is a number of changes that nearly fills a page.
const largeRun = 1000

// Describe completes the record of a run that has left this state. It touches nothing.
func (w *Writer) Describe(run Run, result *state.State, e Evidence) Record {
	run.Ended = now()
	run.Before = markOf(w.Base.State)
	w.describe(w.Opening, &run, cmp.Or(w.from, w.Base.State), result, e)
	if len(run.Changes) < largeRun {
		return Record{run: run}
	}
	return Record{run, packRuns(append(slices.Clip(w.index.Runs), run)), w.version}
}

// End stores the record of the run that CatchUp began, and keeps the state that it leaves. Each of the two is asked for
// once, side by side.
func (w *Writer) End(ctx context.Context, record func() Record, result func() Stored) error {
	var stored Stored
	var kept *Version
	var notKept error
	var keeping spawn.Group
	keeping.Go(func() {
		stored = result()
		if w.Keep == 0 || stored.State == nil || stored.Hash == w.Base.Hash || w.index.version(stored.Hash) >= 0 {
			return
		}
		if i := w.index.version(w.Base.Hash); i >= 0 && w.isBaseAgain(stored.State) {
			kept = new(w.index.Versions[i])
			kept.Hash = stored.Hash
			return
		}
		v, err := w.putVersion(ctx, stored)
		notKept = err
		if err == nil {
			kept = &v
		}
	})
	r := record()
	run := r.run
	var page blob
	var err error
	if r.page != nil {
		page, err = w.put(ctx, pageTag, r.page)
	}
	keeping.Wait()
	if err != nil {
		return err
	}
	hidden := secretKeys(w.mask(w.Opening), stored.State, nil)
	err = w.update(ctx, func(x *index) {
		if r.page != nil && r.over == w.version {
			x.turnPage(page)
		} else {
			x.add(run)
		}
		if kept != nil {
			x.keep(*kept)
		}
		if stored.Hash != w.Base.Hash {
			x.markOverwritten(w.Restored, false)
			x.markOverwritten(w.Base.Hash, w.overwriting)
		}
		if x.Open != nil && x.Open.ID == run.ID {
			x.Open = nil
		}
		if x.Last == nil || x.Last.Hash == w.Base.Hash {
			x.Last = stored.stamp()
		}
		x.age(w.Keep, w.Spared)
		x.Hidden = x.Hidden.with(hidden).within(markOf(stored.State), x.Versions)
	})
	if err == nil && notKept != nil {
		return Partial{notKept}
	}
	return err
}

// isBaseAgain reports whether a state differs from the base in nothing but loam's bookkeeping, and so is no version of its own.
func (w *Writer) isBaseAgain(s *state.State) bool {
	return markOf(s) == markOf(w.Base.State) && state.Equal(s, w.Base.State)
}

// Tidy removes what is no longer wanted, and has the rest sealed as the state is. Mostly it has no more to do than to
// remove the oldest version.
func (w *Writer) Tidy(ctx context.Context) error {
	if !w.Exists() {
		return nil
	}
	var err error
	trimmed := w.index.clone()
	trimmed.age(w.Keep, w.Spared)
	if len(trimmed.Versions) < len(w.index.Versions) {
		err = w.update(ctx, func(x *index) { x.age(w.Keep, w.Spared) })
	}
	if err == nil && w.ResealIsDue() {
		err = w.reseal(ctx)
	}
	if errors.Is(err, backend.ErrChanged) {
		return err // what the index names is not known
	}
	if err != nil && w.Load(ctx) != nil {
		return err // likewise, as the write may have landed
	}
	return cmp.Or(err, w.sweep(ctx, w.index.blobs()))
}
