package planner

import (
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
)

// checkAbsentUnits refuses to disturb working units while another is down and this plan does not mend it.
// Otherwise each retry after a lost run would take down one more.
func (p *planner) checkAbsentUnits(result *plan.Plan, roll plan.Roll) hcl.Diagnostics {
	disturbs := slices.ContainsFunc(roll.Batches, func(b plan.Batch) bool { return !b.Down })
	if !disturbs || len(result.Deferred) == 0 {
		return nil
	}
	rule := result.Rules[roll.Rule]
	refuse := func(but, list, remedy string) hcl.Diagnostics {
		return diag.Error(&rule.Range, "Rolling cannot hold",
			"The rule at %s keeps some of %s up while others change, but %s:%s\n\n%s, or lift the rule for this change.",
			rule.Place(), rule.Label, but, list, remedy)
	}
	if p.holdsUnit(result, rule.Pattern) {
		return refuse("a unit may be down while these creates are held", diag.List(result.Held), "Run `loam recover` to settle them first")
	}
	if tainted := p.taintedAndDeferred(result, rule.Pattern); tainted != nil {
		return refuse("these are tainted, and are left for a later round", diag.List(tainted), "First apply them with -target")
	}
	return nil
}

// holdsUnit reports whether a held create may be part of a unit. It is deferred, and so is a unit that rests on it.
func (p *planner) holdsUnit(result *plan.Plan, units addr.Pattern) bool {
	waits := func(d plan.Deferral) bool { return units.Matches(d.Addr.Instance()) }
	follows := func(held addr.Instance) bool {
		return slices.ContainsFunc(p.Program.Dependencies(held.Block()), units.MatchesBlock)
	}
	return len(result.Held) > 0 && (slices.ContainsFunc(result.Deferred, waits) || slices.ContainsFunc(result.Held, follows))
}

func (p *planner) taintedAndDeferred(result *plan.Plan, units addr.Pattern) []addr.Object {
	var down []addr.Object
	for _, a := range result.Undecided() {
		o := p.at[a]
		if o != nil && o.record.Tainted && a.Deposed == "" && units.Matches(a.Instance) {
			down = append(down, a)
		}
	}
	return down
}
