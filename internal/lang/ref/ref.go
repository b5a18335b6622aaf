// Package ref finds what expressions and bodies refer to, without a schema and without evaluating them.
package ref

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
)

// Kind is the sort of thing that a reference names.
type Kind uint8

// The kinds of reference.
const (
	Variable Kind = iota
	Local
	Resource
	Module
	Count
	Each
	Path
	Terraform
	Self
	Caller
)

// Ref is one reference.
type Ref struct {
	Kind Kind
	// Select says what directly follows the names of a resource or module.
	Select Select
	// NestedKey marks a Key that itself indexes a resource or module.
	NestedKey bool
	// OwnKey marks a Key that uses count or each, and so differs between the instances of its reader.
	OwnKey bool
	// Counted marks a whole block of which only length or keys is taken.
	Counted bool
	mode    addr.Mode
	// Names is how the thing is spelled, such as var, v or data, type, name.
	Names []string
	// Key is the index, if it can be evaluated beforehand: it uses no variable of a `for` or `dynamic` around it.
	Key hcl.Expression
	// Element is the index into a whole block or its splat, as in element(a[*].id, i), if it too can be evaluated by itself.
	Element hcl.Expression
	// Picker is the call or index expression around the reference, where its value is just that of the instance at Element, or
	// of the attribute in Rest, and Element is the reader's own.
	Picker hclsyntax.Expression
	// Rest is the fixed steps that come after the names and what Select stands for.
	Rest hcl.Traversal
	// Argument is the top-level attribute or block type of the body in which the reference stands.
	Argument string
	// Range mostly points into the syntax tree.
	Range *hcl.Range
}

// Select is how a reference picks among instances.
type Select uint8

// The ways to pick instances.
const (
	Whole Select = iota
	LiteralKey
	ComputedKey
	Splat
)

// Name is the last of the names: that of the variable, local or call, or the attribute of each, count or path.
func (r Ref) Name() string { return r.Names[len(r.Names)-1] }

// Resource is the block that a reference of that kind names.
func (r Ref) Resource() addr.Resource {
	return addr.Resource{Mode: r.mode, Type: r.Names[len(r.Names)-2], Name: r.Name()}
}

// Attribute is the first of the fixed steps if it is a name, else empty.
func (r Ref) Attribute() string {
	if len(r.Rest) > 0 {
		return StepName(r.Rest[0])
	}
	return ""
}

// StepName is the name that a step selects, in either spelling, or empty.
func StepName(step hcl.Traverser) string {
	switch step := step.(type) {
	case hcl.TraverseRoot:
		return step.Name
	case hcl.TraverseAttr:
		return step.Name
	case hcl.TraverseIndex:
		if key, ok := addr.KeyOf(step.Key); ok {
			return key.Str
		}
	}
	return ""
}

// Parse reads the reference at the start of a traversal.
func Parse(t hcl.Traversal) (Ref, hcl.Diagnostics) { return parse(t, t.SourceRange().Ptr()) }

func parse(t hcl.Traversal, at *hcl.Range) (Ref, hcl.Diagnostics) {
	r := Ref{Kind: Resource, Range: at}
	root := t.RootName()
	size := 2
	shape := "NAME"
	switch root {
	case "var":
		r.Kind = Variable
	case "local":
		r.Kind = Local
	case "module":
		r.Kind = Module
	case "count":
		r.Kind = Count
		shape = "index"
	case "each":
		r.Kind = Each
		shape = "key or each.value"
	case "path":
		r.Kind = Path
	case "terraform", "tofu":
		r.Kind = Terraform
	case "self":
		r.Kind = Self
		size = 1
	case "caller":
		r.Kind = Caller
		size = 1
	default:
		if mode, ok := modeOf(root, at.Filename); ok {
			r.mode = mode
			size = 3
			shape = "TYPE.NAME"
		}
	}
	r.Names = append(make([]string, 0, size), root)
	for _, step := range t[1:min(size, len(t))] {
		if attr, ok := step.(hcl.TraverseAttr); ok {
			r.Names = append(r.Names, attr.Name)
		}
	}
	if len(r.Names) < size {
		return r, diag.Error(r.Range, "Invalid reference",
			"%q does not name anything by itself. Write %[1]s.%s, or put it in quotes if it is meant as text.", root, shape)
	}
	r.Rest = t[size:]
	if r.selects() && len(r.Rest) > 0 {
		if index, ok := r.Rest[0].(hcl.TraverseIndex); ok {
			r.Select = LiteralKey
			r.Key = hcl.StaticExpr(index.Key, index.SrcRange)
			r.Rest = r.Rest[1:]
		}
	}
	return r, nil
}

func (r Ref) selects() bool { return r.Kind == Resource || r.Kind == Module }

// IsQueryFile reports whether a name is that of a file of list blocks.
func IsQueryFile(name string) bool {
	return strings.HasSuffix(name, ".tfquery.hcl") || strings.HasSuffix(name, ".tfquery.json")
}

// modeOf takes list for a keyword only in query files, since elsewhere a type of resource may be called so.
func modeOf(root, filename string) (addr.Mode, bool) {
	if root == "list" && IsQueryFile(filename) {
		return addr.List, true
	}
	return addr.ModeOfPrefix(root)
}
