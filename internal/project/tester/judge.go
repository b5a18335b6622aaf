package tester

import (
	"context"
	"maps"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/check"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/project/testfile"
)

// judge gives a plan or an apply its status, from the failures that were expected and from the assertions.
func (s *step) judge(ctx context.Context, r Result, checks []check.Result) Result {
	r.Diags = expect(s.run.Expected, r.Diags, checks)
	if r.Diags.HasErrors() {
		r.Status = Error
		return r
	}
	// The work is done, and an interrupt must not make its values unknown.
	ctx = context.WithoutCancel(ctx)
	actual := sight{inspector: r.inspect(ctx, s.in), outputs: s.outputs(r), runs: s.scope.runs, variable: asGiven}
	var shown sight
	toShow := func() sight {
		if shown.inspector == nil {
			shown = s.remarked(ctx, r, actual)
		}
		return shown
	}
	r.Status = Pass
	file := s.scope.file
	passedOn := actual.outputs
	if len(s.scope.tree.Outputs) > 0 && file.places[s.run] < len(file.Runs)-1 {
		passedOn = toShow().outputs
	}
	file.shownOutputs.Store(s.run, passedOn)
	file.outputs.Store(s.run, actual.outputs)
	for _, rule := range s.run.Asserts {
		status, diags := s.assert(rule, actual, toShow)
		r.Status = max(r.Status, status)
		r.Diags = append(r.Diags, diags...)
	}
	if shown.inspector != nil {
		shown.inspector.Close() // it decides nothing, so its faults are not the run's
	}
	if diags := diag.Errors(actual.inspector.Close()); len(diags) > 0 {
		r.Status = Error
		r.Diags = append(r.Diags, diags...)
	}
	return r
}

func isCondition(d *hcl.Diagnostic) bool {
	label, _ := d.Extra.(diag.Label)
	return label.Condition
}

func covers(e testfile.Expected, address string) bool {
	return address == e.Addr || strings.HasPrefix(address, e.Addr+"[")
}

// expect drops the failures that were expected. Any other is an error, even in a check block, and so is one that did not come.
func expect(expected []testfile.Expected, diags hcl.Diagnostics, checks []check.Result) hcl.Diagnostics {
	met := make([]bool, len(expected))
	failed := map[string]bool{}
	meet := func(address string) (wanted bool) {
		failed[address] = true
		for i, e := range expected {
			if covers(e, address) {
				met[i] = true
				wanted = true
			}
		}
		return wanted
	}
	var kept hcl.Diagnostics
	for _, d := range diags {
		if !isCondition(d) {
			kept = append(kept, d)
		} else if !meet(diag.Address(d)) {
			kept = append(kept, diag.Map(hcl.Diagnostics{d}, func(d *hcl.Diagnostic) { d.Severity = hcl.DiagError })...)
		}
	}
	// A check block also fails, with no condition, when its data source cannot be read.
	for _, result := range checks {
		for _, o := range result.Objects {
			if result.Kind == check.Block && o.Status == check.Fail && !failed[o.Addr] && !meet(o.Addr) {
				kept = append(kept, diag.Error(nil, "Check block failed", "%s: %s", o.Addr, strings.Join(o.Messages, "\n"))...)
			}
		}
	}
	for i, e := range expected {
		if !met[i] {
			kept = append(kept, diag.Error(&e.Range, "Missing expected failure",
				"%s was expected to fail one of its conditions, and did not.", e.Addr)...)
		}
	}
	return kept
}

// outputs are taken from the plan or state and not evaluated again, since they may call uuid() or timestamp().
func (s *step) outputs(r Result) cty.Value {
	values := map[string]cty.Value{}
	for name := range s.scope.tree.Outputs {
		values[name] = cty.NullVal(cty.DynamicPseudoType)
		if r.Plan.Errored {
			values[name] = cty.DynamicVal
		}
	}
	set := func(name string, v cty.Value, sensitive bool) {
		values[name] = v
		if sensitive {
			values[name] = v.Mark(value.Sensitive)
		}
	}
	stored := r.State
	if stored == nil {
		stored = r.Plan.Prior
	}
	for name, o := range stored.Outputs {
		set(name, o.Value, o.Sensitive)
	}
	if r.State == nil {
		for _, c := range r.Plan.Outputs {
			set(c.Name, c.After, c.AfterSensitive)
		}
	}
	maps.DeleteFunc(values, func(name string, _ cty.Value) bool { return s.scope.tree.Outputs[name] == nil })
	return cty.ObjectVal(values)
}
