package peer

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/sys/filelock"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/install/lockfile"
	"github.com/loam-iac/loam/internal/install/modules"
	"github.com/loam-iac/loam/internal/install/providers"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
)

// Copy is a private folder in which a peer plans.
type Copy struct {
	program Program
	// top holds all the rest, and root is the root module's place in it.
	top, root string
	env       sys.Env
	// owner is locked for as long as the folder is in use.
	owner *os.File

	// mu is held while the folder is filled and while a process starts, so that Close leaves neither behind.
	mu      sync.Mutex
	running *os.Process
	closed  bool
}

var errClosed = errors.New("the private copy has been removed")

// NewCopy makes an empty folder that only the user can enter. The caller closes it.
func NewCopy(env sys.Env) (*Copy, error) {
	parent, err := filepath.EvalSymlinks(env.TempDir())
	if err != nil {
		return nil, err
	}
	removeAbandoned(parent)
	top, err := os.MkdirTemp(parent, folderPrefix)
	if err != nil {
		return nil, err
	}
	owner, err := claim(top)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(top))
	}
	return &Copy{top: top, owner: owner}, nil
}

// Close kills the peer if it is running, and removes the folder. It may be called at any time, and again.
func (c *Copy) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		_ = filelock.Close(c.owner) // the lock ends with the process anyway
	}
	c.closed = true
	if c.running != nil {
		_ = c.running.Kill() // it may just have ended
	}
	return os.RemoveAll(c.top)
}

func (c *Copy) dataDir() string { return filepath.Join(c.top, "data") }

// statePath is outside the root, where an archive of that or a fileset would take it in.
func (c *Copy) statePath() string { return filepath.Join(c.top, stateFile) }

// Fill copies the configuration and the state of a run that has made a plan.
func (c *Copy) Fill(run *project.Run, p *plan.Plan, program Program) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return errClosed
	}
	c.program = program
	dir := run.Dir
	m, err := newMirror(dir, run.Program.Tree, filepath.Join(c.top, "tree"))
	if err != nil {
		return err
	}
	c.root = m.place(m.root)
	// The peer starts where loam did and then changes folder, which gives path.cwd the same value.
	c.env = quiet(dir.Env).With("TF_DATA_DIR="+c.dataDir(), workdir.WorkspaceVariable+"="+dir.Workspace)
	c.env.Dir = dir.Cwd
	c.env, err = run.State.Keys.SealingPlans(c.env)
	if err != nil {
		return err
	}

	err = m.takeArtefacts(p.Prior)
	if err != nil {
		return err
	}
	m.followLinks()
	m.configure = m.configurePeer
	err = m.build()
	if err != nil {
		return err
	}
	required := c.required(run)
	stored := rehosted(run.Current(), required, c.program.host())
	return errors.Join(
		c.listModules(run),
		c.linkProviders(run.Providers, slices.Concat(required, stored.Providers())),
		c.writeState(run, stored),
	)
}

// required are the configuration's providers, as the peer names them.
func (c *Copy) required(run *project.Run) []addr.Provider {
	tree := run.Program.Tree
	own := tree.Host
	defer func() { tree.Host = own }()
	tree.Host = func(addr.Provider) string { return c.program.host() }
	return slices.Collect(maps.Keys(tree.RequiredProviders()))
}

// rehosted moves the objects of each public provider to the peer's own registry, unless the configuration names the other.
func rehosted(s *state.State, required []addr.Provider, host string) *state.State {
	public := func(p addr.Provider) bool { return p.Host == addr.DefaultHost || p.Host == addr.TerraformHost }
	hosts := map[addr.Provider]string{}
	for _, p := range s.Providers() {
		named := slices.IndexFunc(required, func(r addr.Provider) bool { return public(r) && r.Short() == p.Short() })
		switch {
		case !public(p) || slices.Contains(required, p):
			hosts[p] = p.Host
		case named >= 0:
			hosts[p] = required[named].Host
		default:
			hosts[p] = host
		}
	}
	s = s.Clone()
	for a, record := range s.Objects {
		moved := *record
		moved.Provider.Provider.Host = hosts[record.Provider.Provider]
		s.Objects[a] = &moved
	}
	return s
}

// listModules writes the manifest that init would, with loam's folders, so that path.module is the same.
func (c *Copy) listModules(run *project.Run) error {
	type record struct {
		Key, Source, Dir string
		Version          string `json:",omitempty"`
	}
	var manifest struct{ Modules []record }
	installed := modules.NewInstalled(run.Dir.Env, run.Dir.DataDir)
	for tree := range run.Program.Tree.All() {
		r := record{Key: strings.Join(tree.Path.Names(), "."), Source: tree.Source, Dir: tree.Dir}
		if tree.Parent != nil {
			var err error
			_, r.Version, err = installed.Find(tree.Path, tree.Source, tree.Version, tree.Parent.Dir)
			if err != nil {
				return err
			}
		}
		manifest.Modules = append(manifest.Modules, r)
	}
	data, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	return writePrivate(modules.ManifestPath(c.dataDir()), data)
}

// linkProviders gives the peer the very packages that loam has run, under the names that the peer has for them.
func (c *Copy) linkProviders(from *workdir.Providers, wanted []addr.Provider) error {
	slices.SortFunc(wanted, addr.Provider.Compare)
	var lock []byte
	for _, p := range slices.Compact(wanted) {
		if p.IsBuiltin() {
			continue
		}
		found, err := from.Store.Locate(from.AsLocked(p))
		if err != nil {
			return err
		}
		if found.Overridden {
			continue // the peer reads the same settings
		}
		versionDir := filepath.Join(c.dataDir(), "providers", p.Host, p.Namespace, p.Type, found.Version)
		err = os.MkdirAll(versionDir, 0o700)
		if err != nil {
			return err
		}
		err = os.Symlink(filepath.Dir(found.Executable), filepath.Join(versionDir, providers.Platform))
		if err != nil {
			return err
		}
		lock = fmt.Appendf(lock, "provider %q {\n  version = %q\n  hashes  = [%q]\n}\n", p.String(), found.Version, found.Hash)
	}
	return writePrivate(filepath.Join(c.root, lockfile.Name), lock)
}

// writeState leaves the state encrypted, if it is.
func (c *Copy) writeState(run *project.Run, s *state.State) error {
	if run.Dir.Workspace != backend.DefaultWorkspace {
		if err := os.MkdirAll(filepath.Join(c.root, workspacesFolder, run.Dir.Workspace), 0o700); err != nil {
			return err
		}
	}
	if s.Empty() {
		return nil
	}
	data, err := run.State.Keys.State().Seal(state.Encode(s))
	if err != nil {
		return err
	}
	return writePrivate(c.statePath(), data)
}

// createPrivate makes a new file. It fails on a name that is taken, so it cannot write through a link to the real folder.
func createPrivate(path string) (*os.File, error) {
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func writePrivate(path string, data []byte) error {
	f, err := createPrivate(path)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}
