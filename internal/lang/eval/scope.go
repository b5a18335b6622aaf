package eval

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/bound"
	"github.com/loam-iac/loam/internal/lang/program"
)

// Scope is where one cell's expressions are evaluated. It belongs to one task.
type Scope struct {
	task *Task
	cell *cell
	// broken marks a scope whose references are at fault, so that evaluating would only repeat their errors.
	broken bool
	// quiet marks a scope that fails without a word.
	quiet bool

	ctx      *hcl.EvalContext
	bindings []binding
	// selves are the spellings of the cell's own address that stand for self.
	selves [][]string
	missed []miss
	// caller is nil unless the scope is for one run of an action.
	caller *cty.Value
}

// miss is an index that names no usable instance. It is an error only if HCL comes to use it.
type miss struct {
	use    *program.Use
	detail string
}

// Task is the task that the scope belongs to.
func (s *Scope) Task() *Task { return s.task }

// Context has everything that the block refers to.
func (s *Scope) Context() *hcl.EvalContext { return s.ctx }

// Hold says why the scope's value will be a placeholder, or is nil.
func (s *Scope) Hold() *Hold { return s.cell.hold }

// Evaluable reports whether evaluating in the scope can tell anything new.
func (s *Scope) Evaluable() bool {
	return !s.broken && (s.cell.hold == nil || s.cell.hold.Kind != Excluded)
}

// Quiet reports whether the scope fails without a word.
func (s *Scope) Quiet() bool { return s.quiet }

// Exclude holds the scope back as left out of this run.
func (s *Scope) Exclude() { s.cell.holdFor(excluded) }

// Abandon holds the scope back for a failure that has been reported elsewhere.
func (s *Scope) Abandon() { s.cell.holdFor(failed) }

// Defer holds the scope back until a later round.
func (s *Scope) Defer(cause string) {
	s.cell.holdFor(&Hold{Deferred, cause})
	ev := s.task.ev
	ev.mu.Lock()
	defer ev.mu.Unlock()
	ev.blockers = append(ev.blockers, s.cell)
}

// Share holds the scope back for the reason that another is held, if it is.
func (s *Scope) Share(other *Scope) { s.cell.holdFor(other.cell.hold) }

// NotKnown deals with a setting that must be known when planning and is not: it defers the scope, or fails it.
func (s *Scope) NotKnown(setting string, at hcl.Range) {
	if s.cell.hold == nil {
		s.task.ev.Reader.unknown(s, setting, at)
	}
}

func (s *Scope) refuseUnknown(setting string, at hcl.Range) {
	such := ""
	if origin := s.firstOrigin(); origin != nil {
		such = fmt.Sprintf(", such as %s", origin)
	}
	s.fail(at, "Invalid "+setting+" argument",
		"The %s of %s must be known when planning, but it depends on values that only apply will give%s.\n\n"+
			"Run with -allow-deferral to apply in rounds, or build it from values that are known beforehand.", setting, s.cell, such)
}

// Aside is a scope whose demands hold this one back in no way, and which reports nothing.
func (s *Scope) Aside() *Scope {
	return &Scope{task: s.task, cell: &cell{module: s.cell.module}, quiet: true}
}

// Opens notes that the scope opens something, and gives its depth: it must be closed before anything of a lesser one.
func (s *Scope) Opens() int32 {
	s.cell.depth++
	return s.cell.depth
}

// Report records diagnostics, and reports whether they were free of errors. An error holds the scope back.
func (s *Scope) Report(diags hcl.Diagnostics) bool {
	if len(diags) == 0 {
		return true
	}
	if len(s.missed) > 0 {
		diags = diag.Map(diags, s.explainMiss)
	}
	if c := s.cell; c.decl != nil && (c.role == instanceRole || c.role == visitorRole || !c.module.addr.IsRoot()) {
		diags = diag.About(diags, c)
	}
	if !s.quiet {
		s.task.ev.Report(diags)
	}
	if diags.HasErrors() {
		s.Abandon()
	}
	return !diags.HasErrors()
}

func (s *Scope) explainMiss(d *hcl.Diagnostic) {
	for _, m := range s.missed {
		if d.Summary == "Invalid index" && d.Subject != nil && d.Subject.Overlaps(m.use.Key.Range()) {
			d.Detail = m.detail
			d.Expression = nil
		}
	}
}

// Eval evaluates one of the expressions that the scope was made for, and reports its errors.
func (s *Scope) Eval(expr hcl.Expression) (cty.Value, bool) { return s.evalLinked(bound.Expr(expr)) }

// evalLinked is Eval for an expression that linking has bounded already.
func (s *Scope) evalLinked(expr hcl.Expression) (cty.Value, bool) {
	if !s.Evaluable() {
		return cty.DynamicVal, false
	}
	if t, ok := expr.(*hclsyntax.TemplateExpr); ok && quoted(t, s.ctx) > value.MaxText {
		return cty.DynamicVal, s.withinLimits(value.ErrText, expr.Range())
	}
	v, diags := expr.Value(s.ctx)
	if !s.Report(diags) || !s.Fits(v, expr.Range()) {
		return cty.DynamicVal, false
	}
	return v, true
}

// quoted adds up the texts that a template names, so that one which multiplies a large text is refused before it is built.
func quoted(t *hclsyntax.TemplateExpr, ctx *hcl.EvalContext) (bytes int) {
	for _, part := range t.Parts {
		if name, ok := part.(*hclsyntax.ScopeTraversalExpr); ok {
			v, _ := name.Value(ctx)
			v, _ = v.Unmark()
			if v.Type() == cty.String && v.IsKnown() && !v.IsNull() {
				bytes += len(v.AsString())
			}
		}
	}
	return bytes
}

// Fits holds a value to the limits on size, and reports it if it is past one.
func (s *Scope) Fits(v cty.Value, at hcl.Range) bool {
	return s.withinLimits(s.task.ev.gauge.Check(v), at)
}

func (s *Scope) withinLimits(past error, at hcl.Range) bool {
	if past != nil {
		s.fail(at, "Value is too large", "Here, %s. Look for a value that is multiplied by mistake.", past)
	}
	return past == nil
}

// WithSelf is the context for provisioners and postconditions.
func (s *Scope) WithSelf(self cty.Value) *hcl.EvalContext {
	ctx := s.ctx.NewChild()
	ctx.Variables = map[string]cty.Value{"self": self}
	if len(s.selves) > 0 {
		bindings := slices.Clone(s.bindings)
		for _, path := range s.selves {
			bindings = append(bindings, binding{path, self})
		}
		nest(ctx.Variables, bindings)
	}
	return ctx
}
