// Package cli is the command line: flags in, exit status out.
package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime/debug"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/completion"
	"github.com/loam-iac/loam/internal/config"
	"github.com/loam-iac/loam/internal/console"
	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/inputs"
	"github.com/loam-iac/loam/internal/logs"
	"github.com/loam-iac/loam/internal/telemetry"
	"github.com/loam-iac/loam/internal/testfile"
	"github.com/loam-iac/loam/internal/view"
	"github.com/loam-iac/loam/internal/view/paint"
	"github.com/loam-iac/loam/internal/workdir"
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
	stdout, stderr io.Writer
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

	// The rest is set once the command is known.
	ctx context.Context
	cmd *cli.Command
	ui  view.UI
	// checked holds the warnings of validation until they can be shown with those of the plan.
	checked hcl.Diagnostics
	// onAbort, if set, is called when a second interrupt is about to end the process.
	onAbort abortHook
}

// Main runs the command that the process's arguments name, and gives its exit status.
func Main() int {
	a := &app{stdout: os.Stdout, stderr: os.Stderr, parser: config.NewParser()}
	a.prompter = newPrompter(os.Stdin)
	a.ui = view.Human(a.viewOptions())
	if words, asked := completion.Request(); asked {
		a.complete(words)
		return a.status
	}
	if err := logs.Start(); err != nil {
		_, _ = fmt.Fprintln(a.stderr, "Warning:", paint.Line(err.Error()))
	}
	args, err := a.prepare(os.Args[1:])
	if err == nil {
		ctx, stop := a.watchInterrupts()
		defer stop()
		err = a.root().Run(ctx, append([]string{"loam"}, args...))
	}
	a.fail("Invalid command line", err)
	if err := a.ui.Flush(); err != nil {
		_, _ = fmt.Fprintln(a.stderr, "Error: the output cannot be written:", err) // nowhere is left to report a failure of this
		return statusFailed
	}
	return a.status
}

// command completes a command that runs a function and takes from least to most arguments, or any more if most is negative.
func (a *app) command(c *cli.Command, least, most int, run func()) *cli.Command {
	c.Flags = append(c.Flags, messageFlags()...)
	c.Action = func(ctx context.Context, cmd *cli.Command) error {
		a.ctx, a.cmd = ctx, cmd
		a.ui = a.chooseView()
		if n := cmd.NArg(); n < least || most >= 0 && n > most {
			return wrongArguments(cmd, n < least)
		}
		slog.Info("command starts", "command", cmd.FullName(), "version", version())
		defer func() { slog.Info("command ends", "status", a.status) }()
		defer a.trace()()
		defer func() {
			if problem := recover(); problem != nil {
				a.report(diag.Panic(problem, debug.Stack(), cmd.FullName()))
			}
		}()
		run()
		return nil
	}
	return c
}

func (a *app) chooseView() view.UI {
	o := a.viewOptions()
	switch {
	case a.cmd.Metadata[streamsJSON] == nil:
		// The command's answer may be piped or saved, as a state is, so nothing else goes with it.
		o.Out, o.Concise, o.Live = a.stderr, true, o.Live && view.IsTerminal(a.stderr)
	case a.cmd.Bool("json"):
		return view.JSON(o)
	}
	return view.Human(o)
}

// trace opens the command's span, and gives what ends it. Lost spans only warn, and not among a command's own output.
func (a *app) trace() (end func()) {
	var stop func(failed bool) error
	a.ctx, stop = telemetry.Start(a.ctx, strings.TrimPrefix(a.cmd.FullName(), "loam "), version())
	return func() {
		if err := stop(a.status == statusFailed); err != nil {
			_ = a.ui.Flush() // Main reports a write that failed
			_, _ = fmt.Fprintln(a.stderr, "Warning: traces were not sent:", paint.Line(err.Error()))
		}
	}
}

// streamsJSON, in a command's Metadata, has -json choose the stream of messages rather than a document of its own.
const streamsJSON = "streams JSON"

func streaming(c *cli.Command) *cli.Command {
	c.Metadata = map[string]any{streamsJSON: true}
	c.Flags = append(c.Flags, jsonFlag())
	return c
}

func (a *app) viewOptions() view.Options {
	o := view.Options{Out: a.stdout, Err: a.stderr, Source: a.source, Version: version(), Color: view.WantsColor(!view.IsTerminal(a.stderr))}
	if c := a.cmd; c != nil {
		o.Color = view.WantsColor(c.Bool("no-color") || c.Bool("no-style"))
		if c.IsSet("o") {
			o.Out = a.stderr
		}
		o.Live = view.IsTerminal(o.Out) && os.Getenv("TF_IN_AUTOMATION") == ""
		o.Concise, o.CompactWarnings = c.Bool("concise"), c.Bool("compact-warnings")
		o.EveryWarning = c.IsSet("consolidate-warnings") && !c.Bool("consolidate-warnings")
		o.EveryError = c.IsSet("consolidate-errors") && !c.Bool("consolidate-errors")
		o.ShowSensitive, o.Summary = c.Bool("show-sensitive"), c.Bool("summary")
	}
	return o
}

// source gives diagnostics no text from files of variables or backend settings, which is where secrets are kept.
func (a *app) source(name string) []byte {
	if name == console.InputName {
		return []byte(a.typed)
	}
	if testfile.HoldsTests(name) {
		return a.parser.Sources()[name]
	}
	return a.parser.ModuleSources()[name]
}

// report shows diagnostics, and reports whether they were free of errors. An error makes the command fail.
func (a *app) report(diags hcl.Diagnostics) bool {
	if diags = a.wanted(diags); len(diags) > 0 {
		a.ui.Diagnostics(diags)
	}
	if diags.HasErrors() {
		a.status = statusFailed
	}
	return !diags.HasErrors()
}

// fail reports an error under a summary, and whether there was one.
func (a *app) fail(summary string, err error) bool {
	return err != nil && !a.report(diag.Failure(summary, err))
}

// refuse makes the command fail.
func (a *app) refuse(summary, detail string, args ...any) {
	a.report(diag.Error(nil, summary, detail, args...))
}

// misuse refuses a command line.
func (a *app) misuse(detail string, args ...any) { a.refuse("Invalid command line", detail, args...) }

// print writes a command's own answer, after all that the view has pending.
func (a *app) print(text []byte) {
	_ = a.ui.Flush() // Main reports a write that failed
	_, err := a.stdout.Write(text)
	a.fail("Output cannot be written", err)
}

// openDir reads the working folder, as the command's flags have it.
func (a *app) openDir() (*workdir.Dir, hcl.Diagnostics) {
	dir, diags := workdir.Open(a.cwd, a.parser, a.variables)
	dir.StateFiles = workdir.StateFiles{State: a.cmd.String("state"), StateOut: a.cmd.String("state-out"), Backup: a.cmd.String("backup")}
	if a.interactive() {
		dir.Inputs.Ask = a.askVariable
	}
	return dir, diags
}

// openState opens the state with no more of the configuration than its backend and encryption. The caller closes it.
func (a *app) openState(access workdir.Access) (*workdir.Dir, *workdir.State, bool) {
	dir, diags := a.openDir()
	if !a.report(diags) {
		return nil, nil, false
	}
	s, ok := a.openStateIn(dir, access)
	return dir, s, ok
}

// openStateIn takes a file that -state names for the state, whatever the backend.
func (a *app) openStateIn(dir *workdir.Dir, access workdir.Access) (*workdir.State, bool) {
	settings, diags := a.parser.Settings(".")
	if !a.report(diags) {
		return nil, false
	}
	if dir.StateFiles.State == "" {
		s, diags := dir.OpenState(a.ctx, settings, access)
		return s, a.report(diags)
	}
	keys, diags := dir.Keys(a.ctx, settings)
	if !a.report(diags) {
		return nil, false
	}
	s, diags := dir.OpenStateAt(a.ctx, workdir.Backend{}, dir.Workspace, keys, access)
	return s, a.report(diags)
}
