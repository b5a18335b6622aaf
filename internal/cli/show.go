package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/config"
	"github.com/loam-iac/loam/internal/engine"
	"github.com/loam-iac/loam/internal/planfile"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/view/jsonplan"
	"github.com/loam-iac/loam/internal/view/report"
	"github.com/loam-iac/loam/internal/workdir"
)

func (a *app) showCommand() *cli.Command {
	return a.command(&cli.Command{
		Name: "show", Usage: "show the state, a state file or a saved plan", ArgsUsage: "[FILE]",
		Flags: append(a.variableFlags(), showSensitiveFlag(),
			boolFlag("json", "write JSON for programs to read"),
			boolFlag("state", "show the current state, as is done with no file"),
			stringFlag("plan", "show the saved plan in `FILE`"),
		),
	}, 0, 1, a.runShow)
}

func (a *app) runShow() {
	path := a.cmd.Args().First()
	if a.cmd.IsSet("plan") {
		path = a.cmd.String("plan")
	}
	if path == "" {
		if dir, s, ok := a.openState(workdir.Access{}); ok {
			defer func() { a.report(s.Close()) }()
			a.showState(dir, s.State())
		}
		return
	}
	dir, diags := a.openDir()
	if !a.report(diags) {
		return
	}
	saved, err := engine.ReadSaved(a.ctx, dir, path)
	if errors.Is(err, planfile.ErrNotPlan) && !a.cmd.IsSet("plan") {
		a.showStateFile(dir, path)
	} else if !a.fail("Saved plan cannot be read", err) {
		a.showPlan(saved)
	}
}

func (a *app) showPlan(saved *engine.Saved) {
	if a.cmd.Bool("json") {
		a.fail("Plan cannot be shown", jsonplan.Plan(a.stdout, saved.Plan, saved.Tree, config.TofuVersion))
	} else {
		a.ui.Plan(saved.Plan, saved.Tree)
	}
}

func (a *app) showStateFile(dir *workdir.Dir, path string) {
	data, err := os.ReadFile(path)
	var s *state.State
	if err == nil {
		s, err = state.Decode(data)
	}
	if err != nil {
		a.fail("File cannot be shown", fmt.Errorf("%s is neither a saved plan nor a state: %w", path, err))
		return
	}
	a.showState(dir, s)
}

func (a *app) showState(dir *workdir.Dir, s *state.State) {
	schemas, err := engine.StateSchemas(a.ctx, dir, s)
	if a.fail("Provider is not available", err) {
		return
	}
	if a.cmd.Bool("json") {
		a.fail("State cannot be shown", jsonplan.State(a.stdout, s, schemas, config.TofuVersion))
		return
	}
	text, err := report.State(s, schemas, a.reportOptions())
	if !a.fail("State cannot be shown", err) {
		a.print(text)
	}
}

func (a *app) reportOptions() report.Options {
	o := a.viewOptions()
	return report.Options{Color: o.Color, ShowSensitive: o.ShowSensitive, Summary: o.Summary}
}
