package bound

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
)

// equality has the value of HCL's own == or !=. That looks for each element of a set among all with the same hash.
type equality struct{ *hclsyntax.BinaryOpExpr }

func (e equality) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	sides := &[2]Evaluated{{Expression: e.LHS}, {Expression: e.RHS}}
	plain := true
	for i := range sides {
		side := &sides[i]
		side.Result, side.Diags = side.Expression.Value(ctx)
		v := side.Result
		plain = plain && side.Diags == nil && !v.Type().HasDynamicTypes() && !value.Marked(v) && value.Known(v)
	}
	if plain {
		return cty.BoolVal(value.Equal(sides[0].Result, sides[1].Result) == (e.Op == hclsyntax.OpEqual)), nil
	}
	stock := *e.BinaryOpExpr
	stock.LHS = &sides[0]
	stock.RHS = &sides[1]
	return stock.Value(ctx)
}
