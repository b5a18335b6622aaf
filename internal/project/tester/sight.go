package tester

import (
	"context"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/inspect"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/lang/ref"
)

// sight is what assertions read.
type sight struct {
	inspector     *inspect.Inspector
	outputs, runs cty.Value
	// variable takes the value that the test gives.
	variable func(name string, v cty.Value) cty.Value
}

func asGiven(_ string, v cty.Value) cty.Value { return v }

func (r Result) inspect(ctx context.Context, in session.Input) *inspect.Inspector {
	if r.State != nil {
		return inspect.State(ctx, in, r.State)
	}
	return inspect.Plan(ctx, in, r.Plan)
}

// remarked gives copies of secrets their marks back. Masking by text would come too late, since functions and diffs cut
// a secret into pieces. It cannot serve for the verdict, which a mark may change.
func (s *step) remarked(ctx context.Context, r Result, actual sight) sight {
	file := s.scope.file
	secrets := secret.NewSet(slices.Concat(r.Plan.Exposed, secret.InState(r.State), file.inheritance()))
	runs := file.earlierOutputs(s.run, &file.shownOutputs)
	variable := func(name string, v cty.Value) cty.Value {
		if v != cty.NilVal && s.drawsOnMarked(name, runs, map[string]bool{}) {
			return v.Mark(value.Sensitive)
		}
		return secrets.Remark(v)
	}
	in := s.in
	in.Env.Inputs = func(v *config.Variable) (eval.Input, bool) {
		input, found := s.in.Env.Inputs(v)
		input.Value = variable(v.Name, input.Value)
		return input, found
	}
	inspector := r.inspect(ctx, in)
	inspector.Remark(secrets)
	outputs := actual.outputs.AsValueMap()
	for name, stored := range outputs {
		if !stored.IsKnown() || stored.IsNull() {
			continue // which tells nothing
		}
		again, diags := inspector.Output(name)
		outputs[name] = secrets.Remark(stored)
		if diags.HasErrors() || value.Marked(again) || value.Known(stored) && !value.Known(again) {
			outputs[name] = stored.Mark(value.Sensitive)
		}
	}
	return sight{inspector: inspector, outputs: cty.ObjectVal(outputs), runs: runs, variable: variable}
}

// drawsOnMarked reports whether the test works a variable out from a marked output of an earlier run.
func (s *step) drawsOnMarked(name string, runs cty.Value, seen map[string]bool) bool {
	if seen[name] {
		return false
	}
	seen[name] = true
	ctx := &hcl.EvalContext{Variables: map[string]cty.Value{"run": runs}}
	for _, attr := range []*hcl.Attribute{s.run.Variables[name], s.scope.file.Variables[name]} {
		if attr == nil {
			continue
		}
		for _, traversal := range attr.Expr.Variables() {
			if v, diags := traversal.TraverseAbs(ctx); !diags.HasErrors() && value.Marked(v) {
				return true
			}
		}
		refs := newRefs()
		refs.Expr(attr.Expr)
		for _, r := range refs.Refs {
			if r.Kind == ref.Variable && s.drawsOnMarked(r.Name(), runs, seen) {
				return true
			}
		}
	}
	return false
}
