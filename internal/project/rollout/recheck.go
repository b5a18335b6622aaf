package rollout

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/project/estate"
)

// recheckOthers judges a plan that is about to begin by the roots that are not in it, as those may have changed since it was made.
func (r *Rollout) recheckOthers(whole *Plan) map[*Part]hcl.Diagnostics {
	destroys := whole.Mode() == plan.Destroy
	takesAway := func(part *Part) bool { return destroys && part.Unsettled() || part.removesOutputs() }
	readsStored := func(part *Part) bool {
		return whole.LeftOut != nil && part.Planned() && len(part.Plan().StoredLinks) > 0
	}
	// A job has been planned a moment ago.
	if !destroys && (r.job != nil || !slices.ContainsFunc(whole.Parts, takesAway) && !slices.ContainsFunc(whole.Parts, readsStored)) {
		return nil
	}
	e, _ := whole.opener.Survey(r.ctx, nil) // what matters of its faults is that a root is not found
	refusals := map[*Part]hcl.Diagnostics{}
	request := Request{Estate: e}
	for _, part := range whole.Parts {
		var root *estate.Root
		if e != nil {
			root = e.Root(part.Path)
		}
		if root != nil {
			request.Picked = append(request.Picked, root)
		}
		if (root == nil || root.Faults.HasErrors() && !root.Place.Complete()) && takesAway(part) && whole.LeftOut != nil {
			refusals[part] = diag.Error(nil, "Readers cannot be checked", "The files here no longer say where this root's state is, "+
				"so the roots that read it cannot be found. Give the variables that the plan had, or see what `loam roots` says.")
		}
	}
	if e == nil || len(refusals) > 0 {
		return refusals
	}
	parts := map[string]*Part{}
	for _, part := range whole.Parts {
		parts[part.Path] = part
	}
	p := r.newPlanning(request)
	for _, m := range p.members {
		m.result = &result{part: parts[m.Path]}
		if !destroys && m.planned() {
			m.result.forecast = new(m.result.part.forecast())
		}
	}
	if destroys {
		return p.leavingReaders()
	}
	if order, loop := estate.Arrange(len(p.members), p.edges); loop == nil && slices.ContainsFunc(whole.Parts, readsStored) {
		p.order = order
		feeders := p.storedFeeders()
		refusals = p.readsOfLagging(feeders, p.readUpstream(feeders))
	}
	p.dropReadersInPlan()
	for _, m := range p.members {
		if part := m.result.part; m.planned() && part.removesOutputs() {
			refusals[part] = append(refusals[part], p.refuseNewReaders(m)...)
		}
	}
	return refusals
}

func (p *Part) forecast() plan.Forecast {
	return p.Plan().Forecast(slices.Collect(maps.Keys(p.Saved.Tree.Outputs)))
}

func (p *Part) removesOutputs() bool { return p.Planned() && len(p.forecast().Removed()) > 0 }

// dropReadersInPlan is because those were judged by the files that they were planned from, and are stale if applied since.
func (p *planning) dropReadersInPlan() {
	for root, readers := range p.readers {
		p.readers[root] = slices.DeleteFunc(readers, func(r reading) bool { return r.result.part != nil })
	}
}

// refuseNewReaders is refuseRemovedOutputs and refuseBreakingReaders for a plan that was made before.
func (p *planning) refuseNewReaders(m *member) hcl.Diagnostics {
	if named := diag.Errors(p.refuseRemovedOutputs(m, *m.result.forecast)); named.HasErrors() {
		return named
	}
	for _, reader := range p.readers[m.Root] {
		if reader.link.Use.Whole && !reader.Skipped() {
			return mayBeRead(reader.member, m.result.forecast.Removed(), "Plan again, and pick it too.")
		}
	}
	return nil
}
