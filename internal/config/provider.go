package config

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/addr"
)

var providerSchema = newSchema([]string{"alias", "version", "for_each", "count", "depends_on", "source"}, "_", "lifecycle", "locals")

// DecodeProvider reads a provider block.
func DecodeProvider(block *hcl.Block) (*Provider, hcl.Diagnostics) {
	var d decoder
	p := d.provider(declaration{block})
	return p, d.diags
}

// aliasOf leaves mistakes to be reported when the block is decoded.
func aliasOf(block *hcl.Block) string {
	var quiet decoder
	return quiet.text(quiet.open(block, providerSchema), "alias")
}

func (d *decoder) provider(decl declaration) *Provider {
	f := d.merged(decl, func(block *hcl.Block) fields { return d.open(block, providerSchema) })
	p := &Provider{ProviderName: ProviderName{decl[0].Labels[0], d.text(f, "alias")}, ForEach: f.expr("for_each"), Body: f.rest, Range: f.header}
	d.checkProviderName(p.Name, f.header)
	if expr := f.expr("alias"); expr != nil {
		d.checkName(p.Alias, expr.Range(), "provider alias")
	} else if p.ForEach != nil {
		d.fail(p.ForEach.Range(), "Provider needs an alias", "A default provider configuration has one instance. Add an alias to use for_each.")
	}
	if expr := f.expr("version"); expr != nil {
		p.Version = d.constraint(expr)
		d.warn(expr.Range(), "Version in a provider block is outdated", "Move the constraint to required_providers.")
	}
	for _, name := range []string{"count", "depends_on", "source"} {
		if attr := f.attrs[name]; attr != nil {
			d.fail(attr.NameRange, "Reserved argument name", "A provider block cannot use %s. If the provider has an argument of that name, set it inside a block named _.", name)
		}
	}
	return p
}

func (d *decoder) checkProviderName(name string, at hcl.Range) bool {
	p, err := addr.ParseProvider("hashicorp/" + name)
	if err != nil || p.Type != name {
		d.fail(at, "Invalid provider name", "%q will not do: use lower-case letters, digits and single inner dashes.", name)
		return false
	}
	return true
}

func (d *decoder) providerRef(expr hcl.Expression) *ProviderRef {
	if expr == nil {
		return nil
	}
	if key, ok := expr.(*hclsyntax.ObjectConsKeyExpr); ok {
		expr = key.Wrapped
	}
	native := d.unquoted(expr)
	if native == nil {
		return nil
	}
	ref := &ProviderRef{Range: expr.Range()}
	switch steps := stepsOf(native); {
	case len(steps) == 1 && steps[0].key == nil:
		ref.Name = steps[0].name
	case isAddress(steps, 2):
		ref.Name, ref.Alias, ref.Key = steps[0].name, steps[1].name, steps[1].key
	default:
		d.fail(ref.Range, "Invalid provider reference", "Write NAME, NAME.ALIAS or NAME.ALIAS[KEY].")
		return nil
	}
	if !d.checkProviderName(ref.Name, ref.Range) {
		return nil
	}
	return ref
}

// DecodePassedProviders reads a providers argument.
func DecodePassedProviders(expr hcl.Expression) ([]PassedProvider, hcl.Diagnostics) {
	var d decoder
	passed := d.passedProviders(expr)
	return passed, d.diags
}

func (d *decoder) passedProviders(expr hcl.Expression) (passed []PassedProvider) {
	if expr == nil {
		return nil
	}
	pairs, diags := hcl.ExprMap(expr)
	d.add(diags)
	seen := map[ProviderName]hcl.Range{}
	for _, pair := range pairs {
		child, parent := d.providerRef(pair.Key), d.providerRef(pair.Value)
		if child == nil || parent == nil {
			continue
		}
		if first, ok := seen[child.ProviderName]; ok {
			d.duplicate(child.Range, first, "entry in providers")
		} else if child.Key != nil {
			d.fail(child.Range, "Invalid provider reference", "The name in the called module takes no key. Put the key on the right side.")
		} else {
			seen[child.ProviderName] = child.Range
			passed = append(passed, PassedProvider{*child, *parent})
		}
	}
	return passed
}

func (b *builder) providerMeta(block *hcl.Block, override bool) {
	name := block.Labels[0]
	b.checkProviderName(name, block.DefRange)
	attrs, diags := block.Body.JustAttributes()
	b.add(diags)
	for _, attr := range attrs {
		_, diags := attr.Expr.Value(nil)
		b.add(diags)
	}
	if first := b.ProviderMetas[name]; first != nil && !override {
		b.duplicate(block.DefRange, first.Range, "provider_meta block")
		return
	}
	b.ProviderMetas[name] = &ProviderMeta{Body: block.Body, Range: block.DefRange}
}

func (b *builder) requiredProviders(block *hcl.Block, override bool) {
	if first := b.settings.requirements; first != nil && !override {
		b.fail(block.DefRange, "Duplicate required_providers block", "There is one already at %s. Merge the two.", place(first.DefRange))
		return
	}
	b.settings.requirements = block
	attrs, diags := block.Body.JustAttributes()
	b.add(diags)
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
		if v, _ := attr.Expr.Value(nil); v.Type().IsPrimitiveType() {
			req.Version = d.constraint(attr.Expr)
		} else {
			d.fail(req.Range, "Invalid provider requirement", `Write an object such as { source = "NAMESPACE/TYPE", version = "~> 1.0" }.`)
		}
	}
	for _, pair := range pairs {
		key := d.constant(pair.Key, "a key", cty.String)
		if key.IsNull() {
			continue
		}
		switch name := key.AsString(); name {
		case "source", "version":
			v, _ := pair.Value.Value(nil)
			if v.Type() != cty.String || v.IsNull() || !v.IsKnown() {
				d.fail(pair.Value.Range(), "Invalid provider requirement", "The %s must be a literal string.", name)
			} else if name == "version" {
				req.Version = d.constraint(pair.Value)
			} else if source, err := addr.ParseProvider(v.AsString()); err != nil {
				d.fail(pair.Value.Range(), "Invalid provider source", "%s.", err)
			} else {
				req.Source = source
			}
		case "configuration_aliases":
			for _, expr := range d.list(pair.Value) {
				_, quoted := expr.(*hclsyntax.TemplateExpr)
				if ref := d.providerRef(expr); ref != nil && (ref.Name != req.Name || ref.Key != nil || quoted) {
					d.fail(pair.Value.Range(), "Invalid configuration alias", "Write %s.ALIAS, without quotes.", req.Name)
				} else if ref != nil {
					req.Aliases = append(req.Aliases, ref.ProviderName)
				}
			}
		default:
			d.fail(pair.Key.Range(), "Invalid provider requirement", "%q is not source, version or configuration_aliases. A provider's settings go in a provider block.", name)
		}
	}
	if req.Source.IsBuiltin() && (req.Version != "" || req.Source != impliedSource(req.Source.Type)) {
		d.fail(req.Range, "Invalid built-in provider", "The built-in providers are terraform and kube, and they have no versions.")
	}
	for term := range strings.SplitSeq(req.Version, ",") {
		if strings.HasPrefix(strings.TrimLeft(term, " <>=!~"), "v") {
			d.fail(req.Range, "Invalid version constraint", `Write the version without the "v" before it.`)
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
