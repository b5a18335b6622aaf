package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/loam-iac/loam/internal/backend"
	"github.com/loam-iac/loam/internal/durable"
	"github.com/loam-iac/loam/internal/filelock"
)

type file struct {
	// source is read until path is written. They differ only under -state-out.
	source, path, backup string
	locked               *os.File
	// placeholder is set while the file exists only because it had to be locked.
	placeholder bool
}

func (f *file) Location() string   { return f.path }
func (f *file) BackupPath() string { return f.backup }
func (f *file) Redirected() bool   { return f.source != f.path }

func (f *file) infoPath() string {
	dir, name := filepath.Split(f.path)
	if name[0] != '.' {
		name = "." + name
	}
	return filepath.Join(dir, name+".lock.info")
}

func (f *file) Read(context.Context) ([]byte, error) {
	data, err := os.ReadFile(f.source)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 && f.placeholder && !f.Redirected() {
		return nil, nil
	}
	return data, err
}

// Write keeps the inode: after a rename, a peer that waits for the lock would write to a file with no name.
func (f *file) Write(_ context.Context, data []byte) (err error) {
	out := f.locked
	if out == nil {
		if err := os.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
			return err
		}
		if out, err = os.OpenFile(f.path, os.O_RDWR|os.O_CREATE, 0o600); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, out.Close()) }()
	}
	if err := durable.Overwrite(out, data); err != nil {
		return err
	}
	f.source, f.placeholder = f.path, false
	return nil
}

func (f *file) Lock(_ context.Context, info backend.LockInfo) error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
		return err
	}
	locked, created, err := filelock.Open(f.path)
	if errors.Is(err, filelock.ErrHeld) {
		return f.holder()
	} else if err != nil {
		return err
	}
	f.locked, f.placeholder = locked, created
	info.Path = f.path
	// The lock holds without its description, and a full disk must not keep anyone from reading state.
	_ = os.WriteFile(f.infoPath(), info.JSON(), 0o600)
	return nil
}

func (f *file) holder() *backend.LockedError {
	data, _ := os.ReadFile(f.infoPath())
	return &backend.LockedError{Holder: backend.ParseLockInfo(data), Transient: true}
}

func (f *file) Unlock(context.Context) error {
	locked := f.locked
	if locked == nil {
		return nil
	}
	f.locked = nil
	_ = os.Remove(f.infoPath())
	if f.placeholder {
		if info, err := locked.Stat(); err == nil && info.Size() == 0 {
			return filelock.Remove(locked)
		}
	}
	return filelock.Close(locked)
}

func (f *file) ForceUnlock(context.Context, string) error {
	if !filelock.Held(f.path) {
		return backend.ErrNotLocked
	}
	return errors.New("a running process holds the lock of this local state, and it ends only with that process: " + f.holder().Error())
}
