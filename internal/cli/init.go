package cli

import (
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/install/modules"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/setup"
	"github.com/loam-iac/loam/internal/project/testfile"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
)

func initCommand(a *app) *cli.Command {
	return a.command(streaming(&cli.Command{
		Name: "init", Usage: "set up the backend, and install modules and providers",
		Flags: slices.Concat(a.variableFlags(), lockFlags(), estateFlags(), []cli.Flag{
			handoffFlag(), lastPassFlag(), inputFlag(), remoteVersionFlag(), testDirFlag(),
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
	}), runInit)
}

func runInit(a *app) {
	c := a.cmd
	switch mode := c.String("lockfile"); {
	case mode != "" && mode != "readonly":
		a.misuse("-lockfile takes only readonly.")
	case mode != "" && c.Bool("upgrade"):
		a.misuse("-upgrade changes the lock file, so it does not go with -lockfile=readonly.")
	case c.Bool("reconfigure") && c.Bool("migrate-state"):
		a.misuse("-reconfigure leaves the state where it is, so it does not go with -migrate-state.")
	case a.wantsEstate():
		initEstate(a)
	case c.String("from-module") == "" || copyModule(a, c.String("from-module")):
		initialize(a, c.StringSlice("backend-config"), c.StringSlice("plugin-dir"))
	}
}

func copyModule(a *app, source string) bool {
	dir, _ := a.readDir() // its faults are reported once the module is in place
	settings, err := dir.Settings()
	if a.fail("CLI configuration cannot be read", err) {
		return false
	}
	a.ui.Note("Copying the module into this folder...")
	return !a.fail("Module cannot be copied", modules.CopySource(a.ctx, settings, source, "."))
}

// initialize takes the values of -backend-config and -plugin-dir.
func initialize(a *app, overrides, mirrors []string) {
	dir, ok := a.openDir()
	if !ok {
		return
	}
	if tests, _ := testfile.Find(a.env, ".", a.cmd.String("test-directory")); !a.parser.HasFiles(".") && len(tests) == 0 {
		a.ui.Note("loam initialized in an empty directory! Write a .tf file to begin.")
		return
	}
	var tree *config.Tree
	var suite testfile.Suite
	if a.cmd.Bool("get") {
		tree, suite = installModules(a, dir, a.cmd.Bool("upgrade"))
	} else {
		tree, suite = a.load(dir)
	}
	if tree == nil {
		return
	}
	needs := project.Needs{Tree: tree, Tests: suite}
	if a.cmd.Bool("backend") {
		needs.State = initBackend(a, dir, tree.Module, overrides)
		if needs.State == nil {
			return
		}
	}
	if installProviders(a, dir, needs, mirrors) && a.root == nil {
		a.ui.Note("loam has been successfully initialized!")
	}
}

// initBackend gives the selected workspace's state, or nil after an error.
func initBackend(a *app, dir *workdir.Dir, m *config.Module, overrides []string) *state.State {
	c := a.cmd
	o := setup.Options{
		Overrides:   overrides,
		Reconfigure: c.Bool("reconfigure"),
		Migrate:     c.Bool("migrate-state"),
		Force:       c.Bool("force-copy"),
		Access:      a.access("migration"),
		Note:        a.ui.Note,
	}
	if a.interactive() {
		o.Confirm = a.yesOrNo
		o.Ask = func(question string) (string, error) { return a.ask(question, false) }
	}
	if m.Backend != nil {
		a.ui.Note("Initializing the backend...")
	}
	stored, diags := project.InitBackend(a.ctx, dir, m, o)
	a.report(diags)
	return stored
}
