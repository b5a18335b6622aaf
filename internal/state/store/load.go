package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/google/uuid"
	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/rope"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/base/sys/filelock"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
)

// maxRaces bounds how often a state is read anew because another run was changing it.
const maxRaces = 4

// errStale keeps a plan from writing with another method than the state has, as only an apply may change that.
var errStale = errors.New("the state is not sealed as the settings ask")

// load reads the state, and brings it up to date from what interrupted runs have left. A run that is alive is a
// *backend.LockedError to a writer, and to anyone with time to wait. Other failures are in the diagnostics.
func (s *Store) load(ctx context.Context, waits bool) (hcl.Diagnostics, error) {
	for races := 1; ; races++ {
		l := &loader{Store: s, ctx: ctx, alone: waits || s.opts.Write}
		err := l.run()
		_, alive := errors.AsType[*backend.LockedError](err)
		switch {
		case errors.Is(err, errStale), s.opts.Planning && s.opts.Write && s.file == nil && (alive && !waits || l.unwritable):
			s.opts.Write = false
		case err == nil || alive:
			return l.diags, err
		case !errors.Is(err, errRaced) || races >= maxRaces:
			return append(l.diags, s.unreadable(err)...), nil
		}
	}
}

// loader is one attempt to load. It stops at an error, which it either returns or has put in its diagnostics.
type loader struct {
	*Store
	ctx   context.Context
	alone bool
	diags hcl.Diagnostics

	found stored
	// local is the journal in the data folder, which is at path unless that is empty.
	local account
	path  string
	// beside is what the annex holds.
	beside survey
	*recovery
	// inFlight is what live runs have begun. sources names the journals that were replayed.
	inFlight []state.Pending
	live     *state.Run
	sources  []string
	// replayed is set if the result is the local journal's own.
	replayed bool
	// unwritable is set if what was recovered cannot be stored.
	unwritable bool
	// takesOver is set once there is a run to fence off.
	takesOver bool
}

func (l *loader) run() error {
	if err := l.read(); err != nil || l.diags.HasErrors() {
		return err
	}
	l.recovery = newRecovery(l.found.state)
	if err := l.takeNote(); err != nil {
		return err
	}
	if err := l.takeLocal(); err != nil || l.diags.HasErrors() {
		return err
	}
	if err := l.takeRemote(); err != nil || l.diags.HasErrors() {
		return err
	}
	if len(l.clashes) > 0 && l.live == nil {
		l.resolveClashes()
	}
	if l.diags.HasErrors() {
		return nil
	}
	return l.settle()
}

// read takes the journals after the state, so that they are never older than that, even while their run goes on.
func (l *loader) read() (err error) {
	l.found, err = readStored(l.ctx, l.slot, l.opts.Encryption, l.locked)
	if err != nil {
		return err
	}
	if l.found.stale && l.opts.Planning && l.opts.Write {
		return errStale
	}
	l.local, l.path, l.diags = l.findJournal(l.found)
	if l.diags.HasErrors() {
		return nil
	}
	fencedOff := l.exclusive() && l.file == nil
	if l.path != "" && l.claim == nil && !fencedOff && filelock.Held(l.opts.Env.Path(l.paths.claim)) {
		l.live = &state.Run{ID: l.local.run.ID}
	}
	return l.survey()
}

// takeNote is for a state from which a peer has dropped what is unfinished.
func (l *loader) takeNote() error {
	if !l.beside.noted || !l.stored.None() {
		return nil
	}
	left, err := readNote(l.ctx, l.annex, l.opts.Encryption)
	l.recovery.flights.add(left)
	return l.unlessGivenUp(noteName, err)
}

// takeLocal replays the journal in the data folder.
func (l *loader) takeLocal() error {
	h := l.local
	verdict := h.judge(l.found, l.opts.Encryption)
	if verdict == illegible && l.opts.Overwrite {
		verdict = takeResult
	}
	if l.found.damage != nil && l.opts.Write && (verdict == takeResult || l.opts.Overwrite) {
		if err := l.keepDamaged(l.found); err != nil {
			return fmt.Errorf("%w, and no copy of it can be kept: %w", l.found.damage, err)
		}
	}
	usable := l.adviseRestore(l.found.usable(l.slot, l.opts.Encryption))
	switch {
	case verdict == illegible:
		return fmt.Errorf("%w.\n\nNothing was written, as this is not the work of the interrupted run that left %s. "+
			"That journal is kept, and is used once the state can be read", usable, l.path)
	case verdict == takeResult:
		l.result = h.result
		l.recovery.flights = newFlights(h.left)
		l.sources = append(l.sources, l.path)
		l.replayed = true
		return nil
	case h.result == nil && l.stored.Epoch > 0:
		// The journal only keeps what is unfinished from a peer's write, and none has written.
	case h.result != nil && l.found.known(h.hashes):
		l.recovery.flights = newFlights(h.left)
		l.result.Incomplete = h.result.Incomplete
		l.result.StaleOutputs = h.result.StaleOutputs
	case l.outstanding(h.run.ID):
		l.recovery.flights.add(state.Unfinished{Pending: l.merge(h.entries)})
		l.sources = append(l.sources, l.path)
	case h.run.Shared && !h.mirrored && l.live == nil && l.awaits(h):
		l.complete(h)
		l.sources = append(l.sources, l.path)
	case h.run.Shared && (h.mirrored || l.stored.Epoch > h.run.Epoch):
		// Another run has recovered all that the backend had of this one.
		l.late(h.entries, h.shared, h.run)
	case verdict == conflict && l.opts.Write:
		l.diags = append(l.diags, l.conflicted(h, l.found)...)
		return nil
	case verdict == conflict && l.live == nil:
		l.diags = append(l.diags, diag.Soften(l.conflicted(h, l.found))...)
		fallthrough
	default:
		l.recovery.flights.add(h.left)
	}
	if l.opts.Overwrite {
		return nil
	}
	return usable
}

// resolveClashes refuses to go on, unless the user has chosen the stored state.
func (l *loader) resolveClashes() {
	switch {
	case l.opts.KeepStored:
		for _, c := range l.clashes {
			if c.created {
				l.untracked(c.Update, c.run)
			}
		}
	case l.opts.Write:
		l.diags = append(l.diags, l.clashed(l.clashes)...)
	default:
		l.diags = append(l.diags, diag.Soften(l.clashed(l.clashes))...)
	}
}

// settle makes the result the store's state. A writer stores it first, and only then clears what it came from.
func (l *loader) settle() error {
	first := l.found
	restored := false
	changed := !state.Equal(l.result, l.stored)
	if l.live != nil && l.path != "" && l.live.ID == l.local.run.ID {
		l.recovery.flights = newFlights(l.stored.Unfinished) // what that run has open is not pending
	}
	differs := l.conclude() || !state.EquallyComplete(l.result, l.stored)
	rewrite := differs || l.replayed || l.found.rebuilt || l.takesOver
	if (l.replayed || changed || l.found.rebuilt) && l.live == nil {
		l.diags = append(l.diags, l.recovered()...)
	}
	// A file can tear, and no journal could yet mend this write. So the run's own first snapshot makes it.
	l.unsaved = l.opts.Write && l.file != nil && differs && !l.replayed
	var err error
	switch {
	case l.unsaved:
		l.result.Serial = l.stored.Serial
	case l.opts.Write && rewrite && l.found.damage != nil && !l.replayed:
		// It is about to be replaced by force.
	case l.opts.Write && rewrite:
		l.found, err = l.restore(l.result)
		restored = true
	case l.takesOver && l.found.state != nil && l.seized && !l.found.stale:
		// A reader may lack the right to write. The old holder's lock is gone all the same.
		_, _ = l.restore(l.stored.Clone())
	}
	if errors.Is(err, errRaced) {
		return err
	}
	if err == nil && l.opts.Write && !l.unsaved {
		err = l.clear()
	}
	if err != nil {
		l.unwritable = true
		l.diags = append(l.diags, l.notRestored(err)...)
		return nil
	}
	l.adopt(differs || l.replayed)
	l.noteOpening(first, restored)
	l.diags = append(l.diags, l.running()...)
	if !l.opts.Settling {
		l.diags = append(l.diags, pendingWarnings(l.result.Unfinished)...)
	}
	return nil
}

// restore needs no entry of its own: if it is cut short, the next run finds the same journals, and a state that is
// as before, torn, or equal to the result.
func (l *loader) restore(next *state.State) (stored, error) {
	found := l.found
	if l.takesOver {
		next.Epoch++
	}
	next.Lineage = cmp.Or(next.Lineage, uuid.NewString())
	plain := state.Encode(next)
	sealed, err := seal(l.opts.Encryption, rope.Rope{plain})
	if err == nil && len(found.plain) > 0 && l.opts.Write {
		err = l.backUp(func() []byte { return found.plain })
	}
	if err == nil && found.damage != nil && found.inPlace {
		err = l.write(nil, backend.AnyVersion) // a tear on top of another could not be told from foreign damage
	}
	if err == nil {
		err = l.stillLocked()
	}
	if err != nil {
		return found, err
	}
	write := func() error {
		err := l.write(sealed, found.version)
		if errors.Is(err, backend.ErrChanged) {
			return errRaced // if only by a first try that landed
		}
		return err
	}
	if !l.opts.Write {
		return found, write()
	}
	restored := stored{state: next.Clone(), plain: plain, seal: sealOf(rope.Rope{plain}, sealed), timing: found.timing}
	return restored, l.outage.persist(write)
}

// markOwn gives an epoch to a state with something unfinished. As long as it has one, no peer has dropped that.
func markOwn(s *state.State) {
	if !s.None() {
		s.Epoch = max(s.Epoch, 1)
	}
}

// clear takes away the journals, now that the stored state has all that they say.
func (l *loader) clear() error {
	if err := l.clearAnnex(); err != nil {
		return err
	}
	if l.path != "" && (l.file == nil || l.local.result != nil || l.result.None() || !l.result.Same(l.local.left)) {
		l.diags = append(l.diags, l.retireJournal(l.result)...)
	}
	return nil
}

func (l *loader) adopt(recovered bool) {
	s := l.Store
	s.exists = l.found.state != nil || recovered
	s.flights = l.recovery.flights
	s.flights.run = runInfo{}
	s.current = l.result
	s.liveRun = l.live
	s.byFallback = l.found.stale
	if !s.opts.Write {
		return
	}
	text := l.found.plain
	s.saved = saved{state: cmp.Or(l.found.state, l.stored), exists: l.found.state != nil, size: len(text), unbacked: len(text) > 0}
	s.saved.damage = hash(l.found.raw)
	s.saved.baseHash = sync.OnceValue(func() string { return hash(text) })
	if l.found.state.Fills(text) {
		s.saved.baseText = text
	}
	s.saved.stale = s.saved.exists && s.file != nil && s.file.Redirected()
	s.saved.reseal = l.found.stale
	s.saved.noteSeal(l.found.seal)
	s.saved.clock.set(l.found.timing.Now)
}

// retireJournal is for when the stored state has every change. Beside a local state, the journal keeps what is unfinished,
// as a peer's write would drop that.
func (s *Store) retireJournal(stored *state.State) hcl.Diagnostics {
	left := stored.Unfinished
	var err error
	if s.file != nil && !left.None() {
		_, err = writeJournal(s.opts.Env, s.paths.journal, s.opts.Encryption,
			append(entriesOf(left), entry{kind: placed, place: s.place()}))
	} else {
		err = durable.Remove(s.opts.Env, s.paths.journal)
	}
	s.retireRescued(stored)
	return notCleared(err)
}
