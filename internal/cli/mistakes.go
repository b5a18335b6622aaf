package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys"
)

// unsupported says why loam lacks a command or flag of the peers. A key is a flag, or the words after "loam".
var unsupported = map[string]string{
	"stacks": "Stacks run only on HCP Terraform",

	"-json-into": "Redirect standard output instead",
	"init -enable-pluggable-state-storage-experiment": "loam keeps state in backends only",
	"init -create-default-workspace":                  "loam keeps state in backends only",
	"graph -module-depth":                             "The graph always shows every module",
	"import -provider":                                "Set provider in the resource's block",
	"show -module":                                    "Run \"loam show -json -config\" in that folder",
	"providers lock -enable-plugin-cache":             "Checksums are always taken from the source",
}

func words(c *cli.Command, last string) string { return strings.Join(append(c.Path()[1:], last), " ") }

func flagNames(c *cli.Command) []string {
	var names []string
	for _, flag := range c.Flags {
		names = append(names, "-"+flag.Names()[0])
	}
	return names
}

func commandNames(c *cli.Command) []string {
	var names []string
	for _, sub := range c.VisibleCommands() {
		names = append(names, sub.Name)
	}
	return names
}

func wrongArguments(env sys.Env, c *cli.Command, tooFew bool) error {
	if tooFew {
		return fmt.Errorf("an argument is missing. Usage: %s", usageLine(c))
	}
	if hint := misplaced(env, c, c.Args().Get(c.NArg()-1)); hint != "" {
		return fmt.Errorf("there are too many arguments. %s", hint)
	}
	return fmt.Errorf("there are too many arguments. Usage: %s", usageLine(c))
}

// misplaced says how to give what an argument looks like, for a command that has no use for it. It is empty if there is no telling.
func misplaced(env sys.Env, c *cli.Command, argument string) string {
	command := strings.Join(c.Path()[1:], " ")
	extension := filepath.Ext(argument)
	has := func(flag string) bool { return slices.Contains(flagNames(c), flag) }
	switch info, err := env.Stat(argument); {
	case err == nil && info.IsDir():
		return fmt.Sprintf("To work in another folder, run \"loam -chdir=%s %s\"", argument, command)
	case err != nil && (argument == "true" || argument == "false"):
		return "An option takes " + argument + " after an equals sign, with no space"
	case extension == ".tf" || extension == ".tofu":
		return "All .tf and .tofu files of the working folder are read, so name none"
	case extension == ".tfvars" && has("-var-file"):
		return "To read variables from it, write -var-file=" + argument
	case (extension == ".yaml" || extension == ".yml") && has("-spec-file"):
		return "To use it as a Spec, write -spec-file=" + argument
	}
	return ""
}

func unknownFlag(c *cli.Command, name string) error {
	if name == "-chdir" {
		return fmt.Errorf("-chdir goes before the command, as in \"loam -chdir=DIR %s\"", strings.Join(c.Path()[1:], " "))
	}
	if c == c.Root() && slices.Contains(flagNames(c.Command("plan")), name) {
		return fmt.Errorf("%s goes after the command, as in \"loam plan %[1]s\"", name)
	}
	if why := cmp.Or(unsupported[words(c, name)], unsupported[name]); why != "" {
		return fmt.Errorf("%s does not support %s. %s", c.FullName(), name, why)
	}
	// Any short word is close to a flag of one letter.
	spelled := slices.DeleteFunc(flagNames(c), func(flag string) bool { return len(flag) == len("-o") })
	return fmt.Errorf("%s has no option %s.%s See \"%[1]s -help\"", c.FullName(), name, diag.Suggest(name, spelled))
}

func unknownCommand(c *cli.Command, name string) error {
	if why := unsupported[words(c, name)]; why != "" {
		return fmt.Errorf("%s does not support %s. %s", c.FullName(), name, why)
	}
	return fmt.Errorf("%s has no command %q.%s See \"%[1]s -help\"", c.FullName(), name, diag.Suggest(name, commandNames(c)))
}

// plainValueError says what a flag takes, where the library passes on only the text of Go's own parsers.
func plainValueError(err error) error {
	for parser, wanted := range map[string]string{": strconv.ParseInt": "a whole number", ": time: ": "a duration with its " +
		"unit, such as 30s or 5m"} {
		if start, _, found := strings.Cut(err.Error(), parser); found {
			return fmt.Errorf("%s: it takes %s", start, wanted)
		}
	}
	return err
}

// handleMistakes has a mistyped command or flag end in an error with a suggestion, rather than a page of help.
func handleMistakes(a *app, c *cli.Command) {
	c.DisableSliceFlagSeparator = true
	c.ExitErrHandler = func(context.Context, *cli.Command, error) {}
	c.OnUsageError = func(_ context.Context, cmd *cli.Command, err error, _ bool) error {
		if name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: "); unknown {
			return unknownFlag(cmd, name)
		}
		return plainValueError(err)
	}
	for _, sub := range c.Commands {
		handleMistakes(a, sub)
	}
	if c.Action != nil {
		c.HideHelpCommand = true
		return
	}
	// What follows a mistyped command is not this command's to judge.
	c.StopOnNthArg = new(1)
	c.Action = func(_ context.Context, cmd *cli.Command) error {
		if name := cmd.Args().First(); name != "" {
			return unknownCommand(cmd, name)
		}
		printHelp(a.env.Stderr, "", cmd)
		a.status = statusFailed
		return nil
	}
}
