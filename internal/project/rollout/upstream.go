package rollout

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/lang/program"
	"github.com/loam-iac/loam/internal/lang/ref"
	"github.com/loam-iac/loam/internal/project/estate"
	"github.com/loam-iac/loam/internal/state"
)

// standing is what the state of a root says of its outputs. It is empty if there is none, or it cannot be read.
type standing struct {
	exists  bool
	outputs map[string]state.Output
	links   map[addr.Instance]*state.Record
	// unfinished are the outputs that an apply was to change, and has not.
	unfinished []string
	// lagging has those that rest on an output of another root which is out of date or has changed, each with the first cause.
	lagging map[string]string
	// vouched marks, for an apply job, a state that no run outside the pipeline is known to have changed.
	vouched bool
}

// readUpstream reads the states of some roots that are left out, and of all that feed them through such roots.
func (p *planning) readUpstream(feeders []*member) map[*estate.Root]*standing {
	byRoot := p.byRoot()
	upstream := map[*estate.Root]*standing{}
	var roots []*member
	include := func(m *member) {
		if upstream[m.Root] == nil {
			upstream[m.Root] = &standing{links: map[addr.Instance]*state.Record{}, lagging: map[string]string{}}
			roots = append(roots, m)
		}
	}
	for _, m := range feeders {
		include(m)
	}
	for i := 0; i < len(roots); i++ {
		for _, link := range p.linksToFollow(roots[i], byRoot) {
			include(byRoot[link.To])
		}
	}
	p.look(roots, func(i int, s *state.State) {
		own := upstream[roots[i].Root]
		own.note(s, roots[i])
		own.vouched = p.job != nil && !p.job.overtaken(roots[i].Path, s)
	})
	for _, i := range p.order.Sequence {
		if m := p.members[i]; upstream[m.Root] != nil {
			m.findLagging(p.linksToFollow(m, byRoot), upstream)
		}
	}
	return upstream
}

// linksToFollow has none that closes a loop.
func (p *planning) linksToFollow(m *member, byRoot map[*estate.Root]*member) []estate.Link {
	if !m.leftOut() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(m.Links), func(link estate.Link) bool {
		return link.To == nil || !p.waitsFor(m, byRoot[link.To])
	})
}

func (own *standing) note(s *state.State, m *member) {
	own.exists = s.Lineage != ""
	own.outputs = s.Outputs
	own.unfinished = s.StaleOutputs
	if f := m.result.forecast; f != nil {
		// Its plan comes first, and makes good those that it leaves as they are.
		own.unfinished = slices.DeleteFunc(slices.Clone(s.StaleOutputs), func(name string) bool {
			return !slices.Contains(f.Changing, name) && !slices.Contains(f.Undecided, name)
		})
	}
	for at, record := range s.Objects {
		if ref.IsRemoteState(at.Resource) {
			own.links[at.Instance] = record
		}
	}
}

// findLagging needs those that the links lead to to have had their turn.
func (m *member) findLagging(links []estate.Link, upstream map[*estate.Root]*standing) {
	own := upstream[m.Root]
	if len(own.outputs) == 0 {
		return
	}
	var compiled *program.Program
	for _, link := range links {
		for cause, outputs := range m.doubts(link, own.links[link.Addr], upstream[link.To]) {
			if compiled == nil {
				compiled, _ = program.Compile(m.Tree) // the root's own plan reports its faults
			}
			for name := range compiled.OutputsFedBy(link.Addr.Block(), outputs) {
				if _, stored := own.outputs[name]; stored {
					own.lagging[name] = min(cmp.Or(own.lagging[name], cause), cause)
				}
			}
		}
	}
}

// doubts has, by cause, the outputs that a link reads and that the root's own cannot be trusted to have followed.
func (m *member) doubts(link estate.Link, record *state.Record, feeder *standing) map[string]map[string]bool {
	doubts := map[string]map[string]bool{}
	doubt := func(name, cause string) {
		if !link.Use.Reads(name) {
			return
		}
		if doubts[cause] == nil {
			doubts[cause] = map[string]bool{}
		}
		doubts[cause][name] = true
	}
	for name, cause := range feeder.lagging {
		doubt(name, cause)
	}
	if feeder.vouched {
		return doubts
	}
	for _, name := range feeder.unfinished {
		doubt(name, "an apply of "+link.To.Path+" has not finished")
	}
	last, found := recordedRead(record)
	if !found || !feeder.exists {
		return doubts
	}
	changed := changesSince(last, feeder.outputs)
	if record.Unheeded {
		// A partial apply has stored what it read, so any output may be the one that the objects have not followed.
		changed = slices.AppendSeq(changed, maps.Keys(feeder.outputs))
	}
	for _, name := range changed {
		doubt(name, m.Path+" has not been applied in full since "+link.To.Path+" changed")
	}
	return doubts
}

// readsOfLagging has an error for each root that reads a lagging output. It spares one that closes a loop, which may itself be
// the cause, and has to go first.
func (p *planning) readsOfLagging(feeders []*member, upstream map[*estate.Root]*standing) map[*Part]hcl.Diagnostics {
	reasons := map[*Part][]string{}
	for _, feeder := range feeders {
		for _, reader := range p.readers[feeder.Root] {
			if !reader.planned() || !p.waitsFor(reader.member, feeder) {
				continue
			}
			for name, cause := range upstream[feeder.Root].lagging {
				if part := reader.result.part; reader.link.Use.Reads(name) {
					reasons[part] = append(reasons[part], name+" of the root "+feeder.Path+": "+cause)
				}
			}
		}
	}
	refusals := map[*Part]hcl.Diagnostics{}
	for part, lines := range reasons {
		slices.Sort(lines)
		refusals[part] = diag.Error(nil, mayBeOutOfDate,
			"This root reads these outputs, which rest on those of a root further up:%s\n\n"+
				"They may name objects that are gone. Apply those roots and any between first, or pick them too. "+
				"To go by what is stored, run in this root's folder.", diag.List(slices.Compact(lines)))
	}
	return refusals
}
