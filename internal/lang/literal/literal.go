// Package literal writes values as expressions.
package literal

import (
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

const byteOrderMark = "\ufeff"

// Tokens writes a known value with no marks as an expression that reads back as that value.
func Tokens(v cty.Value) hclwrite.Tokens {
	tokens := hclwrite.TokensForValue(v)
	for i, t := range tokens {
		if t.Type != hclsyntax.TokenIdent {
			continue
		}
		// The library leaves two kinds of key bare that do not read back. A brace and a newline come before a first key.
		key := string(t.Bytes)
		beginsLoop := key == "for" && tokens[i-2].Type == hclsyntax.TokenOBrace
		if beginsLoop || strings.HasPrefix(key, byteOrderMark) {
			t.Bytes = hclwrite.TokensForValue(cty.StringVal(key)).Bytes()
		}
	}
	return tokens
}
