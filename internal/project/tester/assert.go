package tester

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/check"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/lang/ref"
)

func assertionRefs(rules ...*config.Rule) *ref.Set {
	refs := newRefs()
	refs.Bind("output")
	for _, rule := range rules {
		refs.Expr(rule.Condition, rule.Message)
	}
	return refs
}

// assertionContext has all of the module under test, and the test's own variables and outputs.
func (s *step) assertionContext(rule *config.Rule, seen sight) (*hcl.EvalContext, hcl.Diagnostics) {
	refs := assertionRefs(rule)
	variables := map[string]cty.Value{}
	var diags hcl.Diagnostics
	refs.Refs = slices.DeleteFunc(refs.Refs, func(r ref.Ref) bool {
		if r.Kind != ref.Variable || s.scope.tree.Variables[r.Name()] != nil {
			return false
		}
		v, more := s.scope.variable(r)
		variables[r.Name()] = seen.variable(r.Name(), v)
		diags = append(diags, more...)
		return true
	})
	module, more := seen.inspector.Context(refs)
	// Failed conditions have been judged already.
	diags = append(diags, slices.DeleteFunc(diag.Errors(more), isCondition)...)
	if diags.HasErrors() {
		return nil, diags
	}
	for ctx := module; ctx != nil; ctx = ctx.Parent() {
		if declared, found := ctx.Variables["var"]; found {
			maps.Copy(variables, declared.AsValueMap())
			break
		}
	}
	// A variable that failed its validation, as expected, still has the value that it was given.
	for name, v := range variables {
		if declared := s.scope.tree.Variables[name]; declared != nil && !v.IsKnown() {
			given, _ := s.scope.variable(ref.Ref{Names: []string{name}}) // the run could not have begun with a fault here
			variables[name], _ = eval.Conform(seen.variable(name, given), declared)
		}
	}
	ctx := module.NewChild()
	ctx.Variables = map[string]cty.Value{"var": cty.ObjectVal(variables), "run": seen.runs, "output": seen.outputs}
	return ctx, diags
}

// assert judges by the actual values, and takes all that it says of them from the sight that may be shown.
func (s *step) assert(rule *config.Rule, actual sight, toShow func() sight) (Status, hcl.Diagnostics) {
	ctx, diags := s.assertionContext(rule, actual)
	if diags.HasErrors() {
		return Error, diags
	}
	outcome, _, more := eval.Judge(rule, ctx)
	if outcome != check.Fail && outcome != check.Unknown {
		diags = append(diags, more...)
		if diags.HasErrors() {
			return Error, diags
		}
		return Pass, diags
	}
	diags = append(diags, diag.Errors(more)...)
	shown, faults := s.assertionContext(rule, toShow())
	if faults.HasErrors() {
		shown = &hcl.EvalContext{} // a mark has reached a place that takes none, such as a for_each
	}
	at := rule.Condition.Range()
	problem := &hcl.Diagnostic{Severity: hcl.DiagError, Subject: &at, Expression: rule.Condition, EvalContext: shown}
	if outcome == check.Unknown {
		problem.Summary = "Unknown condition value"
		problem.Detail = "The condition reads something that this run did not make."
		if s.run.PlanOnly {
			problem.Detail = "The condition reads a value that is not known until apply. Use command = apply, or override " +
				"the value with override_during = plan."
		}
		return Error, append(diags, problem)
	}
	_, message, remarks := eval.Judge(&config.Rule{Condition: hcl.StaticExpr(cty.False, at), Message: rule.Message}, shown)
	if !remarks.HasErrors() {
		diags = append(diags, remarks...)
	}
	problem.Summary = "Test assertion failed"
	problem.Detail = message
	problem.Extra = diag.Exhibit(s.differences(rule.Condition, shown))
	return Fail, append(diags, problem)
}
