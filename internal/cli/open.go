package cli

import (
	"context"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/install/lockfile"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/testfile"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
)

// openDir is readDir, with its faults reported.
func (a *app) openDir() (*workdir.Dir, bool) {
	dir, diags := a.readDir()
	return dir, a.report(diags)
}

// readDir reads the working folder, as the command's flags have it.
func (a *app) readDir() (*workdir.Dir, hcl.Diagnostics) {
	if a.root != nil {
		return a.root, nil
	}
	dir, diags := workdir.Open(a.env, a.cwd, a.parser, a.variables)
	dir.StateFiles = workdir.StateFiles{State: a.cmd.String("state"), StateOut: a.cmd.String("state-out"), Backup: a.cmd.String("backup")}
	dir.Describe = func(ctx context.Context, s *state.State) ([]byte, error) { return describeState(ctx, a, dir, s) }
	if a.interactive() {
		dir.Inputs.Ask = a.askVariable
	}
	return dir, diags
}

// openState opens the state with no more of the configuration than its backend and encryption. The caller closes it.
func (a *app) openState(access workdir.Access) (*workdir.Dir, *workdir.State, bool) {
	dir, ok := a.openDir()
	if !ok {
		return nil, nil, false
	}
	s, ok := a.openStateIn(dir, access)
	return dir, s, ok
}

// openStateIn takes a file that -state names for the state, whatever the backend.
func (a *app) openStateIn(dir *workdir.Dir, access workdir.Access) (*workdir.State, bool) {
	settings, diags := a.parser.Settings(".")
	if !a.report(diags) {
		return nil, false
	}
	if dir.StateFiles.State == "" {
		s, diags := dir.OpenState(a.ctx, settings, access)
		return a.takeState(s, access, diags)
	}
	keys, diags := dir.Keys(a.ctx, settings)
	if !a.report(diags) {
		return nil, false
	}
	own := dir.KeysFor(dir.StateFiles.State, keys)
	if own != keys {
		dir.Declared.History.Off = true // which would be more plain copies of a state that is meant to be encrypted
	}
	s, diags := dir.OpenStateAt(a.ctx, workdir.Backend{}, dir.Workspace, own, access)
	return a.takeState(s, access, diags)
}

// takeState has all later messages mask the secrets in the keys of a state. Whoever settles what is pending needs the keys.
func (a *app) takeState(s *workdir.State, access workdir.Access, diags hcl.Diagnostics) (*workdir.State, bool) {
	if !diags.HasErrors() && !access.Settling {
		a.secrets.Add(s.SecretsOf(s.State()))
	}
	return s, a.report(diags)
}

// readState gives the current state, with no lock. It is nil after an error, which having no state is if one is needed.
func (a *app) readState(needed bool) (*workdir.Dir, *state.State) {
	dir, s, ok := a.openState(workdir.Access{})
	if !ok {
		return nil, nil
	}
	defer func() { a.report(s.Close()) }()
	if needed && !a.exists(s) {
		return nil, nil
	}
	return dir, s.State()
}

func (a *app) exists(s *workdir.State) bool {
	if !s.Exists() {
		a.refuse("No state file was found", "This workspace has no state yet. It gets one with the first apply.")
	}
	return s.Exists()
}

// load gives the configuration and its tests with the modules that are installed, or nil after an error.
func (a *app) load(dir *workdir.Dir) (*config.Tree, testfile.Suite) {
	tree, diags := dir.Load()
	suite, more := loadTests(a, dir, nil)
	if !a.report(diag.Tidy(append(diags, more...))) {
		return nil, nil
	}
	return tree, suite
}

// loadHosted gives the configuration, with the providers named as the lock file has them, or nil after an error.
func (a *app) loadHosted(dir *workdir.Dir) *config.Tree {
	tree, diags := dir.Load()
	if !a.report(diags) {
		return nil
	}
	lock, err := lockfile.Read(a.env, lockfile.Name)
	if a.fail("Lock file cannot be read", err) {
		return nil
	}
	tree.Host = func(p addr.Provider) string { return lock.ChooseHost(p, nil).Host }
	return tree
}

// loadHostedTests is loadHosted, with the tests.
func (a *app) loadHostedTests(dir *workdir.Dir) (*config.Tree, testfile.Suite) {
	tree := a.loadHosted(dir)
	suite, diags := loadTests(a, dir, nil)
	if tree == nil || !a.report(diags) {
		return nil, nil
	}
	suite.Host(tree)
	return tree, suite
}
