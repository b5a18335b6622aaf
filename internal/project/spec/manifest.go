package spec

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/provider/kube"
)

// literalBody is a body that is already taken apart.
type literalBody struct {
	attributes hcl.Attributes
	blocks     hcl.Blocks
	at         hcl.Range
}

// kubeBody is the body of a kube_object, whose manifest is a resource's attributes.
func kubeBody(file string, res *resource) hcl.Body {
	argument := func(name string, n *node, refs map[*node]reference) *hcl.Attribute {
		return &hcl.Attribute{Name: name, Expr: manifestExpr{file, n, refs}, Range: place(file, n), NameRange: place(file, n)}
	}
	body := literalBody{
		attributes: hcl.Attributes{kube.Manifest: argument(kube.Manifest, res.attributes, res.refs)},
		at:         place(file, res.attributes),
	}
	if res.wait != nil {
		wait := literalBody{attributes: hcl.Attributes{}, at: place(file, res.wait)}
		for key, v := range res.wait.pairs {
			wait.attributes[key.text] = argument(key.text, v, nil)
		}
		body.blocks = hcl.Blocks{{Type: kube.Wait, Body: wait, DefRange: wait.at, TypeRange: wait.at}}
	}
	return body
}

func (b literalBody) JustAttributes() (hcl.Attributes, hcl.Diagnostics) {
	return maps.Clone(b.attributes), nil
}

func (b literalBody) Content(want *hcl.BodySchema) (*hcl.BodyContent, hcl.Diagnostics) {
	content, _, diags := b.PartialContent(want)
	return content, diags
}

func (b literalBody) PartialContent(want *hcl.BodySchema) (*hcl.BodyContent, hcl.Body, hcl.Diagnostics) {
	content := &hcl.BodyContent{Attributes: hcl.Attributes{}, MissingItemRange: b.at}
	rest := literalBody{attributes: hcl.Attributes{}, at: b.at}
	for name, attribute := range b.attributes {
		if slices.ContainsFunc(want.Attributes, func(a hcl.AttributeSchema) bool { return a.Name == name }) {
			content.Attributes[name] = attribute
		} else {
			rest.attributes[name] = attribute
		}
	}
	for _, block := range b.blocks {
		if slices.ContainsFunc(want.Blocks, func(h hcl.BlockHeaderSchema) bool { return h.Type == block.Type }) {
			content.Blocks = append(content.Blocks, block)
		} else {
			rest.blocks = append(rest.blocks, block)
		}
	}
	return content, rest, nil
}

func (b literalBody) MissingItemRange() hcl.Range { return b.at }

// manifestExpr is a part of a manifest. Nothing in it is evaluated but its references.
type manifestExpr struct {
	file string
	node *node
	refs map[*node]reference
}

func (e manifestExpr) Range() hcl.Range      { return place(e.file, e.node) }
func (e manifestExpr) StartRange() hcl.Range { return e.Range() }

func (e manifestExpr) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	var diags hcl.Diagnostics
	v := e.node.evaluate(func(n *node) cty.Value {
		ref, found := e.refs[n]
		if !found {
			return n.value
		}
		at := place(e.file, n)
		attributes, more := ref.attributes(at).TraverseAbs(ctx)
		v, err := lookUp(attributes, ref.to.id, ref.path)
		diags = append(diags, more...)
		if err != nil {
			diags = append(diags, diag.Error(&at, "Invalid reference", "%s.", err)...)
		}
		return v
	})
	return v, diags
}

func (e manifestExpr) Variables() (traversals []hcl.Traversal) {
	e.node.strings(func(n *node) {
		if ref, found := e.refs[n]; found {
			traversals = append(traversals, ref.attributes(place(e.file, n)))
		}
	})
	return traversals
}

// ExprMap lets an error about one field be shown at its line.
func (e manifestExpr) ExprMap() (pairs []hcl.KeyValuePair) {
	for key, v := range e.node.pairs {
		pairs = append(pairs,
			hcl.KeyValuePair{Key: hcl.StaticExpr(cty.StringVal(key.text), place(e.file, key)), Value: manifestExpr{e.file, v, e.refs}})
	}
	return pairs
}
