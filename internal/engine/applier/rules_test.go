package applier_test

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/engine/plan"
)

func rolling(s *plan.Schedule) bool {
	return slices.ContainsFunc(s.Rolls, func(r plan.Roll) bool { return len(r.Batches) > 1 })
}

func (l *life) drawRules() plan.Rules {
	var rules plan.Rules
	for _, b := range l.model.blocks {
		if b.kind == dataSource {
			continue
		}
		r := plan.Rule{Label: b.address(), Range: hcl.Range{Filename: "loam.hcl", Start: hcl.Pos{Line: len(rules) + 1}}}
		switch l.rules.IntN(10) {
		case 0, 1, 2:
			r.Rolling = 1 + l.rules.IntN(3)/2
		case 3:
			r.Rolling = 1
			r.CreateBeforeDestroy = true
		case 4:
			r.AtOnce = 1
		case 5:
			r.Label = "**.test_*.*"
			r.AtOnce = 1 + l.rules.IntN(2)
		case 6:
			r.PreventDestroy = l.rules.IntN(3) == 0
		default:
			continue
		}
		var err error
		r.Pattern, err = addr.ParsePattern(r.Label)
		l.must(err)
		rules = append(rules, r)
	}
	return rules
}

func refusedByRule(diags hcl.Diagnostics) bool {
	return !slices.ContainsFunc(diag.Errors(diags), func(d *hcl.Diagnostic) bool {
		return d.Summary != "Rolling cannot hold" && d.Summary != "Instance cannot be destroyed" &&
			!strings.HasPrefix(d.Summary, "Protected instance")
	})
}

// checkRules holds the events to the rules, by the model's own account of what rests on what.
func (l *life) checkRules(p *plan.Plan) {
	work := slices.DeleteFunc(slices.Clone(l.events), func(e event.Event) bool {
		return e.Op != event.Create && e.Op != event.Update && e.Op != event.Delete
	})
	for _, r := range p.Rules {
		inFlight := 0
		for _, e := range work {
			if !r.Pattern.Matches(e.Addr.Instance) {
				continue
			}
			if r.PreventDestroy && e.Op == event.Delete && e.Addr.Deposed == "" {
				l.Fatalf("%s is deleted against the rule %s", e.Addr, r.Label)
			}
			inFlight += map[event.Stage]int{event.Start: 1, event.Done: -1, event.Failed: -1}[e.Stage]
			if r.AtOnce > 0 && inFlight > r.AtOnce {
				l.Fatalf("%d objects of %s are in flight", inFlight, r.Label)
			}
		}
		if r.Rolling > 0 && p.Converges() {
			l.checkRolling(p, r, work)
		}
	}
}

// checkRolling counts a unit as down from its first step until its last has succeeded. An old object that is deleted late serves nobody.
func (l *life) checkRolling(p *plan.Plan, r plan.Rule, work []event.Event) {
	units := l.workingUnits(p, r)
	left := map[addr.Target]int{}
	for in, unit := range units {
		if c := p.Change(addr.Object{Instance: in}); c != nil {
			for _, h := range []half{{c, false}, {c, true}} {
				if h.planned() && (!h.deletes || !h.late()) {
					left[unit]++
				}
			}
		}
	}
	down := map[addr.Target]bool{}
	for _, e := range work {
		unit, member := units[e.Addr.Instance]
		if !member || e.Addr.Deposed != "" || e.Op == event.Delete && (half{p.Change(e.Addr), true}).late() {
			continue
		}
		if e.Stage == event.Done {
			left[unit]--
		}
		down[unit] = true
		if left[unit] == 0 {
			delete(down, unit)
		}
		if len(down) > r.Rolling {
			l.Fatalf("the rule %s lets %d units go at once, and these are down: %v", r.Label, r.Rolling, down)
		}
	}
}

// workingUnits gives the unit of each instance that a rule names and whose sound object the plan changes, and of each that
// rests on such a one and on nothing else, both in the configuration and in state.
func (l *life) workingUnits(p *plan.Plan, r plan.Rule) map[addr.Instance]addr.Target {
	named := map[addr.Instance]addr.Target{}
	for _, c := range p.Changes {
		sound := c.Action != plan.Create && c.Reason != plan.ReplaceTainted && c.Addr.Deposed == ""
		if unit, found := r.Pattern.Match(c.Addr.Instance); found && sound && c.Action != plan.NoOp {
			named[c.Addr.Instance] = unit
		}
	}
	units := maps.Clone(named)
	for in, needs := range l.model.needs() {
		record := p.Prior.Objects[addr.Object{Instance: in}]
		if len(needs) != 1 || record == nil || !slices.Equal(record.Edges, needs) || p.BlockOrdering || r.Pattern.Matches(in) {
			continue
		}
		if unit, found := named[needs[0]]; found {
			units[in] = unit
		}
	}
	return units
}
