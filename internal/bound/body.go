package bound

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/loam-iac/loam/internal/ref"
)

// Body is a body whose content has Expr applied throughout. One with no loop is returned as it is.
func Body(b hcl.Body) hcl.Body {
	if b == nil || !changes(b) {
		return b
	}
	return body{b}
}

func changes(b hcl.Body) bool {
	switch b := b.(type) {
	case ref.Layered:
		return slices.ContainsFunc(b.Layers(), changes)
	case *hclsyntax.Body:
		if slices.ContainsFunc(b.Blocks, func(block *hclsyntax.Block) bool { return changes(block.Body) }) {
			return true
		}
	}
	attrs, _ := b.JustAttributes() // a body that is wrong is reported when it is decoded
	for _, attr := range attrs {
		if _, changed := rewrite(attr.Expr); changed {
			return true
		}
	}
	return false
}

type body struct{ hcl.Body }

func (b body) Layers() []hcl.Body { return []hcl.Body{b.Body} }

func (b body) Content(want *hcl.BodySchema) (*hcl.BodyContent, hcl.Diagnostics) {
	content, diags := b.Body.Content(want)
	return bounded(content), diags
}

func (b body) PartialContent(want *hcl.BodySchema) (*hcl.BodyContent, hcl.Body, hcl.Diagnostics) {
	content, rest, diags := b.Body.PartialContent(want)
	return bounded(content), body{rest}, diags
}

// bounded edits in place, as a body makes its content anew each time.
func bounded(content *hcl.BodyContent) *hcl.BodyContent {
	for _, attr := range content.Attributes {
		attr.Expr = Expr(attr.Expr)
	}
	for _, block := range content.Blocks {
		block.Body = body{block.Body}
	}
	return content
}
