package cli

import (
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/engine/applier"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/planfile"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state/backend"
)

const applyOperation = workdir.ApplyOperation

func applyFlags(a *app) []cli.Flag {
	return slices.Concat(planFlags(), a.runFlags(), stateFileFlags(), estateFlags(), []cli.Flag{
		&cli.BoolFlag{Name: "auto-approve", Aliases: []string{"y", "yes"}, Usage: "apply without asking", Local: true},
		boolFlag("dry-run", "only show the plan"),
		boolFlag("suppress-forget-errors", "has no effect: a destroy that forgets objects succeeds without it"),
	})
}

func applyCommand(a *app) *cli.Command {
	return a.command(streaming(&cli.Command{
		Name: "apply", Usage: "plan and make the changes, or make those of a saved plan", ArgsUsage: "[PLANFILE]",
		Flags: slices.Concat(applyFlags(a), watchFlags(), []cli.Flag{handoffFlag(), lastPassFlag()}),
	}), runApply)
}

func runApply(a *app) {
	switch path := a.cmd.Args().First(); {
	case path != "":
		applySaved(a, path)
	case a.cmd.Args().Present():
		a.misuse("The name of the plan file is empty. To make a new plan and apply that, leave it out.")
	default:
		planAndApply(a, plan.Normal, a.cmd.Bool("auto-approve"))
	}
}

func destroyCommand(a *app) *cli.Command {
	return a.command(streaming(&cli.Command{
		Name: "destroy", Usage: "delete every object that state holds", Flags: applyFlags(a),
	}), func(a *app) { planAndApply(a, plan.Destroy, a.cmd.Bool("auto-approve")) })
}

func refreshCommand(a *app) *cli.Command {
	return a.command(streaming(&cli.Command{
		Name: "refresh", Usage: "bring state in line with what exists, without asking",
		Flags: slices.Concat(scopeFlags(), a.runFlags(), stateFileFlags()),
	}), func(a *app) { planAndApply(a, plan.RefreshOnly, true) })
}

func planAndApply(a *app, mode plan.Mode, approved bool) {
	if a.cmd.Bool("dry-run") {
		planOnly(a, mode)
		return
	}
	o, ok := planOptions(a, mode)
	if !ok {
		return
	}
	if a.cmd.IsSet("handoff") || a.cmd.Bool("last-pass") {
		applyJob(a, o)
		return
	}
	if !approved && a.cmd.Bool("json") {
		a.refuse("Approval is needed", "With -json nobody can be asked. Add -auto-approve, or apply a saved plan.")
		return
	}
	if a.wantsEstate() {
		applyEstate(a, o, approved)
		return
	}
	run, ok := a.openRun(a.access(applyOperation), o)
	if !ok {
		return
	}
	finishApply(a, run, func() applier.Result {
		options := project.ConvergeOptions{Options: o, Progress: progress{a, run}}
		result, diags := run.Converge(a.ctx, options, func(p *plan.Plan) bool { return approved || approve(a, run, p) })
		a.report(diags)
		return result
	})
}

func approve(a *app, run *project.Run, p *plan.Plan) bool {
	where := ""
	if workspace := run.Dir.Workspace; workspace != backend.DefaultWorkspace {
		where = ` in the workspace "` + workspace + `"`
	}
	return askApproval(a, p.Options, where)
}

// askApproval ends its question with where.
func askApproval(a *app, o plan.Options, where string) bool {
	if a.cmd.String("spec-file") == standardInput {
		a.refuse("Approval is needed", "Standard input holds the Spec, so nobody can be asked. Add -auto-approve, or apply a saved plan.")
		return false
	}
	if !a.interactive() {
		a.refuse("Approval is needed", "With input turned off nobody can be asked. Add -auto-approve, or apply a saved plan.")
		return false
	}
	question := [...]string{
		plan.Normal:      "Do you want to perform these actions",
		plan.Destroy:     "Do you really want to destroy all resources",
		plan.RefreshOnly: "Do you want to record these findings in state",
	}[o.Mode]
	if o.Mode == plan.Destroy && o.Partial() {
		question = "Do you really want to destroy these resources"
	}
	if !a.confirm(question + where + "?") {
		if o.Mode == plan.Destroy {
			a.ui.Note("Destroy cancelled.")
		} else {
			a.ui.Note("Apply cancelled.")
		}
		a.status = statusFailed
		return false
	}
	return true
}

// finishApply closes the run after some work. It claims success only once the state is stored.
func finishApply(a *app, run *project.Run, work func() applier.Result) {
	var result applier.Result
	func() {
		defer a.closeRun(run)
		result = work()
	}()
	if a.status == statusOK {
		a.ui.Applied(result.CriticalPath)
		a.ui.Outputs(result.Outputs)
		watch(a, run)
	}
}

func applySaved(a *app, path string) {
	for _, flag := range []string{"dry-run", "o", "root", "changed", "handoff", "last-pass"} {
		if a.cmd.IsSet(flag) {
			a.refuse(notWithSavedPlan, "-%s is for a plan that is yet to be made. To look at this one, use \"loam show\".", flag)
			return
		}
	}
	data, ok := readPlanFile(a, path)
	if !ok {
		return
	}
	if planfile.IsEstate(data) {
		applySavedEstate(a, path, data)
		return
	}
	dir, ok := a.openDir()
	if !ok {
		return
	}
	saved := readSaved(a, dir, path, data)
	if saved == nil || !fitsFlags(a, saved.Plan.Options) {
		return
	}
	a.parser = saved.Parser
	if run, ok := a.takeCharge(project.OpenSaved(a.ctx, dir, saved, a.runOptions(a.access(applyOperation)))); ok {
		finishApply(a, run, func() applier.Result {
			shown := progress{a, run}
			shown.Applying(saved.Plan)
			result, diags := run.Apply(a.ctx, saved.Plan)
			shown.Applied(result, diags)
			return result
		})
	}
	if a.status == statusOK && len(saved.Plan.Deferred) > 0 {
		a.ui.Note("Some changes were deferred. Plan again to make them.")
	}
}
