package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/encryption"
)

// ResealIsDue reports whether something may be sealed or guarded in another way than the state now is.
func (w *Writer) ResealIsDue() bool {
	return w.Exists() && (w.Reseal || w.stale || w.index.Reseal || w.index.Protection != w.Protection)
}

// reseal writes every page and version anew. What is damaged, or has a key that is no longer given, is dropped,
// unless it is a last copy.
func (w *Writer) reseal(ctx context.Context) error {
	err := w.list(ctx)
	if err == nil && !w.index.Reseal {
		err = w.update(ctx, func(x *index) { x.Reseal = true })
	}
	if err != nil {
		return err
	}
	last := w.LastCopies(w.Base.State)
	// Each old copy goes before the next is made, so that this needs hardly any room.
	for _, old := range w.index.blobs() {
		fresh, err := w.copyFrom(ctx, &w.shelf, old)
		if err == nil && fresh == (blob{}) && slices.ContainsFunc(last, func(v Version) bool { return v.Blob == old }) {
			continue
		}
		if err == nil {
			err = w.update(ctx, func(x *index) { x.exchange(old, fresh) })
		}
		if err == nil {
			err = w.sweep(ctx, w.index.blobs())
		}
		if err != nil {
			return err
		}
	}
	w.Reseal = false
	return w.update(ctx, func(x *index) {
		x.Reseal = false
		x.Protection = w.Protection
	})
}

// SealAnew is for a history that a state has left behind, and that no run writes.
func (b *Book) SealAnew(ctx context.Context, present *state.State) error {
	w := Writer{Book: b, Opening: Opening{Base: Stored{State: present}}, Protection: b.index.Protection}
	return w.reseal(ctx)
}

// copyFrom gives the zero blob for one that can never be read.
func (s *shelf) copyFrom(ctx context.Context, source *shelf, b blob) (blob, error) {
	packed, err := source.get(ctx, b)
	if errors.Is(err, ErrDamaged) || errors.Is(err, encryption.ErrOtherKey) {
		return blob{}, nil
	}
	if err != nil {
		return blob{}, err
	}
	return s.put(ctx, b.ID[:tagLength], packed)
}

// exchange drops the old blob if the fresh one is zero.
func (x *index) exchange(old, fresh blob) {
	if i := slices.Index(x.Pages, old); i >= 0 {
		x.Pages[i] = fresh
	}
	for i := range x.Versions {
		if x.Versions[i].Blob == old {
			x.Versions[i].Blob = fresh
		}
	}
	x.Pages = slices.DeleteFunc(x.Pages, func(b blob) bool { return b == blob{} })
	x.Versions = slices.DeleteFunc(x.Versions, func(v Version) bool { return v.Blob == blob{} })
}

// Erase removes the whole history, whether or not it can be read. The index goes last, so that a failure is noticed again.
func (b *Book) Erase(ctx context.Context) error {
	err := b.list(ctx)
	if err == nil {
		err = b.sweep(ctx, nil)
	}
	if err == nil {
		err = b.removeItems(ctx, indexName)
	}
	if err == nil {
		b.index = index{}
		b.version = backend.Absent
		b.stale = false
	}
	return err
}

// Prune leaves so many earlier versions beside those that are spared, and says how many it has removed.
func (b *Book) Prune(ctx context.Context, earlier int, spared []Version) (removed int, err error) {
	return b.shrink(ctx, func(x *index) { x.trim(earlier, spared) })
}

// Clear removes all but the versions that are spared, and says how many earlier ones that were.
func (b *Book) Clear(ctx context.Context, spared []Version) (removed int, err error) {
	if len(spared) == 0 {
		removed = len(b.Earlier())
		return removed, b.Erase(ctx)
	}
	return b.shrink(ctx, func(x *index) {
		x.trim(0, spared)
		x.Open = nil
		x.Runs = nil
		x.Pages = nil
	})
}

func (b *Book) shrink(ctx context.Context, change func(*index)) (removed int, err error) {
	before := len(b.Earlier())
	err = b.list(ctx)
	if err == nil && b.Exists() {
		err = b.update(ctx, change)
	}
	if err != nil {
		return 0, err
	}
	return before - len(b.Earlier()), b.sweep(ctx, b.index.blobs())
}

// Inherit takes in the history of the state that is about to replace the base. What the Writer's own has stays. The base
// is the newest version, unless the other state has gone on from it. It follows CatchUp.
// It fails, with the rest taken in, if a version cannot be read, so that the source is kept.
func (w *Writer) Inherit(ctx context.Context, source *Book, o Opening) error {
	theirs, err := source.runs(ctx)
	ours, ownErr := w.runs(ctx)
	if err != nil || ownErr != nil {
		return cmp.Or(err, ownErr)
	}
	runs := distinct(slices.Concat(ours, theirs, source.catchUp(ctx, o, Interrupted).runs))
	if len(ours) > 0 {
		slices.SortStableFunc(runs, func(a, b Run) int { return a.Began.Compare(b.Began) })
	}
	pages, err := w.putPages(ctx, runs)
	if err != nil {
		return err
	}
	var versions []Version
	unreadable := 0
	for _, v := range source.index.Versions {
		if w.index.version(v.Hash) >= 0 {
			continue
		}
		v.Blob, err = w.copyFrom(ctx, &source.shelf, v.Blob)
		if err != nil {
			return err
		}
		if v.Blob != (blob{}) {
			versions = append(versions, v)
		} else {
			unreadable++
		}
	}
	if w.Base.State == nil || w.Base.State.Empty() {
		w.from = o.Base.State
	}
	err = w.update(ctx, func(x *index) {
		x.Hidden = x.Hidden.with(source.index.Hidden)
		x.Pages = pages
		x.Runs = nil
		for _, v := range versions {
			x.keep(v)
		}
		slices.SortStableFunc(x.Versions, func(a, b Version) int { return a.Kept.Compare(b.Kept) })
		if i := x.version(w.Base.Hash); i >= 0 && !markOf(o.Base.State).Covers(markOf(w.Base.State)) {
			x.keep(x.Versions[i])
		}
	})
	if err == nil && unreadable > 0 {
		return fmt.Errorf("%d of the versions are damaged, or have a key that is not given", unreadable)
	}
	return err
}

func (s *shelf) putPages(ctx context.Context, runs []Run) (pages []blob, _ error) {
	start, size := 0, 0
	for i := range runs {
		size += len(encode(runs[i : i+1]))
		if size <= pageSize && i < len(runs)-1 {
			continue
		}
		page, err := s.put(ctx, pageTag, packRuns(runs[start:i+1]))
		if err != nil {
			return nil, err
		}
		pages = append(pages, page)
		start, size = i+1, 0
	}
	return pages, nil
}
