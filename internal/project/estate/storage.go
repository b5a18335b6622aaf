package estate

import (
	"context"
	"errors"

	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
)

// Storage reads a root's states with no lock, and writes nothing. Unlike Peek, it also serves a root whose configuration is
// broken, since what that has made is still there. Its errors are phrases, as those of Peek.
type Storage struct {
	root    *Root
	backend workdir.Backend
}

// Storage goes by init or, before that, by the settings that the root's files give.
func (r *Root) Storage() (Storage, error) {
	saved, err := r.Dir.SavedBackend()
	switch {
	case err != nil:
		return Storage{}, errors.New("what its init has set up cannot be read")
	case saved.Type != "":
		return Storage{r, saved}, nil
	case r.Tree.Backend != nil && r.Place.Complete():
		return Storage{r, r.declared}, nil
	case r.Tree.Backend != nil, r.Faults.HasErrors() && (hasStorageBlock(r.Dir) || r.Dir.Parser.HasGarbledSettings(".")):
		return Storage{}, errors.New("it is not initialised, and its files do not say where its state is")
	}
	return Storage{root: r}, nil
}

// Read gives an empty state for a workspace that has none.
func (s Storage) Read(ctx context.Context, workspace string) (*state.State, error) {
	keys, diags := s.root.Dir.Keys(ctx, s.root.Tree.Module)
	if diags.HasErrors() {
		return nil, briefly(diags)
	}
	return contentOf(s.root.Dir.OpenStateAt(ctx, s.backend, workspace, keys, workdir.Access{}))
}

// Workspaces has the identity of each one's state, by its name.
func (s Storage) Workspaces(ctx context.Context) (map[string]string, error) {
	identities, err := s.root.Dir.Identities(ctx, s.backend)
	if err != nil {
		return nil, errors.New("its workspaces cannot be listed")
	}
	return identities, nil
}

// Stored is the state of the selected workspace, as Storage reads it.
func (r *Root) Stored(ctx context.Context) (*state.State, error) {
	storage, err := r.Storage()
	if err != nil {
		return nil, err
	}
	return storage.Read(ctx, r.Dir.Workspace)
}
