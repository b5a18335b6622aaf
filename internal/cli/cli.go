// Package cli is the command line: flags in, exit status out.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/sys/logs"
	"github.com/loam-iac/loam/internal/cli/completion"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/engine/telemetry"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/inputs"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/view"
	"github.com/loam-iac/loam/internal/view/paint"
)

// The exit statuses.
const (
	statusOK = iota
	statusFailed
	// statusChanges is for -detailed-exitcode.
	statusChanges
)

// app is one run of the program.
type app struct {
	// env is in the folder of -chdir, once that has been read.
	env sys.Env
	// program is the name that loam was started under.
	program string
	*prompter
	// cwd is the folder in which loam was started.
	cwd    string
	parser *config.Parser
	// variables are the -var and -var-file flags, in their order.
	variables []inputs.Flag
	status    int
	// versionFlag means that the version was asked for with a flag, and not by its command.
	versionFlag bool
	// typed is the console's latest entry.
	typed string

	// root is set where the app stands for one root of several.
	root *workdir.Dir
	// lent are files of several roots, for diagnostics that are shown together.
	lent map[string][]byte

	// The rest is set once the command is known.
	ctx context.Context
	cmd *cli.Command
	ui  view.UI
	// human and machine are the views that make up ui. One of them may be nil.
	human   view.UI
	machine *view.Machine
	// jsonFile is the file of -json-into.
	jsonFile *os.File
	// checked holds the warnings of validation until they can be shown with those of the plan.
	checked hcl.Diagnostics
	// reported are the diagnostics shown so far, which a saved plan keeps.
	reported hcl.Diagnostics
	// secrets are those that the run has met without their mark.
	secrets *secret.Set
	// onAbort, if set, is called when a second interrupt is about to end the process.
	onAbort abortHook
}

// Main runs the command that the arguments name, and gives its exit status. The first of them is the program's name.
func Main(env sys.Env, args []string) int {
	env, restore := env.WithEscapes()
	defer restore()
	a := &app{env: env, program: filepath.Base(args[0]), parser: config.NewParser(env), secrets: &secret.Set{}}
	a.prompter = newPrompter(env.Stdin)
	a.ui = view.Human(a.viewOptions())
	if words, asked := completion.Request(env); asked {
		complete(a, words)
		return a.status
	}
	if err := a.startLog(); err != nil {
		_, _ = fmt.Fprintln(a.env.Stderr, "Warning:", paint.Line(err.Error()))
	}
	args, err := a.prepare(args[1:])
	if err == nil {
		ctx, stop := a.watchInterrupts()
		defer stop()
		err = rootCommand(a).Run(ctx, append([]string{"loam"}, args...))
	}
	a.fail("Invalid command line", err)
	err = errors.Join(a.ui.Flush(), a.closeJSONFile())
	if err != nil {
		_, _ = fmt.Fprintln(a.env.Stderr, "Error: the output cannot be written:", err) // nowhere is left to report a failure of this
		return statusFailed
	}
	return a.status
}

// command completes a command that runs a function and takes the arguments that its ArgsUsage names.
func (a *app) command(c *cli.Command, run func(*app)) *cli.Command {
	c.Flags = append(c.Flags, messageFlags()...)
	least, most := arity(c.ArgsUsage)
	c.Action = func(ctx context.Context, cmd *cli.Command) error {
		a.ctx = ctx
		a.cmd = cmd
		a.ui = a.chooseView()
		if n := cmd.NArg(); n < least || n > most {
			return wrongArguments(a.env, cmd, n < least)
		}
		logs.Core().Info("command starts", "command", cmd.FullName(), "version", version())
		defer func() { logs.Core().Info("command ends", "status", a.status) }()
		defer a.trace()()
		defer func() {
			if problem := recover(); problem != nil {
				a.report(diag.Panic(problem, debug.Stack(), cmd.FullName()))
			}
		}()
		if a.checkOutputs() && a.openJSONFile() {
			run(a)
		}
		if a.machine != nil {
			a.machine.End()
		}
		return nil
	}
	return c
}

// trace opens the command's span, and gives what ends it. Lost spans only warn, and not among a command's own output.
func (a *app) trace() (end func()) {
	var stop func(failed bool) error
	a.ctx, stop = telemetry.Start(a.ctx, a.env, strings.TrimPrefix(a.cmd.FullName(), "loam "), version())
	return func() {
		if err := stop(a.status == statusFailed); err != nil {
			_ = a.ui.Flush() // Main reports a write that failed
			_, _ = fmt.Fprintln(a.env.Stderr, "Warning: traces were not sent:", paint.Line(err.Error()))
		}
	}
}
