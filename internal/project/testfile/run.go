package testfile

import (
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/ref"
)

func (d *decoder) run(block *hcl.Block, parallel bool) *Run {
	content := d.open(block.Body, "command providers expect_failures state_key parallel skip_cleanup",
		slices.Concat(overrideBlocks, []string{"plan_options", "variables", "module", "assert", "backend type"})...)
	d.once(content.Blocks, "plan_options", "variables", "module")
	attrs := content.Attributes
	r := &Run{
		Name: block.Labels[0], Range: block.DefRange, Overrides: d.overrides(content.Blocks),
		PlanOnly: d.keyword(attrs["command"], "plan", "apply") == "plan",
	}
	if !hclsyntax.ValidIdentifier(r.Name) {
		d.Fail(block.LabelRanges[0], "Invalid run block name",
			"A name starts with a letter or underscore, and has only letters, digits, underscores and dashes.")
	}
	r.Parallel = d.Flag(attrs["parallel"], parallel)
	if d.Flag(attrs["skip_cleanup"], false) {
		d.Fail(attrs["skip_cleanup"].Range, "skip_cleanup is not supported",
			"loam always destroys what a test has made. Remove the argument.")
	}
	if attr := attrs["providers"]; attr != nil {
		passed, diags := config.DecodePassedProviders(attr.Expr)
		d.Add(diags)
		r.Providers = passed
	}
	for _, expr := range d.List(attrs["expect_failures"]) {
		d.expect(r, expr)
	}
	for _, block := range content.Blocks {
		switch block.Type {
		case "plan_options":
			r.Options = d.planOptions(block)
		case "variables":
			r.Variables = d.variables(block)
		case "module":
			attrs := d.open(block.Body, "source! version").Attributes
			r.Helper = &Helper{Source: d.Text(attrs["source"]), Version: d.Text(attrs["version"]), Range: block.DefRange}
			r.StateKey = r.Helper.Source
			if strings.HasPrefix(r.StateKey, ".") {
				r.StateKey = "./" + path.Clean(r.StateKey)
			}
		case "assert":
			d.assert(r, block)
		case "backend":
			d.Fail(block.DefRange, "A backend in a run is not supported", "The state of a test is kept in memory. Remove the block.")
		}
	}
	if attr := attrs["state_key"]; attr != nil {
		r.StateKey = d.Text(attr)
	}
	return r
}

func (d *decoder) assert(r *Run, block *hcl.Block) {
	if rule, diags := config.DecodeRule(block); d.Add(diags) {
		r.Asserts = append(r.Asserts, rule)
	}
}

func (d *decoder) expect(r *Run, expr hcl.Expression) {
	t, diags := hcl.AbsTraversalForExpr(expr)
	if !d.Add(diags) {
		return
	}
	valid := len(t) == 2
	if !slices.Contains([]string{"var", "output", "check"}, t.RootName()) {
		target, err := addr.TargetOf(t)
		valid = err == nil && !target.IsModule() && target.Module.IsRoot() && t.RootName() != "local"
	}
	if !valid {
		d.Fail(expr.Range(), "Invalid expect_failures entry",
			"Name a variable, output, check block, resource or data source of the module under test.")
	}
	r.Expected = append(r.Expected, Expected{ref.Spell(t), expr.Range()})
}

func (d *decoder) planOptions(block *hcl.Block) plan.Options {
	attrs := d.open(block.Body, "mode refresh replace target").Attributes
	o := plan.Options{SkipRefresh: !d.Flag(attrs["refresh"], true)}
	if d.keyword(attrs["mode"], "normal", "refresh-only") == "refresh-only" {
		o.Mode = plan.RefreshOnly
		if o.SkipRefresh {
			d.Fail(block.DefRange, "Incompatible plan options", "refresh-only reads every object, so it does not go with refresh = false.")
		}
	}
	for _, expr := range d.List(attrs["target"]) {
		if t, ok := d.target(expr); ok {
			o.Targets = append(o.Targets, t)
		}
	}
	for _, expr := range d.List(attrs["replace"]) {
		t, ok := d.target(expr)
		if ok && (t.IsModule() || t.Mode != addr.Managed) {
			d.Fail(expr.Range(), "Invalid address to replace", "Only an instance of a managed resource can be replaced.")
		}
		o.Replace = append(o.Replace, t.Instance())
	}
	return o
}

func (d *decoder) target(expr hcl.Expression) (addr.Target, bool) {
	traversal, diags := hcl.AbsTraversalForExpr(expr)
	if !d.Add(diags) {
		return addr.Target{}, false
	}
	t, err := addr.TargetOf(traversal)
	if err != nil {
		d.Fail(expr.Range(), "Invalid address", "This is not the address of a resource or module: %s.", err)
	}
	return t, err == nil
}
