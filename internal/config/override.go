package config

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
)

// declaration is a block followed by those that override it.
type declaration []*hcl.Block

// merged reads each block of a declaration and applies the general rule: an argument replaces
// its namesake, and nested blocks replace all of their type.
func (d *decoder) merged(decl declaration, read func(*hcl.Block) fields) fields {
	f := read(decl[0])
	for _, block := range decl[1:] {
		over := read(block)
		if expr := over.expr("depends_on"); expr != nil {
			if items := d.items(expr); len(items) > 0 {
				d.Fail(items[0].Range(), "Cannot override depends_on", "Set depends_on in the original block.")
			}
			delete(over.attrs, "depends_on")
		}
		attrs := hcl.Attributes{}
		maps.Copy(attrs, f.attrs)
		maps.Copy(attrs, over.attrs)
		f.attrs = attrs
		for _, nested := range over.blocks {
			switch nested.Type {
			case "validation", "precondition", "postcondition":
				d.Fail(nested.DefRange, "Cannot override "+nested.Type+" blocks", "Write the condition in the original block.")
			default:
				f.blocks = slices.DeleteFunc(f.blocks, func(b *hcl.Block) bool { return b.Type == nested.Type })
			}
		}
		f.blocks = append(f.blocks, over.blocks...)
		if f.rest != nil {
			f.rest = overlay(f.rest, over.rest)
		}
	}
	return f
}

// withLifecycle reads a resource or module declaration, and its lifecycle blocks, which merge argument by argument.
func (d *decoder) withLifecycle(decl declaration, schema, lifecycleSchema *hcl.BodySchema) (f, lifecycle fields) {
	var lifecycles declaration
	f = d.merged(decl, func(block *hcl.Block) fields {
		f := d.open(block, schema)
		if nested := d.Single(f.blocks, "lifecycle"); nested != nil {
			if block != decl[0] && lifecycles == nil {
				lifecycles = declaration{{Body: hcl.EmptyBody()}}
			}
			lifecycles = append(lifecycles, nested)
		}
		return f
	})
	if lifecycles != nil {
		ignoresAll := false
		lifecycle = d.merged(lifecycles, func(block *hcl.Block) fields {
			f := d.closed(block, lifecycleSchema)
			if block != lifecycles[0] {
				d.dropIneffective(f, ignoresAll)
			}
			if expr := f.expr("ignore_changes"); expr != nil && hcl.ExprAsKeyword(expr) == "all" {
				ignoresAll = true
			}
			return f
		})
	}
	return f, lifecycle
}

// dropIneffective leaves out the lifecycle overrides that both peers pass over. To honour them would change the plan.
func (d *decoder) dropIneffective(over fields, ignoresAll bool) {
	drop := func(name, detail string) {
		d.warn(over.attrs[name].NameRange, "Override has no effect", "%s Change the original block.", detail)
		delete(over.attrs, name)
	}
	if over.expr("replace_triggered_by") != nil {
		drop("replace_triggered_by", "An override file cannot set replace_triggered_by.")
	}
	if expr := over.expr("ignore_changes"); expr != nil {
		if paths, all := d.ignoreChanges(expr); !all && (ignoresAll || len(paths) == 0) {
			drop("ignore_changes", "An override file can neither empty ignore_changes nor narrow it from all.")
		}
	}
}
