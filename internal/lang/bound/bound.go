// Package bound evaluates expressions within the limits on loops and numbers, and keeps secrets out of the errors of loops.
// A bounded expression is only for evaluating: find its references in the original, which is never changed.
package bound

import (
	"errors"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/ref"
)

// Value evaluates an expression as it was parsed. Evaluate only through this package, or the limits would not hold.
func Value(expr hcl.Expression, ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if ctx == nil {
		return Constant(expr)
	}
	return Expr(expr).Value(ctx)
}

// Expr bounds an expression of either syntax, to be evaluated many times. One with no loop or arithmetic is returned as it is.
func Expr(expr hcl.Expression) hcl.Expression {
	bounded, _ := rewrite(expr)
	return bounded
}

// Constant evaluates an expression that can refer to nothing. In JSON, the strings of such a one are not templates.
func Constant(expr hcl.Expression) (cty.Value, hcl.Diagnostics) {
	if e, ok := expr.(hclsyntax.Expression); ok {
		expr = native(e)
	}
	return expr.Value(nil)
}

func rewrite(expr hcl.Expression) (_ hcl.Expression, changed bool) {
	if e, ok := expr.(hclsyntax.Expression); ok {
		bounded := native(e)
		return bounded, bounded != e
	}
	if json.IsJSONExpression(expr) {
		if bounded, needed := translate(expr, mayNeedBounds, native); needed {
			return translated{expr, bounded}, true
		}
	}
	return expr, false
}

func mayNeedBounds(text string) bool {
	return isTemplate(text) && (strings.Contains(text, "for") || strings.ContainsAny(text, "+-*/%") || strings.Contains(text, "null"))
}

// native copies only the parts that lead to a loop or to arithmetic.
func native(expr hclsyntax.Expression) hclsyntax.Expression {
	var copies []*hclsyntax.Expression
	for i, field := range ref.Operands(expr) {
		if bounded := native(*field); bounded != *field {
			if copies == nil {
				expr = ref.ShallowCopy(expr)
				copies = ref.Operands(expr)
			}
			*copies[i] = bounded
		}
	}
	return Node(expr)
}

// Passed finds a limit of loam's that an evaluation ran into, or gives nil.
func Passed(diags hcl.Diagnostics) error {
	for _, d := range diags {
		if past, ok := d.Extra.(value.LimitError); ok {
			return past
		}
		if call, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](d); ok {
			if past, ok := errors.AsType[value.LimitError](call.FunctionCallError()); ok {
				return past
			}
		}
	}
	return nil
}
