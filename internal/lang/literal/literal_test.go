package literal

import (
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

func TestValuesReadBack(t *testing.T) {
	texts := []string{
		"for", "if", "in", "null", "true", "a-b", "a b", "a.b", "1", "", "\n\"\\", "\x00", "\u2028", "\ufeffa",
		"${a}", "$${a}", "$$${a}", "%{a}", "%%{a}", "%%%{a}", "$%{a}", "%${a}", "$", "$$", "${~", "a$${${",
	}
	for _, text := range texts {
		inner := cty.ObjectVal(map[string]cty.Value{text: cty.StringVal(text)})
		want := cty.ObjectVal(map[string]cty.Value{text: cty.TupleVal([]cty.Value{inner}), "z": inner})
		src := Tokens(want).Bytes()
		expr, diags := hclsyntax.ParseExpression(src, "", hcl.InitialPos)
		if diags.HasErrors() {
			t.Errorf("%s does not parse: %v", src, diags)
			continue
		}
		got, diags := expr.Value(nil)
		if diags.HasErrors() || !got.RawEquals(want) {
			t.Errorf("%s reads back as %#v, %v", src, got, diags)
		}
	}
}
