package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/encryption"
	"github.com/loam-iac/loam/internal/state/history"
)

// History says how a run is remembered.
type History struct {
	// Off adds nothing. What there is from before is still kept sealed as the state is.
	Off bool
	// Keep is the number of earlier versions.
	Keep int
	// Reading lets a run that does not write call Past.
	Reading bool
	// Former is the file that the state would be in with no backend. A migration leaves backups beside that.
	Former string
	// FormerRoom is where that file has its history, which stays if a migration cannot take it along. It may be nil.
	FormerRoom backend.Annex
	// Command and Options are as in history.Run.
	Command string
	Options []string
	// Source gives what the lock does not say of the run. It is asked once, beside the run's other work.
	Source func(context.Context) history.Source
	// Masks is as in history.Opening.
	Masks func(...*state.State) history.Mask
}

// chronicle ties a run to its state's history. The index is read while the run plans, the run is stored as begun before
// its first effect, and its record follows its last snapshot. No failure here reaches the run as more than a warning.
type chronicle struct {
	// room is nil, or noRoom is set, where nothing can be kept.
	room   backend.Annex
	noRoom error
	// listed are the items that were there when the state was opened.
	listed  []string
	opening func() history.Opening
	// recovered marks a state that was rewritten when it was opened, and wasStale one that only a fallback could read.
	recovered, wasStale bool

	// tasks are what goes on beside the run. Each of the functions works once, and they depend on each other in this order.
	tasks              spawn.Group
	cancel             context.CancelFunc
	source             func() history.Source
	load, ready, begin func() error
	begun              atomic.Bool
	writer             history.Writer
	// erased is set if a plain history of an encrypted state was given up.
	erased bool
	// described gives the run's record if it ends with the state final, and packed the text of that, compressed.
	final     *state.State
	described func() history.Record
	packed    func() []byte

	// The Store's mu guards the rest.
	run    history.Run
	notes  history.Notes
	calls  map[addr.Object]history.Progress
	reseal bool
}

// noteOpening is given what was stored before the loader wrote anything.
func (l *loader) noteOpening(first stored, rewritten bool) {
	c := &l.chronicle
	h := l.opts.History
	if h == nil || !l.opts.Write && !h.Reading {
		return
	}
	c.room = l.historyRoom()
	c.noRoom = l.beside.refusal
	c.listed = l.beside.items
	c.recovered = rewritten
	c.wasStale = first.stale
	o := history.Opening{Found: history.Stored{State: first.state}, Masks: h.Masks}
	if first.state != nil && first.state.Run != nil {
		o.Author = first.state.Run.ID
	} else if l.local.result != nil && (first.state == nil || first.known(l.local.hashes)) {
		o.Author = l.local.run.ID
	}
	baseHash := func() string { return "" }
	if l.opts.Write {
		o.Base.State = l.found.state
		baseHash = l.saved.baseHash
	} else if l.exists {
		o.Base.State = l.result
	}
	hashed := rewritten || !l.opts.Write
	if hashed {
		o.Found.Hash = hash(first.plain)
	}
	c.opening = func() history.Opening {
		o := o
		o.Base.Hash = baseHash()
		if !hashed {
			o.Found.Hash = o.Base.Hash
		}
		return o
	}
}

// openHistory touches nothing for a run that only plans, unless that has recovered another.
func (s *Store) openHistory() {
	c := &s.chronicle
	h := s.opts.History
	if c.opening == nil || c.room == nil || c.noRoom != nil {
		return
	}
	ctx, cancel := context.WithCancel(s.ctx)
	c.cancel = cancel
	c.run = history.Run{ID: s.holder.ID, Began: s.holder.Created, Command: h.Command, Options: h.Options, Outcome: history.Succeeded}
	c.calls = map[addr.Object]history.Progress{}
	c.source = sync.OnceValue(func() history.Source {
		source := h.Source(ctx)
		source.User = s.holder.Who
		source.Job = s.holder.Job
		return source
	})
	c.load = sync.OnceValue(s.loadHistory)
	c.ready = sync.OnceValue(s.readyHistory)
	c.begin = sync.OnceValue(s.beginHistory)
	if !s.opts.Write || s.opts.Planning && !c.recovered {
		return
	}
	if !h.Off {
		c.tasks.Go(func() { c.source() })
	}
	c.tasks.Go(func() {
		_ = c.load() // whoever needs it meets the error
		if c.recovered {
			_ = c.ready()
		}
	})
}

func (s *Store) loadHistory() error {
	c := &s.chronicle
	c.writer = history.Writer{Opening: c.opening(), Keep: s.opts.History.Keep}
	if guarded, ok := s.slot.(backend.Guarded); ok {
		c.writer.Protection = hash([]byte(guarded.Protection()))
	}
	if s.file != nil {
		c.listed, _ = c.room.List(s.ctx) // it only finds what a crash has left
	}
	c.writer.Book = history.NewBook(c.room, s.opts.Encryption, c.listed)
	if s.file == nil && !slices.ContainsFunc(c.listed, history.IsItem) {
		return nil
	}
	return c.writer.Load(s.ctx)
}

// readyHistory is for a run that is going to write. Where the state was encrypted without its history, that must not stay plain.
func (s *Store) readyHistory() error {
	c := &s.chronicle
	err := c.load()
	if errors.Is(err, encryption.ErrOtherKey) && c.writer.Found.State != nil {
		var failure error
		c.erased, failure = c.writer.EraseIfSuperseded(s.ctx, c.writer.Found.State)
		if c.erased || failure != nil {
			err = failure
		}
	}
	if err == nil && c.recovered && !s.opts.History.Off {
		err = c.writer.CatchUp(s.ctx, s.runSoFar(), nil, nil)
	}
	if _, partial := errors.AsType[history.Partial](err); partial {
		return nil // a run that overwrites the version tries again
	}
	return err
}

func (s *Store) runSoFar() history.Run {
	source := s.chronicle.source()
	s.mu.Lock()
	defer s.mu.Unlock()
	run := s.chronicle.run
	run.Source = source
	return run
}

func (s *Store) beginHistory() error {
	c := &s.chronicle
	err := c.ready()
	if err != nil {
		return err
	}
	run := s.runSoFar()
	s.mu.Lock()
	notes := c.notes
	s.mu.Unlock()
	return c.writer.CatchUp(s.ctx, run, &run, notes)
}

// records reports whether the run leaves a record.
func (s *Store) records() bool {
	return s.chronicle.begin != nil && s.opts.Write && !s.opts.History.Off
}

// startRecord has the run stored as begun, and does not wait for that.
func (s *Store) startRecord() {
	c := &s.chronicle
	if s.records() && c.begun.CompareAndSwap(false, true) {
		c.tasks.Go(func() { _ = c.begin() }) // endHistory reports
	}
}

// awaitRecord comes before each effect, so that a run which is killed is in the history, and what it overwrites is kept.
func (s *Store) awaitRecord() {
	if s.chronicle.begun.Load() {
		_ = s.chronicle.begin() // endHistory reports
	}
}

// Purpose is what a run is about to do.
type Purpose struct {
	// Command and Options, if they are set, are more exact than those that the state was opened with.
	Command string
	Options []string
	// Notes must not be changed afterwards.
	Notes history.Notes
	// Acts marks one that changes objects or holds a create, and so is recorded even if the state stays as it is.
	Acts bool
}

// Explain adds to the run's record. The first command that is given holds.
func (s *Store) Explain(p Purpose) {
	if !s.records() {
		return
	}
	c := &s.chronicle
	s.mu.Lock()
	if !c.begun.Load() {
		c.run.Command = cmp.Or(p.Command, c.run.Command)
		c.run.Options = slices.Concat(s.opts.History.Options, p.Options)
	}
	c.notes = c.notes.With(p.Notes)
	s.mu.Unlock()
	if p.Acts {
		s.startRecord()
	}
}

// Foretell stores the run as begun, with all that has been explained, for one that must not write unless later runs
// will know why. It does nothing where no earlier version could be restored.
func (s *Store) Foretell() error {
	if !s.records() {
		return nil
	}
	c := &s.chronicle
	begunBefore := c.begun.Load()
	s.startRecord()
	err := c.begin()
	if begunBefore {
		err = s.beginHistory()
	}
	_, partial := errors.AsType[history.Partial](err)
	if err == nil || partial || errors.Is(err, history.ErrDamaged) || errors.Is(err, backend.ErrNoRoom) && !c.writer.Exists() {
		return nil
	}
	return fmt.Errorf("the history of %s cannot be written: %w", s.slot.Location(), err)
}

// Conclude says how the run has gone so far. Unless told otherwise, one whose state is stored has succeeded.
func (s *Store) Conclude(outcome history.Outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.chronicle.run.Outcome = outcome
}

// follow notes how far the provider calls come. The caller holds mu.
func (c *chronicle) follow(e entry, f *flights) {
	if c.calls == nil {
		return
	}
	if e.kind == intended {
		c.calls[e.addr] = max(c.calls[e.addr], history.Begun)
	}
	for _, u := range e.updates {
		if u.Object == nil {
			continue
		}
		if len(f.open) > 0 && f.open[u.Addr].Verb == state.Creating {
			c.calls[u.Addr] = history.Made
		}
		if !u.Object.Tainted && c.calls[u.Addr] == history.Made {
			c.calls[u.Addr] = history.Whole
		}
	}
}
