package project

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/install/modules"
	"github.com/loam-iac/loam/internal/project/workdir"
)

// prefetching is the installer's Find, but at a module's first call it has the packages of all its calls fetched in parallel.
func prefetching(dir *workdir.Dir, installer *modules.Installer) workdir.Locator {
	seen := map[addr.Module]bool{}
	return func(call addr.Module, source, constraint, parentDir string) (string, string, error) {
		if parent := parentOf(call); !seen[parent] {
			seen[parent] = true
			installer.Prefetch(literalCalls(dir, parent, parentDir))
		}
		return installer.Find(call, source, constraint, parentDir)
	}
}

func parentOf(call addr.Module) (parent addr.Module) {
	names := call.Names()
	for _, name := range names[:len(names)-1] {
		parent = parent.Child(name)
	}
	return parent
}

// literalCalls leaves out the calls whose source or version has to be evaluated.
func literalCalls(dir *workdir.Dir, parent addr.Module, parentDir string) (calls []modules.Call) {
	module, _ := dir.Parser.Module(parentDir) // the loader has reported its faults
	for _, name := range slices.Sorted(maps.Keys(module.Calls)) {
		source, plainSource := literalText(module.Calls[name].Source)
		constraint, plainVersion := literalText(module.Calls[name].Version)
		if plainSource && plainVersion {
			calls = append(calls, modules.Call{Addr: parent.Child(name), Source: source, Constraint: constraint})
		}
	}
	return calls
}

func literalText(expr hcl.Expression) (string, bool) {
	template, ok := expr.(*hclsyntax.TemplateExpr)
	if !ok || !template.IsStringLiteral() {
		return "", expr == nil
	}
	v, diags := template.Value(nil)
	if diags.HasErrors() {
		return "", false
	}
	return v.AsString(), true
}
