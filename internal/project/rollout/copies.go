package rollout

import (
	"context"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
)

// outsideLineages has the lineage of each state that a link leads to and that is no root's. It reads only those that
// the data source has left for apply to read. If one cannot be read, the data source says so.
func (f *follower) outsideLineages(ctx context.Context) map[addr.Instance]string {
	lineages := map[addr.Instance]string{}
	for at, arguments := range f.outside {
		lineage, wasRead := f.providers.LineageRead(at)
		if !wasRead {
			if s, err := f.read(ctx, at, arguments); err == nil {
				lineage = s.Lineage
			}
		}
		if lineage != "" {
			lineages[at] = lineage
		}
	}
	return lineages
}

// warnOfCopiesRead finds the links that still lead to what a migration has left. It does not refuse them, as a team may
// publish a copy of a state for others to read.
func (p *planning) warnOfCopiesRead() hcl.Diagnostics {
	owners := map[string]*member{}
	for _, m := range p.members {
		if m.planned() {
			owners[m.result.part.Plan().Prior.Lineage] = m
		}
	}
	var lines []string
	for _, m := range p.members {
		for at, lineage := range m.result.outside {
			if owner := owners[lineage]; owner != nil && owner != m {
				lines = append(lines, at.String()+" in "+m.Path+": a copy of the state of "+owner.Path)
			}
		}
	}
	if lines == nil {
		return nil
	}
	slices.Sort(lines)
	return diag.Warning(nil, "A root reads a copy of another's state",
		"These do not follow that root's outputs, and its deletes do not wait for them:%s\n\n"+
			"If that state has been migrated, give them its new place.", diag.List(lines))
}
