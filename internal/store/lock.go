package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/backend"
	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/filelock"
)

// claim is a locked file beside the journal. It gives the journal one writer, even where the backend has no lock.
// It also lists the backend locks that its holders asked for: whoever gets the claim knows that those are dead.
type claim struct {
	file    *os.File
	madeDir bool
	// dead are the IDs of locks that earlier holders, on this machine and in this folder, may have left.
	dead []string
	// unsure is set while a lock that the file lists may still be held.
	unsure bool
}

// claimNote is one line of the file. A copy of the folder has the same lines, but not the same place.
type claimNote struct {
	Host, Path string
	Lock       backend.LockInfo
}

func parseNotes(data []byte) (notes []claimNote) {
	for line := range bytes.Lines(data) {
		var note claimNote
		if json.Unmarshal(line, &note) == nil {
			notes = append(notes, note)
		}
	}
	return notes
}

func takeClaim(p paths, info backend.LockInfo, remote bool) (*claim, error) {
	c := &claim{}
	var err error
	if c.file, _, err = filelock.Open(p.claim); errors.Is(err, os.ErrNotExist) {
		if err = os.MkdirAll(p.dir, 0o755); err == nil {
			c.madeDir = true
			c.file, _, err = filelock.Open(p.claim)
		}
	}
	if errors.Is(err, filelock.ErrHeld) {
		locked := &backend.LockedError{Transient: true}
		data, _ := os.ReadFile(p.claim)
		if notes := parseNotes(data); len(notes) > 0 {
			locked.Holder = notes[len(notes)-1].Lock
		}
		return nil, locked
	} else if err != nil {
		return nil, err
	}
	own := claimNote{Lock: info}
	own.Host, _ = os.Hostname()
	own.Path, _ = filepath.Abs(p.claim)
	data, _ := io.ReadAll(c.file)
	for _, note := range parseNotes(data) {
		if note.Host == own.Host && note.Path == own.Path && note.Lock.ID != "" {
			c.dead = append(c.dead, note.Lock.ID)
		}
	}
	c.unsure = remote && len(c.dead) > 0
	// Without the note, the worst is a lock that needs force-unlock.
	line, _ := json.Marshal(own)
	if _, err := c.file.Write(append([]byte("\n"), line...)); err == nil && remote {
		_ = c.file.Sync()
	}
	return c, nil
}

func (s *Store) releaseClaim() {
	c := s.claim
	if s.claim = nil; c == nil {
		return
	}
	if c.unsure {
		_ = filelock.Close(c.file)
		return
	}
	_ = filelock.Remove(c.file)
	if c.madeDir {
		_ = os.Remove(s.paths.dir) // only if it is empty
	}
}

func (s *Store) lock(ctx context.Context) hcl.Diagnostics {
	if !s.opts.Lock && !s.opts.Write {
		return nil
	}
	deadline := time.Now().Add(s.opts.LockTimeout)
	const firstPause = 50 * time.Millisecond
	for pause := firstPause; ; pause = min(2*pause, 2*time.Second) {
		diags, err := s.tryLock(ctx)
		if err == nil {
			return diags
		}
		s.releaseClaim()
		left := time.Until(deadline)
		if _, held := errors.AsType[*backend.LockedError](err); !held || left <= 0 {
			return s.notLocked(err)
		}
		if pause == firstPause && s.opts.Waiting != nil {
			s.opts.Waiting()
		}
		select {
		case <-ctx.Done():
			return s.notLocked(err)
		case <-time.After(min(pause, left)):
		}
	}
}

func (s *Store) tryLock(ctx context.Context) (diags hcl.Diagnostics, err error) {
	info := backend.NewLockInfo(s.opts.Operation)
	info.Path = s.slot.Location()
	remote := s.file == nil
	// A reader can do without the claim, and has no use for it where locks end with their process.
	if s.opts.Write || remote {
		if s.claim, err = takeClaim(s.paths, info, remote); err != nil && s.opts.Write {
			return nil, err
		}
	}
	if !s.opts.Lock {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err = s.slot.Lock(ctx, info)
	locked, held := errors.AsType[*backend.LockedError](err)
	// A request that was sent twice can be refused because of its own first copy.
	if held && !locked.Transient && s.claim != nil && (locked.Holder.ID == info.ID || slices.Contains(s.claim.dead, locked.Holder.ID)) {
		if err = s.slot.ForceUnlock(ctx, locked.Holder.ID); err == nil {
			err = s.slot.Lock(ctx, info)
		}
		if err == nil && locked.Holder.ID != info.ID {
			diags = diag.Warning(nil, "Took back a dead run's lock", "The lock %s was left by a run of loam in this folder that is no longer alive.", locked.Holder.ID)
		}
		locked, held = errors.AsType[*backend.LockedError](err)
	}
	s.locked = err == nil
	if s.claim != nil {
		s.claim.unsure = remote && err != nil && (!held || locked.Holder.ID == "" && s.claim.unsure)
	}
	return diags, err
}

func (s *Store) unlock() hcl.Diagnostics {
	defer s.releaseClaim()
	if !s.locked {
		return nil
	}
	s.locked = false
	ctx, cancel := context.WithTimeout(s.ctx, callTimeout)
	defer cancel()
	err := s.slot.Unlock(ctx)
	if err == nil {
		return nil
	}
	if s.claim != nil {
		s.claim.unsure = true
	}
	return diag.Error(nil, "Error releasing the state lock",
		"%s: %s.\n\nIf the lock is still there, the next run of loam in this folder takes it back. Elsewhere, use `loam force-unlock`.", s.slot.Location(), err)
}
