package planner

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/provider"
)

// noteReviewer remembers the provider instance that serves an object, if it is one that reviews plans.
func (p *planner) noteReviewer(a addr.Object, subject resource.Subject) {
	reviewer, reviews := provider.Behind[provider.Reviewer](subject.Provider)
	if reviews {
		p.reviewers.Store(provider.Serving{Object: a, Server: subject.Server}, reviewer)
		p.reviewedTypes.LoadOrStore(a.Type, true)
	}
}

// isReviewed reports whether a provider knows the objects of a type again at other addresses.
func (s *stored) isReviewed(typeName string) bool {
	_, found := s.reviewedTypes.Load(typeName)
	return found
}

// recognise gives the moves to plan again with. A destroy or a partial run does not plan the block that may have taken over
// an object which it deletes, so a trial plan with the given options looks there.
func (a attempt) recognise(trial func(plan.Options) *planner) (map[addr.Instance]addr.Instance, hcl.Diagnostics) {
	if a.result == nil || a.FromState || a.Mode != plan.Destroy && !a.Partial() {
		return a.recognised, nil
	}
	var deleted []addr.Instance
	var targets []addr.Target
	types := map[string]bool{}
	for _, c := range a.result.Changes {
		_, moves := a.asked[c.Addr.Instance]
		if c.Action.Deletes() && c.Addr.Deposed == "" && !moves && a.isReviewed(c.Addr.Type) {
			deleted = append(deleted, c.Addr.Instance)
			targets = append(targets, addr.Target(c.Addr.Instance))
			types[c.Addr.Type] = true
		}
	}
	heirs := a.possibleHeirs(types)
	if heirs == nil {
		return a.recognised, nil
	}
	wider := trial(plan.Options{Targets: append(targets, heirs...), SkipRefresh: true, AllowDeferral: a.AllowDeferral})
	for _, from := range deleted {
		switch to, moves := wider.asked[from]; {
		case moves && len(wider.recognised) > 0:
			return wider.recognised, nil
		case moves:
			return nil, diag.Error(nil, "Object would be deleted at its old address",
				"The plan deletes %s, and the configuration has that object as %s. Free the new address if it is in use, and run:\n\n"+
					"  loam state mv '%[1]s' '%[2]s'", from, to)
		}
	}
	return a.recognised, nil
}

// possibleHeirs takes in the blocks of some types that could spare an object. A Spec follows its own renames.
func (p *planner) possibleHeirs(types map[string]bool) (heirs []addr.Target) {
	for tree := range p.Program.Tree.All() {
		for _, r := range tree.Resources {
			protects := func(rule plan.Rule) bool {
				return rule.PreventDestroy && rule.Pattern.MatchesBlock(addr.Block{Module: tree.Path, Resource: r.Addr})
			}
			spares := p.Partial() || r.PreventDestroy != nil || r.Destroy != nil || slices.ContainsFunc(p.Rules, protects)
			switch {
			case r.Addr.Mode != addr.Managed || !types[r.Addr.Type] || r.Members != nil || !spares:
			case tree.Parent == nil:
				heirs = append(heirs, addr.Target{Resource: r.Addr})
			default:
				// A target cannot name a block in all instances of a module.
				heirs = append(heirs, addr.Target{Module: tree.Path.Unkeyed().Ancestor(1)})
			}
		}
	}
	return heirs
}

// review asks each provider that reviews plans once. Its instances must still be open.
func (p *planner) review(result *plan.Plan) provider.Verdict {
	drafts := map[addr.Provider]provider.Draft{}
	asked := map[addr.Provider]provider.Reviewer{}
	for key, v := range p.reviewers.Range {
		serving := key.(provider.Serving)
		reviewer := v.(provider.Reviewer)
		source := serving.Server.Provider
		if asked[source] == nil {
			asked[source] = reviewer
			drafts[source] = provider.Draft{Plan: result, Stored: p.state, Servers: map[provider.Serving]provider.Reviewer{}}
		}
		drafts[source].Servers[serving] = reviewer
	}
	for _, source := range p.leftOutProviders(result, asked) {
		opened, err := p.Providers.Open(p.Ctx, source)
		if err != nil {
			continue // a plan that takes its objects in reports that
		}
		defer opened.Close()
		if reviewer, reviews := provider.Behind[provider.Reviewer](opened); reviews {
			asked[source] = reviewer
			drafts[source] = provider.Draft{Plan: result, Stored: p.state}
		}
	}
	all := provider.Verdict{Moves: map[addr.Instance]addr.Instance{}, Remarks: map[addr.Object]provider.Remark{}}
	for source, reviewer := range asked {
		verdict := reviewer.Review(p.Interrupt(), drafts[source])
		maps.Copy(all.Moves, verdict.Moves)
		maps.Copy(all.Remarks, verdict.Remarks)
	}
	return all
}

// leftOutProviders are the built-in ones whose objects a plan may leave out, while its deletes take them along.
// A reviewer among them is not configured for this, and so goes by state alone.
func (p *planner) leftOutProviders(result *plan.Plan, asked map[addr.Provider]provider.Reviewer) []addr.Provider {
	deletes := func(c *plan.Change) bool { return c.Action.Deletes() }
	if !result.Partial() && len(result.Deferred) == 0 || !slices.ContainsFunc(result.Changes, deletes) {
		return nil
	}
	return slices.DeleteFunc(p.state.Providers(), func(source addr.Provider) bool { return !source.IsBuiltin() || asked[source] != nil })
}

// heed puts a verdict's remarks into the plan, and gives their diagnostics.
func (p *planner) heed(result *plan.Plan, verdict provider.Verdict) (diags hcl.Diagnostics) {
	p.recognised = p.makeRoom(result, verdict.Moves)
	for _, a := range slices.SortedFunc(maps.Keys(verdict.Remarks), addr.Object.Compare) {
		remark := verdict.Remarks[a]
		if c := result.Change(a); c != nil {
			c.TakesAlong = remark.TakesAlong
			c.Needs = remark.Needs
			if remark.Private != nil {
				c.Private = remark.Private
			}
			remark.Diags = resource.Conceal(c, remark.Diags)
		}
		var body hcl.Body
		var header hcl.Range
		if r := p.Program.Resource(a.Instance); r != nil {
			body = r.Body
			header = r.Range
		}
		diags = append(diags, diag.About(p.Locate(body, header, remark.Diags), a)...)
	}
	return diag.Tidy(diags)
}

// makeRoom completes moves that shift along a list: the object that is pushed out at one end takes the address that
// falls free at the other, and is removed there. It gives nil if the rules for removing it would be others there.
func (p *planner) makeRoom(result *plan.Plan, moves map[addr.Instance]addr.Instance) map[addr.Instance]addr.Instance {
	origins := make(map[addr.Instance]addr.Instance, len(moves))
	for from, to := range moves {
		origins[to] = from
	}
	complete := maps.Clone(moves)
	for _, end := range moves {
		if _, leaves := moves[end]; leaves || p.at[addr.Object{Instance: end}] == nil {
			continue
		}
		free := end
		for from, taken := origins[free]; taken; from, taken = origins[free] {
			free = from
		}
		pushed := result.Change(addr.Object{Instance: end})
		vacated := result.Change(addr.Object{Instance: free})
		if free.Whole() != end.Whole() || pushed.Action.Removes() && pushed.Action.Deletes() != vacated.Action.Deletes() {
			return nil
		}
		complete[end] = free
	}
	return complete
}
