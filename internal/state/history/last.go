package history

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
)

// Covers reports whether a state is the other, or comes after it in the same lineage.
func (m Mark) Covers(other Mark) bool { return m.Lineage == other.Lineage && m.Serial >= other.Serial }

// LastCopies lists the versions that may be the last record of objects, as the present state has not come from them: those
// of another lineage, and those ahead of it or of an older state that was put back, and those that were overwritten.
// The present state is nil if it is missing.
func (b *Book) LastCopies(present *state.State) []Version { return b.index.lastCopies(markOf(present)) }

// lastCopies lists them newest first.
func (x index) lastCopies(present Mark) (last []Version) {
	lowest := present
	for _, v := range slices.Backward(x.Versions) {
		isPresent := x.Last != nil && v.stamp == *x.Last && v.Mark == present
		if lowest.Covers(v.Mark) && !v.Forked && (!v.Overwritten || isPresent) {
			lowest = v.Mark
		} else if v.Objects > 0 {
			last = append(last, v)
		}
	}
	return last
}

// age is trim for the limit of every run, from which the newest last copy of each lineage is spared too.
// So is each that was overwritten, as a later one need not have its objects.
func (x *index) age(earlier int, spared []Version) {
	var present Mark
	if x.Last != nil {
		present = x.Last.Mark
	}
	seen := map[string]bool{}
	for _, v := range x.lastCopies(present) {
		if v.Overwritten {
			spared = append(slices.Clip(spared), v)
			seen[v.Lineage] = seen[v.Lineage] || v.Lineage != present.Lineage
			continue
		}
		if seen[v.Lineage] {
			continue
		}
		seen[v.Lineage] = true
		spared = append(slices.Clip(spared), v)
		if v.Lineage == present.Lineage {
			x.Versions[x.version(v.Hash)].Forked = true
		}
	}
	x.trim(earlier, spared)
}

// LetsGo reports whether the base has objects that a state which is to replace it lacks.
func (w *Writer) LetsGo(ctx context.Context, next *state.State) bool {
	if w.Base.State == nil || len(w.Base.State.Objects) == 0 {
		return false
	}
	runs, _ := w.runs(ctx) // what they do not say is judged by the attributes
	same := newSameness(next, runs)
	return slices.ContainsFunc(Pairs(w.Base.State, next), func(p Pair) bool {
		return p.Addr.Mode == addr.Managed && p.Old != nil && !same.holds(p)
	})
}

// SpareBase makes the base a last copy. It must come before the state is overwritten, so that no crash leaves it unmarked.
// If that write never comes, the next run takes the mark off.
func (w *Writer) SpareBase(ctx context.Context) error {
	w.overwriting = true
	if w.index.version(w.Base.Hash) < 0 {
		return nil // a CatchUp that keeps it marks it
	}
	return w.update(ctx, func(x *index) { x.markOverwritten(w.Base.Hash, true) })
}

func (x *index) markOverwritten(hash string, overwritten bool) {
	if i := x.version(hash); i >= 0 {
		x.Versions[i].Overwritten = overwritten
	}
}

// IsOf reports whether a state of this lineage has been recorded.
func (b *Book) IsOf(lineage string) bool {
	return b.index.Last != nil && b.index.Last.Lineage == lineage ||
		slices.ContainsFunc(b.index.Versions, func(v Version) bool { return v.Lineage == lineage })
}

// sparedName marks a history that was once ahead of its state, whose serial will pass it in time. It is named as a piece
// is, so the first run that can read the history removes it.
const sparedName = piecePrefix + pageTag + "-spared"

// EraseIfSuperseded is for a history that the settings cannot open. It goes only if it is plain, which must not outlive
// encryption, and has no last copy. Of one under another key, that cannot be known.
func (b *Book) EraseIfSuperseded(ctx context.Context, present *state.State) (erased bool, err error) {
	plain := NewBook(b.room, noCipher{}, nil)
	err = plain.list(ctx)
	if err == nil {
		err = plain.Load(ctx)
	}
	if errors.Is(err, ErrDamaged) || plain.known[sparedName] {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if len(plain.LastCopies(present)) > 0 {
		_, err = b.putItem(ctx, sparedName, []byte("\n"), backend.Absent)
		return false, err
	}
	err = b.Erase(ctx)
	return err == nil, err
}

type noCipher struct{}

func (noCipher) Seal(plain []byte) ([]byte, error) { return plain, nil }

func (noCipher) Open(data []byte) (plain []byte, stale bool, err error) { return data, false, nil }

// TakingPlain is a Cipher that also opens a history that is not sealed.
type TakingPlain struct{ Cipher }

// Open knows a plain item by the first bytes of gzip.
func (t TakingPlain) Open(data []byte) (plain []byte, stale bool, err error) {
	if bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return data, false, nil
	}
	return t.Cipher.Open(data)
}
