package cli

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
)

func recoverCommand(a *app) *cli.Command {
	return a.command(streaming(&cli.Command{
		Name: "recover", Usage: "list or settle what interrupted runs left pending", ArgsUsage: "[ADDRESS...]",
		UsageText: "loam recover [options]\nloam recover [options] ADDRESS [ID]\nloam recover [options] -retry [ADDRESS...]",
		// An ID may start with a dash.
		StopOnNthArg: new(1),
		Flags: editFlags(a, append(stateFileFlags(), inputFlag(), parallelismFlag(),
			boolFlag("retry", "let the creates be made again, as they have left no object"),
			boolFlag("keep-stored", "keep the stored state where an interrupted run's journal clashes with it"))...),
	}), runRecover)
}

func runRecover(a *app) {
	access := a.access("recover")
	access.KeepStored = a.cmd.Bool("keep-stored")
	access.Settling = true
	args := a.cmd.Args().Slice()
	switch {
	case a.cmd.Bool("retry"):
		withUnfinished(a, access, func(s *workdir.State) string {
			a.secrets.Add(s.SecretsOf(s.State()))
			settled, diags := project.Retry(s, args)
			if !a.report(diags) || len(settled) == 0 {
				return nothingPending
			}
			return "Settled, so that the next plan goes by the state alone:\n  " + strings.Join(settled, "\n  ")
		})
	case len(args) == 0:
		access.Planning = !access.KeepStored
		withUnfinished(a, access, func(s *workdir.State) string { return listUnfinished(s.State().Unfinished) })
	case len(args) <= 2:
		importPending(a, access, a.cmd.Args().Get(1))
	default:
		a.misuse("Give an address and the ID of its object, or -retry before the addresses that have none.")
	}
}

const nothingPending = "No operation is pending."

func withUnfinished(a *app, access workdir.Access, edit func(*workdir.State) (success string)) {
	if _, s, ok := a.openState(access); ok {
		closeEdit(a, s, func() string { return edit(s) })
	}
}

func listUnfinished(left state.Unfinished) string {
	if left.None() {
		return nothingPending
	}
	lines := []string{"Interrupted runs left no result for these:"}
	for _, p := range left.Pending {
		lines = append(lines, "  "+p.Describe())
	}
	for _, d := range left.Owed {
		lines = append(lines, "  "+diag.Printable(d.Action+" (to run at "+d.Cause+")"))
	}
	lines = append(lines, "")
	if slices.ContainsFunc(left.Pending, func(p state.Pending) bool { return p.Verb == state.Creating }) {
		lines = append(lines,
			"Look for the object of each create. If it exists, run `loam recover ADDRESS ID`. If not, run `loam recover -retry ADDRESS`.")
	}
	lines = append(lines, "An update or delete is settled when its object is next applied, and `loam plan` says how to run each action.")
	return strings.Join(lines, "\n")
}

func importPending(a *app, access workdir.Access, id string) {
	to, ok := instanceArgument(a)
	if !ok {
		return
	}
	dir, ok := a.openDir()
	if !ok {
		return
	}
	run, ok := a.takeCharge(project.Open(a.ctx, dir, a.runOptions(access)))
	if !ok {
		return
	}
	func() {
		defer a.closeRun(run)
		var diags hcl.Diagnostics
		to, diags = run.Recover(a.ctx, to, id)
		a.report(diags)
	}()
	if a.status == statusOK {
		a.ui.Note("State now holds " + to.String() + ". Run \"loam plan\" to compare it with its configuration.")
	}
}
