package rollout

import (
	"slices"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/state"
)

// refuseStaleReads takes the plan from each root that reads an output which may be behind its objects, in a root that is
// planned neither here nor by another job. Where a state cannot be read or a link is open, the data source still warns.
func (p *planning) refuseStaleReads() {
	if p.Mode != plan.Normal {
		return
	}
	planned := func(r reading) bool { return r.result.part != nil && r.result.part.Planned() }
	var feeders []*member
	for _, m := range p.members {
		if m.result.part == nil && m.result.forecast == nil && slices.ContainsFunc(p.readers[m.Root], planned) {
			feeders = append(feeders, m)
		}
	}
	stale := make([][]string, len(feeders))
	p.look(feeders, func(i int, s *state.State) { stale[i] = s.StaleOutputs })
	reasons := map[*Part][]string{}
	for i, feeder := range feeders {
		for _, reader := range p.readers[feeder.Root] {
			for _, name := range stale[i] {
				if planned(reader) && reader.link.Use.Reads(name) {
					reasons[reader.result.part] = append(reasons[reader.result.part], name+" of the root "+feeder.Path)
				}
			}
		}
	}
	for part, outputs := range reasons {
		slices.Sort(outputs)
		part.fail(diag.Error(nil, "Outputs of another root may be out of date",
			"This root reads these outputs, and an apply that was to change them has not finished:%s\n\n"+
				"They may name objects that are gone. Apply that root first, or pick it too. "+
				"To go by what is stored, run in this root's folder.", diag.List(slices.Compact(outputs))))
	}
}
