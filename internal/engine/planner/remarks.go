package planner

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
)

// remarks are the warnings about a plan as a whole.
func (p *planner) remarks(result *plan.Plan) hcl.Diagnostics {
	var diags hcl.Diagnostics
	if len(p.Targets)+len(p.Excludes) > 0 {
		diags = diag.Warning(nil, "Resource targeting is in effect",
			"This plan covers only part of the configuration. Plan again without -target and -exclude to see what else differs.")
	}
	if result.Missing != nil {
		diags = append(diags, diag.Warning(nil, "Some objects were not found",
			"These were to be deleted, and their providers cannot find them. Applying forgets them. If they should be there, "+
				"stop, and check the credentials, account and region:%s", diag.List(result.Missing))...)
	}
	overwritten := overwritten(result)
	var forgotten, spared []addr.Object
	var crossing []string
	for _, c := range result.Changes {
		if c.Former != nil {
			crossing = append(crossing, fmt.Sprintf("%s: from %s to %s", c.Addr, c.Former.Provider, c.Provider))
		}
		if c.KeepsOld {
			spared = append(spared, c.Addr)
		}
		if c.Action.Forgets() && overwritten[c.Addr] == nil {
			forgotten = append(forgotten, c.Addr)
		}
	}
	if len(overwritten) > 0 {
		diags = append(diags, diag.Warning(nil, "Some objects may be overwritten",
			"These are not deleted, but the plan makes objects of the same names. Each is written over, or that create fails:%s",
			diag.List(slices.SortedFunc(maps.Keys(overwritten), addr.Object.Compare)))...)
	}
	if forgotten != nil {
		diags = append(diags, diag.Warning(nil, "Some objects will no longer be managed",
			"These leave state but go on existing. To manage them again, import them:%s", diag.List(forgotten))...)
	}
	if crossing != nil {
		diags = append(diags, diag.Warning(nil, "Some objects change their provider configuration",
			"The new one cannot find them, so they are replaced: made anew with it, and removed from the old one:%s",
			diag.List(crossing))...)
	}
	if spared != nil {
		diags = append(diags, diag.Warning(nil, "Some old objects are kept for now",
			"Objects that this plan does not change may use them. They stay in state, deposed, and a later plan deletes them:%s",
			diag.List(spared))...)
	}
	return diags
}

// checkReplacements warns of a -replace that names nothing to replace.
func (p *planner) checkReplacements() {
	deferred := p.deferred()
	for _, a := range p.Replace {
		if p.entries[addr.Object{Instance: a}] != nil || p.Partial() || deferred.Contains(a) {
			continue
		}
		hint := "The configuration has no such instance."
		if r := p.Program.Resource(a); r != nil && a.Key == addr.NoKey && (r.Count != nil || r.ForEach != nil) {
			hint = "The block has count or for_each, so name each instance with its key."
		}
		p.ev.Report(diag.Warning(nil, "Nothing to replace", "-replace=%s has no effect. %s", a, hint))
	}
}
