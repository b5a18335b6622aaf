package funcs

import (
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

func TestShortcutsAgreeWithTheLibrary(t *testing.T) {
	lists := []string{
		`[]`, `[1, "a", true]`, `tolist(["a", "b", "c"])`, `tolist([])`, `toset(["a", "b"])`, `tolist(["a", u, "c"])`, `[d, 1]`,
		`tolist(["a", s])`, `["a", s]`, `sensitive(["a", "b"])`, `split(",", u)`, `d`, `null`, `{a = 1}`, `tolist([[1], [2]])`,
	}
	bounds := []string{"0", "1", "2", "9", "-1", "0.5", "d", "sensitive(1)", "null"}
	var calls []string
	for _, list := range lists {
		for _, other := range lists {
			calls = append(calls, "coalescelist("+list+", "+other+")")
		}
		for _, from := range bounds {
			for _, to := range bounds {
				calls = append(calls, "slice("+list+", "+from+", "+to+")")
			}
		}
	}
	ours := &hcl.EvalContext{Functions: Table(Options{}), Variables: variables()}
	plain := ours.NewChild()
	plain.Functions = publish([]def{lib("coalescelist", "", stdlib.CoalesceListFunc), lib("slice", "", stdlib.SliceFunc)})
	for _, src := range calls {
		expr, diags := hclsyntax.ParseExpression([]byte(src), "test", hcl.InitialPos)
		if diags.HasErrors() {
			t.Fatal(diags)
		}
		got, gotDiags := expr.Value(ours)
		want, wantDiags := expr.Value(plain)
		if !got.RawEquals(want) || gotDiags.Error() != wantDiags.Error() {
			t.Errorf("%s\ngot  %#v, %v\nwant %#v, %v", src, got, gotDiags, want, wantDiags)
		}
	}
}
