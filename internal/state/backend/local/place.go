package local

import (
	"cmp"
	"path/filepath"

	"github.com/loam-iac/loam/internal/base/settings"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/state/backend"
)

func place(args settings.Source, workspace string) backend.Place {
	b := &Backend{Path: args.String("path"), WorkspaceDir: args.String("workspace_dir")}
	folder, name := filepath.Split(durable.RealPath(args.Env, b.PathOf(workspace)))
	return backend.Place{Container: folder, Name: name}
}

// PathOf is the file of a workspace's state, before any -state.
func (b *Backend) PathOf(workspace string) string {
	if workspace == backend.DefaultWorkspace {
		return cmp.Or(b.Path, stateFile)
	}
	return filepath.Join(b.workspaceDir(), workspace, stateFile)
}
