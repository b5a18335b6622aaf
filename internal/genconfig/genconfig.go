// Package genconfig writes the resource block that describes an existing object.
package genconfig

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/schema"
	"github.com/loam-iac/loam/internal/value"
)

// Resource is a block that sets every argument which the object has a value for. Sensitive ones are null, for the
// user to fill in. The provider is the name of a configuration, or empty for the implied one.
func Resource(r addr.Resource, provider string, block *schema.Block, object cty.Value) string {
	file := hclwrite.NewEmptyFile()
	body := file.Body().AppendNewBlock("resource", []string{r.Type, r.Name}).Body()
	if provider != "" {
		body.SetAttributeRaw("provider", hclwrite.TokensForIdentifier(provider))
	}
	fill(body, block, block.Configurable(object), true)
	return string(hclwrite.Format(file.Bytes()))
}

func fill(body *hclwrite.Body, block *schema.Block, object cty.Value, top bool) {
	for _, name := range slices.Sorted(maps.Keys(block.Attributes)) {
		attr, v := block.Attributes[name], object.GetAttr(name)
		switch {
		case !attr.Required && (!attr.Optional || attr.Deprecated || v.IsNull()):
		case top && name == "id" && attr.Computed:
			// Providers on SDKv2 declare id as an argument, and refuse it when it is set.
		case value.Marked(v):
			note := &hclwrite.Token{Type: hclsyntax.TokenComment, Bytes: []byte("# sensitive")}
			body.SetAttributeRaw(name, append(hclwrite.TokensForIdentifier("null"), note))
		default:
			body.SetAttributeValue(name, v)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(block.Blocks)) {
		nested := block.Blocks[name]
		v, marks := object.GetAttr(name).Unmark()
		switch {
		case v.IsNull():
		case nested.Nesting == schema.NestSingle || nested.Nesting == schema.NestGroup:
			fill(body.AppendNewBlock(name, nil).Body(), nested.Block, v.WithMarks(marks), false)
		default:
			for key, element := range v.Elements() {
				var labels []string
				if nested.Nesting == schema.NestMap {
					labels = []string{key.AsString()}
				}
				// A set is marked whole for one secret within it; the schema tells which that is.
				element = value.MarkPaths(element, nested.Block.SensitivePaths(element), value.Sensitive)
				fill(body.AppendNewBlock(name, labels).Body(), nested.Block, element, false)
			}
		}
	}
}
