package local

import (
	"cmp"
	"path/filepath"

	"github.com/zclconf/go-cty/cty"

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

// Anchored gives the arguments of a backend in a folder with absolute paths, which hold even if that folder is gone.
func Anchored(args cty.Value, folder string) cty.Value {
	arguments := args.AsValueMap()
	anchored := map[string]cty.Value{}
	for name, path := range map[string]string{"path": stateFile, "workspace_dir": new(Backend).workspaceDir()} {
		if given := arguments[name]; !given.IsNull() {
			path = cmp.Or(given.AsString(), path)
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(folder, path)
		}
		anchored[name] = cty.StringVal(path)
	}
	return cty.ObjectVal(anchored)
}
