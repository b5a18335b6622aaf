package store

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/state/backend"
)

// LockError says why a state's lock was not taken. It is the Extra of the diagnostic that Open gives.
// If another run holds the lock, it wraps a *backend.LockedError.
type LockError struct {
	Location string
	Err      error
}

func (e *LockError) Error() string { return e.Location + ": " + e.Err.Error() }
func (e *LockError) Unwrap() error { return e.Err }

func (s *Store) notLocked(cause error) hcl.Diagnostics {
	err := &LockError{Location: s.slot.Location(), Err: cause}
	diags := diag.Error(nil, "Error acquiring the state lock", "%s.", err)
	diags[0].Extra = err
	return diags
}

// acquire locks and loads. For as long as the timeout allows, it waits for a lock that is held or a run that is alive.
func (s *Store) acquire(ctx context.Context) hcl.Diagnostics {
	deadline := time.Now().Add(s.opts.LockTimeout)
	pauses := backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, Multiplier: 2, MaxInterval: 4 * time.Second}
	var told hcl.Diagnostics
	for waited := false; ; waited = true {
		left := time.Until(deadline)
		diags, err := s.tryLock(ctx)
		told = append(told, diags...)
		if err == nil {
			diags, err = s.load(ctx, left > 0)
		}
		if err == nil {
			return append(told, diags...)
		}
		told = append(told, s.unlock()...)
		if _, held := errors.AsType[*backend.LockedError](err); !held || left <= 0 || told.HasErrors() {
			return append(told, s.notLocked(err)...)
		}
		if !waited && s.opts.Waiting != nil {
			s.opts.Waiting()
		}
		select {
		case <-ctx.Done():
			return append(told, s.notLocked(err)...)
		case <-time.After(min(pauses.NextBackOff(), left)):
		}
	}
}

// exclusive reports whether a lock keeps other runs out.
func (s *Store) exclusive() bool { return s.locked && s.slot.Locks() }

func (s *Store) tryLock(ctx context.Context) (diags hcl.Diagnostics, err error) {
	if !s.opts.Lock && !s.opts.Write {
		return nil, nil
	}
	info := backend.NewLockInfo(s.opts.Env, s.opts.Operation)
	info.Path = s.slot.Location()
	// With no journal in the backend, whoever took the lock over would not know what had been begun.
	leased, renewable := s.slot.(backend.Leased)
	renewable = renewable && s.slot.Locks() && !s.opts.LocalJournal
	if renewable {
		info.LeaseSeconds = s.lease.length.Seconds()
		info.Renewed = info.Created
	}
	s.holder = info
	s.lease.info = info
	s.lease.renewed.Store(new(time.Now()))
	remote := s.file == nil
	// A reader can do without the claim, and has no use for it where locks end with their process.
	if s.opts.Write || remote {
		err = s.takeClaim(info)
		if err != nil && s.opts.Write {
			return nil, err
		}
	}
	if !s.opts.Lock {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	diags, err = s.askForLock(ctx, info)
	outcome := outcomeOf(err, s.claim != nil && s.claim.unsure)
	s.locked = outcome == lockTaken
	if s.claim != nil {
		s.claim.unsure = remote && outcome == lockUnknown
	}
	if s.locked && renewable {
		s.lease.slot = leased
		s.renewals.start(s.ctx, s.keepAlive)
	}
	return diags, err
}

// askForLock takes back a lock that a run of this folder has left, and takes over one that has lapsed.
func (s *Store) askForLock(ctx context.Context, info backend.LockInfo) (hcl.Diagnostics, error) {
	err := s.slot.Lock(ctx, info)
	locked, held := errors.AsType[*backend.LockedError](err)
	if !held || locked.Transient {
		return nil, err
	}
	id := locked.Holder.ID
	// A request that was sent twice can be refused because of its own first copy.
	if id != info.ID && (s.claim == nil || !s.diedHere(id)) {
		return s.seize(ctx, locked, info)
	}
	err = s.retake(ctx, id, info)
	if err != nil || id == info.ID {
		return nil, err
	}
	const detail = "The lock %s was left by a run of loam in this folder that is no longer alive."
	return diag.Warning(nil, "Took back a dead run's lock", detail, locked.ID()), nil
}

func (s *Store) retake(ctx context.Context, id string, info backend.LockInfo) error {
	if err := s.slot.ForceUnlock(ctx, id); err != nil {
		return err
	}
	return s.slot.Lock(ctx, info)
}

// lockOutcome is what a request for a lock has shown.
type lockOutcome int

const (
	lockTaken   lockOutcome = iota
	lockRefused             // another folder's run holds it
	lockUnknown             // a request from this folder may hold it, so the claim that lists those must stay
)

// outcomeOf judges the answer to a request. leftBehind says whether a dead run of this folder may have left a lock.
func outcomeOf(err error, leftBehind bool) lockOutcome {
	locked, held := errors.AsType[*backend.LockedError](err)
	switch {
	case err == nil:
		return lockTaken
	case !held: // the request may have landed, and only its answer be lost
		return lockUnknown
	case locked.Holder.ID == "" && leftBehind:
		return lockUnknown
	}
	return lockRefused
}

func (s *Store) unlock() hcl.Diagnostics {
	defer s.releaseClaim()
	s.renewals.stop()
	s.lease.slot = nil
	if !s.locked {
		return nil
	}
	s.locked = false
	ctx, cancel := s.call(0)
	defer cancel()
	err := s.slot.Unlock(ctx)
	if err == nil || errors.Is(s.refused(), backend.ErrLockLost) {
		return nil
	}
	if s.claim != nil {
		s.claim.unsure = true
	}
	elsewhere := "use `loam force-unlock`"
	if s.supplied() {
		elsewhere = "release it in the store"
	}
	return diag.Error(nil, "Error releasing the state lock",
		"%s: %s.\n\nIf the lock is still there, the next run of loam in this folder takes it back. Elsewhere, %s.",
		s.slot.Location(), err, elsewhere)
}
