package transfer

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/project/workdir"
)

// CheckRules refuses to take an object from under a prevent_destroy rule to where none holds, as no plan would show that.
func (m Move) CheckRules(source, target *workdir.Dir) hcl.Diagnostics {
	if len(source.Declared.Rules) == 0 {
		return nil
	}
	leaving, arriving := m.preview()
	here, diags := protectors(source, leaving)
	if len(here) == 0 || diags.HasErrors() {
		return diags
	}
	there, diags := protectors(target, arriving)
	if diags.HasErrors() {
		return diag.Error(nil, refused, "The rules of the target root cannot be worked out: %s", diag.Errors(diags).Error())
	}
	var exposed []string
	for i := range min(len(leaving), len(arriving)) {
		rule, protected := here.Protector(leaving[i].Instance)
		if _, stays := there.Protector(arriving[i].Instance); protected && !stays {
			exposed = append(exposed, fmt.Sprintf("%s, by the rule at %s", leaving[i].Instance, rule.Place()))
		}
	}
	if exposed == nil {
		return nil
	}
	return diag.Error(nil, refused,
		"These are protected by prevent_destroy here, and no rule would protect them in the target:%s\n\n"+
			"Give the target such a rule for %s first. To give up the protection, take it out of the rule here.",
		diag.List(slices.Compact(exposed)), m.Target.Address)
}

// protectors are the rules of a root that keep any of some objects from being destroyed. No other is evaluated.
func protectors(dir *workdir.Dir, objects []addr.Object) (plan.Rules, hcl.Diagnostics) {
	tree, _ := dir.Load() // a fault matters only if it keeps a rule from being worked out
	evaluate := func(expr hcl.Expression) (cty.Value, hcl.Diagnostics) { return dir.Early().Value(tree, expr) }
	var rules plan.Rules
	var diags hcl.Diagnostics
	for _, declared := range dir.Declared.Rules {
		rule := declared.Off()
		if !slices.ContainsFunc(objects, func(a addr.Object) bool { return a.Mode == addr.Managed && rule.Pattern.Matches(a.Instance) }) {
			continue
		}
		protects, more := declared.Protects(evaluate)
		diags = append(diags, more...)
		if protects {
			rule.Disabled = false
			rule.PreventDestroy = true
			rules = append(rules, rule)
		}
	}
	return rules, diags
}
