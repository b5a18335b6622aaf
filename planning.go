package loam

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/planfile"
	"github.com/loam-iac/loam/internal/project/workdir"
)

// PlanOptions shape a plan. The zero value plans to bring every object in line with the configuration.
type PlanOptions struct {
	// Destroy plans to delete every object.
	Destroy bool
	// RefreshOnly plans only to bring the state in line with what exists.
	RefreshOnly bool
	// SkipRefresh trusts the state, and reads no object.
	SkipRefresh bool
	// AllowDeferral leaves what cannot be planned yet, such as a count that is not known, for a later plan. See [Result.Complete].
	// It is always so for an estate, and while a variable is unknown.
	AllowDeferral bool

	// Targets takes in only these addresses and what they need. Excludes leaves out these and what needs them.
	// A list that is empty but not nil is refused, so that a search which found nothing does not plan everything.
	Targets, Excludes []string
	// Replace names resource instances to make anew, though they have not changed.
	Replace []string
}

func (o PlanOptions) internal(h *handle) (plan.Options, hcl.Diagnostics) {
	own := plan.Options{SkipRefresh: o.SkipRefresh}
	switch {
	case o.Destroy && o.RefreshOnly:
		return own, diag.Error(nil, invalidOptions, "A plan cannot be both Destroy and RefreshOnly.")
	case o.Targets != nil && len(o.Targets) == 0, o.Excludes != nil && len(o.Excludes) == 0:
		return own, diag.Error(nil, invalidOptions, "Targets or Excludes is an empty list. To plan everything, leave it nil.")
	case o.Destroy:
		own.Mode = plan.Destroy
	case o.RefreshOnly:
		own.Mode = plan.RefreshOnly
	}
	own.AllowDeferral = o.AllowDeferral || h.unknown != nil && own.Converges()
	var problems [4]error
	var replace []addr.Target
	own.Targets, problems[0] = parseTargets(o.Targets)
	own.Excludes, problems[1] = parseTargets(o.Excludes)
	replace, problems[2] = parseTargets(o.Replace)
	own.Replace, problems[3] = project.Replaceable(replace)
	return own, diag.Failure(invalidOptions, errors.Join(errors.Join(problems[:]...), project.CheckOptions(own)))
}

func parseTargets(addresses []string) (targets []addr.Target, _ error) {
	for _, text := range addresses {
		t, err := addr.ParseTarget(text)
		if err != nil {
			return nil, fmt.Errorf("%q is not an address: %w", text, err)
		}
		targets = append(targets, t)
	}
	return targets, nil
}

// Plan works out what applying would change. It holds the state's lock until it returns. With an error there is no plan.
func (r *Root) Plan(ctx context.Context, o PlanOptions) (*Plan, error) {
	var p *Plan
	err := r.handle().do(ctx, func(c *call) hcl.Diagnostics {
		planning, diags := o.internal(c.handle)
		if diags.HasErrors() {
			return diags
		}
		// In the wrong folder, a destroy would pass for done or, with a Store, delete all with no rule to stop it.
		if !config.NewParser(c.env).HasFiles(".") {
			return diag.Error(nil, "No configuration files",
				"%s has no .tf or .tofu files. Open the right folder or, to delete all that its state holds, put an empty main.tf there.",
				c.env.Dir)
		}
		access := c.access(workdir.PlanOperation).ToPlan()
		c.openRun(c.runOptions("", access).For(planning), func(run *project.Run) (diags hcl.Diagnostics) {
			p, diags = c.plan(run, planning)
			return diags
		})
		return nil
	})
	return unlessFailed(p, err)
}

func (c *call) plan(run *project.Run, o plan.Options) (*Plan, hcl.Diagnostics) {
	said := run.Check(c.ctx)
	if said.HasErrors() {
		return nil, said
	}
	made, diags := run.Plan(c.ctx, o)
	if made != nil {
		c.secrets.Add(made.Exposed)
	}
	said = diag.Tidy(append(said, diags...)) // validation and planning meet many of the same warnings
	if said.HasErrors() {
		return nil, said
	}
	saved, diags := run.Keep(made, c.secrets.MaskDiagnostics(said))
	return &Plan{ticket: c.ticket(false), saved: saved, dir: run.Dir}, append(said, diags...)
}

const cannotReadPlan = "Saved plan cannot be read"

// LoadPlan reads a file that [Plan.Save] or `loam plan -out` has written for this root. The path is from the root's folder.
func (r *Root) LoadPlan(ctx context.Context, path string) (*Plan, error) {
	var p *Plan
	err := r.handle().do(ctx, func(c *call) hcl.Diagnostics {
		data, err := planfile.Read(c.env, path)
		if err != nil {
			return diag.Failure(cannotReadPlan, err)
		}
		if planfile.IsEstate(data) {
			return diag.Error(nil, cannotReadPlan, "%s is the plan of an estate. Load it after OpenEstate.", path)
		}
		dir, ok := c.openDir()
		if !ok {
			return nil
		}
		saved, err := project.ReadSaved(c.ctx, dir, data)
		if err != nil {
			return diag.Failure(cannotReadPlan, fmt.Errorf("cannot read %s: %w", path, err))
		}
		p = &Plan{ticket: c.ticket(true), saved: saved}
		return saved.CheckOrigin(dir)
	})
	return unlessFailed(p, err)
}
