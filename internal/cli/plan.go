package cli

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/refactor"
	"github.com/loam-iac/loam/internal/project/workdir"
)

func planCommand(a *app) *cli.Command {
	return a.command(streaming(&cli.Command{
		Name: "plan", Aliases: []string{"preview"}, Usage: "show what applying would change",
		Flags: slices.Concat(planFlags(), a.runFlags(), estateFlags(), []cli.Flag{
			stateFlag(), handoffFlag(),
			stringFlag("out", "save the plan to `FILE`, to apply just that later"),
			stringFlag("generate-config-out", "write blocks for imports that have none to `FILE`, which must be new"),
			stringFlag("generate-moved-out",
				"write moved blocks for what the plan destroys and creates again to `FILE`, which must be new"),
			boolFlag("detailed-exitcode", "exit with 2 if there are changes"),
		}),
	}), func(a *app) { planOnly(a, plan.Normal) })
}

func planOnly(a *app, mode plan.Mode) {
	o, ok := planOptions(a, mode)
	if !ok {
		return
	}
	if a.wantsEstate() {
		planEstate(a, o)
		return
	}
	generated := a.cmd.String("generate-config-out")
	moved := a.cmd.String("generate-moved-out")
	run, ok := a.openRun(a.access(workdir.PlanOperation).ToPlan(), o)
	if !ok {
		return
	}
	defer a.closeRun(run)
	p, diags := run.Plan(a.ctx, o)
	progress{a, run}.Planned(p, diags)
	if p == nil {
		return
	}
	if o.GenerateConfig {
		writeGenerated(a, p, generated)
	}
	if moved != "" {
		writeMoved(a, p, moved)
	}
	path := a.cmd.String("out")
	saved := path != "" && a.report(run.Save(p, a.secrets.MaskDiagnostics(a.reported), path))
	if saved && !diags.HasErrors() && p.HasChanges() {
		a.ui.Note(fmt.Sprintf("Saved the plan to: %s\nTo make just these changes, run: loam apply %[1]q", path))
	}
	if a.status == statusOK && a.cmd.Bool("detailed-exitcode") && (p.HasChanges() || len(p.Deferred) > 0) {
		a.status = statusChanges
	}
}

func writeGenerated(a *app, p *plan.Plan, path string) {
	var text []byte
	for _, c := range p.Changes {
		if c.Importing != nil && c.Importing.Config != "" {
			text = append(text, "\n"+c.Importing.Config...)
		}
	}
	if text == nil {
		return
	}
	text = append([]byte("# Written by loam from the imported objects. Review it before you apply.\n"), text...)
	if !a.fail("Generated configuration cannot be saved", a.env.CreateFile(path, text)) {
		a.ui.Note("Wrote blocks for the imported objects to " + path + ". Review them, and plan again.")
	}
}

func writeMoved(a *app, p *plan.Plan, path string) {
	if len(p.Found) == 0 {
		a.ui.Note("No moves were found, so " + path + " was not written.")
	} else if !a.fail("Moved blocks cannot be saved", a.env.CreateFile(path, refactor.Text(p.Found))) {
		a.ui.Note("Wrote the moves to " + path + ". This plan does not have them: review them, and plan again.")
	}
}
