package loam

import (
	"context"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/install/modules"
	"github.com/loam-iac/loam/internal/install/providers"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/setup"
	"github.com/loam-iac/loam/internal/project/testfile"
	"github.com/loam-iac/loam/internal/project/workdir"
)

// InitOptions say how to set a folder up. The zero value is ready to use.
type InitOptions struct {
	// BackendConfig adds to the backend block. Each entry is KEY=VALUE or the name of a file, and a later one wins.
	BackendConfig []string
	// Reconfigure takes up a backend whose settings have changed, and leaves the old state where it is.
	// To take the state along, run `loam init -migrate-state`, which asks before it overwrites one.
	Reconfigure bool
	// SkipBackend leaves the backend alone. That is enough for Validate, and needs no credentials.
	SkipBackend bool
	// Upgrade chooses the newest versions that the configuration allows.
	Upgrade bool
	// ReadOnlyLockFile fails rather than change .terraform.lock.hcl.
	ReadOnlyLockFile bool
}

func (o InitOptions) check(h *handle) hcl.Diagnostics {
	switch {
	case o.Upgrade && o.ReadOnlyLockFile:
		return diag.Error(nil, invalidOptions, "Upgrade changes the lock file, so it does not go with ReadOnlyLockFile.")
	case (len(o.BackendConfig) > 0 || o.Reconfigure) && (o.SkipBackend || h.options.Store != nil):
		return diag.Error(nil, invalidOptions, "BackendConfig and Reconfigure do not go with SkipBackend or a Store.")
	}
	return nil
}

// Init sets the backend up, and installs modules and providers. A root with none of these needs no Init.
func (r *Root) Init(ctx context.Context, o InitOptions) error {
	return r.handle().do(ctx, func(c *call) hcl.Diagnostics {
		if !c.report("", o.check(c.handle)) {
			return nil
		}
		if dir, ok := c.openDir(); ok {
			c.initialize("", dir, o)
		}
		return nil
	})
}

func (c *call) initialize(root string, dir *workdir.Dir, o InitOptions) {
	// The lock file must keep the providers that only tests need.
	names, found := testfile.Find(dir.Env, dir.Root, testfile.DefaultDir)
	if !dir.Parser.HasFiles(".") && len(names) == 0 {
		c.report(root, diag.Warning(nil, "No configuration files", "The folder has no .tf or .tofu files, so nothing was set up."))
		return
	}
	tests := func(locate workdir.Locator) (testfile.Suite, hcl.Diagnostics) {
		return project.LoadTests(dir, dir.Parser, names, found, locate)
	}
	needs, diags := project.InstallModules(c.ctx, dir, modules.Options{Upgrade: o.Upgrade}, tests)
	if !c.report(root, diags) {
		return
	}
	if !o.SkipBackend {
		needs.State, diags = project.InitBackend(c.ctx, dir, needs.Tree.Module, setup.Options{
			Overrides: o.BackendConfig, Reconfigure: o.Reconfigure, Access: c.access("migration"), Note: func(string) {},
		})
		if !c.report(root, diags) {
			return
		}
	}
	_, diags = project.InitProviders(c.ctx, dir, needs, providers.Options{
		Upgrade: o.Upgrade, ReadOnly: o.ReadOnlyLockFile,
		Progress: func(e providers.Event) { c.report(root, project.ProviderWarning(e)) },
	})
	c.report(root, diags)
}
