package bound

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// nullTest is x == null or x != null. HCL's own copies all of x in search of marks, and gives the result those of any part,
// though whether a whole is null tells nothing of its parts.
type nullTest struct{ *hclsyntax.BinaryOpExpr }

// Compares reports whether an operator is == or !=.
func Compares(e *hclsyntax.BinaryOpExpr) bool {
	return e.Op == hclsyntax.OpEqual || e.Op == hclsyntax.OpNotEqual
}

// TestsForNull reports whether an operator compares something with a written null.
func TestsForNull(e *hclsyntax.BinaryOpExpr) bool {
	return Compares(e) && (isNull(e.LHS) || isNull(e.RHS))
}

func isNull(expr hclsyntax.Expression) bool {
	literal, ok := expr.(*hclsyntax.LiteralValueExpr)
	return ok && literal.Val.IsNull()
}

func (n nullTest) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	stock := *n.BinaryOpExpr
	if isNull(stock.LHS) {
		stock.LHS, stock.RHS = stock.RHS, stock.LHS
	}
	tested := &Evaluated{Expression: stock.LHS}
	tested.Result, tested.Diags = stock.LHS.Value(ctx)
	v, marks := tested.Result.Unmark()
	if tested.Diags == nil && v.IsKnown() {
		return cty.BoolVal(v.IsNull() == (n.Op == hclsyntax.OpEqual)).WithMarks(marks), nil
	}
	stock.LHS = tested
	return stock.Value(ctx)
}
