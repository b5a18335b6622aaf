// Package durable writes files so that a crash or a full disk leaves them whole, or at least plainly torn.
package durable

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/robustio"

	"github.com/loam-iac/loam/internal/base/rope"
	"github.com/loam-iac/loam/internal/base/sys"
)

// Fault, which only tests set, is asked before each change to the disk. An error stands for that change failing,
// in the case of a write after half of it.
var Fault func() error

func step(do func() error) error {
	if Fault != nil {
		if err := Fault(); err != nil {
			return err
		}
	}
	return do()
}

func writeAt(f *os.File, data rope.Rope, offset int64) error {
	if Fault != nil {
		if err := Fault(); err != nil {
			if errors.Is(err, ErrTorn) {
				half, _ := data.Cut(data.Len() / 2)
				_, _ = half.WriteTo(io.NewOffsetWriter(f, offset))
			}
			return err
		}
	}
	out := bufio.NewWriterSize(io.NewOffsetWriter(f, offset), min(data.Len(), 64<<10))
	_, _ = data.WriteTo(out) // Flush gives the same error
	return out.Flush()
}

// ErrTorn is the Fault that lets half of a write through.
var ErrTorn = errors.New("the write was cut short")

func truncate(f *os.File, size int64) error { return step(func() error { return f.Truncate(size) }) }

// syncDir makes a file's name durable. Some network file systems cannot, and then nothing more can be done.
func syncDir(path string) {
	dir, err := sys.OpenToSync(filepath.Dir(path))
	if err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}

// Append writes data at the end of a file of the given size. If that fails, the file is cut back.
func Append(f *os.File, size int64, data rope.Rope) error {
	err := writeAt(f, data, size)
	if err == nil {
		err = step(f.Sync)
	}
	if err != nil {
		_ = truncate(f, size)
	}
	return err
}

// Overwrite replaces a file's content in place. The file grows first, so a full disk leaves the old content. Its first
// byte is zero until the rest is written, so a mixture of old and new is never valid text.
func Overwrite(f *os.File, data rope.Rope) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	old := info.Size()
	size := int64(data.Len())
	if old == 0 {
		if err := Append(f, 0, data); err != nil {
			return err
		}
		syncDir(f.Name())
		return nil
	}
	over, beyond := data.Cut(int(old))
	if size > old {
		if err := writeAt(f, beyond, old); err != nil {
			_ = truncate(f, old)
			return err
		}
	}
	first, rest := over.Cut(1)
	for _, do := range []func() error{
		func() error { return writeAt(f, rope.Rope{{0}}, 0) },
		func() error { return writeAt(f, rest, 1) },
		func() error { return truncate(f, size) },
		func() error { return writeAt(f, first, 0) },
	} {
		if err := do(); err != nil {
			return err
		}
	}
	return step(f.Sync)
}

// Replace gives path these parts as its content, and mode 0600, all or nothing. A link is followed, not replaced.
func Replace(env sys.Env, path string, parts ...[]byte) error { return replace(env, path, parts, true) }

// ReplaceLazily is Replace without the wait for the disk, for a file that a power cut may take.
func ReplaceLazily(env sys.Env, path string, parts ...[]byte) error {
	return replace(env, path, parts, false)
}

func replace(env sys.Env, path string, parts rope.Rope, sync bool) error {
	if info, err := env.Stat(path); err == nil && !info.Mode().IsRegular() {
		// Such as /dev/null, which a rename would destroy.
		return sys.Named(path, os.WriteFile(env.Path(path), parts.Bytes(), 0o600))
	}
	path = RealPath(env, path)
	// The name is fixed, so that crashes do not pile up copies of secrets, and is none that a user would choose.
	temporary := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".loam-partial")
	_ = os.Remove(temporary)
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	err = writeAt(f, parts, 0)
	if err == nil && sync {
		err = step(f.Sync)
	}
	err = errors.Join(err, f.Close())
	if err == nil {
		// On Windows a rename fails while a reader or a virus scanner has either file open, so it is tried for a while.
		err = step(func() error { return robustio.Rename(temporary, path) })
	}
	if err != nil {
		_ = Remove(env, temporary)
	} else if sync {
		syncDir(path)
	}
	return err
}

// Remove deletes a file if it exists.
func Remove(env sys.Env, path string) error {
	if err := step(func() error { return os.Remove(env.Path(path)) }); !errors.Is(err, os.ErrNotExist) {
		return sys.Named(path, err)
	}
	return nil
}
