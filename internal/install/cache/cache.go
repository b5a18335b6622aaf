// Package cache keeps checked packages in the user's cache folder, for every root and process to share, and remembers their hashes.
//
// An entry is read, replaced and pruned only under its lock. Its files are never rewritten, only replaced, so roots can link to them.
// A root can write through such a link, so whoever takes an entry compares the files with its record first.
package cache

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/rogpeppe/go-internal/robustio"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/sys/filelock"
)

const (
	lockPoll = 10 * time.Millisecond
	// patience is how long a run waits for another before it says so.
	patience = 2 * time.Second
)

// ErrUnavailable means that the caller has to do without the cache.
var ErrUnavailable = errors.New("the package cache is not available")

// Record describes an entry's files.
type Record struct {
	// Name is for people, and holds no secret.
	Name string
	// Hash is that of the files when they were checked.
	Hash string
	// Zip and Packed are the hashes of the archive that they came from, where known.
	Zip, Packed string `json:",omitempty"`
}

// Entry is the place of one package, which its holder has to itself until Release.
type Entry struct {
	dir  string
	lock *os.File
}

func packagesDir(env sys.Env) string {
	return filepath.Join(env.CacheDir(), "packages", "v1")
}

// Hold waits until no other run has the entry for a key. waiting is called once if that takes long.
func Hold(ctx context.Context, env sys.Env, key string, waiting func()) (*Entry, error) {
	if off := env.Get("LOAM_NO_PACKAGE_CACHE"); env.CacheDir() == "" || off != "" && off != "0" {
		return nil, ErrUnavailable
	}
	if err := os.MkdirAll(packagesDir(env), 0o700); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	dir := filepath.Join(packagesDir(env), fmt.Sprintf("%x", sha256.Sum256([]byte(key))))
	long := time.After(patience)
	for {
		e, err := tryHold(dir)
		if err == nil {
			return e, nil
		}
		if !errors.Is(err, filelock.ErrHeld) {
			return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-long:
			waiting()
		case <-time.After(lockPoll):
		}
	}
}

func tryHold(dir string) (*Entry, error) {
	lock, _, err := filelock.Open(dir + ".lock")
	if err != nil {
		return nil, err
	}
	return &Entry{dir, lock}, nil
}

// Release lets other runs have the entry.
func (e *Entry) Release() {
	_ = os.Remove(e.dir)        // succeeds only where nothing was stored
	_ = filelock.Remove(e.lock) // a lock file that stays behind holds nobody up
}

// Files is the folder of the package.
func (e *Entry) Files() string { return filepath.Join(e.dir, "files") }

func (e *Entry) scratch() string { return filepath.Join(e.dir, "partial") }

func (e *Entry) recordPath() string { return filepath.Join(e.dir, "record.json") }

// Record gives what was stored, if anything was.
func (e *Entry) Record() (r Record, ok bool) {
	text, err := os.ReadFile(e.recordPath())
	if err != nil || json.Unmarshal(text, &r) != nil || r.Hash == "" {
		return Record{}, false
	}
	return r, true
}

// Used puts off the entry's pruning.
func (e *Entry) Used() {
	touch(e.recordPath())
}

func touch(path string) {
	now := time.Now()
	_ = os.Chtimes(path, now, now) // at worst it is pruned early
}

// Store replaces the package with the folder that fill makes at staged. fill may keep scratch files at that path plus a suffix.
// If fill fails, the entry stays as it was.
func (e *Entry) Store(fill func(staged string) (Record, error)) error {
	scratch := e.scratch()
	if err := os.RemoveAll(scratch); err != nil { // left by a run that was killed
		return err
	}
	if err := os.MkdirAll(scratch, 0o700); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	staged := filepath.Join(scratch, "new")
	record, err := fill(staged)
	if err != nil {
		return err
	}
	text, err := json.Marshal(record)
	if err != nil {
		return err
	}
	// The record goes first and comes last, so that it never describes other files.
	if err := errors.Join(os.RemoveAll(e.recordPath()), os.RemoveAll(e.Files())); err != nil {
		return err
	}
	if err := robustio.Rename(staged, e.Files()); err != nil {
		return err
	}
	return os.WriteFile(e.recordPath(), text, 0o600)
}
