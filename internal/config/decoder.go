package config

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/bound"
	"github.com/loam-iac/loam/internal/diag"
)

// decoder gathers diagnostics, so that decoding goes on past a mistake.
type decoder struct{ diags hcl.Diagnostics }

// add reports whether the diagnostics are free of errors.
func (d *decoder) add(diags hcl.Diagnostics) bool {
	d.diags = append(d.diags, diags...)
	return !diags.HasErrors()
}

func (d *decoder) fail(at hcl.Range, summary, detail string, args ...any) {
	d.add(diag.Error(&at, summary, detail, args...))
}

func (d *decoder) warn(at hcl.Range, summary, detail string, args ...any) {
	d.add(diag.Warning(&at, summary, detail, args...))
}

func (d *decoder) duplicate(at, first hcl.Range, what string) {
	d.fail(at, "Duplicate "+what, "There is one already at %s. Rename or remove one of the two.", place(first))
}

func place(at hcl.Range) string { return fmt.Sprintf("%s line %d", at.Filename, at.Start.Line) }

// newSchema makes a schema of optional arguments, and of blocks written as their type and the names of their labels.
func newSchema(attrs []string, blocks ...string) *hcl.BodySchema {
	schema := &hcl.BodySchema{}
	for _, name := range attrs {
		schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: name})
	}
	for _, block := range blocks {
		words := strings.Fields(block)
		schema.Blocks = append(schema.Blocks, hcl.BlockHeaderSchema{Type: words[0], LabelNames: words[1:]})
	}
	return schema
}

// fields is a block's content, with that of its overrides merged in.
type fields struct {
	attrs  hcl.Attributes
	blocks hcl.Blocks
	// rest is what the schema does not name. Only an open block has it.
	rest   hcl.Body
	header hcl.Range
}

func (f fields) expr(name string) hcl.Expression {
	if attr := f.attrs[name]; attr != nil {
		return attr.Expr
	}
	return nil
}

// closed reads a block that may hold only what the schema names.
func (d *decoder) closed(block *hcl.Block, schema *hcl.BodySchema) fields {
	content, diags := block.Body.Content(schema)
	d.add(diags)
	return fields{attrs: content.Attributes, blocks: content.Blocks, header: block.DefRange}
}

// open reads a block whose rest is for someone else's schema. What its "_" block holds joins the rest.
func (d *decoder) open(block *hcl.Block, schema *hcl.BodySchema) fields {
	content, rest, diags := split(block.Body, schema)
	d.add(diags)
	f := fields{content.Attributes, content.Blocks, rest, block.DefRange}
	if escape := d.single(f, "_"); escape != nil {
		f.rest = join(f.rest, escape.Body)
	}
	for _, b := range f.blocks {
		if b.Type == "locals" || b.Type == "provider" || b.Type == "lifecycle" && block.Type != "module" && len(block.Labels) == 1 {
			d.fail(b.TypeRange, "Reserved block type", "A %s block cannot hold a %s block.", block.Type, b.Type)
		}
	}
	return f
}

// single is the nested block of a type that may appear once, or nil.
func (d *decoder) single(f fields, blockType string) (first *hcl.Block) {
	for _, block := range f.blocks {
		if block.Type != blockType {
			continue
		}
		if first == nil {
			first = block
		} else {
			d.fail(block.DefRange, "Duplicate "+blockType+" block", "There is one already at %s. Merge the two.", place(first.DefRange))
		}
	}
	return first
}

func (d *decoder) required(f fields, name string) hcl.Expression {
	expr := f.expr(name)
	if expr == nil {
		d.fail(f.header, "Missing required argument", "This block needs the argument %q.", name)
	}
	return expr
}

// constant is the value of an argument that can refer to nothing. It is null if the argument is absent or wrong.
func (d *decoder) constant(expr hcl.Expression, name string, want cty.Type) cty.Value {
	if expr == nil {
		return cty.NullVal(want)
	}
	v, diags := bound.Constant(expr)
	if !d.add(diags) || !v.IsKnown() {
		return cty.NullVal(want)
	}
	v, err := convert.Convert(v, want)
	if err != nil || v.IsNull() {
		d.fail(expr.Range(), "Wrong type of value", "The value of %s must be a %s.", name, want.FriendlyName())
		return cty.NullVal(want)
	}
	return v
}

func (d *decoder) text(f fields, name string) string {
	if v := d.constant(f.expr(name), name, cty.String); !v.IsNull() {
		return v.AsString()
	}
	return ""
}

func (d *decoder) flag(f fields, name string, absent bool) bool {
	if v := d.constant(f.expr(name), name, cty.Bool); !v.IsNull() {
		return v.True()
	}
	return absent
}

func (d *decoder) list(expr hcl.Expression) []hcl.Expression {
	if expr == nil {
		return nil
	}
	items, diags := hcl.ExprList(expr)
	d.add(diags)
	return items
}

func (d *decoder) checkName(name string, at hcl.Range, what string) {
	if !addr.PlainName(name) && !hclsyntax.ValidIdentifier(name) {
		d.fail(at, "Invalid "+what, "%q will not do: start with a letter or underscore, and go on with letters, digits, underscores and dashes.", name)
	}
}

// native gives an expression in native syntax; in JSON, that is the text of a string. It is nil after an error.
func (d *decoder) native(expr hcl.Expression) hclsyntax.Expression {
	if native, ok := expr.(hclsyntax.Expression); ok {
		return native
	}
	v, _ := expr.Value(nil)
	if v.Type() != cty.String || v.IsNull() {
		d.fail(expr.Range(), "Wrong type of value", "In JSON, this must be a string that holds what the native syntax would have here.")
		return nil
	}
	at := inside(expr.Range())
	native, diags := ParseExpression([]byte(v.AsString()), at.Filename, at.Start)
	if !d.add(diags[:min(len(diags), 1)]) {
		return nil
	}
	return native
}

// inside starts after the opening quote.
func inside(quoted hcl.Range) hcl.Range {
	quoted.Start.Byte, quoted.Start.Column = quoted.Start.Byte+1, quoted.Start.Column+1
	return quoted
}

// unquoted is native, and also takes the quotes off a reference or keyword, which early versions of the language needed.
func (d *decoder) unquoted(expr hcl.Expression) hclsyntax.Expression {
	template, ok := expr.(*hclsyntax.TemplateExpr)
	if !ok || !template.IsStringLiteral() {
		return d.native(expr)
	}
	v, _ := template.Value(nil)
	if v.Type() != cty.String || !v.IsKnown() {
		return template
	}
	at := inside(expr.Range())
	t, diags := hclsyntax.ParseTraversalAbs([]byte(v.AsString()), at.Filename, at.Start)
	if !d.add(diags[:min(len(diags), 1)]) {
		return nil
	}
	d.warn(expr.Range(), "Quotes are outdated here", "References and keywords are written without quotes. Remove them.")
	return &hclsyntax.ScopeTraversalExpr{Traversal: t, SrcRange: expr.Range()}
}

// keyword reads one of two words, and reports whether it is the second.
func (d *decoder) keyword(f fields, name, usual, other string) bool {
	if f.expr(name) == nil {
		return false
	}
	expr := d.unquoted(f.expr(name))
	if expr == nil {
		return false
	}
	word := hcl.ExprAsKeyword(expr)
	if word != usual && word != other {
		d.fail(expr.Range(), "Invalid keyword", "The value of %s must be %s or %s.", name, usual, other)
	}
	return word == other
}
