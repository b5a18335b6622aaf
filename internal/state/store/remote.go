package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
)

// survey looks at the annex. A run that takes over closes the journals of dead runs, and then reads all again,
// since those runs could write until then.
func (l *loader) survey() (err error) {
	ctx, cancel := context.WithTimeout(l.ctx, openTimeout)
	defer cancel()
	l.beside, err = surveyAnnex(ctx, l.annex)
	if err != nil {
		return err
	}
	l.takesOver = l.seized
	closed := false
	for _, t := range l.beside.trails {
		if !t.outstanding() {
			continue
		}
		t.live = l.isLive(t)
		if t.live && l.alone {
			return &backend.LockedError{Holder: t.head.Holder, Transient: true, Timing: t.stored.Timing}
		}
		if t.live || t.head.Closed || !l.opts.Write && !l.seized {
			continue
		}
		err := l.stillLocked()
		if err == nil {
			err = l.outage.persist(func() error { return t.close(ctx, l.annex) })
		}
		if err != nil && !l.opts.Write {
			continue // the old holder has lost its lock all the same
		}
		if err != nil {
			l.unwritable = !errors.Is(err, errRaced)
			return fmt.Errorf("the journal %s, which an interrupted run left beside it, cannot be closed: %w", t.name, err)
		}
		closed = true
	}
	if closed {
		return l.read()
	}
	return nil
}

// stillLocked guards against a pause since the lock was taken, after which what has been read may be a successor's.
func (l *loader) stillLocked() error {
	if slot, tethered := l.slot.(backend.Tethered); tethered && l.exclusive() {
		return l.persistently(slot.ConfirmLock)
	}
	return nil
}

// endedHere reports whether a run was one of this folder, and has ended.
func (l *loader) endedHere(id string) bool {
	return l.live == nil && l.local.run.ID == id || l.claim != nil && l.diedHere(id)
}

func (l *loader) isLive(t *trail) bool {
	h := t.head
	marker := l.marker()
	switch {
	case h.Closed, h.Exclusive && l.exclusive(), l.endedHere(h.Holder.ID):
		return false
	case marker.ID == h.Holder.ID && !marker.Segments:
		return l.declarerIsLive(marker)
	}
	return !l.watch.lapsed(t.name, t.stored.Version, t.stored.Timing, h.Holder.Lease())
}

// marker is the run that the stored state names, or zero.
func (l *loader) marker() state.Run {
	if l.found.state == nil || l.found.state.Run == nil {
		return state.Run{}
	}
	return *l.found.state.Run
}

func (l *loader) declarerIsLive(run state.Run) bool {
	if l.endedHere(run.ID) {
		return false
	}
	if run.Lease() == 0 {
		// It held the lock, so only the next holder can tell. A plan is told of its changes either way.
		return len(run.Declared) > 0 && !l.exclusive() && l.opts.Operation == "" && !l.opts.Write
	}
	timing := backend.Timing{Modified: run.Heartbeat, Now: l.found.timing.Now}
	version := backend.Version(strconv.FormatUint(l.found.state.Serial, 10))
	return !l.watch.lapsed("run "+run.ID, version, timing, run.Lease())
}

// outstanding reports whether the backend knows of a run, and nobody has recovered it.
func (l *loader) outstanding(id string) bool {
	t := l.beside.trailOf(id)
	return id != "" && (t != nil && t.outstanding() || l.marker().ID == id)
}

// takeRemote replays what the backend knows of runs. Of the run that left the local journal, that knows more.
func (l *loader) takeRemote() error {
	marker := l.marker()
	for _, t := range l.beside.trails {
		if t.outstanding() {
			id := t.head.Holder.ID
			l.takesOver = l.takesOver || !t.live
			if id == l.local.run.ID || id == marker.ID && !marker.Segments {
				continue
			}
		}
		if err := l.takeTrail(t); err != nil {
			return err
		}
	}
	switch {
	case marker.ID == "":
		return nil
	case marker.Segments && l.beside.refusal != nil && !l.opts.KeepStored:
		l.diags = append(l.diags, l.outOfReach(l.beside.refusal)...)
	case marker.Segments, marker.ID == l.local.run.ID:
	case !l.declarerIsLive(marker):
		l.recovery.flights.add(state.Unfinished{Pending: marker.Declared})
	case l.alone:
		return &backend.LockedError{Holder: backend.LockInfo{ID: marker.ID, LeaseSeconds: marker.Lease().Seconds()}, Transient: true}
	default:
		l.live = &state.Run{ID: marker.ID}
		l.inFlight = append(l.inFlight, marker.Declared...)
	}
	l.takesOver = l.takesOver || l.live == nil && l.file == nil
	return nil
}

func (l *loader) takeTrail(t *trail) error {
	ctx, cancel := context.WithTimeout(l.ctx, openTimeout)
	defer cancel()
	entries, err := t.read(ctx, l.annex, l.opts.Encryption)
	switch {
	case err != nil:
		return l.unlessGivenUp(t.name, err)
	case !t.outstanding():
		l.late(entries, 0, runInfo{})
	case t.live:
		debts := l.recovery.flights.debts
		l.recovery.flights.debts = map[string]map[string]state.Owed{}
		l.inFlight = append(l.inFlight, l.merge(entries)...)
		l.recovery.flights.debts = debts
		l.live = &state.Run{ID: t.head.Holder.ID}
	default:
		l.recovery.flights.add(state.Unfinished{Pending: l.merge(entries)})
		l.sources = append(l.sources, t.name+" in the backend")
	}
	return nil
}

// unlessGivenUp words the failure to read a journal. One that is at fault itself is passed over on the user's word.
func (l *loader) unlessGivenUp(name string, err error) error {
	switch {
	case err == nil:
		return nil
	case !isUnusable(err):
		return fmt.Errorf("the journal %s beside it cannot be read: %w", name, err)
	case !l.opts.KeepStored:
		return fmt.Errorf("a run left the journal %s beside it, which cannot be used: %w.\n\nIt may hold changes that the state lacks. "+
			"To go on without them, run %s", name, err, l.keepStored())
	}
	l.diags = append(l.diags, diag.Warning(nil, "A journal was given up", "%s cannot be read: %s.", name, err)...)
	return nil
}

// clearAnnex must mark each journal as absorbed before the run goes on, or it would be replayed over what this run does.
func (l *loader) clearAnnex() error {
	l.noted = l.beside.noted
	l.noRoom = l.beside.refusal
	if l.beside.refusal != nil {
		return nil
	}
	if len(l.beside.trails) > 0 || l.noted == l.result.None() {
		if err := l.note(l.result.Unfinished); err != nil {
			return err
		}
	}
	for _, t := range l.beside.trails {
		err := l.persistently(func(ctx context.Context) error {
			err := t.absorb(ctx, l.annex)
			if errors.Is(err, backend.ErrChanged) {
				return cmp.Or(t.readHead(ctx, l.annex), t.absorb(ctx, l.annex)) // a first try may have landed
			}
			return err
		})
		if err != nil {
			return err
		}
		l.diags = append(l.diags, notCleared(l.removeTrail(t))...)
	}
	// If this run was taken over before it looked, the copies may be of its successor's unfinished write.
	if len(l.beside.wholes) > 0 && l.stillLocked() == nil {
		l.wholes = append(l.wholes, l.beside.wholes...)
	}
	l.dropWholes()
	return nil
}
