package loam

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/applier"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/estate"
	"github.com/loam-iac/loam/internal/project/planfile"
	"github.com/loam-iac/loam/internal/project/rollout"
	"github.com/loam-iac/loam/internal/project/workdir"
)

// Estate is the roots at and below a folder, planned as one, as by `loam plan -all`. A root is a folder with a backend or cloud
// block, or one that loam.hcl names. One that reads another through terraform_remote_state is planned on what that one's outputs
// will be. Each call finds the roots anew. For the state or the schemas of one of them, [Open] its folder.
type Estate struct {
	h        *handle
	patterns []string
}

// OpenEstate is [Open] for an estate. With patterns, such as "envs/*", it takes only the roots whose paths match one.
// Every root gets the options, and each variable must be declared by at least one.
func OpenEstate(ctx context.Context, folder string, o Options, patterns ...string) (*Estate, error) {
	switch {
	case o.Store != nil:
		return nil, errorOf(diag.Error(nil, invalidOptions, "A Store keeps one state, and each root of an estate has its own."))
	case patterns != nil && len(patterns) == 0:
		return nil, errorOf(diag.Error(nil, invalidOptions, "The list of patterns is empty. To take all roots, give none at all."))
	}
	h, err := newHandle(ctx, folder, o)
	if err != nil {
		return nil, err
	}
	return &Estate{h, slices.Clone(patterns)}, nil
}

func (e *Estate) handle() *handle {
	if e == nil {
		return nil
	}
	return e.h
}

// Close is [Root.Close] for every root.
func (e *Estate) Close() error {
	e.handle().close()
	return nil
}

func (c *call) opener() *estate.Opener { return estate.NewOpener(c.env, c.started, c.variables) }

// survey finds the roots, and picks those that were asked for. Overrides are backend settings for each.
func (e *Estate) survey(c *call, overrides []string) (_ *estate.Estate, picked []*estate.Root, ok bool) {
	found, diags := c.opener().Survey(c.ctx, overrides)
	if !c.report("", diags) {
		return nil, nil, false
	}
	if e.patterns == nil {
		for _, note := range found.PassedOver() {
			c.report("", diag.Warning(nil, "Folders are passed over", "%s", note))
		}
	}
	picked, err := found.Pick(e.patterns)
	return found, picked, c.report("", diag.Failure(invalidOptions, err))
}

// Init is [Root.Init] for every root, side by side. Files in BackendConfig are named from the estate's folder.
func (e *Estate) Init(ctx context.Context, o InitOptions) error {
	return e.handle().do(ctx, func(c *call) hcl.Diagnostics {
		if !c.report("", o.check(c.handle)) {
			return nil
		}
		found, picked, ok := e.survey(c, o.BackendConfig)
		if !ok {
			return nil
		}
		rollout.New(c.ctx, rollout.Settings{}).Each(picked, func(root *estate.Root) {
			dir, diags := found.Reopen(root)
			describeStates(dir)
			if !o.SkipBackend {
				diags = append(diags, root.Sharing...)
			}
			if c.ctx.Err() != nil {
				diags = notBegun()
			}
			own := o
			own.BackendConfig = found.OverridesFor(dir.Env, o.BackendConfig)
			if c.report(root.Path, diags) {
				c.initialize(root.Path, dir, own)
			}
		})
		return nil
	})
}

// Plan plans the roots, each after those that it reads. If any of them fails, there is no plan.
// Targets, Excludes and Replace are for one root, and are refused.
func (e *Estate) Plan(ctx context.Context, o PlanOptions) (*EstatePlan, error) {
	var p *EstatePlan
	err := e.handle().do(ctx, func(c *call) hcl.Diagnostics {
		planning, diags := o.internal(c.handle)
		if diags.HasErrors() {
			return diags
		}
		if planning.Partial() || planning.Replace != nil {
			return diag.Error(nil, invalidOptions, "Targets, Excludes and Replace are for one root. Open that root's folder.")
		}
		found, picked, ok := e.survey(c, nil)
		if !ok {
			return nil
		}
		for _, root := range picked {
			describeStates(root.Dir)
		}
		r := c.rollout(&estateProgress{call: c})
		defer func() { c.report("", r.Close()) }()
		whole, diags := r.Plan(rollout.Request{Estate: found, Options: planning, Picked: picked})
		if whole == nil {
			return diags
		}
		c.learnSecrets(whole)
		for _, part := range whole.Parts {
			c.report(part.Path, part.Diags)
		}
		p = &EstatePlan{ticket: c.ticket(false), whole: whole, estate: found}
		return append(diags, whole.Diags...)
	})
	return unlessFailed(p, err)
}

// LoadPlan reads a file that [EstatePlan.Save] or `loam plan -all -out` has written. The path is from the estate's folder.
// A plan with a root that the estate's patterns leave out is refused.
func (e *Estate) LoadPlan(ctx context.Context, path string) (*EstatePlan, error) {
	var p *EstatePlan
	err := e.handle().do(ctx, func(c *call) hcl.Diagnostics {
		data, err := planfile.Read(c.env, path)
		if err != nil {
			return diag.Failure(cannotReadPlan, err)
		}
		if !planfile.IsEstate(data) {
			return diag.Error(nil, cannotReadPlan, "%s is not the plan of an estate.", path)
		}
		whole, faults, err := rollout.Read(c.ctx, c.opener(), data)
		if err != nil {
			return diag.Failure(cannotReadPlan, fmt.Errorf("cannot read %s: %w", path, err))
		}
		for _, part := range whole.Parts {
			describeStates(part.Dir)
			if !e.takes(part.Path) {
				c.report(part.Path, diag.Error(nil, "Saved plan is for other roots", "No pattern of the estate takes this one in."))
			}
		}
		p = &EstatePlan{ticket: c.ticket(true), whole: whole}
		return faults
	})
	return unlessFailed(p, err)
}

func (e *Estate) takes(path string) bool {
	matches := func(pattern string) bool { return pattern == path || estate.Matches(pattern, path) }
	return e.patterns == nil || slices.ContainsFunc(e.patterns, matches)
}

// Apply is [Root.Apply] for every root of a plan. All are checked for staleness before any is changed. A root that reads another
// is planned again once that is applied, and goes on only if it would do no more than the plan showed.
//
// A failure skips only the roots that read the one which failed. So there can be results, by path, beside an error.
func (e *Estate) Apply(ctx context.Context, p *EstatePlan) (map[string]*Result, error) {
	var results map[string]*Result
	err := e.handle().do(ctx, func(c *call) hcl.Diagnostics {
		return p.held().redeem(c, func() hcl.Diagnostics {
			results = c.applyEstate(p)
			if c.ctx.Err() != nil {
				return diag.Error(nil, "Apply was interrupted", "What had been done is recorded. Plan again to see what is left.")
			}
			return nil
		})
	})
	return results, err
}

func (c *call) applyEstate(p *EstatePlan) map[string]*Result {
	c.learnSecrets(p.whole)
	for _, part := range p.whole.Parts {
		if part.Planned() && !c.report(part.Path, part.Saved.CheckAlone(cannotApply)) {
			return nil
		}
	}
	progress := &estateProgress{call: c, ticket: p.ticket, outputs: map[string]map[string]Output{}}
	r := c.rollout(progress)
	defer func() { c.report("", r.Close()) }()
	results := map[string]*Result{}
	for _, o := range r.Apply(p.whole) {
		switch {
		case o.Applied:
			results[o.Path] = &Result{Outputs: progress.outputs[o.Path], Complete: !o.Unfinished() && o.Waiting == 0}
		case !o.Failed:
			c.report(o.Path, diag.Error(nil, "Root was not applied", "%s: %s.", o.Path, o.WhyNotApplied()))
		}
	}
	return results
}

func (c *call) learnSecrets(whole *rollout.Plan) {
	for _, part := range whole.Parts {
		if own := part.Plan(); own != nil {
			c.secrets.Add(own.Exposed)
		}
	}
}

func (c *call) rollout(progress *estateProgress) *rollout.Rollout {
	return rollout.New(c.ctx, rollout.Settings{
		Run:      func(root string) project.Options { return c.runOptions(root, c.access(workdir.ApplyOperation)) },
		Progress: progress,
	})
}

// estateProgress is the rollout.Progress of a call.
type estateProgress struct {
	call   *call
	ticket *ticket

	mu      sync.Mutex
	outputs map[string]map[string]Output
}

func (*estateProgress) Planned(*rollout.Plan) {}
func (*estateProgress) Note(string)           {}

func (s *estateProgress) Applying(*rollout.Plan) { s.ticket.spent = true }

func (s *estateProgress) RootApplying(_ *rollout.Part, p *plan.Plan) { s.call.secrets.Add(p.Exposed) }

func (s *estateProgress) RootApplied(part *rollout.Part, result applier.Result, diags hcl.Diagnostics) {
	s.call.report(part.Path, diags)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outputs[part.Path] == nil { // a last pass changes no output
		s.outputs[part.Path] = outputsOf(result.Outputs, s.call.secrets)
	}
}
