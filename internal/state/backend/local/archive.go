package local

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/state/backend"
)

const (
	archiveSuffix = ".history"
	ignoreFile    = ".gitignore"
)

// archive keeps each item in a file with the state's permissions, in the folder STATE.history. That has git ignore it.
type archive struct {
	state *file
	dir   string
	// prefix is set where the files lie beside the state, as a folder there would be listed as a workspace.
	prefix string
	// comparing makes a conditional write one step. Between processes, the state's lock does.
	comparing sync.Mutex
}

// Archive is nil for a state that is no file, such as /dev/null.
func (f *file) Archive() backend.Annex {
	if info, err := f.env.Stat(f.path); err == nil && !info.Mode().IsRegular() {
		return nil
	}
	real := f.Identity()
	if dir, name := filepath.Split(real); filepath.Clean(dir) == durable.RealPath(f.env, f.workspaceDir) {
		return &archive{state: f, dir: dir, prefix: name + archiveSuffix + "."}
	}
	return &archive{state: f, dir: real + archiveSuffix}
}

func (a *archive) path(name string) string { return filepath.Join(a.dir, a.prefix+name) }

func noRoom(err error) error {
	if sys.Unwritable(err) {
		return fmt.Errorf("%w: %w", backend.ErrNoRoom, err)
	}
	return err
}

// partialSuffix ends the name of a file that durable.Replace has not finished.
const partialSuffix = ".loam-partial"

// List counts what a crash has left of an item as that item, so that it can be removed.
func (a *archive) List(context.Context) (names []string, _ error) {
	entries, err := os.ReadDir(a.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		name := entry.Name()
		if whole, partial := strings.CutSuffix(name, partialSuffix); partial {
			name = strings.TrimPrefix(whole, ".")
		}
		if name, ours := strings.CutPrefix(name, a.prefix); ours && name != "" && !strings.Contains(name, ".") {
			names = append(names, name)
		}
	}
	return names, noRoom(err)
}

func versionOf(data []byte) backend.Version {
	return backend.Version(fmt.Sprintf("%x", sha256.Sum256(data)))
}

func (a *archive) Get(_ context.Context, name string) (backend.Content, error) {
	data, err := os.ReadFile(a.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return backend.Content{Version: backend.Absent}, nil
	}
	return backend.Content{Data: data, Version: versionOf(data)}, noRoom(err)
}

func (a *archive) Put(ctx context.Context, name string, data []byte, over backend.Version) (backend.Version, error) {
	a.comparing.Lock()
	defer a.comparing.Unlock()
	if over != backend.AnyVersion {
		found, err := a.Get(ctx, name)
		if err != nil {
			return "", err
		}
		if found.Version != over {
			return "", backend.ErrChanged
		}
	}
	err := a.makeFolder()
	if err == nil {
		err = durable.Replace(a.state.env, a.path(name), data)
	}
	if err != nil {
		return "", noRoom(err)
	}
	a.protect(a.path(name), false)
	return versionOf(data), nil
}

func (a *archive) makeFolder() error {
	err := os.MkdirAll(filepath.Dir(a.dir), 0o755)
	if err != nil || a.prefix != "" {
		return err
	}
	err = os.Mkdir(a.dir, 0o700)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	a.protect(a.dir, true)
	ignore := filepath.Join(a.dir, ignoreFile)
	if _, err := os.Lstat(ignore); err == nil {
		return nil
	}
	return os.WriteFile(ignore, []byte("*\n"), 0o644)
}

// protect gives a file or folder the state's mode and group. What is another user's stays as it is.
func (a *archive) protect(path string, folder bool) {
	info, err := a.state.env.Stat(a.state.path)
	if err != nil {
		return
	}
	mode := info.Mode().Perm()
	if !shareGroup(path, info) {
		mode &^= 0o070
	}
	if folder {
		mode |= 0o700 | mode&0o444>>2
	}
	_ = os.Chmod(path, mode)
}

// Remove takes the folder away with its last item.
func (a *archive) Remove(_ context.Context, names ...string) error {
	a.comparing.Lock()
	defer a.comparing.Unlock()
	for _, name := range names {
		_ = os.Remove(filepath.Join(a.dir, "."+a.prefix+name+partialSuffix))
		err := durable.Remove(a.state.env, a.path(name))
		if err != nil {
			return noRoom(err)
		}
	}
	if left, _ := os.ReadDir(a.dir); a.prefix == "" && len(left) == 1 && left[0].Name() == ignoreFile {
		_ = os.RemoveAll(a.dir)
	}
	return nil
}
