package cli

import "github.com/urfave/cli/v3"

// rootCommand lists the commands. Each is in the file of its name, or with its close kin.
func rootCommand(a *app) *cli.Command {
	cli.HelpPrinter = printHelp
	root := &cli.Command{
		Name: "loam", Usage: "plan and apply infrastructure as code", UsageText: "loam [-chdir=DIR] COMMAND [options] [arguments]",
		Writer: a.env.Stdout, ErrWriter: a.env.Stderr, HideVersion: true,
		Commands: []*cli.Command{
			initCommand(a),
			validateCommand(a),
			planCommand(a),
			applyCommand(a),
			destroyCommand(a),
			cacheCommand(a),
			compareCommand(a),
			consoleCommand(a),
			fmtCommand(a),
			unlockCommand(a),
			getCommand(a),
			graphCommand(a),
			importCommand(a),
			logCommand(a),
			loginCommand(a),
			logoutCommand(a),
			metadataCommand(a),
			modulesCommand(a),
			outputCommand(a),
			providersCommand(a),
			queryCommand(a),
			recoverCommand(a),
			refreshCommand(a),
			rootsCommand(a),
			showCommand(a),
			stateCommand(a),
			taintCommand(a),
			testCommand(a),
			untaintCommand(a),
			versionCommand(a),
			whyCommand(a),
			workspaceCommand(a),
			autocompleteCommand(a, "install-autocomplete", true),
			autocompleteCommand(a, "uninstall-autocomplete", false),
		},
	}
	handleMistakes(a, root)
	return root
}
