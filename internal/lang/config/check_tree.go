package config

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/lang/ref"
)

// checkTree applies the rules that span modules. A module or call that is in the tree many times is checked once.
func (d *decoder) checkTree(root *Tree) {
	type edge struct {
		call  *Call
		child *Module
	}
	modules := map[*Module]bool{}
	edges := map[edge]bool{}
	for t := range root.All() {
		if !modules[t.Module] {
			modules[t.Module] = true
			d.checkImports(t.Module)
			d.checkProviderKeys(t)
		}
		if t == root {
			continue
		}
		d.checkOwnProviders(t)
		if e := (edge{t.Call, t.Module}); !edges[e] {
			edges[e] = true
			d.checkChild(t)
			d.checkArguments(t)
			d.checkPassing(t)
		}
	}
}

func (d *decoder) checkChild(t *Tree) {
	if t.Backend != nil {
		d.warn(t.Backend.Range, "Backend is ignored", "Only the root module decides where state is kept.")
	}
}

func (d *decoder) checkArguments(t *Tree) {
	for _, attr := range ref.InWrittenOrder(t.Call.Args, func(a *hcl.Attribute) hcl.Range { return a.Range }) {
		if t.Variables[attr.Name] == nil {
			d.Fail(attr.NameRange, "Unsupported argument", "The module in %q has no variable %q.%s",
				t.Dir, attr.Name, diag.Suggest(attr.Name, slices.Collect(maps.Keys(t.Variables))))
		}
	}
	for name, v := range t.Variables {
		if v.Default.Type() == cty.NilType && t.Call.Args[name] == nil {
			d.Fail(t.Call.Range, "Missing required argument",
				"The variable %q of this module has no default, so the call must set it.", name)
		}
	}
}

// CheckRemoved refuses a removed block whose target is still declared. It is for planning to call:
// like the peers, init and validate let that pass.
func (t *Tree) CheckRemoved() hcl.Diagnostics {
	var d decoder
	for at := range t.All() {
		d.checkRemoved(at)
	}
	return diag.Tidy(d.Diags)
}

func (d *decoder) checkRemoved(t *Tree) {
	for _, r := range t.Removed {
		var at *hcl.Range
		if in := t.Find(r.From.Module.Module()); in != nil && r.From.IsModule() {
			at = &in.Call.Range
		} else if in != nil && in.Resources[r.From.Resource] != nil {
			at = &in.Resources[r.From.Resource].Range
		}
		if at != nil {
			d.Fail(*at, "Removed object is still declared",
				"The block at %s says that %s is removed. Delete one of the two blocks.", place(r.Range), r.From)
		}
	}
}

// checkProviderKeys sees that a reference has a key just if its provider block has for_each.
func (d *decoder) checkProviderKeys(t *Tree) {
	check := func(ref ProviderRef) {
		block := t.Providers[ref.ProviderName]
		switch repeated := block != nil && block.ForEach != nil; {
		case repeated && ref.Key == nil:
			d.Fail(ref.Range, "Provider instance needs a key", "%s has for_each. Pick an instance with %[1]s[KEY].", ref.ProviderName)
		case !repeated && ref.Key != nil:
			d.Fail(ref.Range, "Provider takes no key",
				"No provider block %s with for_each is in this module. Remove the key.", ref.ProviderName)
		}
	}
	for _, r := range t.Resources {
		check(r.Provider)
	}
	for _, call := range t.Calls {
		for _, pass := range call.Providers {
			check(pass.InParent)
		}
	}
}

// checkOwnProviders refuses a module that configures providers below a call that can take it away, or delay it.
func (d *decoder) checkOwnProviders(t *Tree) {
	if !slices.ContainsFunc(slices.Collect(maps.Values(t.Providers)), func(p *Provider) bool { return !p.IsProxy() }) {
		return
	}
	for at := t; at.Call != nil; at = at.Parent {
		var places []hcl.Range
		for _, expr := range []hcl.Expression{at.Call.Count, at.Call.ForEach, at.Call.Enabled} {
			if expr != nil {
				places = append(places, expr.Range())
			}
		}
		for _, ref := range at.Call.DependsOn {
			places = append(places, ref.SourceRange())
		}
		if places != nil {
			d.Fail(places[0], "Module has its own provider blocks",
				"The module in %q configures providers, so no call above it can use count, for_each, enabled or depends_on. "+
					"Move those blocks to the root module and pass them in the providers argument.", t.Dir)
			return
		}
	}
}

func (d *decoder) checkPassing(t *Tree) {
	passed := map[ProviderName]bool{}
	for _, pass := range t.Call.Providers {
		name := pass.InChild.ProviderName
		passed[name] = true
		block := t.Providers[name]
		req := t.Requirements[name.Name]
		wanted := t.sourceOf(name.Name)
		given := t.Parent.sourceOf(pass.InParent.Name)
		switch {
		case block != nil && !block.IsProxy():
			d.Fail(pass.InChild.Range, "Cannot override provider configuration",
				"The module configures %s itself, at %s. Remove that block, or this entry.", name, place(block.Range))
		case !sameProvider(wanted, given):
			d.Fail(pass.InChild.Range, "Provider type mismatch",
				"In the module, %s is %s, but %s here is %s. Give both the same source in required_providers.", name,
				wanted, pass.InParent.ProviderName, given)
		case block == nil && (req == nil || name.Alias != "" && !slices.Contains(req.Aliases, name)):
			d.warn(pass.InChild.Range, "Module does not declare this provider",
				"Add %s to required_providers in %q; an alias goes in configuration_aliases.", name, t.Dir)
		}
	}
	for _, req := range t.Requirements {
		for _, name := range req.Aliases {
			if block := t.Providers[name]; !passed[name] && (block == nil || block.IsProxy()) {
				d.Fail(t.Call.Range, "Provider configuration is missing", "The module expects %s. Pass it in the providers argument.", name)
			}
		}
	}
}

// sameProvider lets a source with no host match either public registry, since its host is chosen later.
func sameProvider(a, b addr.Provider) bool {
	if a.Host > b.Host {
		a, b = b, a
	}
	if a.Host == "" && (b.Host == addr.DefaultHost || b.Host == addr.TerraformHost) {
		a.Host = b.Host
	}
	return a == b
}
