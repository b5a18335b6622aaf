package project

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/install/lockfile"
	"github.com/loam-iac/loam/internal/install/modules"
	"github.com/loam-iac/loam/internal/install/providers"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/setup"
	"github.com/loam-iac/loam/internal/project/testfile"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
)

// Needs is all that asks for providers.
type Needs struct {
	Tree  *config.Tree
	Tests testfile.Suite
	// State is nil if it was not read.
	State *state.State
}

// LoadTests reads test files, with their helper modules. With no locator, those must be installed.
// It takes what was said when the files were chosen, and gives all that has been said.
func LoadTests(
	dir *workdir.Dir, parser *config.Parser, names []string, said hcl.Diagnostics, locate workdir.Locator,
) (testfile.Suite, hcl.Diagnostics) {
	suite, diags := testfile.Load(dir.Env, parser, names)
	diags = append(said, diags...)
	if diags.HasErrors() {
		return nil, diags
	}
	if locate == nil {
		locate = modules.NewInstalled(dir.Env, dir.DataDir).Find
	}
	return suite, append(diags, suite.LoadHelpers(dir, locate)...)
}

// InstallModules gets the modules of the configuration and of its tests. After errors it gives no Tree.
func InstallModules(
	ctx context.Context, dir *workdir.Dir, o modules.Options, tests func(workdir.Locator) (testfile.Suite, hcl.Diagnostics),
) (Needs, hcl.Diagnostics) {
	settings, err := dir.Settings()
	if err != nil {
		return Needs{}, diag.Failure("CLI configuration cannot be read", err)
	}
	installer := modules.NewInstaller(ctx, dir.DataDir, settings, o)
	tree, diags := dir.LoadWith(".", prefetching(dir, installer))
	suite, more := tests(installer.Find)
	diags = diag.Tidy(append(diags, more...))
	diags = append(diags, diag.Failure("Modules cannot be recorded", installer.Save(!diags.HasErrors()))...)
	if diags.HasErrors() {
		return Needs{}, diags
	}
	return Needs{Tree: tree, Tests: suite}, diags
}

// InitBackend sets the backend up, and gives the selected workspace's state, or nil after errors.
func InitBackend(ctx context.Context, dir *workdir.Dir, m *config.Module, o setup.Options) (*state.State, hcl.Diagnostics) {
	var diags hcl.Diagnostics
	if dir.Supplied == nil {
		diags = setup.Backend(ctx, dir, m, o)
	}
	if diags.HasErrors() {
		return nil, diags
	}
	stored, more := ReadState(ctx, dir, m)
	return stored, append(diags, more...)
}

// ReadState gives the state of a root module, with no lock. It is nil after errors.
func ReadState(ctx context.Context, dir *workdir.Dir, m *config.Module) (*state.State, hcl.Diagnostics) {
	s, diags := dir.OpenState(ctx, m, workdir.Access{})
	if diags.HasErrors() {
		return nil, diags
	}
	stored := s.State()
	diags = append(diags, s.Close()...)
	if diags.HasErrors() {
		return nil, diags
	}
	return stored, diags
}

// InitProviders gets the providers that are needed, and reports whether it has written the lock file.
func InitProviders(ctx context.Context, dir *workdir.Dir, needs Needs, o providers.Options) (locked bool, diags hcl.Diagnostics) {
	pool, err := dir.Providers()
	if err != nil {
		return false, diag.Failure("Providers cannot be found", err)
	}
	defer func() { _ = pool.Close() }() // it has started none
	diags = configWarnings(pool)
	result, err := InstallProviders(ctx, pool, needs, o)
	if err != nil || o.ReadOnly {
		return false, append(diags, diag.Failure("Providers cannot be installed", err)...)
	}
	if len(result.OnePlatform) > 0 {
		var names []string
		for _, p := range result.OnePlatform {
			names = append(names, p.Short())
		}
		diags = append(diags, diag.Warning(nil, "Lock file has checksums for this platform only",
			`That holds for %s. To use them on another platform than %s, run "loam providers lock -platform=OS_ARCH".`,
			strings.Join(names, ", "), providers.Platform)...)
	}
	locked, err = result.Lock.Write(dir.Env, lockfile.Name)
	return locked, append(diags, diag.Failure("Lock file cannot be written", err)...)
}

// ProviderWarning is what a registry has to say against a provider, if the event is of that kind.
func ProviderWarning(e providers.Event) hcl.Diagnostics {
	if e.Kind != providers.Warning {
		return nil
	}
	return diag.Warning(nil, "Warning about the provider "+e.Provider.Short(), "%s", e.Detail)
}

func configWarnings(pool *workdir.Providers) (diags hcl.Diagnostics) {
	for _, warning := range pool.Store.Config.Warnings {
		diags = append(diags, diag.Warning(nil, "Problem in the CLI configuration", "%s", warning)...)
	}
	return diags
}

// InstallProviders gets the providers that are needed. The caller writes the lock file of the result.
func InstallProviders(ctx context.Context, pool *workdir.Providers, needs Needs, o providers.Options) (providers.Result, error) {
	required := pool.Required(needs.Tree, cmp.Or(needs.State, state.New()))
	needs.Tests.Require(needs.Tree, required)
	result, err := pool.Store.Install(ctx, required, o)
	if err != nil || needs.State != nil {
		return result, err
	}
	// The state may need providers that the configuration no longer names.
	entries := map[addr.Provider]lockfile.Entry{}
	maps.Copy(entries, pool.Store.Lock.Providers)
	maps.Copy(entries, result.Lock.Providers)
	result.Lock = result.Lock.With(entries)
	return result, nil
}
