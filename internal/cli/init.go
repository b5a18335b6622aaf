package cli

import (
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/backend"
	"github.com/loam-iac/loam/internal/config"
	"github.com/loam-iac/loam/internal/install/lockfile"
	"github.com/loam-iac/loam/internal/install/modules"
	"github.com/loam-iac/loam/internal/install/providers"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/workdir"
)

func (a *app) initCommand() *cli.Command {
	return a.command(streaming(&cli.Command{
		Name: "init", Usage: "set up the backend, and install modules and providers",
		Flags: slices.Concat(a.variableFlags(), lockFlags(), diagnosticFlags(), []cli.Flag{
			inputFlag(), boolFlag("upgrade", "choose the newest versions that the configuration allows"),
		}),
	}), 0, 0, a.runInit)
}

func (a *app) getCommand() *cli.Command {
	return a.command(&cli.Command{
		Name: "get", Usage: "install modules", Flags: append(a.variableFlags(), boolFlag("update", "fetch installed modules again")),
	}, 0, 0, func() {
		if dir, diags := a.openDir(); a.report(diags) {
			a.installModules(dir, a.cmd.Bool("update"))
		}
	})
}

func (a *app) runInit() {
	dir, diags := a.openDir()
	if !a.report(diags) {
		return
	}
	tree, ok := a.installModules(dir, a.cmd.Bool("upgrade"))
	if !ok || !a.initBackend(dir, tree.Module) {
		return
	}
	s, diags := dir.OpenState(a.ctx, tree.Module, workdir.Access{})
	if !a.report(diags) {
		return
	}
	stored := s.State()
	if a.report(s.Close()) && a.installProviders(dir, tree, stored) {
		a.ui.Note("loam has been successfully initialized!")
	}
}

func (a *app) initBackend(dir *workdir.Dir, m *config.Module) bool {
	saved, err := dir.SavedBackend()
	if a.fail("Backend cannot be set up", err) {
		return false
	}
	if m.Backend == nil || saved.Type != "" {
		return true
	}
	t, settings, diags := dir.BlockSettings(m)
	return a.report(diags) &&
		!a.fail("Backend cannot be set up", dir.SaveBackend(workdir.Backend{Type: t.Name, Config: backend.ToJSON(settings), Block: workdir.Digest(settings)}))
}

func (a *app) installModules(dir *workdir.Dir, upgrade bool) (*config.Tree, bool) {
	settings, err := dir.Settings()
	if a.fail("CLI configuration cannot be read", err) {
		return nil, false
	}
	installer := modules.NewInstaller(a.ctx, dir.DataDir, settings, modules.Options{Upgrade: upgrade})
	tree, diags := dir.LoadWith(".", installer.Find)
	ok := a.report(diags)
	return tree, !a.fail("Modules cannot be recorded", installer.Save(ok)) && ok
}

func (a *app) installProviders(dir *workdir.Dir, tree *config.Tree, stored *state.State) bool {
	installed, err := dir.Providers()
	if a.fail("Providers cannot be found", err) {
		return false
	}
	tree.Host = installed.Host(stored)
	required := tree.RequiredProviders()
	for _, p := range stored.Providers() {
		required[installed.Twin(p)] = append(required[installed.Twin(p)], "")
	}
	result, err := installed.Store.Install(a.ctx, required, providers.Options{Upgrade: a.cmd.Bool("upgrade")})
	if a.fail("Providers cannot be installed", err) {
		return false
	}
	_, err = result.Lock.Write(lockfile.Name)
	return !a.fail("Lock file cannot be written", err)
}
