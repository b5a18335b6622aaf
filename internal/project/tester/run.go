package tester

import (
	"context"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/applier"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/planner"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/engine/validate"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/lang/program"
	"github.com/loam-iac/loam/internal/project/testfile"
	"github.com/loam-iac/loam/internal/provider/mock"
	"github.com/loam-iac/loam/internal/state"
)

// step is a run that is ready to be planned.
type step struct {
	*doubles
	run  *testfile.Run
	in   session.Input
	diff func(before, after cty.Value) string
	// inherited are the secrets that earlier runs have exposed.
	inherited *secret.Set
}

func (f *fileRun) run(ctx context.Context, run *testfile.Run) Result {
	s, diags := f.prepare(run)
	if !diags.HasErrors() {
		diags = append(diags, validate.Run(ctx, s.in)...)
	}
	if diags.HasErrors() {
		return Result{Status: Error, Diags: diags}
	}
	m := f.state(run.StateKey)
	from, refusal := m.startOf(s)
	if refusal != nil {
		return Result{Status: Error, Diags: append(diags, refusal...)}
	}
	s.matches = &f.matches // not before, as validation has no keys
	result := s.plan(ctx, from.state)
	// The peers differ on whether a mock's values are known in a plan, and tests are written for either.
	if result.Status == Error && s.withheld.Load() && ctx.Err() == nil {
		s.early = true
		if again := s.plan(ctx, from.state); again.Status != Error {
			result = again
		}
	}
	if stray := append(f.strayKeys(run), s.strayTargets(from.state, result.Plan)...); stray != nil {
		result.Status = Error
		result.Diags = append(result.Diags, stray...)
	}
	if !run.PlanOnly && result.Status == Pass {
		diags = append(diags, result.Diags...)
		f.willApply(m, s, from)
		result = s.apply(ctx, m, result.Plan)
	}
	f.passSecrets(result)
	result.Tree = s.in.Program.Tree
	result.Diags = append(diags, result.Diags...)
	return result
}

func (f *fileRun) prepare(run *testfile.Run) (*step, hcl.Diagnostics) {
	scope := f.newScope(run)
	given, diags := scope.bind(run.Variables)
	for name, input := range given {
		if !diags.HasErrors() && !value.Known(input.Value) {
			diags = append(diags, diag.Error(input.Range, "Value of a variable is not known",
				"%q depends on an output that a run with command = plan left unknown. Have that run apply.", name)...)
		}
	}
	diags = append(diags, unusedVariables(run, scope.tree)...)
	if diags.HasErrors() {
		return nil, diags
	}
	s := &step{diff: f.Diff, doubles: newDoubles(scope, run), run: run, in: f.Input, inherited: secret.NewSet(f.inheritance())}
	tree, more := s.rewrite(run)
	diags = append(diags, more...)
	if diags.HasErrors() {
		return nil, diags
	}
	s.in.Program, more = program.Compile(tree)
	s.in.Env.Overridden = s.overridden
	s.in.Doubles = s.doubles
	s.in.Providers = mock.Source{Source: s.in.Providers}
	s.in.Env.Inputs = func(v *config.Variable) (eval.Input, bool) {
		input, found := given[v.Name]
		return input, found
	}
	return s, append(diags, more...)
}

func unusedVariables(run *testfile.Run, tree *config.Tree) hcl.Diagnostics {
	read := map[string]bool{}
	for _, r := range assertionRefs(run.Asserts...).Refs {
		read[r.Name()] = true
	}
	var diags hcl.Diagnostics
	for name, attr := range run.Variables {
		if tree.Variables[name] == nil && !read[name] {
			diags = append(diags, diag.Warning(&attr.NameRange, "Value for undeclared variable",
				"The module under test has no variable %q.", name)...)
		}
	}
	return diags
}

// plan gives the result of a run that only plans. For another, Pass means that the plan is to be applied.
func (s *step) plan(ctx context.Context, from *state.State) Result {
	p, diags := planner.Plan(ctx, s.in, from.Clone(), s.run.Options)
	if p == nil {
		return Result{Status: Error, Diags: diags}
	}
	if s.run.PlanOnly {
		return s.judge(ctx, Result{Plan: p, Diags: diags}, p.Checks)
	}
	if !diags.HasErrors() {
		// Check blocks are judged once all is applied.
		return Result{Status: Pass, Plan: p, Diags: slices.DeleteFunc(diags, isCondition)}
	}
	for _, e := range s.run.Expected {
		if slices.ContainsFunc(diag.Errors(diags), func(d *hcl.Diagnostic) bool { return isCondition(d) && covers(e, diag.Address(d)) }) {
			diags = append(diags, diag.Warning(&e.Range, "Expected failure while planning",
				"%s failed as expected, but that left nothing to apply. Give the run command = plan.", e.Addr)...)
		}
	}
	return Result{Status: Error, Diags: diags}
}

func (s *step) apply(ctx context.Context, m *memory, p *plan.Plan) Result {
	if diags := m.borrow(p, &s.run.Range); diags != nil {
		return Result{Status: Error, Diags: diags}
	}
	s.dropActions(p)
	_, diags := applier.Apply(ctx, s.in, p, m.snapshot(), recorder{m, s})
	after := m.snapshot()
	return s.judge(ctx, Result{Plan: p, State: after, Diags: append(diags, forgotten(p)...)}, after.Checks)
}
