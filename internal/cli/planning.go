package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/bom"
	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/engine"
	"github.com/loam-iac/loam/internal/event"
	"github.com/loam-iac/loam/internal/plan"
	"github.com/loam-iac/loam/internal/workdir"
)

// runFlags are those of every command that calls providers on a locked state.
func (a *app) runFlags() []cli.Flag {
	return slices.Concat(a.variableFlags(), lockFlags(), []cli.Flag{
		inputFlag(), parallelismFlag(), showSensitiveFlag(),
		boolFlag("concise", "leave out the lines of progress"), summaryFlag(),
	})
}

func scopeFlags() []cli.Flag {
	return []cli.Flag{
		listFlag("target", "take in only `ADDRESS` and what it needs"),
		listFlag("target-file", "read targets from `FILE`, one on each line"),
		listFlag("exclude", "leave out `ADDRESS` and what needs it"),
		listFlag("exclude-file", "read exclusions from `FILE`, one on each line"),
		&cli.StringFlag{Name: "ordering", Value: "instance", Usage: "order by `GRAIN`: instance, or block as Terraform and OpenTofu do", Local: true},
	}
}

// planFlags shape a plan.
func planFlags() []cli.Flag {
	return append(slices.Concat(scopeFlags(), specFlags()),
		boolFlag("destroy", "plan to delete every object"),
		boolFlag("from-state", "destroy what state holds, even if the configuration is gone or broken"),
		boolFlag("refresh-only", "only bring state in line with what exists"),
		onFlag("refresh", "read each object before planning"),
		boolFlag("minimal-refresh", "read only the objects that would change"),
		listFlag("replace", "replace the instance at `ADDRESS`"),
		listFlag("invoke", "run the action at `ADDRESS`, and nothing else"),
		boolFlag("allow-deferral", "leave what cannot be planned yet for a later round"),
	)
}

// planOptions reads the flags that shape a plan.
func (a *app) planOptions(mode plan.Mode) (plan.Options, bool) {
	c := a.cmd
	o := plan.Options{
		Mode: mode, SkipRefresh: c.IsSet("refresh") && !c.Bool("refresh"), MinimalRefresh: c.Bool("minimal-refresh"),
		BlockOrdering: c.String("ordering") == "block", AllowDeferral: c.Bool("allow-deferral"), FromState: c.Bool("from-state"),
		GenerateConfig: c.String("generate-config-out") != "", IgnoreFields: ignoredFields(c),
	}
	if c.Bool("destroy") {
		o.Mode = plan.Destroy
	} else if c.Bool("refresh-only") && mode == plan.Normal {
		o.Mode = plan.RefreshOnly
	}
	var problems [5]error
	var replace []addr.Target
	o.Targets, problems[0] = a.addresses("target")
	o.Excludes, problems[1] = a.addresses("exclude")
	o.Invoke, problems[2] = a.addresses("invoke")
	replace, problems[3] = a.addresses("replace")
	for _, t := range replace {
		if o.Replace = append(o.Replace, t.Instance()); t.IsModule() || t.Mode != addr.Managed {
			problems[3] = fmt.Errorf("-replace takes an instance of a managed resource, and %s is not one", t)
		}
	}
	problems[4] = a.conflict(o)
	return o, !a.fail("Invalid command line", errors.Join(problems[:]...))
}

func (a *app) conflict(o plan.Options) error {
	c := a.cmd
	switch ordering := c.String("ordering"); {
	case ordering != "instance" && ordering != "block":
		return fmt.Errorf("-ordering is instance or block, not %q", ordering)
	case o.Mode == plan.Destroy && c.Bool("refresh-only"):
		return errors.New("a destroy cannot be -refresh-only")
	case o.Mode == plan.RefreshOnly && (o.SkipRefresh || o.MinimalRefresh):
		return errors.New("-refresh-only reads every object, so it does not go with -refresh=false or -minimal-refresh")
	case o.Mode != plan.Normal && (len(o.Replace) > 0 || o.GenerateConfig):
		return errors.New("-replace and -generate-config-out do not go with a destroy or -refresh-only")
	case len(o.Targets) > 0 && len(o.Excludes) > 0:
		return errors.New("-target and -exclude cannot be used together")
	case len(o.Invoke) > 0 && (o.Mode == plan.Destroy || len(o.Targets)+len(o.Excludes)+len(o.Replace) > 0):
		return errors.New("-invoke runs actions and nothing else, so it does not go with a destroy, -target, -exclude or -replace")
	case c.IsSet("o") && c.Bool("json"):
		return errors.New("-o json and -json are two formats; choose one")
	case o.FromState && o.Mode != plan.Destroy:
		return errors.New("-from-state is only for a destroy")
	}
	return nil
}

// addresses reads a flag and its -file form.
func (a *app) addresses(flag string) ([]addr.Target, error) {
	var targets []addr.Target
	for _, text := range a.cmd.StringSlice(flag) {
		t, err := a.parseTarget(text)
		if err != nil {
			return nil, fmt.Errorf("-%s=%s is not an address: %w", flag, text, err)
		}
		targets = append(targets, t)
	}
	for _, name := range a.cmd.StringSlice(flag + "-file") {
		data, err := os.ReadFile(name)
		if err != nil {
			return nil, fmt.Errorf("-%s-file cannot be read: %w", flag, err)
		}
		before := len(targets)
		for i, line := range strings.Split(string(bom.Trim(data)), "\n") {
			if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
				continue
			}
			t, err := a.parseTarget(line)
			if err != nil {
				return nil, fmt.Errorf("%s:%d is not an address: %w", name, i+1, err)
			}
			targets = append(targets, t)
		}
		// A script that finds nothing to target must not get a plan of everything.
		if len(targets) == before && flag == "target" {
			return nil, fmt.Errorf("%s names no target; to plan everything, leave -target-file out", name)
		}
	}
	return targets, nil
}

func (a *app) runOptions(access workdir.Access) engine.Options {
	return engine.Options{State: &access, Observer: event.Observer{Report: a.event}, Parallelism: a.cmd.Int("parallelism"), Watcher: a.watcher()}
}

var stages = map[event.Stage]string{event.Start: "start", event.Done: "done", event.Failed: "failed"}

func (a *app) event(e event.Event) {
	if slog.Default().Enabled(a.ctx, slog.LevelDebug) && e.Stage != event.Output {
		slog.Debug("progress", "address", e.Addr.String(), "operation", e.Op, "stage", stages[e.Stage], "elapsed", e.Elapsed)
	}
	a.ui.Event(e)
}

// openRun loads, locks and checks. The caller passes the result to closeRun.
func (a *app) openRun(access workdir.Access, o plan.Options) (*engine.Run, bool) {
	dir, diags := a.openDir()
	if o.FromState {
		diags, dir.Inputs.Ask = diag.Soften(diags), nil
	}
	document, more := a.readSpec()
	if !a.report(append(diags, more...)) {
		return nil, false
	}
	options := a.runOptions(access)
	options.Spec = document
	options.Salvage, options.Empty = o.FromState, o.Mode != plan.Normal
	run, diags := engine.Open(a.ctx, dir, options)
	if !a.adopt(run, diags) {
		return nil, false
	}
	if !a.locateIDs(run, o) {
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

// adopt takes charge of a run that has just been opened, if it was.
func (a *app) adopt(run *engine.Run, diags hcl.Diagnostics) bool {
	if !a.report(diags) {
		return false
	}
	abort := func() { _ = run.Providers.Close() } // the process ends next, whatever comes of this
	a.onAbort.Store(&abort)
	return true
}

func (a *app) closeRun(run *engine.Run) bool { return a.report(run.Close()) }

// plan plans, and shows the result. After errors the plan is incomplete, or nil.
func (a *app) plan(run *engine.Run, o plan.Options) (p *plan.Plan, ok bool) {
	p, diags := run.Plan(a.ctx, o)
	if p != nil && (!p.Errored || slices.ContainsFunc(p.Changes, func(c *plan.Change) bool { return c.Action != plan.NoOp })) {
		a.ui.Plan(p, run.Program.Tree)
	}
	a.showSteps(p)
	// Validation and planning meet many of the same warnings.
	diags, a.checked = diag.Tidy(append(a.checked, diags...)), nil
	return p, a.report(diags)
}
