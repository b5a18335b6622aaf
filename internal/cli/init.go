package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/config"
	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/install/lockfile"
	"github.com/loam-iac/loam/internal/install/modules"
	"github.com/loam-iac/loam/internal/install/providers"
	"github.com/loam-iac/loam/internal/setup"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/testfile"
	"github.com/loam-iac/loam/internal/workdir"
)

func (a *app) initCommand() *cli.Command {
	return a.command(streaming(&cli.Command{
		Name: "init", Usage: "set up the backend, and install modules and providers",
		Flags: slices.Concat(a.variableFlags(), lockFlags(), []cli.Flag{
			inputFlag(), remoteVersionFlag(), testDirFlag(),
			onFlag("backend", "set up the backend"),
			listFlag("backend-config", "add `SETTINGS` to the backend block: a file, or KEY=VALUE"),
			boolFlag("reconfigure", "change the backend, and leave the state where it is"),
			boolFlag("migrate-state", "change the backend, and copy the state of every workspace"),
			boolFlag("force-copy", "migrate the state without asking"),
			stringFlag("from-module", "first copy the module at `SOURCE` into this folder, which must be empty"),
			onFlag("get", "install modules"),
			boolFlag("upgrade", "choose the newest versions that the configuration allows"),
			listFlag("plugin-dir", "take providers only from the mirror in `DIR`"),
			stringFlag("lockfile", "with the `MODE` readonly, fail rather than change the lock file"),
		}),
	}), 0, 0, a.runInit)
}

func (a *app) runInit() {
	c := a.cmd
	switch mode := c.String("lockfile"); {
	case mode != "" && mode != "readonly":
		a.misuse("-lockfile takes only readonly.")
	case mode != "" && c.Bool("upgrade"):
		a.misuse("-upgrade changes the lock file, so it does not go with -lockfile=readonly.")
	case c.Bool("reconfigure") && c.Bool("migrate-state"):
		a.misuse("-reconfigure leaves the state where it is, so it does not go with -migrate-state.")
	case c.String("from-module") == "" || a.copyModule(c.String("from-module")):
		a.initialize()
	}
}

func (a *app) copyModule(source string) bool {
	dir, _ := a.openDir() // its faults are reported once the module is in place
	settings, err := dir.Settings()
	if a.fail("CLI configuration cannot be read", err) {
		return false
	}
	a.ui.Note("Copying the module into this folder...")
	return !a.fail("Module cannot be copied", modules.CopySource(a.ctx, settings, source, "."))
}

func (a *app) initialize() {
	dir, diags := a.openDir()
	if !a.report(diags) {
		return
	}
	if tests, _ := testfile.Find(a.cmd.String("test-directory")); !a.parser.HasFiles(".") && len(tests) == 0 {
		a.ui.Note("loam initialized in an empty directory! Write a .tf file to begin.")
		return
	}
	var tree *config.Tree
	var suite testfile.Suite
	if a.cmd.Bool("get") {
		tree, suite = a.installModules(dir, a.cmd.Bool("upgrade"))
	} else {
		tree, suite = a.load(dir)
	}
	if tree == nil {
		return
	}
	stored := state.New()
	if a.cmd.Bool("backend") {
		stored = a.initBackend(dir, tree.Module)
	}
	if stored != nil && a.installProviders(dir, tree, suite, stored) {
		a.ui.Note("loam has been successfully initialized!")
	}
}

// initBackend gives the selected workspace's state, or nil after an error.
func (a *app) initBackend(dir *workdir.Dir, m *config.Module) *state.State {
	c := a.cmd
	o := setup.Options{
		Overrides: c.StringSlice("backend-config"), Reconfigure: c.Bool("reconfigure"), Migrate: c.Bool("migrate-state"), Force: c.Bool("force-copy"),
		Access: a.access("migration"), Note: a.ui.Note,
	}
	if a.interactive() {
		o.Confirm = a.yesOrNo
	}
	if m.Backend != nil {
		a.ui.Note("Initializing the backend...")
	}
	if !a.report(setup.Backend(a.ctx, dir, m, o)) {
		return nil
	}
	s, diags := dir.OpenState(a.ctx, m, workdir.Access{})
	if !a.report(diags) {
		return nil
	}
	if stored := s.State(); a.report(s.Close()) {
		return stored
	}
	return nil
}

func (a *app) installProviders(dir *workdir.Dir, tree *config.Tree, suite testfile.Suite, stored *state.State) bool {
	installed, err := dir.Providers()
	if a.fail("Providers cannot be found", err) {
		return false
	}
	for _, warning := range installed.Store.Config.Warnings {
		a.report(diag.Warning(nil, "Problem in the CLI configuration", "%s", warning))
	}
	readOnly := a.cmd.String("lockfile") == "readonly"
	required := installed.Required(tree, stored)
	suite.Require(tree, required)
	result, err := installed.Store.Install(a.ctx, required, providers.Options{
		Upgrade: a.cmd.Bool("upgrade"), ReadOnly: readOnly, Methods: providers.PluginDirs(a.cmd.StringSlice("plugin-dir")...), Progress: a.providerProgress(),
	})
	if a.fail("Providers cannot be installed", err) {
		return false
	}
	if readOnly {
		return true
	}
	if !a.cmd.Bool("backend") {
		// The state was not read, and may need providers that the configuration no longer names.
		entries := map[addr.Provider]lockfile.Entry{}
		maps.Copy(entries, installed.Store.Lock.Providers)
		maps.Copy(entries, result.Lock.Providers)
		result.Lock = result.Lock.With(entries)
	}
	if len(result.OnePlatform) > 0 {
		var names []string
		for _, p := range result.OnePlatform {
			names = append(names, p.Short())
		}
		a.report(diag.Warning(nil, "Lock file has checksums for this platform only",
			`That holds for %s. To use them on another platform than %s, run "loam providers lock -platform=OS_ARCH".`, strings.Join(names, ", "), providers.Platform))
	}
	return a.writeLock(result.Lock)
}

func (a *app) writeLock(lock *lockfile.File) bool {
	written, err := lock.Write(lockfile.Name)
	if written {
		a.ui.Note("Recorded the providers in " + lockfile.Name + ". Keep that file in version control.")
	}
	return !a.fail("Lock file cannot be written", err)
}

// providerProgress reports each step in getting providers, and each quarter of a large download.
func (a *app) providerProgress() func(providers.Event) {
	const large = 20 << 20
	quarters := map[string]int64{}
	return func(e providers.Event) {
		name := e.Provider.Short() + " v" + e.Version
		if e.Platform != "" && e.Platform != providers.Platform {
			name += " for " + e.Platform
		}
		switch e.Kind {
		case providers.Searching:
			a.ui.Note(strings.TrimSpace("- Finding "+e.Provider.Short()+" "+e.Detail) + "...")
		case providers.Reused:
			a.ui.Note("- Using previously-installed " + name)
		case providers.Cached:
			a.ui.Note("- Using " + name + " from the plugin cache")
		case providers.Fetching:
			a.ui.Note("- Fetching " + name + "...")
		case providers.Downloading:
			if e.Total >= large && e.Done < e.Total && 4*e.Done/e.Total > quarters[name] {
				quarters[name] = 4 * e.Done / e.Total
				a.ui.Note(fmt.Sprintf("- Fetching %s: %d of %d MiB", name, e.Done>>20, e.Total>>20))
			}
		case providers.Fetched:
			trust := "unsigned"
			if e.Detail != "" {
				trust = "signed, key ID " + e.Detail
			}
			a.ui.Note("- Got " + name + " (" + trust + ")")
		case providers.Warning:
			a.report(diag.Warning(nil, "Warning about the provider "+e.Provider.Short(), "%s", e.Detail))
		}
	}
}
