package eval

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/value"
)

// conditional is worth what HCL's own is. That takes quadratic time over `enabled ? local.all : {}`, as it looks for
// the type of the result, so the arms are brought to that type beforehand where they are wide.
type conditional struct {
	*hclsyntax.ConditionalExpr
}

// evaluated stands for an expression whose value is at hand.
type evaluated struct {
	hclsyntax.Expression
	value cty.Value
	diags hcl.Diagnostics
}

func (e *evaluated) Value(*hcl.EvalContext) (cty.Value, hcl.Diagnostics) { return e.value, e.diags }

func (c conditional) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	parts := &[3]evaluated{{Expression: c.TrueResult}, {Expression: c.FalseResult}, {Expression: c.Condition}}
	for i := range parts {
		parts[i].value, parts[i].diags = parts[i].Expression.Value(ctx)
	}
	chosen, other := &parts[0], &parts[1]
	if condition, _ := parts[2].value.Unmark(); condition.Type() == cty.Bool && condition.IsKnown() && !condition.IsNull() {
		if condition.False() {
			chosen, other = other, chosen
		}
		if ty, ok := value.CollectionFor(parts[0].value.Type(), parts[1].value.Type()); ok {
			if converted, err := value.Convert(chosen.value, ty); err == nil {
				chosen.value, other.value = converted, cty.NullVal(ty).WithSameMarks(other.value)
			}
		}
	}
	stock := hclsyntax.ConditionalExpr{TrueResult: &parts[0], FalseResult: &parts[1], Condition: &parts[2], SrcRange: c.SrcRange}
	return stock.Value(ctx)
}
