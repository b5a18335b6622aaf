package cli

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/workdir"
)

// runFlags are those of every command that calls providers on a locked state.
func (a *app) runFlags() []cli.Flag {
	return slices.Concat(a.variableFlags(), lockFlags(), []cli.Flag{
		inputFlag(), parallelismFlag(), showSensitiveFlag(),
		boolFlag("concise", "leave out the lines of progress"), summaryFlag(),
	})
}

func (a *app) runOptions(access workdir.Access) project.Options {
	observer := event.Observer{Report: a.event, Secrets: a.secrets}
	return project.Options{State: &access, Observer: observer, Parallelism: a.cmd.Int("parallelism"), Watcher: watcher(a.cmd)}
}

// openRun loads, locks and checks. The caller passes the result to closeRun.
func (a *app) openRun(access workdir.Access, o plan.Options) (*project.Run, bool) {
	dir, diags := a.readDir()
	if o.FromState {
		diags = diag.Soften(diags)
		dir.Inputs.Ask = nil
	}
	document, more := readSpec(a)
	if !a.report(append(diags, more...)) {
		return nil, false
	}
	options := a.runOptions(access).For(o)
	options.Spec = document
	run, ok := a.takeCharge(project.Open(a.ctx, dir, options))
	if !ok {
		return nil, false
	}
	if !locateIDs(a, run, o) {
		a.closeRun(run)
		return nil, false
	}
	a.checked = run.Check(a.ctx)
	if a.checked.HasErrors() {
		a.report(a.checked)
		a.closeRun(run)
		return nil, false
	}
	return run, true
}

// takeCharge reports how opening a run went. If it is open, a second interrupt ends its providers.
func (a *app) takeCharge(run *project.Run, diags hcl.Diagnostics) (*project.Run, bool) {
	if !a.report(diags) {
		return nil, false
	}
	abort := func() { _ = run.Providers.Close() } // the process ends next, whatever comes of this
	a.onAbort.Store(&abort)
	return run, true
}

func (a *app) closeRun(run *project.Run) bool { return a.report(run.Close()) }
