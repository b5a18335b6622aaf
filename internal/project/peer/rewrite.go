package peer

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/bom"
)

// These edits keep each line's number, so that the peer's errors point into the real files.

func isJSON(name string) bool { return strings.HasSuffix(name, ".json") }

// withoutSettings takes some kinds of block out of a file's terraform blocks. A file that does not parse is left for the peer to refuse.
func withoutSettings(name string, text []byte, kinds []string) []byte {
	text = bytes.Clone(bom.Trim(text))
	parse := func() (*hcl.File, hcl.Diagnostics) { return hclsyntax.ParseConfig(text, name, hcl.InitialPos) }
	if isJSON(name) {
		parse = func() (*hcl.File, hcl.Diagnostics) { return hcljson.Parse(text, name) }
	}
	file, diags := parse()
	if diags.HasErrors() {
		return text
	}
	body, isNative := file.Body.(*hclsyntax.Body)
	if isNative {
		blankSettings(text, body, kinds)
		return text
	}
	var found hcl.Blocks
	for _, settings := range blocksIn(file.Body, []string{"terraform"}) {
		found = append(found, blocksIn(settings.Body, kinds)...)
	}
	for _, block := range found {
		key := block.TypeRange.SliceBytes(text)
		blank(key)
		copy(key, `"//"`) // which makes the member a comment
	}
	return text
}

// blankSettings goes by each block's own range, since the body of a block on one line ends before its closing brace.
func blankSettings(text []byte, file *hclsyntax.Body, kinds []string) {
	for _, settings := range file.Blocks {
		for _, block := range settings.Body.Blocks {
			if settings.Type == "terraform" && slices.Contains(kinds, block.Type) {
				blank(block.Range().SliceBytes(text))
			}
		}
	}
}

func blocksIn(body hcl.Body, kinds []string) hcl.Blocks {
	var schema hcl.BodySchema
	for _, kind := range kinds {
		header := hcl.BlockHeaderSchema{Type: kind}
		if kind == "backend" {
			header.LabelNames = []string{"type"}
		}
		schema.Blocks = append(schema.Blocks, header)
	}
	content, _, _ := body.PartialContent(&schema) // a block that is misshapen stays, and the peer refuses it
	return content.Blocks
}

func blank(text []byte) {
	for i, c := range text {
		if c != '\n' {
			text[i] = ' '
		}
	}
}

// withRealPaths has each call of abspath give the path that it would outside the mirror, since that is what state holds.
func withRealPaths(text []byte, top, volume string) []byte {
	if !bytes.Contains(text, []byte("abspath")) {
		return text
	}
	text = bom.Trim(text)
	file, diags := hclsyntax.ParseConfig(text, "", hcl.InitialPos)
	if diags.HasErrors() {
		return text
	}
	quote := func(s string) []byte { return hclwrite.TokensForValue(cty.StringVal(s)).Bytes() }
	type insertion struct {
		at   int
		text string
	}
	var insertions []insertion
	_ = hclsyntax.VisitAll(file.Body.(*hclsyntax.Body), func(node hclsyntax.Node) hcl.Diagnostics {
		call, ok := node.(*hclsyntax.FunctionCallExpr)
		if ok && strings.TrimPrefix(call.Name, "core::") == "abspath" {
			insertions = append(insertions,
				insertion{call.Range().Start.Byte, "replace("},
				insertion{call.Range().End.Byte, fmt.Sprintf(", %s, %s)", quote(top), quote(volume))})
		}
		return nil
	})
	slices.SortFunc(insertions, func(a, b insertion) int { return a.at - b.at })
	var edited []byte
	done := 0
	for _, next := range insertions {
		edited = append(edited, text[done:next.at]...)
		edited = append(edited, next.text...)
		done = next.at
	}
	return append(edited, text[done:]...)
}
