package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/diag"
)

// root lists the commands. Each has a file of its own.
func (a *app) root() *cli.Command {
	root := &cli.Command{
		Name: "loam", Usage: "plan and apply infrastructure as code", UsageText: "loam [-chdir=DIR] COMMAND [options] [arguments]",
		Writer: a.stdout, ErrWriter: a.stderr, HideVersion: true, EnableShellCompletion: true,
		Commands: []*cli.Command{
			a.initCommand(),
			a.validateCommand(),
			a.planCommand(),
			a.applyCommand(),
			a.destroyCommand(),
			a.getCommand(),
			a.outputCommand(),
			a.refreshCommand(),
			a.showCommand(),
			a.stateCommand(),
			a.versionCommand(),
			a.whyCommand(),
		},
	}
	handleMistakes(root)
	return root
}

// handleMistakes has a mistyped command or flag end in an error with a suggestion, rather than a page of help.
func handleMistakes(c *cli.Command) {
	c.DisableSliceFlagSeparator = true
	c.ExitErrHandler = func(context.Context, *cli.Command, error) {}
	c.OnUsageError = func(_ context.Context, cmd *cli.Command, err error, _ bool) error {
		if name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: "); unknown {
			var names []string
			for _, flag := range cmd.Flags {
				names = append(names, "-"+flag.Names()[0])
			}
			return fmt.Errorf("%s has no option %s.%s See \"%[1]s -help\"", cmd.FullName(), name, diag.Suggest(name, names))
		}
		return err
	}
	var names []string
	for _, sub := range c.Commands {
		handleMistakes(sub)
		names = append(names, sub.Name)
	}
	if c.Action != nil {
		c.HideHelpCommand = true
		return
	}
	c.Action = func(_ context.Context, cmd *cli.Command) error {
		if name := cmd.Args().First(); name != "" {
			return fmt.Errorf("%s has no command %q.%s See \"%[1]s -help\"", cmd.FullName(), name, diag.Suggest(name, names))
		}
		return cli.ShowSubcommandHelp(cmd)
	}
}
