package rollout

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/program"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/state"
)

const mayBeOutOfDate = "Outputs of another root may be out of date"

// refuseStaleReads takes the plan from each root that reads an output which may be behind its objects, in a root that is
// planned neither here nor by another job. Where a state cannot be read or a link is open, the data source still warns.
func (p *planning) refuseStaleReads() {
	if p.Mode != plan.Normal {
		return
	}
	feeders := p.storedFeeders()
	upstream := p.readUpstream(feeders)
	indirect := p.readsOfLagging(feeders, upstream)
	reasons := map[*Part][]string{}
	for _, feeder := range feeders {
		for _, reader := range p.readers[feeder.Root] {
			if !reader.planned() {
				continue
			}
			part := reader.result.part
			own := part.Plan()
			own.StoredLinks = append(own.StoredLinks, plan.Link{Addr: reader.link.Addr, Root: feeder.Path})
			reasons[part] = append(reasons[part], outputsRead(reader.link.Use, upstream[feeder.Root].unfinished, feeder.Path)...)
		}
	}
	for part, outputs := range reasons {
		if outputs != nil {
			part.fail(outOfDate(outputs))
		}
	}
	for part, refusal := range indirect {
		part.fail(refusal)
	}
}

func (m *member) planned() bool { return m.result.part != nil && m.result.part.Planned() }

// leftOut reports whether a root is planned neither here nor by another job.
func (m *member) leftOut() bool { return m.result.part == nil && m.result.forecast == nil }

// storedFeeders are the roots that are left out, and that one with a plan reads.
func (p *planning) storedFeeders() []*member {
	var feeders []*member
	for _, m := range p.members {
		if m.leftOut() && slices.ContainsFunc(p.readers[m.Root], reading.planned) {
			feeders = append(feeders, m)
		}
	}
	return feeders
}

// outputsRead names those of a root's outputs that are used.
func outputsRead(use program.OutputUse, outputs []string, root string) []string {
	var names []string
	for _, name := range outputs {
		if use.Reads(name) {
			names = append(names, name+" of the root "+root)
		}
	}
	return names
}

func outOfDate(outputs []string) hcl.Diagnostics {
	slices.Sort(outputs)
	return diag.Error(nil, mayBeOutOfDate,
		"This root reads these outputs, and an apply that was to change them has not finished:%s\n\n"+
			"They may name objects that are gone. Apply that root first, or pick it too. "+
			"To go by what is stored, run in this root's folder.", diag.List(slices.Compact(outputs)))
}

// recheckReads is refuseStaleReads for a plan that is about to be applied, and also refuses one whose outputs from roots that
// are left out have changed since. It reads as the data sources did, so it needs neither the files nor the init of those roots.
// A state that cannot be read is only named, since whoever applies may have no right to it.
func (r *Rollout) recheckReads(run *project.Run, saved *project.Saved) (faults hcl.Diagnostics, unchecked []string) {
	own := saved.Plan
	if len(own.StoredLinks) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(r.ctx, lookTime)
	defer cancel()
	uses := run.Program.OutputUses()
	sources := newSources(run.Providers)
	readAtPlan := map[addr.Instance]bool{}
	for _, at := range own.Read {
		readAtPlan[at] = true
	}
	var unfinished, changed []string
	for _, link := range own.StoredLinks {
		at := addr.Object{Instance: link.Addr}
		arguments, waits := waitingRead(own.Change(at))
		if !waits {
			var found bool
			arguments, found = recordedRead(own.Prior.Objects[at])
			if !found || len(own.Deferred) > 0 && !readAtPlan[link.Addr] {
				continue // a later plan reads it
			}
		}
		stored, err := sources.read(ctx, link.Addr, arguments)
		if err != nil {
			unchecked = append(unchecked, link.Root)
			continue
		}
		use := uses[link.Addr.Block()]
		unfinished = append(unfinished, outputsRead(use, stored.StaleOutputs, link.Root)...)
		if !waits && changedSince(arguments, use, stored.Outputs) {
			changed = append(changed, link.Root)
		}
	}
	switch {
	case unfinished != nil:
		faults = outOfDate(unfinished)
	case changed != nil:
		faults = saved.Stale("Outputs that the plan has read from these roots have changed since, or are gone:" +
			diag.List(slices.Compact(changed)) + "\n\nPlan again.")
	}
	return faults, unchecked
}

// waitingRead gives the arguments of a terraform_remote_state that is left for apply to read.
func waitingRead(c *plan.Change) (arguments cty.Value, waits bool) {
	if c == nil || c.Action != plan.Read {
		return cty.NilVal, false
	}
	arguments, _, _ = value.Unmark(c.After)
	return arguments, true
}

// read gives an empty state where there is none.
func (s *sources) read(ctx context.Context, at addr.Instance, arguments cty.Value) (*state.State, error) {
	for _, name := range []string{"backend", "config", "workspace"} {
		if !arguments.GetAttr(name).IsWhollyKnown() {
			return nil, errors.New("it is not known yet which state is read")
		}
	}
	remote, err := s.remote(ctx, arguments)
	if err != nil {
		return nil, err
	}
	defer remote.Close()
	stored, err := remote.Read(ctx, at)
	return cmp.Or(stored, &state.State{}), err
}
