// Package genconfig writes the resource block that describes an existing object.
package genconfig

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// Validate has the provider check some arguments.
type Validate func(arguments cty.Value) hcl.Diagnostics

// Resource is a block that sets every argument which the object has a value for and its provider accepts. Sensitive
// ones are null, for the user to fill in. The provider is the name of a configuration, or empty for the implied one.
// The errors are those that the block, as it is written, would meet.
func Resource(r addr.Resource, provider string, block *schema.Block, object cty.Value, validate Validate) (string, hcl.Diagnostics) {
	object, sensitive, _ := value.Unmark(object)
	arguments, lost := prune(block, settable(block, object), func(v cty.Value) int { return len(diag.Errors(validate(v))) })
	file := hclwrite.NewEmptyFile()
	body := file.Body().AppendNewBlock("resource", []string{r.Type, r.Name}).Body()
	if provider != "" {
		body.SetAttributeRaw("provider", hclwrite.TokensForIdentifier(provider))
	}
	if lost != nil {
		body.AppendUnstructuredTokens(comment("# Left out, as the provider refuses them beside the rest: " +
			strings.Join(lost, ", ") + "\n"))
	}
	fill(body, block, value.MarkPaths(arguments, sensitive, value.Sensitive))
	text := hclwrite.Format(file.Bytes())
	return string(text), diag.Errors(check(text, block, validate))
}

// settable leaves out what is computed only or deprecated, and the id, which SDKv2 declares as an argument but refuses.
func settable(block *schema.Block, object cty.Value) cty.Value {
	attrs := block.Configurable(block.Untrim(object)).AsValueMap()
	if id := block.Attributes["id"]; id != nil && id.Computed {
		attrs["id"] = cty.NullVal(attrs["id"].Type())
	}
	return without(block, cty.ObjectVal(attrs), "", func(o option) bool { return isDeprecated(block, o.path) })
}

func isDeprecated(block *schema.Block, path string) bool {
	name, rest, _ := strings.Cut(path, ".")
	if nested := block.Blocks[name]; nested != nil {
		return isDeprecated(nested.Block, rest)
	}
	return block.Attributes[name] != nil && block.Attributes[name].Deprecated
}

// check reads a block back as the next run will.
func check(text []byte, block *schema.Block, validate Validate) hcl.Diagnostics {
	file, diags := hclsyntax.ParseConfig(text, "", hcl.InitialPos)
	if diags.HasErrors() {
		return diags
	}
	body := file.Body.(*hclsyntax.Body).Blocks[0].Body
	delete(body.Attributes, "provider")
	arguments, diags := block.Decode(body, &hcl.EvalContext{Functions: map[string]function.Function{"jsonencode": stdlib.JSONEncodeFunc}})
	if diags.HasErrors() {
		return diag.Map(diags, func(d *hcl.Diagnostic) { d.Subject, d.Context = nil, nil })
	}
	return validate(arguments)
}

func comment(text string) hclwrite.Tokens {
	return hclwrite.Tokens{{Type: hclsyntax.TokenComment, Bytes: []byte(text)}}
}

func fill(body *hclwrite.Body, block *schema.Block, object cty.Value) {
	for _, name := range slices.Sorted(maps.Keys(block.Attributes)) {
		switch v := object.GetAttr(name); {
		case v.IsNull() && !block.Attributes[name].Required:
		case value.Marked(v):
			body.SetAttributeRaw(name, append(hclwrite.TokensForIdentifier("null"), comment("# sensitive")...))
		default:
			body.SetAttributeRaw(name, tokens(v))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(block.Blocks)) {
		nested := block.Blocks[name]
		v, marks := object.GetAttr(name).Unmark()
		switch {
		case v.IsNull():
		case nested.Nesting == schema.NestSingle || nested.Nesting == schema.NestGroup:
			fill(body.AppendNewBlock(name, nil).Body(), nested.Block, v.WithMarks(marks))
		default:
			for key, element := range v.Elements() {
				var labels []string
				if nested.Nesting == schema.NestMap {
					labels = []string{key.AsString()}
				}
				// A set is marked whole for one secret within it; the schema tells which that is.
				element = value.MarkPaths(element, nested.Block.SensitivePaths(element), value.Sensitive)
				fill(body.AppendNewBlock(name, labels).Body(), nested.Block, element)
			}
		}
	}
}

// tokens writes a JSON document as a call of jsonencode, provided that this gives back the very same text.
func tokens(v cty.Value) hclwrite.Tokens {
	if v.Type() != cty.String || v.IsNull() {
		return hclwrite.TokensForValue(v)
	}
	var document ctyjson.SimpleJSONValue
	if text := []byte(v.AsString()); isCanonical(text) && document.UnmarshalJSON(text) == nil && document.CanIterateElements() {
		if again, err := stdlib.JSONEncode(document.Value); err == nil && again.RawEquals(v) {
			return hclwrite.TokensForFunctionCall("jsonencode", hclwrite.TokensForValue(document.Value))
		}
	}
	return hclwrite.TokensForValue(v)
}

// isCanonical also keeps out the numbers that would take ages to write in full.
func isCanonical(text []byte) bool {
	var document any
	if json.Unmarshal(text, &document) != nil {
		return false
	}
	again, err := json.Marshal(document)
	return err == nil && bytes.Equal(again, text)
}
