package loamfile

import (
	"math"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/gocty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/ref"
)

var ruleSchema = config.NewSchema([]string{"enabled", "prevent_destroy", "create_before_destroy", "ignore_changes", "at_once", "rolling"})

// Rule is a rule block, whose arguments may read a root's variables.
type Rule struct {
	// written has what needs no evaluation.
	written   plan.Rule
	arguments hcl.Attributes
}

func (d *decoder) rule(block *hcl.Block) Rule {
	content, diags := block.Body.Content(ruleSchema)
	d.Add(diags)
	r := Rule{written: plan.Rule{Label: block.Labels[0], Range: block.DefRange}, arguments: content.Attributes}
	var err error
	r.written.Pattern, err = addr.ParsePattern(block.Labels[0])
	if err != nil {
		d.Fail(block.LabelRanges[0], "Invalid rule address", "%s.", err)
	}
	if n := len(r.arguments); !diags.HasErrors() && (n == 0 || n == 1 && r.arguments["enabled"] != nil) {
		d.Fail(block.DefRange, "Rule does nothing", "Give it prevent_destroy, ignore_changes, create_before_destroy, at_once or rolling.")
	}
	if attr := r.arguments["ignore_changes"]; attr != nil {
		paths, all, diags := config.IgnoreChanges(attr.Expr)
		d.Add(diags)
		r.written.IgnoreAll = all
		for _, t := range paths {
			r.written.IgnoreChanges = append(r.written.IgnoreChanges, ref.PathOf(t))
		}
	}
	return r
}

// Off is the rule as it is when it is not enabled.
func (r Rule) Off() plan.Rule {
	w := r.written
	return plan.Rule{Label: w.Label, Pattern: w.Pattern, Range: w.Range, Inherited: w.Inherited, Disabled: true}
}

// Evaluate gives the rule its settings for one root.
func (r Rule) Evaluate(evaluate func(hcl.Expression) (cty.Value, hcl.Diagnostics)) (plan.Rule, hcl.Diagnostics) {
	e := &evaluation{arguments: r.arguments, evaluate: evaluate}
	if !e.flag("enabled", true) {
		return r.Off(), e.diags
	}
	rule := r.written
	rule.PreventDestroy = e.flag("prevent_destroy", false)
	rule.CreateBeforeDestroy = e.flag("create_before_destroy", false)
	rule.AtOnce = e.limit("at_once")
	rule.Rolling = e.limit("rolling")
	return rule, e.diags
}

// Protects reports whether the rule is enabled and has prevent_destroy. It needs no variable that only other arguments read.
func (r Rule) Protects(evaluate func(hcl.Expression) (cty.Value, hcl.Diagnostics)) (bool, hcl.Diagnostics) {
	e := &evaluation{arguments: r.arguments, evaluate: evaluate}
	protects := r.arguments["prevent_destroy"] != nil && e.flag("enabled", true) && e.flag("prevent_destroy", false)
	return protects, e.diags
}

type evaluation struct {
	arguments hcl.Attributes
	evaluate  func(hcl.Expression) (cty.Value, hcl.Diagnostics)
	diags     hcl.Diagnostics
}

// value reports false if the argument is not there, or after an error.
func (e *evaluation) value(name string, ty cty.Type) (cty.Value, bool) {
	attr := e.arguments[name]
	if attr == nil {
		return cty.NilVal, false
	}
	v, diags := e.evaluate(attr.Expr)
	e.diags = append(e.diags, diags...)
	if diags.HasErrors() {
		return cty.NilVal, false
	}
	if v.IsMarked() {
		e.fail(name, "The plan records its rules, so %s cannot come from a sensitive or ephemeral value.", name)
		return cty.NilVal, false
	}
	v, err := value.Convert(v, ty)
	if err != nil || v.IsNull() || !v.IsKnown() {
		e.fail(name, "%s must be a %s that is known before planning.", name, ty.FriendlyName())
		return cty.NilVal, false
	}
	return v, true
}

func (e *evaluation) flag(name string, fallback bool) bool {
	if v, ok := e.value(name, cty.Bool); ok {
		return v.True()
	}
	return fallback
}

func (e *evaluation) limit(name string) int {
	var n int32
	if v, ok := e.value(name, cty.Number); ok && (gocty.FromCtyValue(v, &n) != nil || n < 1) {
		e.fail(name, "%s must be a whole number from 1 to %d.", name, math.MaxInt32)
	}
	return int(n)
}

func (e *evaluation) fail(name, detail string, args ...any) {
	e.diags = append(e.diags, diag.Error(e.arguments[name].Expr.Range().Ptr(), "Invalid rule argument", detail, args...)...)
}
