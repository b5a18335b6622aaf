package encryption

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/settings"
	"github.com/loam-iac/loam/internal/cloud/awsconfig"
)

const remoteBlock = "remote_state_data_source"

// block is a key_provider or a method. A reference among its arguments is the address as text.
type block struct {
	kind string
	args settings.Args
	at   hcl.Range
}

// target says how one kind of data is sealed.
type target struct {
	method    string
	fallbacks []string
	enforced  bool
	at        hcl.Range
}

// reader merges bodies: a later one overrides argument by argument, but cannot lift `enforced`.
type reader struct {
	evaluate settings.Evaluate
	blocks   map[string]*block
	targets  map[string]*target
	// seen are the names in the present body.
	seen  map[string]bool
	diags hcl.Diagnostics
}

// argsOf gives nil types for a kind that loam lacks.
func argsOf(family, kind string) (types map[string]cty.Type, blocks []string) {
	switch family + "." + kind {
	case "key_provider.pbkdf2":
		types = settings.Declare(nil, cty.String, "passphrase", "chain", "hash_function", "encrypted_metadata_alias")
		return settings.Declare(types, cty.Number, "key_length", "iterations", "salt_length"), nil
	case "key_provider.aws_kms":
		types = settings.Declare(awsconfig.Args(), cty.String, "kms_key_id", "key_spec", "encrypted_metadata_alias")
		types["encryption_context"], types["endpoints"] = cty.Map(cty.String), cty.List(types["endpoints"])
		return types, []string{"endpoints"}
	case "key_provider.azure_vault":
		return azureVaultArgs(), nil
	case "key_provider.gcp_kms":
		return gcpKMSArgs(), nil
	case "key_provider.openbao":
		return openBaoArgs(), nil
	case "key_provider.external":
		return externalKeyArgs(), nil
	case "method.external":
		return externalMethodArgs(), nil
	case "method.aes_gcm":
		return map[string]cty.Type{"keys": cty.String, "aad": cty.List(cty.String)}, nil
	case "method.unencrypted":
		return map[string]cty.Type{}, nil
	}
	return nil, nil
}

func (r *reader) content(body hcl.Body, schema hcl.BodySchema) *hcl.BodyContent {
	content, diags := body.Content(&schema)
	r.diags = append(r.diags, diags...)
	return content
}

func (r *reader) read(body hcl.Body) {
	r.seen = map[string]bool{}
	labels := []string{"type", "name"}
	for _, b := range r.content(body, hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "key_provider", LabelNames: labels}, {Type: "method", LabelNames: labels},
		{Type: "state"}, {Type: "plan"}, {Type: remoteBlock + "s"},
	}}).Blocks {
		switch b.Type {
		case "key_provider", "method":
			r.readBlock(b)
		case "state", "plan":
			r.readTarget(b)
		default:
			for _, inner := range r.content(b.Body, hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
				{Type: "default"}, {Type: remoteBlock, LabelNames: []string{"name"}},
			}}).Blocks {
				r.readTarget(inner)
			}
		}
	}
}

func (r *reader) nameOf(b *hcl.Block) string {
	name := strings.Join(append([]string{b.Type}, b.Labels...), ".")
	if r.seen[name] {
		r.diags = append(r.diags, invalid(b.DefRange, "%s is declared twice.", name)...)
	}
	r.seen[name] = true
	return name
}

func (r *reader) readBlock(b *hcl.Block) {
	name := r.nameOf(b)
	types, nested := argsOf(b.Type, b.Labels[0])
	if types == nil {
		r.diags = append(r.diags, diag.Error(&b.DefRange, "Unsupported "+strings.ReplaceAll(b.Type, "_", " "),
			"loam does not support the %s %q. It has the key providers pbkdf2, aws_kms, azure_vault, gcp_kms, openbao and external, "+
				"and the methods aes_gcm, external and unencrypted.", b.Type, b.Labels[0])...)
		return
	}
	args, diags := settings.Decode(b.Body, types, nested, r.value)
	r.diags = append(r.diags, diags...)
	if r.blocks[name] == nil {
		r.blocks[name] = &block{b.Labels[0], settings.Args{}, b.DefRange}
	}
	maps.Copy(r.blocks[name].args, settings.ArgsOf(args))
}

func (r *reader) readTarget(b *hcl.Block) {
	name := r.nameOf(b)
	t := cmp.Or(r.targets[name], &target{at: b.DefRange})
	r.targets[name] = t
	var methods []string
	for body := b.Body; body != nil; {
		schema := hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: "method"}}, Blocks: []hcl.BlockHeaderSchema{{Type: "fallback"}}}
		if len(methods) == 0 {
			schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: "enforced"})
		}
		content := r.content(body, schema)
		methods = append(methods, r.argument(content, "method", cty.String).String("method"))
		t.enforced = r.argument(content, "enforced", cty.Bool).Bool("enforced") || t.enforced
		body = nil
		if len(content.Blocks) > 0 {
			body = content.Blocks[0].Body
		}
		if len(content.Blocks) > 1 {
			r.diags = append(r.diags, invalid(content.Blocks[1].DefRange,
				"A block has one fallback at most. Put this one inside the first.")...)
		}
	}
	t.method = cmp.Or(methods[0], t.method)
	if len(methods) > 1 {
		t.fallbacks = methods[1:]
	}
}

func (r *reader) argument(content *hcl.BodyContent, name string, ty cty.Type) settings.Args {
	attr := content.Attributes[name]
	if attr == nil {
		return nil
	}
	v, diags := r.value(attr.Expr)
	r.diags = append(r.diags, diags...)
	if diags.HasErrors() {
		return nil
	}
	v, err := settings.Conform(name, v, ty)
	if err != nil {
		r.diags = append(r.diags, invalid(attr.Range, "%s.", err)...)
		return nil
	}
	return settings.Args{name: v}
}

// referable are the names with which a reference in the settings may begin.
var referable = []string{"var", "local", "path", "terraform", "tofu"}

// value gives a reference to a key provider or method as its address, and leaves the rest to the caller's function.
func (r *reader) value(expr hcl.Expression) (cty.Value, hcl.Diagnostics) {
	for _, t := range expr.Variables() {
		if root := t.RootName(); root != "key_provider" && root != "method" {
			continue
		}
		_, native := expr.(hclsyntax.Expression)
		if _, diags := hcl.AbsTraversalForExpr(expr); native && diags.HasErrors() || len(expr.Variables()) > 1 {
			return cty.NilVal, invalid(expr.Range(), "A %s must be named by a plain reference, with no expression around it.", t.RootName())
		}
		name := t.RootName()
		for _, step := range t[1:] {
			switch step := step.(type) {
			case hcl.TraverseAttr:
				name += "." + step.Name
			case hcl.TraverseIndex:
				name += "." + settings.Args{"key": step.Key}.String("key")
			}
		}
		return cty.StringVal(name), nil
	}
	v, diags := r.evaluate(expr)
	isReference := func(t hcl.Traversal) bool { return len(t) > 1 && slices.Contains(referable, t.RootName()) }
	if diags.HasErrors() && slices.ContainsFunc(expr.Variables(), func(t hcl.Traversal) bool { return !isReference(t) }) {
		// The evaluator's own message would quote what may be a passphrase that has lost its quotes.
		return v, invalid(expr.Range(), "This is neither a value nor a reference to a variable or a local. A string needs quotes, "+
			"which a shell may have taken away.")
	}
	return v, diags
}
