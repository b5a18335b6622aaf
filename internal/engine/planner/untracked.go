package planner

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/twin"
)

// A rule guards an object by what state says of it. This file is for those that state is about to lose, or has yet to get.

// refuseLosingTrack is for a protected object that its provider does not find. It may only be in another account, under
// another name or, if it is a file, edited. That a file is gone can be seen.
func (p *planner) refuseLosingTrack(result *plan.Plan) hcl.Diagnostics {
	if result.Mode == plan.RefreshOnly {
		return nil
	}
	missing := map[hcl.Range][]addr.Object{}
	for _, o := range p.objects {
		source := o.record.Provider.Provider
		if !o.vanished() || o.addr.Mode != addr.Managed || !twin.Possible(source) {
			continue
		}
		r, protected := p.protector(o.addr)
		if !protected {
			continue
		}
		if path := result.Folder.Path(p.Schema(source, o.addr.Resource), p.recordedValue(o)); path == "" || twin.OnDisk(path) {
			missing[r.Range] = append(missing[r.Range], o.addr)
		}
	}
	var diags hcl.Diagnostics
	for _, r := range result.Rules {
		if objects := missing[r.Range]; objects != nil {
			diags = append(diags, diag.Error(&r.Range, "Protected instance is not found",
				"The rule at %s protects these, and their providers do not find them, so state would forget them:%s\n\n"+
					"Check the account or cluster, and whether they have been renamed or a file has been edited. "+
					"If they are really gone, remove them with `loam state rm`.", r.Place(), diag.List(objects))...)
		}
	}
	return diags
}

// refuseHarmingUntracked is for a protected object that may exist while state lacks it, so that nothing tells where it is.
func (p *planner) refuseHarmingUntracked(result *plan.Plan) hcl.Diagnostics {
	if len(result.Rules) == 0 || result.Mode == plan.RefreshOnly {
		return nil
	}
	untracked := p.untrackedBlocks(result)
	var diags hcl.Diagnostics
	for _, r := range result.Rules {
		var names []string
		kinds := map[string]bool{}
		for b := range untracked {
			if r.PreventDestroy && !r.Disabled && r.Pattern.MatchesBlock(b) {
				names = append(names, b.String())
				kinds[twin.Kind(b.Type)] = true
			}
		}
		if names == nil {
			continue
		}
		slices.Sort(names)
		if harmful := mayHarm(result, kinds, untracked); harmful != nil {
			diags = append(diags, diag.Error(&r.Range, "Protected instance may be destroyed",
				"The rule at %s protects these, whose import is not in this plan or whose create is pending:%s\n\n"+
					"The changes of these may delete or overwrite such an object, or what holds it:%s\n\n"+
					"First apply the import, with -target, or run `loam recover`.", r.Place(), diag.List(names), diag.List(harmful))...)
		}
	}
	return diags
}

// untrackedBlocks are those with a pending create, or an import, that the plan does not see to.
func (p *planner) untrackedBlocks(result *plan.Plan) map[addr.Block]bool {
	blocks := map[addr.Block]bool{}
	for at := range p.pending {
		if result.Change(addr.Object{Instance: at}) == nil {
			blocks[at.Block()] = true
		}
	}
	if len(p.Program.Imports) == 0 {
		return blocks
	}
	deferred := p.deferredBlocks()
	present := map[addr.Block]bool{}
	for a := range result.Prior.Objects {
		present[a.Block()] = true
	}
	for b := range p.Program.Imports {
		if deferred[b] || !present[b] && (p.Partial() || p.Mode == plan.Destroy) {
			blocks[b] = true
		}
	}
	return blocks
}

// mayHarm lists the changes that delete a container or, outside the untracked blocks, delete or overwrite an object of some kinds.
func mayHarm(result *plan.Plan, kinds map[string]bool, untracked map[addr.Block]bool) []addr.Object {
	harmful := map[addr.Object]bool{}
	for _, byServer := range containersOf(result).deleted {
		for _, c := range byServer {
			harmful[c.Addr] = true
		}
	}
	for _, c := range result.Changes {
		if !kinds[c.Kind()] || untracked[c.Addr.Block()] || !twin.Possible(c.Provider.Provider) {
			continue
		}
		if result.Erases(c) || result.Writes(c) && twin.Overwrites(result.Schema(c), c.After) {
			harmful[c.Addr] = true
		}
	}
	return slices.SortedFunc(maps.Keys(harmful), addr.Object.Compare)
}
