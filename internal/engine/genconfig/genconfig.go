// Package genconfig writes the blocks that describe an existing object.
package genconfig

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/lang/literal"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// Judge is the provider of the object, as far as it helps to choose arguments.
type Judge interface {
	// Suggest gives the provider's own choice, or cty.NilVal.
	Suggest() (cty.Value, hcl.Diagnostics)
	Validate(arguments cty.Value) hcl.Diagnostics
	// Changes names the attributes that a plan with these arguments would change.
	Changes(arguments cty.Value) ([]string, hcl.Diagnostics)
}

// Target is where an object is to be in the configuration.
type Target struct {
	addr.Resource
	// Provider is a reference to a configuration, or empty for the implied one.
	Provider string
	// Secrets are kept out of the text, as well as what is marked. It may be nil.
	Secrets *secret.Set
}

// Resource is a block for an object that its provider accepts and, if at all possible, plans no change for. The text holds
// no secret. The errors are those that the block, as it is written, would meet.
func Resource(to Target, subject resource.Subject, o resource.Object) (string, hcl.Diagnostics) {
	return write(to, subject.Schema.Block, o.Marked(), judge{subject, o})
}

func write(to Target, block *schema.Block, object cty.Value, j Judge) (string, hcl.Diagnostics) {
	object, sensitive, _ := value.Unmark(object)
	suggested, diags := j.Suggest()
	diags = diag.Soften(diags)
	chosen := choose(block, block.Untrim(object), suggested, j)

	w := newWriter(to, "resource", to.Type, to.Name)
	w.provider()
	if chosen.lost != nil {
		w.body.AppendUnstructuredTokens(comment("# Left out, as the provider refuses them beside the rest: " +
			strings.Join(chosen.lost, ", ") + "\n"))
	}
	marked := value.MarkPaths(chosen.arguments, sensitive, value.Sensitive)
	omitted, ignored := spareSecrets(block, chosen, j, func(name string) bool { return w.isSecret(block, marked, name) })
	w.fill(w.body, block, marked, omitted, "")
	faults := diag.Errors(check(w.file.Bytes(), block, j))
	if faults == nil {
		faults = chosen.faults
	}
	w.ignore(ignored)
	if faults == nil && len(chosen.changes) > 0 {
		diags = append(diags, diag.Warning(nil, "Generated block plans a change",
			"Once %s is imported, its provider plans to change %s, and no other values avoided that. Read the plan with care.",
			to.Resource, strings.Join(chosen.changes, ", "))...)
	}
	text, wanted := w.finish()
	return text, slices.Concat(diags, wanted, faults)
}

// Import is the block that imports an object by its identity.
func Import(to Target, identity cty.Value) (string, hcl.Diagnostics) {
	w := newWriter(to, "import")
	w.body.SetAttributeRaw("to", hclwrite.TokensForIdentifier(to.String()))
	w.provider()
	var parts []hclwrite.ObjectAttrTokens
	for _, e := range value.AppendEntries(nil, identity) {
		if e.Value.IsNull() {
			continue
		}
		part := hclwrite.ObjectAttrTokens{Name: hclwrite.TokensForIdentifier(e.Key), Value: literal.Tokens(e.Value)}
		if to.Secrets.Paths(e.Value, nil) != nil {
			// An identity cannot be sensitive.
			part.Value = hclwrite.TokensForFunctionCall("nonsensitive", w.variable("identity_"+e.Key, e.Value.Type()))
		}
		parts = append(parts, part)
	}
	w.body.SetAttributeRaw("identity", hclwrite.TokensForObject(parts))
	return w.finish()
}

// check reads a block back as the next run will.
func check(text []byte, block *schema.Block, j Judge) hcl.Diagnostics {
	file, diags := hclsyntax.ParseConfig(text, "", hcl.InitialPos)
	if diags.HasErrors() {
		return diags
	}
	body := file.Body.(*hclsyntax.Body).Blocks[0].Body
	delete(body.Attributes, "provider")
	arguments, diags := block.Decode(body, &hcl.EvalContext{
		Functions: map[string]function.Function{"jsonencode": stdlib.JSONEncodeFunc},
		Variables: map[string]cty.Value{"var": cty.DynamicVal},
	})
	if diags.HasErrors() {
		return diag.Map(diags, func(d *hcl.Diagnostic) { d.Subject, d.Context = nil, nil })
	}
	return j.Validate(arguments)
}

// judge asks the real provider.
type judge struct {
	subject resource.Subject
	object  resource.Object
}

func (j judge) Suggest() (cty.Value, hcl.Diagnostics) { return j.subject.GenerateConfig(j.object) }

func (j judge) config(arguments cty.Value) resource.Config {
	return resource.Config{Value: arguments, Sensitive: j.object.Sensitive}
}

func (j judge) Validate(arguments cty.Value) hcl.Diagnostics {
	return j.subject.Validate(j.config(arguments))
}

func (j judge) Changes(arguments cty.Value) ([]string, hcl.Diagnostics) {
	outcome, diags := j.subject.Plan(resource.Request{Prior: j.object, Config: j.config(arguments)})
	if diags.HasErrors() {
		return nil, diags
	}
	return resource.Differences(j.object.Value, outcome.Planned.Value), nil
}
