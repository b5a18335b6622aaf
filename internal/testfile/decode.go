package testfile

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/bound"
	"github.com/loam-iac/loam/internal/config"
	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/value"
)

type decoder struct {
	parser *config.Parser
	diags  hcl.Diagnostics
	// src is the text of the file at hand.
	src []byte
}

func (d *decoder) add(diags hcl.Diagnostics) bool {
	d.diags = append(d.diags, diags...)
	return !diags.HasErrors()
}

func (d *decoder) fail(at hcl.Range, summary, detail string, args ...any) {
	d.add(diag.Error(&at, summary, detail, args...))
}

// open reads a body. An argument is required if its name ends in "!"; a block is its type and then the names of its labels.
func (d *decoder) open(body hcl.Body, arguments string, blocks ...string) *hcl.BodyContent {
	var schema hcl.BodySchema
	for word := range strings.FieldsSeq(arguments) {
		name, required := strings.CutSuffix(word, "!")
		schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: name, Required: required})
	}
	for _, block := range blocks {
		words := strings.Fields(block)
		schema.Blocks = append(schema.Blocks, hcl.BlockHeaderSchema{Type: words[0], LabelNames: words[1:]})
	}
	content, diags := body.Content(&schema)
	d.add(diags)
	return content
}

// once refuses the second block of any of the types.
func (d *decoder) once(blocks hcl.Blocks, types ...string) {
	for _, name := range types {
		if same := blocks.OfType(name); len(same) > 1 {
			d.fail(same[1].DefRange, "Duplicate "+name+" block", "There is one at line %d already. Merge the two.", same[0].DefRange.Start.Line)
		}
	}
}

func (d *decoder) constant(attr *hcl.Attribute, ty cty.Type) (cty.Value, bool) {
	if attr == nil {
		return cty.NilVal, false
	}
	v, diags := bound.Constant(attr.Expr)
	if !d.add(diags) {
		return v, false
	}
	v, err := value.Convert(v, ty)
	if err != nil || v.IsNull() {
		d.fail(attr.Expr.Range(), "Invalid "+attr.Name+" argument", "It must be a %s.", ty.FriendlyName())
		return v, false
	}
	return v, true
}

func (d *decoder) text(attr *hcl.Attribute) string {
	if v, ok := d.constant(attr, cty.String); ok {
		return v.AsString()
	}
	return ""
}

func (d *decoder) flag(attr *hcl.Attribute, fallback bool) bool {
	if v, ok := d.constant(attr, cty.Bool); ok {
		return v.True()
	}
	return fallback
}

func (d *decoder) keyword(attr *hcl.Attribute, words ...string) string {
	if attr == nil {
		return ""
	}
	word := hcl.ExprAsKeyword(attr.Expr)
	if !slices.Contains(words, word) {
		d.fail(attr.Expr.Range(), "Invalid "+attr.Name+" argument", "Write %s, without quotes.", strings.Join(words, " or "))
	}
	return word
}

func (d *decoder) list(attr *hcl.Attribute) []hcl.Expression {
	if attr == nil {
		return nil
	}
	exprs, diags := hcl.ExprList(attr.Expr)
	d.add(diags)
	return exprs
}

func (d *decoder) variables(block *hcl.Block) hcl.Attributes {
	attrs, diags := block.Body.JustAttributes()
	d.add(diags)
	return attrs
}
