package rollout

import (
	"fmt"
	"path"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/digraph"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/project/estate"
	"github.com/loam-iac/loam/internal/state"
)

const (
	outputIsRead  = "Output is still read"
	leavesReaders = "Destroy would leave readers behind"
)

// refuseRemovedOutputs goes by the readers' configurations, so it holds for those that are not planned too.
func (p *planning) refuseRemovedOutputs(m *member, f plan.Forecast) hcl.Diagnostics {
	var diags hcl.Diagnostics
	for _, name := range f.Removed() {
		var places []string
		for _, reader := range p.readers[m.Root] {
			if reader.link.Needs(name) {
				at := reader.link.Use.Named[name]
				places = append(places, fmt.Sprintf("%s, at %s:%d", reader.Path, path.Join(reader.Path, at.Filename), at.Start.Line))
			}
		}
		for _, reader := range p.openReaders()[m] {
			if reader.link.Needs(name) {
				places = append(places, reader.Path)
			}
		}
		diags = append(diags, p.warnOfUnreadReaders(name)...)
		if places != nil {
			diags = append(diags, diag.Error(nil, outputIsRead,
				"The plan removes the output %q, or makes it null, and these roots read it:%s\n\nKeep it, or take it out of them too.",
				name, diag.List(slices.Compact(places)))...)
		}
	}
	return diags
}

// warnOfUnreadReaders is for open links that name an output which goes, where no state tells whose output they mean.
func (p *planning) warnOfUnreadReaders(output string) hcl.Diagnostics {
	var paths []string
	for _, reader := range p.openReaders()[nil] {
		if reader.link.Needs(output) && p.Elsewhere == nil {
			paths = append(paths, reader.Path)
		}
	}
	if paths == nil {
		return nil
	}
	return diag.Warning(nil, "Output may still be read",
		"The plan removes the output %q, or makes it null. These roots read one of that name, and their states cannot be read to tell "+
			"whose:%s\n\nPick them too, to find out.", output, diag.List(slices.Compact(paths)))
}

// refuseBreakingReaders is for readers that name no output, of which only a plan can tell whether they need one that goes.
func (p *planning) refuseBreakingReaders() {
	for _, reader := range p.members {
		part := reader.result.part
		failed := part != nil && len(part.Errors) > 0
		unplanned := part == nil && !reader.Skipped() && p.Elsewhere == nil
		if !failed && !unplanned {
			continue
		}
		remedy := "It has errors, so mend those first."
		if unplanned {
			remedy = "Pick it too, with another -root."
		}
		for _, i := range slices.Concat(p.order.Waits[reader.number], p.order.Loops[reader.number]) {
			feeder := p.members[i]
			own := feeder.result.part
			if own != nil && own.Planned() && reader.mayRead(feeder, feeder.result.forecast.Removed()) {
				own.fail(mayBeRead(reader, feeder.result.forecast.Removed(), remedy))
			}
		}
	}
}

func mayBeRead(reader *member, removed []string, remedy string) hcl.Diagnostics {
	return diag.Error(nil, outputIsRead, "The plan removes outputs that the root %s may read:%s\n\n%s",
		reader.Path, diag.List(removed), remedy)
}

func (p *planning) warnOfReadersLeftOut() hcl.Diagnostics {
	var behind []string
	for _, m := range p.members {
		if m.result.part == nil && p.Elsewhere == nil && p.readsChange(m) {
			behind = append(behind, m.Path)
		}
	}
	if behind == nil {
		return nil
	}
	return diag.Warning(nil, "Some readers are left out",
		"These roots read outputs that the plan changes, and it does not show what that does to them:%s", diag.List(behind))
}

// refuseLeavingReaders keeps a root from being destroyed while one that is left out has objects that may rest on it.
func (p *planning) refuseLeavingReaders() {
	for part, refusal := range p.leavingReaders() {
		part.fail(refusal)
	}
}

func (p *planning) leavingReaders() map[*Part]hcl.Diagnostics {
	refusals := map[*Part]hcl.Diagnostics{}
	staying := map[*member]bool{}
	// stays reports whether a root that is left out has objects, or passes outputs on to one that has.
	var stays func(m *member) bool
	stored := p.findStoredReaders()
	readersOf := func(m *member) []reading {
		if _, other := stored.workspaces[m]; other {
			return stored.of(m)
		}
		return slices.Concat(p.readers[m.Root], p.openReaders()[m], stored.of(m))
	}
	stays = func(m *member) bool {
		if known, asked := staying[m]; asked || m.result.part != nil {
			return known
		}
		staying[m] = false
		staying[m] = stored.mayHold(p.ctx, m) || slices.ContainsFunc(readersOf(m), func(r reading) bool { return stays(r.member) })
		return staying[m]
	}
	for _, m := range p.members {
		part := m.result.part
		if part == nil || !part.Planned() || !part.Plan().HasChanges() {
			continue
		}
		var behind []string
		for _, reader := range slices.Concat(readersOf(m), p.openReaders()[nil]) {
			if stays(reader.member) {
				behind = append(behind, stored.name(reader.member))
			}
		}
		slices.Sort(behind)
		if behind != nil {
			refusals[part] = diag.Error(nil, leavesReaders,
				"These roots read this one, may read it, did at their last apply or come after it, and are not part of the destroy. They "+
					"or their own readers have objects, or a state that cannot be read:%s\n\nPick them too, or take "+
					"their links out and apply them first. One in another workspace must be destroyed or applied there.",
				diag.List(slices.Compact(behind)))
		}
	}
	return refusals
}

// refuseLeavingPending keeps all that a root with a pending create reads, directly or not. The create may have made an
// object, which no destroy deletes.
func (p *planning) refuseLeavingPending(reads digraph.Graph) {
	behind := map[*Part][]string{}
	for _, m := range p.members {
		creates := pendingCreates(m.result.part)
		if creates == nil {
			continue
		}
		for i, reached := range reads.Reach([]int32{m.number}) {
			if part := p.members[i].result.part; reached && part != nil && part.Planned() && part.Plan().HasChanges() {
				behind[part] = append(behind[part], creates...)
			}
		}
	}
	for part, creates := range behind {
		part.fail(diag.Error(nil, leavesReaders,
			"A run left no result for these creates, so their objects may exist and rest on this root:%s\n\n"+
				"Settle each with `loam recover` in its root, and then destroy again.", diag.List(creates)))
	}
}

func pendingCreates(part *Part) []string {
	if part == nil || !part.Planned() {
		return nil
	}
	var creates []string
	for _, pending := range part.Plan().Pending() {
		if pending.Verb == state.Creating {
			creates = append(creates, pending.Addr.String()+" in "+part.Path)
		}
	}
	return creates
}

// findOpenReaders goes by state for the open links of the roots that are not planned. It gives them by the roots that they
// read, and under nil those of a root whose state cannot be read, or does not tell.
func (p *planning) findOpenReaders() map[*member][]reading {
	readers := map[*member][]reading{}
	for _, m := range p.members {
		open := map[addr.Block]estate.Link{}
		for _, link := range m.Links {
			if link.Open != "" && !m.picked {
				open[link.Addr.Block()] = link
			}
		}
		if len(open) == 0 {
			continue
		}
		s, unreadable := m.Peek(p.ctx)
		providers, err := m.Dir.Providers()
		if unreadable != nil || err != nil {
			for _, link := range open {
				readers[nil] = append(readers[nil], reading{m, link})
			}
			continue
		}
		sources := newSources(providers)
		for _, at := range s.Addrs() {
			link, isOpen := open[at.Block()]
			if !isOpen {
				continue
			}
			identity := ""
			if last, found := recordedRead(s.Objects[at]); found {
				identity = sources.identityOf(p.ctx, last)
			}
			if feeder := p.owners[identity]; feeder != nil || identity == "" {
				readers[feeder] = append(readers[feeder], reading{m, link})
			}
		}
		_ = providers.Close() // it has started none
	}
	return readers
}
