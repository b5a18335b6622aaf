package cli

import (
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/config"
	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/install/modules"
	"github.com/loam-iac/loam/internal/testfile"
	"github.com/loam-iac/loam/internal/workdir"
)

func (a *app) getCommand() *cli.Command {
	return a.command(streaming(&cli.Command{
		Name: "get", Usage: "install modules", Flags: append(a.variableFlags(), testDirFlag(), boolFlag("update", "fetch installed modules again")),
	}), 0, 0, func() {
		if dir, diags := a.openDir(); a.report(diags) {
			a.installModules(dir, a.cmd.Bool("update"))
		}
	})
}

// installModules gives the configuration and its tests, or nil after an error.
func (a *app) installModules(dir *workdir.Dir, upgrade bool) (*config.Tree, testfile.Suite) {
	settings, err := dir.Settings()
	if a.fail("CLI configuration cannot be read", err) {
		return nil, nil
	}
	installer := modules.NewInstaller(a.ctx, dir.DataDir, settings, modules.Options{Upgrade: upgrade, Progress: func(e modules.Event) {
		if e.Dir == "" {
			a.ui.Note("Downloading " + strings.TrimSpace(e.Source+" "+e.Version) + " for " + e.Key + "...")
		} else {
			a.ui.Note("- " + e.Key + " in " + e.Dir)
		}
	}})
	tree, diags := dir.LoadWith(".", installer.Find)
	suite, more := a.loadTests(dir, installer.Find)
	ok := a.report(diag.Tidy(append(diags, more...)))
	if a.fail("Modules cannot be recorded", installer.Save(ok)) || !ok {
		return nil, nil
	}
	return tree, suite
}

// load gives the configuration and its tests with the modules that are installed, or nil after an error.
func (a *app) load(dir *workdir.Dir) (*config.Tree, testfile.Suite) {
	tree, diags := dir.Load()
	suite, more := a.loadTests(dir, nil)
	if !a.report(diag.Tidy(append(diags, more...))) {
		return nil, nil
	}
	return tree, suite
}
