package store

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/rope"
	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/base/sys/logs"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
)

// Tests shorten this.
var snapshotEvery = 5 * time.Second

const pausePerObject = 200 * time.Microsecond

var errOverwritten = errors.New("someone else has written the state during this run")

// saved is what the backend is known to hold.
type saved struct {
	state  *state.State
	exists bool
	size   int
	clock  serverClock
	// changes is the Store's count when state was taken.
	changes uint64
	// stale asks for a write even of an equal state.
	stale bool
	// reseal does so too, but only of a run that records something: an apply that is declined leaves the method as it was.
	reseal bool
	// seals are the hashes of the encrypted texts that were read or written, by which they are known with no key.
	seals []string
	// baseHash is that of the text that was read. unbacked is set until that text, if there was any, is backed up.
	baseHash func() string
	unbacked bool
	// baseText is that text, if it is in memory anyway.
	baseText []byte
	// hashes are those of the snapshots that were begun, and hash that of the last one that was written.
	hashes []string
	hash   string
	// damage is the hash of bytes that are not a state, and are to be overwritten by force.
	damage string
	// torn is set after a write that failed, and so may have left damage.
	torn bool
	// foreign is set while the last read gave something that this run does not know.
	foreign bool
}

func (s *saved) noteSeal(seal string) {
	if seal != "" {
		s.seals = append(s.seals, seal)
	}
}

// serverClock tells the backend's time, from a reading of it and the time that has passed here since.
type serverClock struct{ reading, at time.Time }

func (c *serverClock) set(reading time.Time) { *c = serverClock{reading, time.Now()} }

// now is zero if the backend gives no time.
func (c *serverClock) now() time.Time {
	if c.reading.IsZero() {
		return time.Time{}
	}
	return c.reading.Add(time.Since(c.at)).UTC()
}

// snapshotOften writes the state at intervals, from the first change on. The journal holds what a failure leaves out:
// the next turn tries again, and Close reports.
func (s *Store) snapshotOften(ctx context.Context) {
	s.saved.baseHash() // which lets go of the text
	select {
	case <-ctx.Done():
	case <-s.firstChange:
	}
	for last := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(snapshotEvery, s.lease.interval())):
		}
		why := asNews
		if s.heartbeatIsDue() {
			why = toStayAlive
		} else if time.Since(last) < s.leastPause() {
			continue
		}
		if err := s.snapshot(why); err != nil {
			logs.Core().Warn("snapshot failed", "state", s.slot.Location(), "error", err)
		}
		s.syncLanded()
		last = time.Now()
	}
}

// syncLanded makes it durable that a snapshot was written, which may else wait through a long call. Without that, what
// someone does to its objects after a crash would pass for a clash.
func (s *Store) syncLanded() {
	s.mu.Lock()
	waiting := slices.ContainsFunc(s.unjournaled, func(e entry) bool { return e.kind == landed })
	if waiting {
		s.queued++
	}
	s.mu.Unlock()
	if waiting {
		_ = s.Sync() // the next intent meets the same failure, and reports it
	}
}

// heartbeatIsDue is for a run with neither lock nor annex, whose only sign of life is its snapshots.
func (s *Store) heartbeatIsDue() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.exclusive() && !s.declared.at.IsZero() && time.Since(s.declared.at) >= s.lease.interval()
}

// leastPause spaces out the snapshots of a very large state. At a fixed pace, their size and their number would both grow with it.
func (s *Store) leastPause() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return pausePerObject * time.Duration(len(s.current.Objects))
}

// Flush writes a snapshot now, if there is news.
func (s *Store) Flush() error {
	if !s.opts.Write {
		return nil
	}
	s.withdrawUnbegun()
	return s.outage.persist(func() error { return s.snapshot(asNews) })
}

// occasion is why a snapshot is taken.
type occasion int

const (
	asNews      occasion = iota // if the state has changed
	toDeclare                   // in any case, with the next changes
	toWarn                      // also if only its stale outputs have
	toStayAlive                 // in any case
	atTheEnd                    // if what is stored differs in any way from what the run leaves
)

// taken is the state at one moment, on its way to the backend.
type taken struct {
	*state.State
	at time.Time
	// changes, updates and debts are the Store's counts.
	changes        uint64
	updates, debts int
	declared       map[call]state.Intent
	// needed marks one that is written even if the objects and outputs are as stored.
	needed bool
	// final marks the run's last.
	final bool
}

func (s *Store) snapshot(why occasion) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	return s.save(why)
}

// take gives no State if there is nothing to store.
func (s *Store) take(why occasion) taken {
	var next []state.Pending
	if why == toDeclare {
		next = s.foreseen()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	stage := s.mirror.stage()
	left := s.flights.unfinished()
	if why == atTheEnd {
		left = s.flights.bequest()
	}
	needed := why == toDeclare || why == toStayAlive || !left.Same(s.saved.state.Unfinished)
	if why == atTheEnd {
		needed = needed || s.saved.stale || s.saved.state.Run != nil || stage == declaring && s.mirror.used.Load()
	}
	// Where the journal is sure to tell of an apply that dies, a snapshot on the way need not, and so may be the last.
	incomplete := s.current.Incomplete && (why == atTheEnd || s.flights.run.Shared || s.foundIncomplete || len(s.current.StaleOutputs) > 0)
	flagged := incomplete != s.saved.state.Incomplete || !slices.Equal(s.current.StaleOutputs, s.saved.state.StaleOutputs)
	onlyFlag := !needed && flagged && (why == atTheEnd || why == toWarn || s.unsaved)
	needed = needed || onlyFlag
	if s.closed || stage == withdrawn || s.changes == s.saved.changes && !needed {
		return taken{}
	}
	t := taken{State: s.current.Clone(), at: time.Now(), changes: s.changes, updates: s.updates, debts: s.declared.debts}
	t.Lineage = s.lineage
	t.Serial = s.serial
	t.Unfinished = left
	t.Incomplete = incomplete
	if onlyFlag && s.mayKeepSerial(t.State) {
		t.Serial = s.saved.state.Serial
	}
	t.needed = needed
	t.final = why == atTheEnd
	markOwn(t.State)
	switch {
	case why == atTheEnd && stage == declaring && s.mirror.used.Load():
		t.Run = &state.Run{ID: s.holder.ID} // which supersedes the segments, should they stay
	case why == atTheEnd:
	case stage == mirroring:
		t.Run = &state.Run{ID: s.holder.ID, Segments: true}
	case stage == declaring && (len(s.declared.begun) > 0 || s.mirror.used.Load()):
		t.declared = s.declaration(next)
		t.Run = &state.Run{ID: s.holder.ID, Declared: listed(t.declared)}
	}
	return t
}

// mayKeepSerial reports whether a state is the stored one in all that a plan rests on. A saved plan or a job whose apply
// has changed nothing can then be tried again. A server with no room beside the state may insist on a new serial.
func (s *Store) mayKeepSerial(next *state.State) bool {
	return s.saved.exists && !s.saved.stale && (s.file != nil || s.annex != nil) && state.Equal(next, s.saved.state)
}

// save writes a snapshot. The caller holds saving.
func (s *Store) save(why occasion) (err error) {
	defer func() { s.refuseAfter(err) }()
	mirrors := s.mirror.stage() == mirroring
	next := s.take(why)
	if next.State == nil {
		return nil
	}
	if s.saved.exists && !s.saved.stale && !s.saved.reseal && !next.needed && state.Equal(next.State, s.saved.state) {
		s.saved.changes = next.changes
		return nil
	}
	s.startRecord()
	s.awaitRecord()
	version, err := s.checkUntouched()
	if err != nil {
		return err
	}
	if next.declared != nil && !s.exclusive() {
		next.Run.LeaseMillis = s.lease.length.Milliseconds()
		next.Run.Heartbeat = s.saved.clock.now()
	}
	sealed, m, err := s.encode(next)
	if err != nil {
		return err
	}
	// If the journal fails, the backend is the only safe place. But with no journal at all, a torn file could not be repaired.
	err = s.announce(m)
	if err != nil && s.file != nil && !s.journalBegun() {
		return err
	}
	if mirrors && (err != nil || s.mirror.stage() != mirroring) {
		// The segments are behind, so the snapshot must say that it supersedes them.
		s.refuse(err)
		s.mirror.enter(declaring)
		return s.save(why)
	}
	if s.saved.unbacked {
		if err := s.backUp(s.baseText); err != nil {
			return err
		}
		s.saved.unbacked = false
		s.saved.baseText = nil
	}
	err = s.write(sealed, version)
	s.saved.torn = err != nil
	if errors.Is(err, backend.ErrChanged) {
		_, foreign := s.checkUntouched() // it may only have been an earlier try that landed
		err = cmp.Or(foreign, err)
	}
	s.saved.size = sealed.Len()
	if err == nil {
		s.noteStored(next, m)
	}
	return err
}

func (s *Store) encode(next taken) (sealed rope.Rope, _ mark, _ error) {
	// The journal catches up meanwhile, which halves the wait for a large state.
	var catchUp spawn.Group
	defer catchUp.Wait()
	if len(next.Objects)+len(s.saved.state.Objects) > 1000 {
		catchUp.Go(func() { _ = s.sync() })
	}
	if next.final {
		s.describeFinal(next.State)
	}
	plain := state.EncodeParts(next.State)
	if next.final {
		s.packFinal(plain)
	}
	sealed, err := seal(s.opts.Encryption, plain)
	s.saved.noteSeal(sealOf(plain, sealed))
	return sealed, mark{next.Serial, hash(plain...), next.updates}, err
}

// announce journals a snapshot that is about to be written. A write that seems to fail may have landed, so its serial
// is never used again, and the next is not skipped.
func (s *Store) announce(m mark) error {
	s.saved.hashes = append(s.saved.hashes, m.Hash)
	s.saved.stale = true
	s.mu.Lock()
	s.serial = max(s.serial, m.Serial+1)
	err := s.queueLocked(entry{kind: snapshot, mark: m})
	s.mu.Unlock()
	if err == nil {
		err = s.sync()
	}
	if err == nil {
		err = s.send()
	}
	return err
}

func (s *Store) noteStored(next taken, m mark) {
	s.saved.state = next.State
	s.saved.hash = m.Hash
	s.saved.exists = true
	s.saved.changes = next.changes
	s.saved.stale = false
	s.saved.reseal = false
	if s.file == nil {
		s.remark(entry{kind: landed, mark: m})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current.Lineage = next.Lineage
	s.current.Serial = next.Serial
	s.current.Epoch = next.Epoch
	s.exists = true
	if next.declared != nil {
		s.noteDeclared(next)
	}
}

func (s *Store) journalBegun() bool {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	return s.journal.start == nil
}

func (s *Store) finish() hcl.Diagnostics {
	s.snapshots.stop()
	defer s.journal.close()
	if err := s.outage.persist(func() error { return s.snapshot(atTheEnd) }); err != nil {
		journalErr := s.sync()
		_ = s.send() // whether the segments are whole is asked below
		shared := journalErr == nil && s.mirror.stage() == mirroring
		var copied string
		if !shared && (s.file == nil || journalErr != nil || s.refused() != nil) {
			copied = s.saveErrored()
		}
		return s.notStored(err, journalErr, shared, copied)
	}
	s.journal.close()
	diags := s.fellBack()
	if s.queued == 0 {
		return append(diags, s.endHistory()...)
	}
	var recorded hcl.Diagnostics
	var recording spawn.Group
	recording.Go(func() { recorded = s.endHistory() })
	left := s.saved.state.Unfinished
	var err error
	if s.noRoom == nil && (s.noted || !left.None()) {
		err = s.note(left)
	}
	if err == nil {
		err = s.retireMirror()
	}
	recording.Wait()
	return slices.Concat(diags, recorded, notCleared(err), s.retireJournal(s.saved.state))
}

// saveErrored leaves the whole state where the peers do, for a machine whose data folder will not outlive the job.
func (s *Store) saveErrored() (path string) {
	whole := s.State()
	whole.Lineage = s.lineage
	whole.Serial = s.serial
	sealed, err := s.opts.Encryption.Seal(state.Encode(whole))
	if err != nil {
		return ""
	}
	paths := []string{s.erroredName(), filepath.Join(s.opts.Env.TempDir(), "errored-"+hash(sealed)+".tfstate")}
	if s.spareErrored(whole) != nil {
		paths = paths[1:]
	}
	for _, path := range paths {
		if durable.Replace(s.opts.Env, path, sealed) == nil {
			return path
		}
	}
	return ""
}

func (s *Store) erroredName() string {
	if s.supplied() { // one folder serves many of these, and an outage fails them all
		return "errored-" + hash([]byte(s.slot.Identity()))[:12] + ".tfstate"
	}
	return "errored.tfstate"
}
