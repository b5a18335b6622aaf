package genconfig

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/literal"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// writer writes one block, and a variable for each secret that the block needs.
type writer struct {
	to        Target
	file      *hclwrite.File
	body      *hclwrite.Body
	variables map[string]cty.Type
}

func newWriter(to Target, blockType string, labels ...string) *writer {
	file := hclwrite.NewEmptyFile()
	return &writer{to: to, file: file, body: file.Body().AppendNewBlock(blockType, labels).Body(), variables: map[string]cty.Type{}}
}

func (w *writer) provider() {
	if w.to.Provider != "" {
		w.body.SetAttributeRaw("provider", hclwrite.TokensForIdentifier(w.to.Provider))
	}
}

func comment(text string) hclwrite.Tokens {
	return hclwrite.Tokens{{Type: hclsyntax.TokenComment, Bytes: []byte(text)}}
}

// isSecret asks the schema too, since a set is marked whole for one secret within it.
func (w *writer) isSecret(block *schema.Block, object cty.Value, name string) bool {
	v := object.GetAttr(name)
	attr := block.Attributes[name]
	if attr.Sensitive || attr.WriteOnly || value.Marked(v) || w.to.Secrets.Paths(v, nil) != nil {
		return true
	}
	if attr.Nested == nil {
		return false
	}
	alone := &schema.Block{Attributes: map[string]*schema.Attribute{name: attr}}
	return len(alone.SensitivePaths(cty.ObjectVal(map[string]cty.Value{name: v}))) > 0
}

func (w *writer) fill(body *hclwrite.Body, block *schema.Block, object cty.Value, omitted []string, prefix string) {
	for _, name := range slices.Sorted(maps.Keys(block.Attributes)) {
		switch v := object.GetAttr(name); {
		case v.IsNull() && !block.Attributes[name].Required:
		case slices.Contains(omitted, name):
			body.SetAttributeRaw(name, append(hclwrite.TokensForIdentifier("null"), comment("# sensitive")...))
		case w.isSecret(block, object, name):
			body.SetAttributeRaw(name, w.variable(prefix+name, block.Attributes[name].ImpliedType()))
		default:
			body.SetAttributeRaw(name, tokens(v))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(block.Blocks)) {
		w.blocks(body, name, block.Blocks[name], object.GetAttr(name), prefix+name+"_")
	}
}

func (w *writer) blocks(body *hclwrite.Body, name string, nested *schema.NestedBlock, v cty.Value, prefix string) {
	v, marks := v.Unmark()
	switch {
	case v.IsNull():
	case nested.Nesting == schema.NestSingle || nested.Nesting == schema.NestGroup:
		w.fill(body.AppendNewBlock(name, nil).Body(), nested.Block, v.WithMarks(marks), nil, prefix)
	default:
		for i, e := range value.AppendEntries(nil, v) {
			var labels []string
			if nested.Nesting == schema.NestMap {
				labels = []string{e.Key}
			}
			w.fill(body.AppendNewBlock(name, labels).Body(), nested.Block, e.Value, nil, prefix+strconv.Itoa(i)+"_")
		}
	}
}

func (w *writer) variable(suffix string, ty cty.Type) hclwrite.Tokens {
	name := w.to.Type + "_" + w.to.Name + "_" + suffix
	w.variables[name] = ty
	return hclwrite.TokensForIdentifier("var." + name)
}

func (w *writer) ignore(names []string) {
	if len(names) > 0 {
		w.body.AppendUnstructuredTokens(comment("# The object keeps its secrets. To manage one here, set it and stop ignoring it.\n"))
		list := hclwrite.TokensForIdentifier("[" + strings.Join(names, ", ") + "]")
		w.body.AppendNewBlock("lifecycle", nil).Body().SetAttributeRaw("ignore_changes", list)
	}
}

// finish declares the variables, and gives the text with a warning of them.
func (w *writer) finish() (string, hcl.Diagnostics) {
	names := slices.Sorted(maps.Keys(w.variables))
	for _, name := range names {
		w.file.Body().AppendNewline()
		body := w.file.Body().AppendNewBlock("variable", []string{name}).Body()
		body.SetAttributeRaw("type", hclwrite.TokensForIdentifier(typeexpr.TypeString(w.variables[name])))
		body.SetAttributeValue("sensitive", cty.True)
	}
	text := string(hclwrite.Format(w.file.Bytes()))
	if len(names) == 0 {
		return text, nil
	}
	return text, diag.Warning(nil, "Generated block needs a secret",
		"Secrets are not written to files, so %s reads var.%s. Give the value that the object has now, or the plan will change it.",
		w.to.Resource, strings.Join(names, " and var."))
}

// tokens writes a JSON document as a call of jsonencode, provided that this gives back the very same text.
func tokens(v cty.Value) hclwrite.Tokens {
	if v.Type() != cty.String || v.IsNull() {
		return literal.Tokens(v)
	}
	var document ctyjson.SimpleJSONValue
	if text := []byte(v.AsString()); isCanonical(text) && document.UnmarshalJSON(text) == nil && document.CanIterateElements() {
		if again, err := stdlib.JSONEncode(document.Value); err == nil && again.RawEquals(v) {
			return hclwrite.TokensForFunctionCall("jsonencode", literal.Tokens(document.Value))
		}
	}
	return literal.Tokens(v)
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
