package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/loam-iac/loam/internal/base/rope"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/base/sys/filelock"
	"github.com/loam-iac/loam/internal/state/backend"
)

type file struct {
	env sys.Env
	// source is read until path is written. They differ only under -state-out.
	source, path, backup string
	workspaceDir         string
	locked               *os.File
	// placeholder is set while the file exists only because it had to be locked.
	placeholder bool
	// seen is the source as it was last read or written.
	seen fs.FileInfo
}

func (f *file) Env() sys.Env       { return f.env }
func (f *file) Location() string   { return f.path }
func (f *file) Path() string       { return f.path }
func (f *file) Identity() string   { return durable.RealPath(f.env, f.path) }
func (f *file) BackupPath() string { return f.backup }
func (f *file) Redirected() bool   { return f.source != f.path }

func (f *file) infoPath() string {
	dir, name := filepath.Split(f.path)
	if name[0] != '.' {
		name = "." + name
	}
	return filepath.Join(dir, name+".lock.info")
}

func (f *file) Read(context.Context) (backend.Content, error) {
	f.seen, _ = f.env.Stat(f.source)
	data, err := f.env.ReadFile(f.source)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 && f.placeholder && !f.Redirected() {
		return backend.Content{}, nil
	}
	return backend.Content{Data: data}, err
}

func (f *file) Undisturbed() bool {
	now, err := f.env.Stat(f.source)
	if err != nil || f.seen == nil {
		return err != nil && f.seen == nil
	}
	return now.Size() == f.seen.Size() && now.ModTime().Equal(f.seen.ModTime())
}

// ConfirmLock notices an editor, a checkout or a sync tool that has put another file under the name.
func (f *file) ConfirmLock(context.Context) error {
	if f.locked == nil {
		return nil
	}
	held, err := f.locked.Stat()
	if err == nil {
		var named fs.FileInfo
		named, err = f.env.Stat(f.path)
		if err == nil && os.SameFile(held, named) {
			return nil
		}
	}
	return fmt.Errorf("%w, as the file was replaced or removed during this run", backend.ErrLockLost)
}

func (f *file) Write(ctx context.Context, data []byte, _ backend.Version) error {
	return f.WriteParts(ctx, rope.Rope{data})
}

// WriteParts keeps the inode: after a rename, a peer that waits for the lock would write to a file with no name.
func (f *file) WriteParts(ctx context.Context, data rope.Rope) (err error) {
	defer func() { err = f.env.Shown(f.path, err) }()
	if err := f.ConfirmLock(ctx); err != nil {
		return err
	}
	out := f.locked
	if out == nil {
		if err := makeDir(f.env, filepath.Dir(f.path)); err != nil {
			return err
		}
		out, err = os.OpenFile(f.env.Path(f.path), os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, out.Close()) }()
	}
	err = durable.Overwrite(out, data)
	if err == nil {
		f.source = f.path
		f.placeholder = false
	}
	f.seen, _ = f.env.Stat(f.source)
	if err != nil {
		return err
	}
	return f.ConfirmLock(ctx)
}

func (f *file) Lock(_ context.Context, info backend.LockInfo) error {
	if err := makeDir(f.env, filepath.Dir(f.path)); err != nil {
		return err
	}
	locked, created, err := filelock.Open(f.env.Path(f.path))
	if errors.Is(err, filelock.ErrHeld) {
		return f.holder()
	} else if err != nil {
		return sys.Named(f.path, err)
	}
	f.locked = locked
	f.placeholder = created
	info.Path = f.path
	// The lock holds without its description, and a full disk must not keep anyone from reading state.
	_ = os.WriteFile(f.env.Path(f.infoPath()), info.JSON(), 0o600)
	return nil
}

func (f *file) holder() *backend.LockedError {
	data, _ := f.env.ReadFile(f.infoPath())
	return &backend.LockedError{Holder: backend.ParseLockInfo(data), Transient: true}
}

func (f *file) Unlock(ctx context.Context) error {
	locked := f.locked
	if locked == nil {
		return nil
	}
	lost := f.ConfirmLock(ctx) != nil
	f.locked = nil
	if lost && filelock.Held(f.env.Path(f.path)) {
		return filelock.Close(locked) // the description is now the next holder's
	}
	_ = os.Remove(f.env.Path(f.infoPath()))
	if f.placeholder && !lost {
		if info, err := locked.Stat(); err == nil && info.Size() == 0 {
			return filelock.Remove(locked)
		}
	}
	return filelock.Close(locked)
}

func (f *file) ForceUnlock(context.Context, string) error {
	if !filelock.Held(f.env.Path(f.path)) {
		return backend.ErrNotLocked
	}
	return errors.New("a running process holds the lock of this local state, and it ends only with that process: " + f.holder().Error())
}

func (f *file) Locks() bool { return true }
