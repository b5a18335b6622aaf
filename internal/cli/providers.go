package cli

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/install/cliconfig"
	"github.com/loam-iac/loam/internal/install/lockfile"
	"github.com/loam-iac/loam/internal/install/providers"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/testfile"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/view/jsonplan"
	"github.com/loam-iac/loam/internal/view/outline"
)

func providersCommand(a *app) *cli.Command {
	platform := func() cli.Flag { return listFlag("platform", "take in `OS_ARCH`, instead of this machine's platform") }
	return a.command(&cli.Command{
		Name:      "providers",
		Usage:     "show the providers that the configuration and state need",
		ArgsUsage: "[DIR]",
		Flags:     append(a.variableFlags(), testDirFlag()),
		Commands: []*cli.Command{
			a.command(&cli.Command{
				Name: "schema", Usage: "write the providers' schemas, with -json", Flags: append(a.variableFlags(), jsonFlag()),
			}, runProvidersSchema),
			a.command(streaming(&cli.Command{
				Name: "lock", Usage: "record checksums in the lock file, from the providers' own registries", ArgsUsage: "[PROVIDER...]",
				Flags: append(a.variableFlags(), platform(), testDirFlag(),
					stringFlag("fs-mirror", "read the mirror in `DIR` instead"),
					stringFlag("net-mirror", "ask the mirror at `URL` instead"),
				),
			}), runProvidersLock),
			a.command(streaming(&cli.Command{
				Name:      "mirror",
				Usage:     "download the providers into a folder that can serve as a mirror",
				ArgsUsage: "DIR",
				Flags: append(a.variableFlags(), platform(), testDirFlag(),
					onFlag("lock-file", "take the versions that the lock file has"),
				),
			}), runProvidersMirror),
		},
	}, runProviders)
}

func runProviders(a *app) {
	if folder := a.cmd.Args().First(); folder != "" && a.enter(folder) != nil {
		a.fail("Invalid command line", unknownCommand(a.cmd, folder))
		return
	}
	dir, s := a.readState(false)
	if s == nil {
		return
	}
	if !a.parser.HasFiles(".") {
		a.refuse("No configuration files", "This folder has no .tf or .tofu files.")
	} else if tree, suite := a.loadHostedTests(dir); tree != nil {
		a.print(outline.Providers(tree, outlineOf(suite), s.Providers()))
	}
}

func outlineOf(suite testfile.Suite) []outline.Test {
	tests := make([]outline.Test, len(suite))
	for i, f := range suite {
		tests[i].Name = strings.Join(f.Path(), ".")
		for _, run := range f.Runs {
			if run.Helper != nil {
				tests[i].Runs = append(tests[i].Runs, outline.Run{Name: run.Name, Tree: run.Helper.Tree})
			}
		}
	}
	return tests
}

func runProvidersSchema(a *app) {
	if !a.needsJSON() {
		return
	}
	dir, ok := a.openDir()
	if !ok {
		return
	}
	run, ok := a.takeCharge(project.Open(a.ctx, dir, project.Options{State: &workdir.Access{}, Empty: true, Idle: true}))
	if !ok {
		return
	}
	defer a.closeRun(run)
	all, err := run.Described(a.ctx)
	if a.fail("Provider is not available", err) {
		return
	}
	a.answered("Schemas cannot be written", jsonplan.Schemas(a.env.Stdout, all))
}

// requirements gives the folder's store of providers, or nil after an error, and what the configuration asks of it.
func requirements(a *app) (*providers.Store, providers.Requirements) {
	dir, ok := a.openDir()
	if !ok {
		return nil, nil
	}
	tree, suite := a.loadHostedTests(dir)
	if tree == nil {
		return nil, nil
	}
	installed, err := dir.Providers()
	if a.fail("Providers cannot be found", err) {
		return nil, nil
	}
	required := tree.RequiredProviders()
	suite.Require(tree, required)
	return installed.Store, required
}

func runProvidersLock(a *app) {
	o := providers.Options{Progress: providerProgress(a)}
	switch folder, url := a.cmd.String("fs-mirror"), a.cmd.String("net-mirror"); {
	case folder != "" && url != "":
		a.misuse("Choose one of -fs-mirror and -net-mirror.")
		return
	case folder != "":
		o.Methods = providers.PluginDirs(folder)
	case url != "" && !strings.HasPrefix(url, "https://"):
		a.misuse("-net-mirror takes an https URL.")
		return
	case url != "":
		o.Methods = []cliconfig.Method{{Kind: cliconfig.NetworkMirror, Location: strings.TrimSuffix(url, "/") + "/"}}
	}
	store, required := requirements(a)
	if store == nil {
		return
	}
	if a.cmd.NArg() > 0 {
		var err error
		required, err = only(required, store.Lock, a.cmd.Args().Slice())
		if a.fail("Invalid provider argument", err) {
			return
		}
	}
	lock, err := store.LockPlatforms(a.ctx, required, platforms(a.cmd), o)
	if !a.fail("Providers cannot be locked", err) && writeLock(a, lock) {
		a.ui.Note("Success! The lock file has the checksums.")
	}
}

func platforms(c *cli.Command) []string {
	return distinct(c.StringSlice("platform"))
}

func only(required providers.Requirements, lock *lockfile.File, sources []string) (providers.Requirements, error) {
	chosen := providers.Requirements{}
	for _, source := range sources {
		p, err := addr.ParseProvider(source)
		if err != nil {
			return nil, err
		}
		p = lock.ChooseHost(p, nil)
		constraints, needed := required[p]
		if !needed {
			return nil, fmt.Errorf("the configuration does not use %s", p)
		}
		chosen[p] = constraints
	}
	return chosen, nil
}

func runProvidersMirror(a *app) {
	store, required := requirements(a)
	if store == nil {
		return
	}
	if !a.cmd.Bool("lock-file") {
		store.Lock = &lockfile.File{}
	}
	folder := a.cmd.Args().First()
	err := store.Mirror(a.ctx, required, platforms(a.cmd), folder, providers.Options{Progress: providerProgress(a)})
	if !a.fail("Providers cannot be mirrored", err) {
		a.ui.Note("The mirror in " + folder + " has the providers.")
	}
}
