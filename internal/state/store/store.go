// Package store keeps one workspace's state safe while a command runs: it locks, recovers from an earlier crash,
// journals each change, and writes snapshots to the backend.
//
// The journal starts with a copy of the stored state and holds every change since, so it alone gives the newest
// state. The stored state is only asked whether it is still one that the journal knows. Three orders guard against loss:
// an intent is durable before its provider call, a snapshot's hash is durable before the snapshot is written, and the
// journal goes only after the last snapshot is durable.
//
// A machine can vanish with its disk, so a remote backend learns of each intent too: from segments beside the state, or
// else from a snapshot that declares it. Three more orders hold there. A run confirms its lock after it has stored an
// intent; whoever takes over closes the journal before reading it; and a journal is marked as absorbed before
// anything else is changed.
package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/check"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/rope"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
)

// Cipher seals state and the journal. An *encryption.Cipher is one.
type Cipher interface {
	// Encrypts is false if Seal gives what it is given.
	Encrypts() bool
	// Seal turns JSON into JSON, and adds no line break.
	Seal(plain []byte) ([]byte, error)
	// Open also reports whether the data is stale: not sealed as Seal would do it now.
	Open(sealed []byte) (plain []byte, stale bool, err error)
}

type noCipher struct{}

func (noCipher) Encrypts() bool                           { return false }
func (noCipher) Seal(plain []byte) ([]byte, error)        { return plain, nil }
func (noCipher) Open(sealed []byte) ([]byte, bool, error) { return sealed, false, nil }

// seal joins the parts only if it has to.
func seal(cipher Cipher, plain rope.Rope) (rope.Rope, error) {
	if !cipher.Encrypts() {
		return plain, nil
	}
	sealed, err := cipher.Seal(plain.Bytes())
	return rope.Rope{sealed}, err
}

// Options say which state to open, and what for.
type Options struct {
	// Env resolves DataDir and Backup, and says where files go when those cannot be written.
	Env     sys.Env
	Backend backend.Backend
	// Workspace is the default one if empty.
	Workspace string
	// DataDir holds the journal. It is .terraform if empty.
	DataDir string
	// Backup, if set, is the file that gets the previous state of a backend that keeps no backup itself.
	Backup string
	// Encryption may be nil.
	Encryption  Cipher
	Lock        bool
	LockTimeout time.Duration
	// Waiting, if set, is called once when the lock is found held and LockTimeout allows a wait.
	Waiting func()
	// Operation is shown to those whom the lock keeps out, such as "OperationTypeApply".
	Operation string
	// Write allows changes, and stores what a crashed run left. Without it nothing is ever written.
	Write bool
	// Planning marks a writer that has no change of its own. It only reads beside a live run, if it may not write,
	// or if a write would change how the state is encrypted.
	Planning bool
	// Overwrite has a damaged or emptied state open as none, for a caller that is about to replace it by force.
	Overwrite bool
	// LocalJournal keeps the journal off the backend. The lock then declares no lease.
	LocalJournal bool
	// KeepStored has the stored state win where an interrupted run's journal clashes with it, or cannot be read.
	KeepStored bool
	// Settling leaves out the warnings about what is unfinished, for a caller that is about to deal with that.
	Settling bool
	// History is nil for a state that has none.
	History *History
}

// Store is an open state. Its methods may be called concurrently, until Close.
type Store struct {
	ctx   context.Context // outlives an interrupt, which is when saving matters most
	opts  Options
	slot  backend.Slot
	file  backend.File  // the slot, if it is one
	annex backend.Annex // nil if the slot has none
	paths paths

	claim *claim
	// claims are all those of the data folder, listed when they are first needed.
	claims []paths
	locked bool
	// seized is set if the lock was taken from a run whose lease had lapsed.
	seized bool
	// holder is the run, as its lock describes it. liveRun is another that was changing the state when it was read.
	holder  backend.LockInfo
	liveRun *state.Run
	lease   lease
	watch   watch
	outage  outage
	mirror  mirror

	chronicle chronicle

	renewals, snapshots worker
	// firstChange is closed to start the clock of the snapshots.
	firstChange chan struct{}

	// saving is held through a snapshot, and guards the slot. It is taken before syncing, and that before mu.
	saving turn
	saved  saved
	// wholes are the copies of the state, and noted says whether there is a note, in the annex.
	wholes []string
	noted  bool
	// unsaved is set if the stored state lacks something unfinished when the run begins.
	unsaved bool
	// foundIncomplete and foundSerial are what the state said of itself when the run began.
	foundIncomplete bool
	foundSerial     uint64

	syncing sync.Mutex
	journal journal
	synced  uint64

	mu      sync.Mutex
	current *state.State
	exists  bool
	// byFallback never changes once the state is loaded.
	byFallback bool
	// lineage and serial are for the next snapshot.
	lineage string
	serial  uint64
	// unjournaled entries await the journal. queued counts all entries so far, and changes those that alter the state.
	unjournaled     []entry
	queued, changes uint64
	updates         int
	backlog         backlog
	flights         *flights
	declared        declarations
	// noRoom is why the annex cannot be used.
	noRoom error
	// refusal, once set, fails every further intent.
	refusal error
	// active is set once firstChange is closed.
	active, closed bool
}

var errReadOnly = errors.New("the state is not open for writing")

// Open locks and reads a state. Its warnings say what a crashed run left. With errors there is no Store, and no lock is held.
func Open(ctx context.Context, opts Options) (*Store, hcl.Diagnostics) {
	if opts.Encryption == nil {
		opts.Encryption = noCipher{}
	}
	opts.Workspace = cmp.Or(opts.Workspace, backend.DefaultWorkspace)
	opts.DataDir = cmp.Or(opts.DataDir, ".terraform")
	slot, err := opts.Backend.Slot(opts.Workspace)
	if err != nil {
		return nil, diag.Failure("Cannot open the state", err)
	}
	s := &Store{ctx: context.WithoutCancel(ctx), opts: opts, slot: slot, watch: watch{}, firstChange: make(chan struct{})}
	if err := s.configure(); err != nil {
		return nil, diag.Failure("Cannot open the state", err)
	}
	diags := diag.Guard("the state", func() hcl.Diagnostics { return s.acquire(ctx) })
	if diags.HasErrors() {
		return nil, append(diags, s.unlock()...)
	}
	s.openHistory()
	if s.opts.Write {
		s.beginRun()
	}
	if s.unsaved {
		_ = s.Flush() // the journal still has it, and Close reports
	}
	return s, diags
}

func (s *Store) configure() error {
	s.file, _ = s.slot.(backend.File)
	if annexed, ok := s.slot.(backend.Annexed); ok {
		s.annex = annexed.Annex()
	}
	s.paths = pathsOf(s.opts.DataDir, nameFor(s.opts.Env, s.slot, s.opts.DataDir))
	var leaseErr, patienceErr error
	s.lease.length, leaseErr = duration(s.opts.Env, "LOAM_LEASE", defaultLease, time.Second)
	s.outage.patience, patienceErr = duration(s.opts.Env, "LOAM_RETRY_FOR", defaultPatience, 0)
	if s.file != nil {
		s.outage.patience = 0
	}
	if s.opts.Planning {
		s.outage.patience = min(s.outage.patience, lastChance)
	}
	return cmp.Or(leaseErr, patienceErr)
}

// beginRun touches nothing, so that a run which changes nothing costs nothing.
func (s *Store) beginRun() {
	s.lineage = cmp.Or(s.current.Lineage, uuid.NewString())
	s.serial = s.current.Serial + 1
	s.flights.run = runInfo{
		ID: s.holder.ID, Job: s.holder.Job, Since: s.holder.Created, Lineage: s.lineage, Epoch: s.current.Epoch,
		Fresh: !s.saved.exists, Shared: s.file == nil && !s.opts.LocalJournal,
	}
	opening := append([]entry{{kind: started, run: s.flights.run}}, entriesOf(s.flights.unfinished())...)
	if s.current.Incomplete {
		opening = append(opening, entry{kind: embarked, stale: s.current.StaleOutputs})
	}
	s.foundIncomplete = s.current.Incomplete
	s.foundSerial = s.saved.state.Serial
	base := *s.saved.state
	base.Lineage = s.lineage
	baseHash := s.saved.baseHash
	s.journal = journal{env: s.opts.Env, path: s.paths.journal, cipher: s.opts.Encryption, start: func() []entry {
		return append([]entry{{kind: began, summary: &base, mark: mark{Hash: baseHash()}}, {kind: placed, place: s.place()}}, opening...)
	}}
	s.declared = declarations{stored: map[call]state.Intent{}, begun: map[call]bool{}}
	switch {
	case !s.flights.run.Shared:
	case s.annex == nil || s.noRoom != nil:
		s.mirror.enter(declaring)
	default:
		s.mirror.annex = s.annex
		s.mirror.trail.name = runName(s.holder.ID)
		s.mirror.enter(unbegun)
		s.backlog.entries = slices.Clone(opening)
	}
	s.snapshots.start(s.ctx, s.snapshotOften)
}

// State is a copy of the state as it now stands, with the lineage and serial that it was last stored under.
// Its Run is set if another was changing it.
func (s *Store) State() *state.State {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.current.Clone()
	now.Unfinished = s.flights.unfinished()
	now.Run = s.liveRun
	return now
}

// Exists reports whether the workspace has a state, even one that holds nothing.
func (s *Store) Exists() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.exists
}

// ReadByFallback reports whether the state, when it was opened, was sealed in another way than the settings ask.
func (s *Store) ReadByFallback() bool { return s.byFallback }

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

// Close stores the state if it changed, removes the journal, and unlocks. If the state cannot be stored, the journal
// stays and the error says how to go on. A second Close does nothing.
func (s *Store) Close() (diags hcl.Diagnostics) {
	s.mu.Lock()
	closed := s.closed
	s.mu.Unlock()
	if closed {
		return nil
	}
	if s.opts.Write {
		diags = diag.Guard("the state", s.finish)
	}
	diags = append(diags, s.closeHistory()...)
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	diags = append(diags, s.unlock()...)
	diags = slices.Concat(diags, s.snapshots.crashed, s.renewals.crashed)
	if !diags.HasErrors() {
		diags = append(diags, s.lockWasLost()...)
	}
	return diags
}
