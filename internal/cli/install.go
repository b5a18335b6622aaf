package cli

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/install/lockfile"
	"github.com/loam-iac/loam/internal/install/modules"
	"github.com/loam-iac/loam/internal/install/providers"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/testfile"
	"github.com/loam-iac/loam/internal/project/workdir"
)

// installModules gives the configuration and its tests, or nil after an error.
func installModules(a *app, dir *workdir.Dir, upgrade bool) (*config.Tree, testfile.Suite) {
	o := modules.Options{Upgrade: upgrade, Progress: func(e modules.Event) {
		switch {
		case e.Dir == "":
			a.ui.Note("Downloading " + strings.TrimSpace(e.Source+" "+e.Version) + " for " + e.Key + "...")
		case e.Cached:
			a.ui.Note("- " + e.Key + " in " + e.Dir + ", from the package cache")
		default:
			a.ui.Note("- " + e.Key + " in " + e.Dir)
		}
	}}
	tests := func(locate workdir.Locator) (testfile.Suite, hcl.Diagnostics) { return loadTests(a, dir, locate) }
	needs, diags := project.InstallModules(a.ctx, dir, o, tests)
	a.report(diags)
	return needs.Tree, needs.Tests
}

func installProviders(a *app, dir *workdir.Dir, needs project.Needs, mirrors []string) bool {
	o := providers.Options{
		Upgrade:  a.cmd.Bool("upgrade"),
		ReadOnly: a.cmd.String("lockfile") == "readonly",
		Methods:  providers.PluginDirs(mirrors...),
		Progress: providerProgress(a),
	}
	locked, diags := project.InitProviders(a.ctx, dir, needs, o)
	ok := a.report(diags)
	if locked {
		a.ui.Note(lockWritten)
	}
	return ok
}

const lockWritten = "Recorded the providers in " + lockfile.Name + ". Keep that file in version control."

func writeLock(a *app, lock *lockfile.File) bool {
	written, err := lock.Write(a.env, lockfile.Name)
	if written {
		a.ui.Note(lockWritten)
	}
	return !a.fail("Lock file cannot be written", err)
}

// providerProgress reports each step in getting providers, and each quarter of a large download.
func providerProgress(a *app) func(providers.Event) {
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
		case providers.Shared:
			a.ui.Note("- Using " + name + " from the package cache")
		case providers.Waiting:
			a.ui.Note("- Waiting for another run that is installing " + name + "...")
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
			a.report(project.ProviderWarning(e))
		}
	}
}
