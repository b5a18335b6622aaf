package planner

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/engine/schedule"
	"github.com/loam-iac/loam/internal/engine/twin"
)

const heldTogether = "it is applied together with other deferred changes"

// attempt is one way to plan a round.
type attempt struct {
	*planner
	result *plan.Plan
	diags  hcl.Diagnostics
}

func (a attempt) failed() bool { return a.result == nil || a.result.Errored }

// maxAttempts bounds how often a round is planned with less in it. Objects are refreshed only once for all attempts.
const maxAttempts = 3

// untangle plans a round. Where a change must not be made a round before what is deferred, it plans again,
// to change only what the deferred parts wait for. To try with nil is to hold nothing back.
func untangle(try func(goesNow map[addr.Instance]bool) attempt) attempt {
	first := try(nil)
	if first.failed() || len(first.result.Deferred) == 0 || len(first.Later) > 0 {
		return first
	}
	hazards := first.hazards(first.result)
	if len(hazards) == 0 && len(first.result.Carried) == 0 {
		return first
	}
	goesNow := first.ev.Awaited()
	for range maxAttempts {
		maps.DeleteFunc(goesNow, func(a addr.Instance, _ bool) bool { return hazards[a] })
		next := try(goesNow)
		if next.failed() {
			return next
		}
		if !next.result.Advances() {
			break
		}
		hazards = next.hazards(next.result)
		if len(hazards) == 0 {
			return next
		}
	}
	// Nothing deferred can be planned without these very changes.
	last := try(first.unavoidable(first.result))
	if !last.failed() && (!last.result.Advances() || len(last.hazards(last.result)) > len(first.hazards(first.result))) {
		return first
	}
	return last
}

// unavoidable is the set of instances that the deferred parts wait for, and of those that must be deleted before them.
func (p *planner) unavoidable(result *plan.Plan) map[addr.Instance]bool {
	goesNow := p.ev.Awaited()
	users := schedule.Relate(p.state, p.BlockOrdering).Dependents(func(a addr.Object) bool {
		c := result.Change(a)
		return c != nil && c.Action == plan.DeleteThenCreate && goesNow[a.Instance]
	})
	for a := range users {
		if c := result.Change(a); c != nil && c.Action.Replaces() {
			goesNow[a.Instance] = true
		}
	}
	return goesNow
}

func (p *planner) holdsBack(d *draft) bool {
	held := p.goesNow != nil && !p.goesNow[d.in.Addr] && (d.Action != plan.NoOp || d.Importing != nil)
	if held {
		d.in.Defer(heldTogether)
	}
	return held
}

// hazards is the set of changes that delete what deferred objects use or a deferred block may claim,
// or that make or import what may be a deferred object under another address.
func (p *planner) hazards(result *plan.Plan) map[addr.Instance]bool {
	needed := p.neededByDeferred()
	claimed := p.deferredClaims()
	// Each type has the names of its deferred objects, with the empty one for any that has none.
	names := map[string]map[string]bool{}
	staying := p.deferredObjects()
	for _, c := range result.Changes {
		if o := p.at[c.Addr]; c.KeepsOld && o != nil {
			staying = append(staying, o)
		}
	}
	for _, o := range staying {
		if !twin.Possible(o.record.Provider.Provider) {
			continue
		}
		sch := p.Schema(o.record.Provider.Provider, o.addr.Resource)
		kind := twin.Kind(o.addr.Type)
		if names[kind] == nil {
			names[kind] = map[string]bool{}
		}
		name := ""
		if recorded, ok := resource.Recorded(sch, o.record); ok {
			name = result.Folder.Name(sch, recorded.Value)
		}
		names[kind][name] = true
	}
	mayBeDeferred := func(c *plan.Change) bool {
		taken := names[c.Kind()]
		if taken == nil || !c.Action.Creates() && c.Importing == nil {
			return false
		}
		name := result.Folder.Name(result.Schema(c), c.After)
		return name == "" || taken[name] || taken[""]
	}
	hazards := map[addr.Instance]bool{}
	for _, c := range result.Changes {
		if c.Action == plan.DeleteThenCreate && needed[c.Addr] || c.Action.Deletes() && claimed[c.Kind()] || mayBeDeferred(c) {
			hazards[c.Addr.Instance] = true
		}
	}
	return hazards
}

// carried says what later rounds need of this one that state will not hold.
func (p *planner) carried(result *plan.Plan) []string {
	var needs []string
	for _, follower := range result.Followers {
		needs = append(needs, fmt.Sprintf("%s is deferred, and a change in this round replaces it", follower.Addr.Block()))
	}
	for _, a := range result.Undecided() {
		if p.replace[a.Instance] {
			needs = append(needs, fmt.Sprintf("%s is deferred, and -replace names it", a.Instance))
		}
	}
	sharing := p.Program.SharingEphemerals(slices.Collect(maps.Keys(p.deferredBlocks())))
	for _, c := range result.Changes {
		if c.Action.Makes() && sharing[c.Addr.Block()] {
			needs = append(needs, fmt.Sprintf("%s must get the same ephemeral value as what is deferred", c.Addr.Block()))
		}
	}
	slices.Sort(needs)
	return slices.Compact(needs)
}
