package cli

import (
	"errors"
	"io"
	"slices"

	"github.com/urfave/cli/v3"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/inspect"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/view"
	"github.com/loam-iac/loam/internal/view/console"
	"github.com/loam-iac/loam/internal/view/jsonw"
)

func consoleCommand(a *app) *cli.Command {
	return a.command(&cli.Command{
		Name: "console", Usage: "evaluate expressions against the configuration and state",
		Metadata: map[string]any{answersInJSON: true},
		Flags: slices.Concat(a.variableFlags(), lockFlags(), []cli.Flag{
			stateFlag(), jsonIntoFlag(), boolFlag("plan", "evaluate against a plan instead"),
			stringFlag("scope", "evaluate inside `MODULE`, such as module.app[0]"),
		}),
	}, runConsole)
}

func runConsole(a *app) {
	var scope addr.ModuleInstance
	if a.cmd.IsSet("scope") {
		var err error
		scope, err = addr.ParseModuleInstance(a.cmd.String("scope"))
		if err != nil {
			a.misuse("-scope takes the address of a module instance, such as module.app or module.app[0].")
			return
		}
	}
	dir, ok := a.openDir()
	if !ok {
		return
	}
	access := a.access("console")
	access.Write = false
	run, ok := a.takeCharge(project.Open(a.ctx, dir, project.Options{State: &access, Empty: true, Idle: true}))
	if !ok {
		return
	}
	defer a.closeRun(run)
	if !a.report(dir.Inputs.Check(run.Program.Tree.Variables, a.cmd.Bool("plan"))) {
		return
	}
	var inspector *inspect.Inspector
	if !a.cmd.Bool("plan") {
		for name, v := range run.Program.Tree.Variables {
			if _, given := dir.Inputs.For(v); !given && v.Default.Type() == cty.NilType {
				dir.Inputs.Fix(name, cty.DynamicVal)
			}
		}
		inspector = inspect.State(a.ctx, run.Input(), run.Current())
	} else if p, diags := run.Plan(a.ctx, plan.Options{}); a.report(diags) {
		inspector = inspect.Plan(a.ctx, run.Input(), p)
	} else {
		return
	}
	defer func() { _ = inspector.Close() }() // each fault was shown with the entry that met it
	// All that is needed has been read, and an open console must not keep the team out.
	if a.report(run.State.Store.Close()) && a.report(inspector.Enter(scope)) {
		converse(a, inspector)
	}
}

// converse answers entries. An error ends the command, unless someone is there to try again.
func converse(a *app, inspector *inspect.Inspector) {
	lines := console.Piped(a.lines)
	live := view.IsTerminal(a.env, a.stdin) && view.IsTerminal(a.env, a.env.Stdout)
	if live {
		lines = console.Terminal(a.stdin, a.env.Stdout)
	}
	for a.status == statusOK && a.ctx.Err() == nil {
		_ = a.ui.Flush() // Main reports a write that failed
		entry, err := lines.Entry()
		if errors.Is(err, io.EOF) || a.fail("Input cannot be read", err) {
			return
		}
		a.typed = entry
		if answer, diags := console.Answer(entry, inspector.Value); a.report(diags) {
			a.print([]byte(answer + "\n"))
			if a.machine != nil {
				a.machine.Message("console_result", answer, func(w *jsonw.Writer) { w.Key("result").String(answer) })
			}
		} else if live {
			a.status = statusOK
		}
	}
}
