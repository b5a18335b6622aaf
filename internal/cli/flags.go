package cli

import (
	"errors"
	"strconv"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/project/inputs"
	"github.com/loam-iac/loam/internal/project/workdir"
)

// In a usage text, a word in back quotes names the flag's value.

func boolFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, Local: true}
}

// onFlag is a flag that holds unless it is turned off with =false.
func onFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, Value: true, Local: true}
}

func stringFlag(name, usage string) cli.Flag {
	return &cli.StringFlag{Name: name, Usage: usage, Local: true}
}

// listFlag may be given many times.
func listFlag(name, usage string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Usage: usage, Local: true}
}

// variableFlag adds to a list that -var and -var-file share, since the last of either kind wins.
type variableFlag struct {
	list *[]inputs.Flag
	file bool
}

func (f variableFlag) Set(text string) error {
	*f.list = append(*f.list, inputs.Flag{File: f.file, Text: text})
	return nil
}

func (f variableFlag) String() string { return "" }
func (f variableFlag) Get() any       { return *f.list }

func (a *app) variableFlags() []cli.Flag {
	return []cli.Flag{
		&cli.GenericFlag{
			Name:  "var",
			Usage: "give a root variable a value, as `NAME=VALUE`",
			Value: variableFlag{&a.variables, false},
			Local: true,
		},
		&cli.GenericFlag{
			Name:  "var-file",
			Usage: "read values of variables from `FILE`",
			Value: variableFlag{&a.variables, true},
			Local: true,
		},
	}
}

func inputFlag() cli.Flag { return onFlag("input", "ask for what is missing") }

// interactive reports whether the command may ask questions.
func (a *app) interactive() bool {
	if allowed, err := strconv.ParseBool(a.env.Get("TF_INPUT")); err == nil && !allowed {
		return false
	}
	return a.cmd.Bool("input") && !a.cmd.Bool("json") && a.root == nil
}

func lockFlags() []cli.Flag {
	return []cli.Flag{
		onFlag("lock", "lock the state"),
		&cli.DurationFlag{Name: "lock-timeout", Usage: "wait up to `DURATION` for the lock", Local: true},
		&cli.StringFlag{
			Name: "journal", Usage: "keep the journal in the `PLACE` backend, or local to this machine", Value: "backend", Local: true,
			Validator: func(place string) error {
				if place != "backend" && place != "local" {
					return errors.New("it must be backend or local")
				}
				return nil
			},
		},
	}
}

// access is for a command that has the lock flags and may change state.
func (a *app) access(operation string) workdir.Access {
	return workdir.Access{
		Operation: operation, Write: true, Lock: a.cmd.Bool("lock"), LockTimeout: a.cmd.Duration("lock-timeout"),
		LocalJournal: a.cmd.String("journal") == "local",
		AnyVersion:   a.cmd.Bool("ignore-remote-version"),
		Waiting:      func() { a.ui.Note("Waiting for the state lock...") },
	}
}

func stateFlag() cli.Flag {
	return statePathFlag("state", "with the local backend, read state from `FILE`")
}

// statePathFlag refuses to be empty, as when a script's variable is unset. The command would then act on the folder's own state.
func statePathFlag(name, usage string) cli.Flag {
	return &cli.StringFlag{Name: name, Usage: usage, Local: true, Validator: func(path string) error {
		if path == "" {
			return errors.New("it is empty; name a file, or leave it out for the folder's own state")
		}
		return nil
	}}
}

func stateFileFlags() []cli.Flag {
	return []cli.Flag{
		stateFlag(),
		statePathFlag("state-out", "with the local backend, write state to `FILE`"),
		backupFlag(),
	}
}

func backupFlag() cli.Flag {
	return stringFlag("backup", "keep the previous state in `FILE`, or not at all with -")
}

func parallelismFlag() cli.Flag {
	return &cli.IntFlag{
		Name: "parallelism", Usage: "have up to `N` provider calls under way", Local: true,
		DefaultText: "10, and more refreshes while the API keeps up",
		Validator: func(n int) error {
			if n < 0 {
				return errors.New("it must be at least 1, or 0 for the default")
			}
			return nil
		},
	}
}

// messageFlags are those of every command.
func messageFlags() []cli.Flag {
	return []cli.Flag{
		boolFlag("no-color", "write no colour"),
		boolFlag("compact-warnings", "show only the summaries of warnings"),
		onFlag("consolidate-warnings", "fold warnings that are alike"),
		onFlag("consolidate-errors", "fold errors that are alike"),
		deprecationFlag(),
	}
}

func jsonFlag() cli.Flag { return boolFlag("json", "write JSON for programs to read") }

// needsJSON refuses a command that has no other form, unless it has -json.
func (a *app) needsJSON() bool {
	if !a.cmd.Bool("json") {
		a.misuse("%s writes only JSON here. Add -json.", a.cmd.FullName())
	}
	return a.cmd.Bool("json")
}

func remoteVersionFlag() cli.Flag {
	return boolFlag("ignore-remote-version", "write state to an HCP Terraform workspace whose version may be too old for it")
}

func summaryFlag() cli.Flag {
	return boolFlag("summary", "show a plan as a table by module and action, without its diffs")
}

func showSensitiveFlag() cli.Flag { return boolFlag("show-sensitive", "show sensitive values") }
