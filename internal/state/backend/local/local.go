// Package local keeps state in files on this machine.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/settings"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/state/backend"
)

const (
	stateFile = "terraform.tfstate"
	// NoBackup, as Backend.Backup, turns backups off.
	NoBackup = "-"
)

// Type describes the local backend.
func Type() *backend.Type {
	return &backend.Type{
		Name:  "local",
		Args:  settings.Declare(nil, cty.String, "path", "workspace_dir"),
		Place: place,
		New: func(_ context.Context, args settings.Source) (backend.Backend, error) {
			return &Backend{Env: args.Env, Path: args.String("path"), WorkspaceDir: args.String("workspace_dir")}, nil
		},
	}
}

// Backend is the local backend. With only its Env set, it is that of a configuration with no backend block.
type Backend struct {
	Env                sys.Env
	Path, WorkspaceDir string
	// State, StateOut and Backup are the flags of those names. They hold for whichever workspace is opened.
	State, StateOut, Backup string
	// StampBackup puts the time in the name of the backup, unless Backup names it.
	StampBackup bool
}

func (b *Backend) workspaceDir() string { return cmp.Or(b.WorkspaceDir, stateFile+".d") }

// Workspaces lists the folders in the workspace folder.
func (b *Backend) Workspaces(context.Context) ([]string, error) {
	entries, err := b.Env.ReadDir(b.workspaceDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return backend.WithDefault(names), nil
}

// checkName also refuses a name that leads to the state of another workspace, as Prod does to that of prod on Windows and macOS.
func (b *Backend) checkName(name string) error {
	err := backend.CheckWorkspaceName(name)
	if err != nil || name == backend.DefaultWorkspace {
		return err
	}
	_, errStat := b.Env.Stat(filepath.Join(b.workspaceDir(), name))
	entries, errList := b.Env.ReadDir(b.workspaceDir())
	listed := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name })
	if errStat == nil && errList == nil && !listed {
		return fmt.Errorf("this file system takes %q for another name in %s; use the spelling of \"loam workspace list\", or another name",
			name, b.workspaceDir())
	}
	return nil
}

// CreateWorkspace makes the folder of a workspace that has no state yet.
func (b *Backend) CreateWorkspace(name string) error {
	if err := b.checkName(name); err != nil {
		return err
	}
	return makeDir(b.Env, filepath.Join(b.workspaceDir(), name))
}

func makeDir(env sys.Env, dir string) error { return env.Shown(dir, os.MkdirAll(env.Path(dir), 0o755)) }

// DeleteWorkspace removes the workspace's folder.
func (b *Backend) DeleteWorkspace(_ context.Context, name string) error {
	if name == backend.DefaultWorkspace {
		return backend.ErrDeleteDefault
	}
	if err := b.checkName(name); err != nil {
		return err
	}
	dir := filepath.Join(b.workspaceDir(), name)
	return b.Env.Shown(dir, os.RemoveAll(b.Env.Path(dir)))
}

// Slot is a backend.File.
func (b *Backend) Slot(workspace string) (backend.Slot, error) {
	if err := b.checkName(workspace); err != nil {
		return nil, err
	}
	path := b.PathOf(workspace)
	f := &file{env: b.Env, source: filepath.Clean(cmp.Or(b.State, path)), path: filepath.Clean(cmp.Or(b.StateOut, b.State, path))}
	f.workspaceDir = b.workspaceDir()
	if b.Backup != NoBackup {
		f.backup = cmp.Or(b.Backup, f.path+".backup")
	}
	if b.Backup == "" && b.StampBackup {
		f.backup = stamped(b.Env, f.path)
	}
	if f.backup != "" && durable.RealPath(b.Env, f.backup) == f.Identity() {
		return nil, fmt.Errorf("the backup %s is the state file itself; name another file, or turn backups off with -backup=-", f.backup)
	}
	return f, nil
}

// stamped is a backup's name that is not in use. A script can run many commands within one second.
func stamped(env sys.Env, path string) string {
	for stamp := time.Now().Unix(); ; stamp++ {
		name := fmt.Sprintf("%s.%d.backup", path, stamp)
		if _, err := os.Lstat(env.Path(name)); err != nil {
			return name
		}
	}
}

// Close has nothing to release.
func (b *Backend) Close() error { return nil }
