package config

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/lang/bound"
)

func (b *builder) requiredProviders(block *hcl.Block, override bool) {
	if first := b.settings.requirements; first != nil && !override {
		b.Fail(block.DefRange, "Duplicate required_providers block", "There is one already at %s. Merge the two.", place(first.DefRange))
		return
	}
	b.settings.requirements = block
	attrs, diags := block.Body.JustAttributes()
	b.Add(diags)
	for name, attr := range attrs {
		if b.checkProviderName(name, attr.Expr.Range()) {
			b.Requirements[name] = b.requirement(attr)
		}
	}
}

func (d *decoder) requirement(attr *hcl.Attribute) *Requirement {
	req := &Requirement{Name: attr.Name, Source: impliedSource(attr.Name), Range: attr.Expr.Range()}
	pairs, diags := hcl.ExprMap(attr.Expr)
	if diags.HasErrors() {
		if v, _ := bound.Constant(attr.Expr); v.Type().IsPrimitiveType() {
			req.Version = d.constraint(attr.Expr)
		} else {
			d.Fail(req.Range, "Invalid provider requirement", `Write an object such as { source = "NAMESPACE/TYPE", version = "~> 1.0" }.`)
		}
	}
	for _, pair := range pairs {
		key := d.constant(pair.Key, "a key", cty.String)
		if key.IsNull() {
			continue
		}
		switch name := key.AsString(); name {
		case "source", "version":
			v, _ := bound.Constant(pair.Value)
			if v.Type() != cty.String || v.IsNull() || !v.IsKnown() {
				d.Fail(pair.Value.Range(), "Invalid provider requirement", "The %s must be a literal string.", name)
			} else if name == "version" {
				req.Version = d.constraint(pair.Value)
			} else if source, err := addr.ParseProvider(v.AsString()); err != nil {
				d.Fail(pair.Value.Range(), "Invalid provider source", "%s.", err)
			} else {
				req.Source = source
			}
		case "configuration_aliases":
			for _, expr := range d.items(pair.Value) {
				_, quoted := expr.(*hclsyntax.TemplateExpr)
				if ref := d.providerRef(expr); ref != nil && (ref.Name != req.Name || ref.Key != nil || quoted) {
					d.Fail(pair.Value.Range(), "Invalid configuration alias", "Write %s.ALIAS, without quotes.", req.Name)
				} else if ref != nil {
					req.Aliases = append(req.Aliases, ref.ProviderName)
				}
			}
		default:
			d.Fail(pair.Key.Range(), "Invalid provider requirement",
				"%q is not source, version or configuration_aliases. A provider's settings go in a provider block.", name)
		}
	}
	if req.Source.IsBuiltin() && (req.Version != "" || req.Source != impliedSource(req.Source.Type)) {
		d.Fail(req.Range, "Invalid built-in provider", "The built-in providers are terraform and kube, and they have no versions.")
	}
	for term := range strings.SplitSeq(req.Version, ",") {
		if strings.HasPrefix(strings.TrimLeft(term, " <>=!~"), "v") {
			d.Fail(req.Range, "Invalid version constraint", `Write the version without the "v" before it.`)
		}
	}
	return req
}

// impliedSource is the provider that a local name stands for when no source is written.
func impliedSource(name string) addr.Provider {
	switch name {
	case addr.BuiltinTerraform.Type:
		return addr.BuiltinTerraform
	case addr.BuiltinKube.Type:
		return addr.BuiltinKube
	}
	return addr.Provider{Namespace: "hashicorp", Type: name}
}

// sourceOf is the provider of a local name, with no host unless one was written.
func (m *Module) sourceOf(name string) addr.Provider {
	if req := m.Requirements[name]; req != nil {
		return req.Source
	}
	return impliedSource(name)
}

// RequiredProviders gives every provider that t or a module below it declares or uses, the built-in ones too, with its version constraints.
func (t *Tree) RequiredProviders() map[addr.Provider][]string {
	required := map[addr.Provider][]string{}
	seen := map[*Module]bool{}
	for at := range t.All() {
		if seen[at.Module] {
			continue
		}
		seen[at.Module] = true
		for name, constraints := range at.providerNames() {
			p := at.ProviderNamed(name)
			required[p] = append(required[p], constraints...)
		}
	}
	for p, constraints := range required {
		slices.Sort(constraints)
		required[p] = slices.Compact(slices.DeleteFunc(constraints, func(c string) bool { return c == "" }))
	}
	return required
}

// providerNames gives the local names that a module declares or uses, each with its constraints, some of them empty.
func (m *Module) providerNames() map[string][]string {
	names := map[string][]string{}
	for _, r := range m.Resources {
		if r.Provider.Name != "" {
			names[r.Provider.Name] = nil
		}
		for _, member := range r.Members {
			names[member.Provider.Name] = nil
		}
	}
	for _, im := range m.Imports {
		if im.Provider != nil {
			names[im.Provider.Name] = nil
		} else if im.To.Module == "" && m.Resources[im.To.Resource] == nil {
			names[im.To.ImpliedProvider()] = nil
		}
	}
	for name, req := range m.Requirements {
		names[name] = []string{req.Version}
	}
	for name, block := range m.Providers {
		names[name.Name] = append(names[name.Name], block.Version)
	}
	return names
}

// UsedProviders are those that a resource block of any kind in the tree names.
func (t *Tree) UsedProviders() []addr.Provider {
	var used []addr.Provider
	for tree := range t.All() {
		named := map[string]bool{}
		for _, r := range tree.Resources {
			named[r.Provider.Name] = true
		}
		for name := range named {
			p := tree.ProviderNamed(name)
			if !slices.Contains(used, p) {
				used = append(used, p)
			}
		}
	}
	return used
}
