package workdir

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/backend/local"
)

// SuppliedType is the Backend.Type of a state that a program which imports loam keeps itself. Plan files hold it.
const SuppliedType = "(supplied)"

// supplied describes Dir.Supplied, and gives nothing of it away.
func (d *Dir) supplied() (Backend, error) {
	identity, err := identityIn(d.Supplied, d.Workspace)
	return Backend{Type: SuppliedType, Config: fmt.Appendf(nil, `{"identity":%q}`, identity)}, err
}

const twoPlaces = "State would be in two places"

// suppliedFor refuses a root whose state is elsewhere, since a plan on another would make all its objects again.
func (d *Dir) suppliedFor(m *config.Module, saved Backend) (Backend, hcl.Diagnostics) {
	if m.Backend != nil {
		return saved, diag.Error(&m.Backend.Range, twoPlaces,
			"The program gives this root a store, and this block names a backend. Take one of the two away.")
	}
	if saved.Type != "" {
		return saved, diag.Error(nil, twoPlaces,
			"The program gives this root a store, and the folder is set up for the %s backend. "+
				"Once the store has that state, remove %s.", saved.Type, d.backendFile())
	}
	if path := d.localObjects(); path != "" {
		return saved, diag.Error(nil, twoPlaces,
			"The program gives this root a store, and the folder has a state in %s. Once the store has that state, remove the file.", path)
	}
	b, err := d.supplied()
	return b, diag.Failure("Backend cannot be used", err)
}

// localObjects names the file of the workspace's local state, unless that is known to track nothing.
func (d *Dir) localObjects() string {
	path := (&local.Backend{Env: d.Env}).PathOf(d.Workspace)
	data, err := d.Env.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return ""
	}
	s, err := state.Decode(data)
	if err == nil && len(s.Objects) == 0 {
		return ""
	}
	return path
}

// suppliedNote is the file which says that the folder has been applied with a supplied state.
func (d *Dir) suppliedNote() string { return filepath.Join(d.DataDir, "loam-store") }

// noteSupplied does without the note in a folder that cannot be written, where no local state can begin either.
func (d *Dir) noteSupplied() {
	_, err := d.Env.Stat(d.suppliedNote())
	if err != nil && d.makeDataDir() == nil {
		_ = os.WriteFile(d.Env.Path(d.suppliedNote()), nil, 0o600)
	}
}

// checkNotSupplied keeps the command, or a program that has left its store out, from making every object again in a local state.
func (d *Dir) checkNotSupplied() hcl.Diagnostics {
	_, err := d.Env.Stat(d.suppliedNote())
	if err != nil {
		return nil
	}
	return diag.Error(nil, twoPlaces,
		"A program has applied this folder with a store of its own, and this run does not have that store. "+
			"To use a local state here all the same, remove %s.", d.suppliedNote())
}

// CheckSupplied refuses a saved plan's backend unless it is the folder's supplied state.
func (d *Dir) CheckSupplied(b Backend) error {
	_, err := d.connectSupplied(b)
	return err
}

// connectSupplied is Connect where the folder or the backend, which may be a saved plan's, is one with a supplied state.
func (d *Dir) connectSupplied(b Backend) (backend.Backend, error) {
	if d.Supplied == nil {
		return nil, errors.New("the plan was made by a program that keeps the state in a store of its own, and needs that store")
	}
	own, err := d.supplied()
	if err != nil {
		return nil, err
	}
	if b.Type != own.Type || !bytes.Equal(b.Config, own.Config) {
		return nil, errors.New("the plan was made for another state than the one in this root's store")
	}
	return d.Supplied, nil
}
