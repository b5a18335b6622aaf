package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/base/sys/filelock"
	"github.com/loam-iac/loam/internal/state/backend"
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

// takeClaim also settles where the slot's files are kept.
func (s *Store) takeClaim(info backend.LockInfo) error {
	name := filepath.Base(s.paths.stem)
	remote := s.file == nil
	var err error
	s.claim, err = claimAt(s.opts.Env, s.paths, info, remote)
	if !sys.Unwritable(err) {
		return err
	}
	for _, dir := range refuges(s.opts.Env, s.opts.DataDir) {
		if os.MkdirAll(dir, 0o700) == nil && sys.IsPrivate(dir) {
			s.paths = pathsOf(dir, name)
			s.claim, err = claimAt(s.opts.Env, s.paths, info, remote)
			if err == nil {
				s.claim.madeDir = true
			}
			return err
		}
	}
	return err
}

// deadIn lists the locks of a claim file that no run has now.
func deadIn(env sys.Env, path string, data []byte) (ids []string) {
	notes := parseNotes(data)
	if len(notes) == 0 {
		return nil
	}
	host, _ := os.Hostname()
	spellings := []string{env.Abs(path), durable.RealPath(env, path)}
	for _, note := range notes {
		if note.Host == host && slices.Contains(spellings, note.Path) && note.Lock.ID != "" {
			ids = append(ids, note.Lock.ID)
		}
	}
	return ids
}

// diedHere reports whether a lock's holder was a run of this folder that has ended, under whichever name it knew the state.
func (s *Store) diedHere(id string) bool {
	if slices.Contains(s.claim.dead, id) {
		return true
	}
	if s.claims == nil {
		s.claims = s.kept(claimSuffix)
	}
	return slices.ContainsFunc(s.claims, func(other paths) bool {
		if other == s.paths {
			return false
		}
		data, _ := s.opts.Env.ReadFile(other.claim)
		return slices.Contains(deadIn(s.opts.Env, other.claim, data), id) && !filelock.Held(s.opts.Env.Path(other.claim))
	})
}

// dropClaim removes a claim file, unless a run has it.
func dropClaim(env sys.Env, path string) {
	if file, _, err := filelock.Open(env.Path(path)); err == nil {
		_ = filelock.Remove(file)
	}
}

func claimAt(env sys.Env, p paths, info backend.LockInfo, remote bool) (*claim, error) {
	c := &claim{}
	var err error
	c.file, _, err = filelock.Open(env.Path(p.claim))
	if errors.Is(err, os.ErrNotExist) {
		err = os.MkdirAll(env.Path(p.dir), 0o755)
		if err == nil {
			c.madeDir = true
			c.file, _, err = filelock.Open(env.Path(p.claim))
		}
	}
	if errors.Is(err, filelock.ErrHeld) {
		locked := &backend.LockedError{Transient: true}
		data, _ := env.ReadFile(p.claim)
		if notes := parseNotes(data); len(notes) > 0 {
			locked.Holder = notes[len(notes)-1].Lock
		}
		return nil, locked
	} else if err != nil {
		return nil, env.Shown(p.claim, err)
	}
	note := claimNote{Lock: info}
	note.Host, _ = os.Hostname()
	note.Path = env.Abs(p.claim)
	data, _ := io.ReadAll(c.file)
	c.dead = deadIn(env, p.claim, data)
	c.unsure = remote && len(c.dead) > 0
	// Without the note, the worst is a lock that needs force-unlock.
	line, _ := json.Marshal(note)
	if _, err := c.file.Write(append([]byte("\n"), line...)); err == nil && remote {
		_ = c.file.Sync()
	}
	return c, nil
}

func (s *Store) releaseClaim() {
	c := s.claim
	s.claim = nil
	if c == nil {
		return
	}
	if c.unsure {
		_ = filelock.Close(c.file)
		return
	}
	_ = filelock.Remove(c.file)
	if c.madeDir {
		_ = os.Remove(s.opts.Env.Path(s.paths.dir)) // only if it is empty
	}
}
