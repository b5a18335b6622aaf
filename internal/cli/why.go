package cli

import (
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/project/estate"
	"github.com/loam-iac/loam/internal/project/planfile"
	"github.com/loam-iac/loam/internal/project/rollout"
	"github.com/loam-iac/loam/internal/project/spec"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/view/report"
	"github.com/loam-iac/loam/internal/view/why"
)

func whyCommand(a *app) *cli.Command {
	return a.command(&cli.Command{
		Name: "why", Usage: "explain a change, and what else it sets off", ArgsUsage: "ADDRESS [PLANFILE]",
		Flags: slices.Concat(planFlags(), a.variableFlags(), estateFlags(), []cli.Flag{
			inputFlag(), parallelismFlag(), stateFlag(), jsonFlag(),
		}),
	}, runWhy)
}

func runWhy(a *app) {
	target, err := parseTarget(a.cmd, a.cmd.Args().First())
	if a.fail("Invalid command line", err) {
		return
	}
	var data []byte
	path := a.cmd.Args().Get(1)
	if path != "" {
		var ok bool
		if data, ok = readPlanFile(a, path); !ok {
			return
		}
	}
	if planfile.IsEstate(data) || path == "" && a.wantsEstate() {
		whyEstate(a, target, path, data)
		return
	}
	p := planToExplain(a, path, data)
	if p == nil {
		return
	}
	if isID(target.Instance()) {
		i := slices.IndexFunc(p.Changes, func(c *plan.Change) bool { return spec.ID(c.Addr.Instance) == target.Key.Str })
		if i < 0 {
			a.misuse("%q is not an address, nor the id of a resource in the plan.", target.Key.Str)
			return
		}
		target = addr.Target(p.Changes[i].Addr.Instance)
	}
	answer, err := why.Why(p, target)
	switch {
	case a.fail("No change to explain", err):
	case a.cmd.Bool("json") || a.cmd.IsSet("o"):
		a.printAbout(answer.JSON(), p)
	default:
		a.printAbout(answer.Text(a.viewOptions().Color), p)
	}
}

// planToExplain reads a saved plan or, with no path, makes one without taking the lock. It is nil after an error.
func planToExplain(a *app, path string, data []byte) *plan.Plan {
	if path != "" {
		dir, ok := a.openDir()
		if !ok {
			return nil
		}
		saved := readSaved(a, dir, path, data)
		if saved == nil || !fitsFlags(a, saved.Plan.Options) {
			return nil
		}
		return saved.Plan
	}
	o, ok := planOptions(a, plan.Normal)
	if !ok {
		return nil
	}
	run, ok := a.openRun(workdir.Access{}, o)
	if !ok {
		return nil
	}
	defer a.closeRun(run)
	p, diags := run.Plan(a.ctx, o)
	if !a.report(diags) {
		return nil
	}
	return p
}

// whyEstate takes -root to say in which roots the address is meant. All are planned, so that its causes can be followed.
func whyEstate(a *app, target addr.Target, path string, data []byte) {
	whole := estateToExplain(a, path, data)
	if whole == nil {
		return
	}
	patterns := a.cmd.StringSlice("root")
	var roots []string
	for _, part := range whole.Parts {
		meant := len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
			return estate.Matches(pattern, part.Path)
		})
		if meant && part.Planned() {
			roots = append(roots, part.Path)
		}
	}
	if roots == nil && len(patterns) > 0 {
		a.misuse("-root matches no root that has a plan.")
		return
	}
	answer, err := report.Causes(whole).Why(roots, target)
	switch {
	case a.fail("No change to explain", err):
	case a.cmd.Bool("json"):
		a.printAbout(answer.JSON(), whole.Plans()...)
	default:
		a.printAbout(answer.Text(a.viewOptions().Color), whole.Plans()...)
	}
}

// estateToExplain is planToExplain for several roots.
func estateToExplain(a *app, path string, data []byte) *rollout.Plan {
	if path != "" {
		whole, _, ok := readEstate(a, path, data)
		if !ok || !fitsEstateFlags(a, whole) {
			return nil
		}
		return whole
	}
	o, ok := planOptions(a, plan.Normal)
	if !ok {
		return nil
	}
	p, ok := pickRoots(a, nil, nil)
	if !ok {
		return nil
	}
	shown := newEstateProgress(a, workdir.Access{})
	shown.know(p.Estate)
	whole, diags := shown.rollout.Plan(p.request(o))
	if a.report(diags) {
		shown.reportFaults(whole)
	}
	return whole
}
