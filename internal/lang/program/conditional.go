package program

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/bound"
)

// conditional has the value of HCL's own. That takes quadratic time over `enabled ? local.all : {}`, as it looks for
// the type of the result, so the arms are brought to that type beforehand where they are wide.
type conditional struct {
	*hclsyntax.ConditionalExpr
}

func (c conditional) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	parts := &[3]bound.Evaluated{{Expression: c.TrueResult}, {Expression: c.FalseResult}, {Expression: c.Condition}}
	for i := range parts {
		parts[i].Result, parts[i].Diags = parts[i].Expression.Value(ctx)
	}
	ty, isWide := value.CollectionFor(parts[0].Result.Type(), parts[1].Result.Type())
	condition, _ := parts[2].Result.Unmark()
	switch {
	case !isWide:
	case !condition.IsKnown():
		parts[0].Result = anyLike(parts[0].Result, ty)
		parts[1].Result = anyLike(parts[1].Result, ty)
	case condition.RawEquals(cty.True):
		choose(&parts[0], &parts[1], ty)
	case condition.RawEquals(cty.False):
		choose(&parts[1], &parts[0], ty)
	}
	stock := hclsyntax.ConditionalExpr{TrueResult: &parts[0], FalseResult: &parts[1], Condition: &parts[2], SrcRange: c.SrcRange}
	v, diags := stock.Value(ctx)
	return v, diag.Map(diags, func(d *hcl.Diagnostic) {
		// HCL's words name the keys that differ.
		if d.Expression == &stock && (value.Marked(parts[0].Result) || value.Marked(parts[1].Result)) {
			d.Detail = "The two results have no type in common. How they differ is hidden, because it could reveal a sensitive value."
		}
	})
}

func choose(chosen, other *bound.Evaluated, ty cty.Type) {
	converted, err := value.Convert(chosen.Result, ty)
	if err == nil {
		chosen.Result = converted
		other.Result = cty.NullVal(ty).WithSameMarks(other.Result)
	}
}

// anyLike keeps of a result what a condition that is not known lets through: its marks, and that it is not null.
func anyLike(result cty.Value, ty cty.Type) cty.Value {
	v, marks := result.Unmark()
	if v.Range().DefinitelyNotNull() {
		return cty.UnknownVal(ty).RefineNotNull().WithMarks(marks)
	}
	return cty.UnknownVal(ty).WithMarks(marks)
}
