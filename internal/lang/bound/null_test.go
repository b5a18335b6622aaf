package bound

import (
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
)

func TestANullTestIsHCLs(t *testing.T) {
	secret := cty.StringVal("s").Mark(value.Sensitive)
	for _, v := range []cty.Value{
		cty.NullVal(cty.String), cty.NullVal(cty.DynamicPseudoType), cty.EmptyObjectVal, cty.Zero, secret, cty.DynamicVal,
		cty.UnknownVal(cty.String), cty.UnknownVal(cty.String).RefineNotNull(),
		cty.TupleVal([]cty.Value{cty.DynamicVal}), cty.ListVal([]cty.Value{cty.Zero}).Mark(value.Sensitive),
	} {
		for _, text := range []string{"x == null", "x != null", "null == x", "null != x"} {
			expr, _ := hclsyntax.ParseExpression([]byte(text), "", hcl.InitialPos)
			ctx := &hcl.EvalContext{Variables: map[string]cty.Value{"x": v}}
			want, _ := expr.Value(ctx)
			if got, diags := Value(expr, ctx); diags != nil || !got.RawEquals(want) {
				t.Errorf("%s on %#v gives %#v, want %#v", text, v, got, want)
			}
		}
	}
}
