package rollout

import (
	"context"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
)

// noteOutside keeps the lineage of a state that is no root's. If that cannot be read, the data source says so.
func (f *follower) noteOutside(ctx context.Context, at addr.Instance, arguments cty.Value) {
	remote, err := f.remote(ctx, arguments)
	if err != nil {
		return
	}
	defer remote.Close()
	if s, _ := remote.Read(ctx, at); s != nil && s.Lineage != "" {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.outside[at] = s.Lineage
	}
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
