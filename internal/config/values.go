package config

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/bound"
	"github.com/loam-iac/loam/internal/value"
)

var (
	variableSchema = newSchema([]string{"description", "default", "type", "sensitive", "nullable", "ephemeral", "const", "deprecated"}, "validation")
	outputSchema   = newSchema([]string{"description", "value", "type", "sensitive", "ephemeral", "deprecated", "depends_on"}, "precondition")
	ruleSchema     = newSchema([]string{"condition", "error_message"})
	checkSchema    = newSchema(nil, "data type name", "assert")
)

// DecodeVariable reads a variable block.
func DecodeVariable(block *hcl.Block) (*Variable, hcl.Diagnostics) {
	var d decoder
	v := d.variable(declaration{block})
	return v, d.diags
}

func (d *decoder) variable(decl declaration) *Variable {
	f := d.merged(decl, func(block *hcl.Block) fields { return d.closed(block, variableSchema) })
	v := &Variable{
		Name: decl[0].Labels[0], Description: d.text(f, "description"), Deprecated: d.deprecation(f),
		Nullable: d.flag(f, "nullable", true), Sensitive: d.flag(f, "sensitive", false),
		Ephemeral: d.flag(f, "ephemeral", false), Const: d.flag(f, "const", false),
		Range: f.header,
	}
	d.checkName(v.Name, decl[0].LabelRanges[0], "variable name")
	switch v.Name {
	case "source", "version", "providers", "count", "for_each", "depends_on", "lifecycle", "locals", "provider", "_":
		d.fail(decl[0].LabelRanges[0], "Invalid variable name", "%q has a meaning of its own in module blocks. Choose another name.", v.Name)
	}
	if v.Const && (v.Sensitive || v.Ephemeral) {
		d.fail(f.header, "Invalid const variable", "A const variable cannot be sensitive or ephemeral. Remove one of those arguments.")
	}
	v.Type, v.Defaults = d.typeOf(f.expr("type"))
	v.Literal = f.expr("type") == nil || v.Type.IsPrimitiveType()
	if expr := f.expr("default"); expr != nil {
		at := expr.Range()
		if len(decl) > 1 {
			at = decl[len(decl)-1].DefRange
		}
		v.Default = d.defaultOf(v, expr, at)
	}
	v.Validations = d.rules(f, "validation")
	for _, rule := range v.Validations {
		if !slices.ContainsFunc(rule.Condition.Variables(), func(t hcl.Traversal) bool { return t.RootName() == "var" && stepName(t, 1) == v.Name }) {
			d.fail(rule.Condition.Range(), "Invalid validation condition", "The condition must use var.%s, the value that it checks.", v.Name)
		}
	}
	return v
}

func (d *decoder) defaultOf(v *Variable, expr hcl.Expression, at hcl.Range) cty.Value {
	given, diags := bound.Constant(expr)
	if !d.add(diags) {
		return cty.DynamicVal
	}
	if v.Defaults != nil && !given.IsNull() {
		given = v.Defaults.Apply(given)
	}
	given, err := value.Convert(given, v.Type)
	if err != nil {
		d.fail(at, "Invalid default value", "The default of %q does not fit its type: %s.", v.Name, err)
		return cty.DynamicVal
	}
	if given.IsNull() && !v.Nullable {
		d.fail(at, "Invalid default value", "The default of %q cannot be null, since nullable is false.", v.Name)
	}
	return given
}

func (d *decoder) typeOf(expr hcl.Expression) (cty.Type, *typeexpr.Defaults) {
	if expr == nil {
		return cty.DynamicPseudoType, nil
	}
	native := d.native(expr)
	if _, quoted := native.(*hclsyntax.TemplateExpr); quoted {
		d.fail(expr.Range(), "Invalid type", "A type is written without quotes, such as string or list(string).")
		return cty.DynamicPseudoType, nil
	} else if native == nil {
		return cty.DynamicPseudoType, nil
	}
	switch hcl.ExprAsKeyword(native) {
	case "list":
		return cty.List(cty.DynamicPseudoType), nil
	case "map":
		return cty.Map(cty.DynamicPseudoType), nil
	}
	ty, defaults, diags := typeexpr.TypeConstraintWithDefaults(native)
	if !d.add(diags) {
		return cty.DynamicPseudoType, nil
	}
	return ty, defaults
}

func (d *decoder) deprecation(f fields) string {
	message := d.text(f, "deprecated")
	if f.expr("deprecated") != nil && strings.TrimSpace(message) == "" {
		return "No reason is given."
	}
	return message
}

func (d *decoder) output(decl declaration) *Output {
	f := d.merged(decl, func(block *hcl.Block) fields { return d.closed(block, outputSchema) })
	o := &Output{
		Name: decl[0].Labels[0], Description: d.text(f, "description"), Expr: d.required(f, "value"),
		Sensitive: d.flag(f, "sensitive", false), Ephemeral: d.flag(f, "ephemeral", false), Deprecated: d.deprecation(f),
		DependsOn: d.dependsOn(f), Preconditions: d.rules(f, "precondition"), Range: f.header,
	}
	d.checkName(o.Name, decl[0].LabelRanges[0], "output name")
	o.Type, o.Defaults = d.typeOf(f.expr("type"))
	return o
}

// DecodeRule reads a block with a condition and an error message. The rule is nil if either is missing.
func DecodeRule(block *hcl.Block) (*Rule, hcl.Diagnostics) {
	var d decoder
	rule := d.rule(block)
	return rule, d.diags
}

func (d *decoder) rule(block *hcl.Block) *Rule {
	f := d.closed(block, ruleSchema)
	rule := &Rule{Condition: d.required(f, "condition"), Message: d.required(f, "error_message"), Range: block.DefRange}
	if rule.Condition == nil || rule.Message == nil {
		return nil
	}
	if block.Type != "validation" && len(rule.Condition.Variables()) == 0 {
		d.fail(rule.Condition.Range(), "Invalid condition", "This condition refers to nothing, so it checks nothing. Use a value from the configuration in it.")
	}
	return rule
}

func (d *decoder) rules(f fields, blockType string) (rules []*Rule) {
	for _, block := range f.blocks.OfType(blockType) {
		rules = appendValid(rules, d.rule(block))
	}
	return rules
}

func (b *builder) check(block *hcl.Block) *Check {
	d := &b.decoder
	f := d.closed(block, checkSchema)
	c := &Check{Name: block.Labels[0], Asserts: d.rules(f, "assert"), Range: block.DefRange}
	d.checkName(c.Name, block.LabelRanges[0], "check name")
	if len(f.blocks.OfType("assert")) == 0 {
		d.fail(block.DefRange, "Check has no assertion", "Give it at least one assert block.")
	}
	if data := d.single(f, "data"); data != nil {
		h := header{"data", data.Labels[0], data.Labels[1]}
		c.Data = d.resource(append(declaration{data}, b.unmatched[h]...))
		delete(b.unmatched, h)
		if lifecycle := d.single(d.open(data, readSchema), "lifecycle"); lifecycle != nil {
			d.fail(lifecycle.DefRange, "Invalid data block in a check", "It cannot have a lifecycle block. Write its conditions as assert blocks.")
		}
		c.Data.Check = c.Name
		for _, expr := range []hcl.Expression{c.Data.Count, c.Data.ForEach} {
			if expr != nil {
				d.fail(expr.Range(), "Invalid data block in a check", "It has exactly one instance, so it cannot use count or for_each.")
			}
		}
	}
	return c
}
