package loam

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/state/backend"
)

// Store keeps the state of one workspace of one root, in place of a backend. It only moves bytes: loam encodes and encrypts them,
// checks that nobody else has written, and keeps its journal in the root's data folder.
//
// Its methods may be called from any goroutine. Their contexts outlive an interrupt, which is when saving matters most.
// They must not call the [Root]. Their errors are shown as they are, so they should not quote the state.
type Store interface {
	// Name tells this state from all others, and stays the same from run to run: a journal or a saved plan is used only with
	// a store of the name that it was made for. It is shown in errors.
	Name() string
	// Read gives what was last written, or nil if nothing ever was. An empty slice is taken for a state that has been damaged,
	// and so is an older state than the [Root] has already read.
	Read(ctx context.Context) ([]byte, error)
	// Write replaces the state, all or nothing, and returns once that is durable and Read gives it, which is checked.
	// After an error it is tried again for a while.
	Write(ctx context.Context, state []byte) error
	// Lock takes the lock or, without waiting, gives a [*LockedError] with the LockInfo of the run that holds it.
	Lock(ctx context.Context, info LockInfo) error
	// Unlock releases the lock if it has this ID, and else does nothing.
	Unlock(ctx context.Context, id string) error
}

// LockInfo says who holds the lock of a state.
type LockInfo struct {
	// ID is new for each run.
	ID string
	// Operation is what the run does, such as "OperationTypeApply".
	Operation string
	// Who is USER@HOST.
	Who     string
	Created time.Time
}

func lockInfoOf(info backend.LockInfo) LockInfo {
	return LockInfo{ID: info.ID, Operation: info.Operation, Who: info.Who, Created: info.Created}
}

const (
	storeMethod  = "A method of the Store"
	unlockWithin = 5 * time.Second
)

// supplied is a Store as a backend, in which every workspace has the same state.
type supplied struct {
	call  *call
	store Store
	name  string
}

func (c *call) supply(s Store) (backend.Backend, hcl.Diagnostics) {
	b := supplied{call: c, store: s}
	_ = c.isolate(storeMethod, func() { b.name = s.Name() }) // which reports a panic
	if b.name == "" {
		return b, diag.Error(nil, invalidOptions, "The Store gives no name, so its state cannot be told from others.")
	}
	return b, nil
}

func (supplied) Workspaces(context.Context) ([]string, error)  { return backend.WithDefault(nil), nil }
func (supplied) DeleteWorkspace(context.Context, string) error { return backend.ErrNoWorkspaces }
func (supplied) Close() error                                  { return nil }
func (b supplied) Slot(string) (backend.Slot, error)           { return &suppliedSlot{supplied: b}, nil }

// ask calls a method of the Store.
func (b supplied) ask(method func() error) (err error) {
	if panicked := b.call.isolate(storeMethod, func() { err = method() }); panicked != nil {
		return panicked
	}
	locked, held := errors.AsType[*LockedError](err)
	if held && locked == nil {
		return errors.New("it gave a nil *LockedError as its error; for success, give a plain nil")
	}
	if err != nil && !held {
		b.call.noteStoreError(err)
	}
	return err
}

type suppliedSlot struct {
	supplied
	// held is the ID of the lock that was taken.
	held string
}

func (s *suppliedSlot) Location() string { return "the store " + diag.Printable(s.name) }
func (s *suppliedSlot) Identity() string { return "store " + s.name }
func (s *suppliedSlot) Locks() bool      { return true }
func (s *suppliedSlot) Supplied()        {}

func (s *suppliedSlot) Read(ctx context.Context) (content backend.Content, _ error) {
	err := s.ask(func() error {
		data, err := s.store.Read(ctx)
		content.Data = bytes.Clone(data)
		return err
	})
	switch {
	case err != nil:
		return backend.Content{}, err
	case content.Data != nil && len(bytes.TrimSpace(content.Data)) == 0:
		return backend.Content{}, errors.New("it is empty, which no state is; Read must give nil if nothing was ever written")
	}
	return content, s.call.newest.advance(editionOf(content.Data))
}

func (s *suppliedSlot) Write(ctx context.Context, data []byte, _ backend.Version) error {
	err := s.ask(func() error { return s.store.Write(ctx, bytes.Clone(data)) })
	if err != nil {
		return err
	}
	// The journal is removed on the word of Write, so a write that was never committed would lose the state.
	kept, err := s.Read(ctx)
	if err == nil && editionOf(kept.Data).before(editionOf(data)) {
		return errors.New("it reported success, and Read still gives the state from before")
	}
	return err
}

func (s *suppliedSlot) Lock(ctx context.Context, info backend.LockInfo) error {
	err := s.ask(func() error { return s.store.Lock(ctx, lockInfoOf(info)) })
	if locked, held := errors.AsType[*LockedError](err); held {
		return locked.internal()
	}
	if err != nil {
		// It may have been taken before the failure. If this fails too, the folder's next run takes it back.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), unlockWithin)
		defer cancel()
		_ = s.call.isolate(storeMethod, func() { _ = s.store.Unlock(ctx, info.ID) })
		return err
	}
	s.held = info.ID
	return nil
}

func (s *suppliedSlot) Unlock(ctx context.Context) error {
	if s.held == "" {
		return nil
	}
	return s.ForceUnlock(ctx, s.held)
}

func (s *suppliedSlot) ForceUnlock(ctx context.Context, id string) error {
	return s.ask(func() error { return s.store.Unlock(ctx, id) })
}
