package workdir

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/backend/catalog"
)

// Backend says where state lives. Its zero value is that of a configuration with no backend block.
type Backend struct {
	Type   string          `json:"type"`
	Config json.RawMessage `json:"config"`
	// Block is a digest of the settings that the block itself had, before any -backend-config. The peers do not write it.
	Block string `json:"loam_block,omitempty"`
	// Hash is the peers' digest of the block, if one of them set the folder up.
	Hash uint64 `json:"hash,omitempty"`
}

// savedBackend is the file in which init notes the backend, in the peers' format.
type savedBackend struct {
	Version int      `json:"version"`
	Backend *Backend `json:"backend,omitempty"`
}

// BackendFile is the file in which init notes the backend.
func BackendFile(dataDir string) string { return filepath.Join(dataDir, "terraform.tfstate") }

func (d *Dir) backendFile() string { return BackendFile(d.DataDir) }

func (d *Dir) hasBackendFile() bool {
	_, err := d.Env.Stat(d.backendFile())
	return !errors.Is(err, fs.ErrNotExist)
}

// SavedBackend is the backend that the folder was last initialised for.
func (d *Dir) SavedBackend() (Backend, error) {
	data, err := d.Env.ReadFile(d.backendFile())
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return Backend{}, nil
	}
	var saved savedBackend
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	if err != nil {
		return Backend{}, fmt.Errorf("%s cannot be read (%w); run \"loam init -reconfigure\"", d.backendFile(), err)
	}
	if saved.Backend == nil {
		return Backend{}, nil
	}
	return *saved.Backend, nil
}

// SaveBackend notes the backend for later commands. The file is private if its settings may hold credentials.
// Otherwise it is as readable as its folder, so that an image that root initialised works for another user.
func (d *Dir) SaveBackend(b Backend) error {
	saved := savedBackend{3, &b}
	if b.Type == "" {
		if !d.hasBackendFile() {
			return nil
		}
		saved.Backend = nil // the file stays, to tell a folder that has left its backend from a fresh one
	}
	data, err := json.MarshalIndent(saved, "", "  ")
	if err == nil {
		err = d.makeDataDir()
	}
	if err == nil {
		err = durable.Replace(d.Env, d.backendFile(), append(data, '\n'))
	}
	if err != nil || b.Type != "" && !b.public() {
		return err
	}
	folder, err := d.Env.Stat(d.DataDir)
	if err != nil {
		return err
	}
	_ = os.Chmod(d.Env.Path(d.backendFile()), folder.Mode().Perm()&0o044|0o600) // not every file system has modes
	return nil
}

func (b Backend) public() bool {
	t, err := catalog.Lookup(b.Type)
	if err != nil {
		return false
	}
	settings, err := t.FromJSON(b.Config)
	return err == nil && backend.Public(settings)
}

// BlockSettings evaluates a module's backend block, which it must have.
func (d *Dir) BlockSettings(m *config.Module) (*backend.Type, cty.Value, hcl.Diagnostics) {
	t, err := catalog.Lookup(m.Backend.Type)
	if err != nil {
		return nil, cty.NilVal, diag.Map(diag.Failure("Backend is not supported", err),
			func(d *hcl.Diagnostic) { d.Subject = &m.Backend.Range })
	}
	settings, diags := t.Decode(m.Backend.Body, d.Evaluator(m))
	return t, settings, diags
}

// Digest is the value of Backend.Block for a block's settings.
func Digest(settings cty.Value) string {
	sum := sha256.Sum256(backend.ToJSON(settings))
	return hex.EncodeToString(sum[:])
}

// Describes reports whether a saved backend was made from a block with these settings.
func (b Backend) Describes(t *backend.Type, block cty.Value) bool {
	if b.Type != t.Name || b.Block != "" {
		return b.Type == t.Name && b.Block == Digest(block)
	}
	if b.Hash != 0 && b.Hash == b.peerHash(block) {
		return true
	}
	saved, err := t.FromJSON(b.Config)
	if err != nil {
		return false
	}
	merged, err := t.Convert(saved, block)
	return err == nil && value.Equal(merged, saved)
}

// peerHash is what Hash would be for a block. The peers hash every argument that they know, and save the names of all.
// It comes out wrong for nested settings, so only a match says anything.
func (b Backend) peerHash(block cty.Value) uint64 {
	var names map[string]json.RawMessage
	if json.Unmarshal(b.Config, &names) != nil {
		return 0
	}
	all := map[string]cty.Value{}
	for name := range names {
		all[name] = cty.NullVal(cty.String)
	}
	maps.Copy(all, block.AsValueMap())
	return uint64(cty.TupleVal([]cty.Value{cty.StringVal(b.Type), cty.ObjectVal(all)}).Hash())
}

// Backend is where the root module's state lives. It refuses one that has changed since init, which may have state to move.
func (d *Dir) Backend(m *config.Module) (Backend, hcl.Diagnostics) {
	if d.NamesTestState() {
		return Backend{}, nil
	}
	saved, err := d.SavedBackend()
	if err != nil {
		return saved, diag.Failure("Backend initialization required", err)
	}
	if d.Supplied != nil {
		return d.suppliedFor(m, saved)
	}
	const remedy = `Run "loam init -migrate-state" to take the state along, or "loam init -reconfigure" to leave it where it is.`
	if m.Backend == nil {
		if saved.Type != "" {
			return saved, diag.Error(nil, "Backend initialization required",
				"This folder uses the %s backend, but the configuration no longer has one. %s", saved.Type, remedy)
		}
		return saved, d.checkNotSupplied()
	}
	t, settings, diags := d.BlockSettings(m)
	switch {
	case diags.HasErrors():
	case saved.Type == "":
		diags = append(diags, diag.Error(&m.Backend.Range, "Backend initialization required",
			`This folder has not been set up for the %s backend. Run "loam init".`, t.Name)...)
	case !saved.Describes(t, settings):
		diags = append(diags, diag.Error(&m.Backend.Range, "Backend initialization required",
			"The backend's settings have changed since init. %s", remedy)...)
	default:
		diags = append(diags, d.checkDeclaredBackend(m, t, saved)...)
	}
	return saved, diags
}
