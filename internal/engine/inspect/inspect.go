// Package inspect evaluates expressions against a state or a plan, and changes nothing.
package inspect

import (
	"context"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/lang/bound"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/lang/ref"
	"github.com/loam-iac/loam/internal/state"
)

// Inspector is one module instance, at first the root, as a state or a plan has it. It is not safe for concurrent use.
type Inspector struct {
	world  *world
	ev     *eval.Evaluator
	module addr.ModuleInstance
}

// State inspects what a state holds. What it does not hold is unknown.
func State(ctx context.Context, in session.Input, s *state.State) *Inspector {
	w := newWorld(s, nil)
	return start(ctx, in, w, eval.Options{Census: w})
}

// Plan inspects what will be once a plan is applied.
func Plan(ctx context.Context, in session.Input, p *plan.Plan) *Inspector {
	return start(ctx, in, newWorld(p.Prior, p.Planned()), eval.Options{Timestamp: p.Timestamp})
}

func start(ctx context.Context, in session.Input, w *world, o eval.Options) *Inspector {
	o.Reader = eval.Lenient{Reader: eval.Inspection{}}
	o.Console = true
	i := &Inspector{world: w}
	w.Session, i.ev = session.Start(ctx, in, session.Inspecting, o, w.answer)
	return i
}

// Remark has the objects read with their copies of secrets marked, so that all which is worked out from those is too.
// It must come before anything is evaluated.
func (i *Inspector) Remark(secrets *secret.Set) { i.world.secrets = secrets }

// Enter has expressions evaluated in a module instance, which the configuration must have.
func (i *Inspector) Enter(module addr.ModuleInstance) hcl.Diagnostics {
	task := i.ev.Task()
	fate := task.ModuleFate(module)
	others := task.Instances(module.Module())
	i.ev.Wait()
	diags := i.ev.Diagnostics()
	const summary = "Invalid scope"
	switch {
	case diags.HasErrors():
		return diags
	case fate == eval.Present:
		i.module = module
		return diags
	case fate == eval.Undecided:
		return diag.Error(nil, summary, "Whether there is a %s depends on values that are not known yet.", module)
	case len(others) > 0:
		return diag.Error(nil, summary, "The configuration has no %s. Name one of these instances:%s", module, diag.List(others))
	}
	return diag.Error(nil, summary, "The configuration has no %s.", module)
}

// Context has the functions, and the values of the references in the module.
func (i *Inspector) Context(refs *ref.Set) (*hcl.EvalContext, hcl.Diagnostics) {
	scope := i.ev.Task().Visit(addr.Instance{Module: i.module}, refs)
	i.ev.Wait()
	return scope.Context(), i.ev.Diagnostics()
}

// Value evaluates an expression in the module.
func (i *Inspector) Value(expr hcl.Expression) (cty.Value, hcl.Diagnostics) {
	var refs ref.Set
	refs.Expr(expr)
	ctx, diags := i.Context(&refs)
	if diags.HasErrors() {
		return cty.DynamicVal, diags
	}
	v, more := bound.Value(expr, ctx)
	return v, append(diags, more...)
}

// Output is the value of a root output, which must be declared.
func (i *Inspector) Output(name string) (cty.Value, hcl.Diagnostics) {
	output := i.ev.Task().Output(name)
	i.ev.Wait()
	return output.Value, i.ev.Diagnostics()
}

// Close ends the inspection.
func (i *Inspector) Close() hcl.Diagnostics { return i.world.Close() }
