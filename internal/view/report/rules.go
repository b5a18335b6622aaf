package report

import (
	"fmt"
	"strings"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/view/paint"
)

// batchesNamed is how many batches of one rule are spelled out.
const batchesNamed = 20

// ruleTexts says what each rule has done, in lines that start with its place.
func ruleTexts(p *plan.Plan) []string {
	var texts []string
	for i, ruling := range p.Rulings {
		r := p.Rules[i]
		if lines := ruleEffects(p, r, ruling); lines != nil {
			texts = append(texts, paint.Lines(fmt.Sprintf("%s (%s)\n    %s\n", r.Label, r.Place(), strings.Join(lines, "\n    "))))
		}
	}
	return texts
}

func ruleEffects(p *plan.Plan, r plan.Rule, ruling plan.Ruling) []string {
	var kept, changed, created, createdFirst int
	for _, c := range p.Changes {
		if !r.Pattern.Matches(c.Addr.Instance) {
			continue
		}
		if c.Action == plan.NoOp || c.Action == plan.Update {
			kept++
		}
		if c.Action != plan.NoOp && c.Action != plan.Forget {
			changed++
		}
		if c.Action == plan.Create {
			created++
		}
		if c.Action == plan.CreateThenDelete {
			createdFirst++
		}
	}
	var lines []string
	if r.PreventDestroy && kept > 0 && p.HasChanges() {
		lines = append(lines, "protects "+paint.Count(kept, "object"))
	}
	if len(ruling.Ignored) > 0 {
		lines = append(lines, "ignores "+ignoredText(r)+" in "+strings.Join(diag.Clip(ruling.Ignored, addressesNamed), ", "))
	}
	if r.CreateBeforeDestroy && createdFirst > 0 {
		lines = append(lines, "has "+paint.Count(createdFirst, "replacement")+" create first")
	}
	if r.AtOnce > 0 && changed > r.AtOnce {
		lines = append(lines, fmt.Sprintf("lets %d of %d changes run at once", r.AtOnce, changed))
	}
	if n := len(ruling.Batches); n > 1 || n == 1 && len(ruling.Batches[0].Units) > r.Rolling && changed > created {
		heading := fmt.Sprintf("rolls in %d batches:", n)
		if n == 1 {
			heading = "holds nothing back:"
		}
		lines = append(lines, heading)
		lines = append(lines, batchLines(ruling.Batches)...)
	}
	return lines
}

func ignoredText(r plan.Rule) string {
	if r.IgnoreAll {
		return "all changes"
	}
	var names []string
	for _, path := range r.IgnoreChanges {
		names = append(names, strings.TrimPrefix(value.PathString(path), "."))
	}
	return "changes to " + strings.Join(names, ", ")
}

func batchLines(batches []plan.Batch) []string {
	var lines []string
	for i, b := range batches[:min(len(batches), batchesNamed)] {
		remark := paint.Count(b.Changes, "change")
		if b.Checks > 0 {
			remark += ", " + paint.Count(b.Checks, "read")
		}
		if b.Changes == 0 {
			remark += "; together, as they are only checked"
		} else if b.Down {
			remark += "; together, as they are missing or tainted, or only gain objects"
		}
		lines = append(lines, fmt.Sprintf("  %d. %s (%s)", i+1, strings.Join(diag.Clip(b.Units, addressesNamed), ", "), remark))
	}
	if more := len(batches) - batchesNamed; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}
	return lines
}
