package workdir

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/loam-iac/loam/internal/base/settings"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/backend/local"
	"github.com/loam-iac/loam/internal/state/encryption"
)

// DecodeState reads a state that the user gives, which may be plain even where the stored one must be encrypted.
func DecodeState(data []byte, keys *encryption.Config) (*state.State, error) {
	if s, err := state.Decode(data); err == nil || keys.State() == nil {
		return s, err
	}
	plain, _, err := keys.State().Open(data)
	if err != nil {
		return nil, err
	}
	return state.Decode(plain)
}

// KeysFor gives no keys for a plain file that they would refuse, such as one from state pull. It then stays plain.
func (d *Dir) KeysFor(path string, keys *encryption.Config) *encryption.Config {
	if keys.State().CheckPlain() == nil {
		return keys
	}
	data, _ := d.Env.ReadFile(path) // opening the state reports that
	if _, err := state.Decode(data); err != nil {
		return keys
	}
	return nil
}

// ReadStateFile reads such a state from a file. Only one that is not plain needs the folder's configuration.
func (d *Dir) ReadStateFile(ctx context.Context, path string) (*state.State, error) {
	data, err := d.Env.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s, err := state.Decode(data)
	if err == nil {
		return s, nil
	}
	if root, diags := d.Parser.Settings("."); !diags.HasErrors() {
		if keys, diags := d.Keys(ctx, root); !diags.HasErrors() {
			s, err = DecodeState(data, keys)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// IsFile reports whether a path is that of the state's own file.
func (s *State) IsFile(path string) bool {
	slot, err := s.connection.Slot(s.workspace)
	file, isFile := slot.(backend.File)
	return err == nil && isFile && SameFile(file.Env(), file.Path(), path)
}

// LocalStates gives the absolute path of each workspace's state, in the local backend that the folder was initialised
// for or else in none. Faults are for the command to report.
func (d *Dir) LocalStates() map[string]string {
	files := &local.Backend{Env: d.Env}
	if saved, _ := d.SavedBackend(); saved.Type == "local" {
		if given, err := local.Type().FromJSON(saved.Config); err == nil {
			files.Path = settings.ArgsOf(given).String("path")
			files.WorkspaceDir = settings.ArgsOf(given).String("workspace_dir")
		}
	}
	names, _ := files.Workspaces(context.Background())
	paths := map[string]string{}
	for _, name := range append(names, d.Workspace) {
		paths[name] = d.Env.Abs(files.PathOf(name))
	}
	return paths
}

// PassedOver reports whether a file has the place of a folder's local state, though that folder keeps its state elsewhere.
func (d *Dir) PassedOver(path string) (folder string, passed bool) {
	const stateFile = "terraform.tfstate"
	folder = filepath.Dir(path)
	named := filepath.Base(filepath.Dir(folder)) == stateFile+".d"
	if named {
		folder = filepath.Dir(filepath.Dir(folder))
	}
	if filepath.Base(path) != stateFile || !d.Parser.HasFiles(folder) {
		return folder, false
	}
	m, _ := d.Parser.Settings(folder) // faults there are not this command's
	if m == nil || m.Backend == nil {
		return folder, false
	}
	if m.Backend.Type != "local" {
		return folder, true
	}
	_, block, diags := d.BlockSettings(m)
	if diags.HasErrors() || named {
		return folder, false
	}
	own := settings.ArgsOf(block).String("path")
	if own != "" && !filepath.IsAbs(own) {
		own = filepath.Join(folder, own)
	}
	return folder, own != "" && durable.RealPath(d.Env, own) != durable.RealPath(d.Env, path)
}

// SameFile reports whether two paths lead to one file or folder that exists.
func SameFile(env sys.Env, a, b string) bool {
	first, errA := env.Stat(a)
	second, errB := env.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
