package store

import (
	"cmp"
	"slices"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/check"
	"github.com/loam-iac/loam/internal/state"
)

// queue takes effect in memory at once, and reaches the journal with the next Sync.
func (s *Store) queue(entries ...entry) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queueLocked(entries...)
}

func (s *Store) queueLocked(entries ...entry) error {
	if !s.opts.Write || s.closed {
		return errReadOnly
	}
	for _, e := range entries {
		s.queueOne(e)
	}
	return nil
}

func (s *Store) queueOne(e entry) {
	var wasPending []addr.Object
	if s.file == nil {
		s.declared.follow(e, s.flights)
		e, wasPending = s.withOrigins(e)
	}
	s.chronicle.follow(e, s.flights)
	changes := e.apply(s.current, s.flights)
	if changes {
		s.changes++
	}
	if (changes || e.kind == intended) && !s.active {
		s.active = true
		close(s.firstChange)
	}
	s.queued++
	s.updates += len(e.updates)
	if last := len(s.unjournaled) - 1; e.kind == updated && last >= 0 && s.unjournaled[last].kind == updated {
		s.unjournaled[last].updates = append(s.unjournaled[last].updates, e.updates...)
		s.unjournaled[last].origins = append(s.unjournaled[last].origins, e.origins...)
	} else {
		// The copy is the caller's guarantee that its slice is neither kept nor grown.
		e.updates = slices.Clone(e.updates)
		s.unjournaled = append(s.unjournaled, e)
	}
	// A merge passes over the updates that a snapshot has, so what they settle is spelled out.
	for _, a := range wasPending {
		if _, still := s.flights.pending[a]; !still {
			s.queueOne(entry{kind: dismissed, addr: a})
		}
	}
}

// withOrigins adds what a merge needs to an entry. It also gives those of its addresses that have a pending operation.
func (s *Store) withOrigins(e entry) (_ entry, pending []addr.Object) {
	if e.kind == concluded || e.kind == replaced {
		e.mark.Hash = outputsDigest(s.current)
	}
	for _, u := range e.updates {
		made := u.Object != nil && s.flights.open[u.Addr].Verb == state.Creating
		e.origins = append(e.origins, origin{Was: digest(s.current.Objects[u.Addr]), Made: made})
		if _, is := s.flights.pending[u.Addr]; is {
			pending = append(pending, u.Addr)
		}
	}
	return e, pending
}

// remark adds an entry that is worth no write of its own.
func (s *Store) remark(e entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unjournaled = append(s.unjournaled, e)
}

// Intend records that a provider is about to be called. On return that is durable, and any run that takes over will know of it.
// After an error the provider must not be called.
func (s *Store) Intend(p state.Pending) error {
	s.mu.Lock()
	err := s.refusal
	if err == nil {
		err = s.queueLocked(entry{kind: intended, addr: p.Addr, intent: described(s.current, p)})
	}
	s.mu.Unlock()
	if err != nil {
		return err
	}
	s.startRecord()
	err = s.Sync()
	if err == nil && s.mirror.stage() == declaring {
		err = s.declare(call{p.Addr, p.Verb})
	}
	if err == nil {
		err = s.confirm()
	}
	if err != nil {
		s.Settle(p.Addr)
	}
	return err
}

// Confirm is Sync for a caller that is about to have an effect which is no provider's change.
func (s *Store) Confirm() error {
	if err := s.Sync(); err != nil {
		return err
	}
	return s.confirm()
}

// CheckSeal fails if results could not be encrypted, for a caller that is about to have some.
func (s *Store) CheckSeal() error {
	_, err := s.opts.Encryption.Seal([]byte("{}"))
	return err
}

// Record makes the updates, in order and all or none, and settles the intents of their addresses.
// They are durable after the next Sync, Intend or snapshot.
func (s *Store) Record(updates ...state.Update) error {
	if len(updates) == 0 {
		return nil
	}
	return s.queue(entry{kind: updated, updates: updates})
}

// Settle ends an intent that left nothing to record. One that is never settled is reported to later runs.
func (s *Store) Settle(a addr.Object) { _ = s.queue(entry{kind: settled, addr: a}) }

// SetOutputs replaces the root outputs and the results of checks, as an apply does when it ends.
func (s *Store) SetOutputs(outputs map[string]state.Output, checks []check.Result) {
	_ = s.queue(entry{kind: concluded, summary: summaryOf(outputs, checks)})
}

// Replace stores next as the state, now. It takes next's lineage if there is one, and its serial if that is ahead or of
// another lineage. What is unfinished in either stays so. Whether next may overwrite the present state is for the caller to decide.
func (s *Store) Replace(next *state.State) error {
	if err := s.backUpAsAsked(); err != nil {
		return err
	}
	s.saving.Lock()
	s.mu.Lock()
	summary := summaryOf(next.Outputs, next.Checks)
	summary.Lineage = cmp.Or(next.Lineage, s.lineage)
	summary.Serial = max(next.Serial, s.serial)
	if summary.Lineage != s.lineage {
		summary.Serial = max(next.Serial, 1)
	}
	updates := state.Diff(s.current, next)
	entries := []entry{{kind: updated, updates: updates}, {kind: replaced, summary: summary}}
	if next.Incomplete {
		entries = append(entries, entry{kind: embarked, stale: next.StaleOutputs})
	}
	err := s.queueLocked(append(entries, entriesOf(next.Unfinished)...)...)
	if err == nil {
		s.saved.stale = s.saved.stale || summary.Lineage != s.lineage || next.Serial > s.current.Serial
		s.saved.reseal = s.saved.reseal || len(s.saved.seals) > 0 // which takes up a key that has been rotated
		s.chronicle.reseal = s.chronicle.reseal || len(s.saved.seals) > 0 && len(updates) == 0
		s.lineage = summary.Lineage
		s.serial = summary.Serial
	}
	s.mu.Unlock()
	s.saving.Unlock()
	if err != nil {
		return err
	}
	return s.Flush()
}

// Sync makes all that was recorded so far durable. Callers that arrive during one write share the next.
// It also fails, with all recorded, once the state is no longer this run's alone, so that nothing more is begun.
func (s *Store) Sync() error {
	if err := s.sync(); err != nil {
		return err
	}
	if s.file != nil && s.locked {
		s.refuseAfter(s.file.ConfirmLock(s.ctx))
	}
	s.mu.Lock()
	news := s.backlog.queued > 0
	s.mu.Unlock()
	if news {
		s.refuse(s.beginMirror())
		s.refuse(s.send())
	}
	s.awaitRecord()
	return s.refused()
}

func (s *Store) sync() error {
	s.mu.Lock()
	wanted := s.queued
	s.mu.Unlock()

	s.syncing.Lock()
	defer s.syncing.Unlock()
	if s.synced >= wanted {
		return nil
	}
	s.mu.Lock()
	batch := s.unjournaled
	queued := s.queued
	updates := s.updates
	closed := s.closed
	s.unjournaled = nil
	s.mu.Unlock()
	if closed {
		return errReadOnly
	}
	if err := s.journal.append(batch); err != nil {
		s.mu.Lock()
		s.unjournaled = append(batch, s.unjournaled...)
		s.mu.Unlock()
		return err
	}
	s.synced = queued
	if stage := s.mirror.stage(); stage == unbegun || stage == mirroring {
		s.mu.Lock()
		defer s.mu.Unlock()
		batch = slices.DeleteFunc(batch, func(e entry) bool { return e.kind == mirrored })
		s.backlog = backlog{append(s.backlog.entries, batch...), queued, updates}
	}
	return nil
}
