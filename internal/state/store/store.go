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
