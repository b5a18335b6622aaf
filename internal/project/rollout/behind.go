package rollout

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/digraph"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/lang/program"
	"github.com/loam-iac/loam/internal/lang/ref"
	"github.com/loam-iac/loam/internal/project/estate"
	"github.com/loam-iac/loam/internal/provider/builtin"
	"github.com/loam-iac/loam/internal/provider/schema"
	"github.com/loam-iac/loam/internal/state"
)

// Behind gives those of some roots whose states show that they have yet to follow another root, to let go of one, or to
// finish what a run has left. No file need have changed for that. It refuses to go on without a state, unless a plan will read it.
// To pick such a root instead could make one that has been destroyed.
func (r *Rollout) Behind(roots, checkedLater []*estate.Root) ([]*estate.Root, hcl.Diagnostics) {
	behind, failed, diags := r.behind(roots, checkedLater)
	if len(failed) == 0 {
		return behind, diags
	}
	return nil, append(diags, diag.Error(nil, "Some roots could not be checked",
		"The states of these roots cannot be read, so -changed cannot tell whether they have work left:%s\n\n"+
			"Run `loam init` with the same flags, or `loam plan` in each to see the cause. To do without them, name the others with -root.",
		listUnread(failed))...)
}

// BehindOrUnread is Behind for init, which may be all that a root needs for its state to be read.
func (r *Rollout) BehindOrUnread(roots, checkedLater []*estate.Root) ([]*estate.Root, hcl.Diagnostics) {
	behind, failed, diags := r.behind(roots, checkedLater)
	lacking := map[string]bool{}
	for _, u := range failed {
		lacking[u.root] = true
	}
	return append(behind, slices.DeleteFunc(slices.Clone(roots), func(root *estate.Root) bool { return !lacking[root.Path] })...), diags
}

func (r *Rollout) behind(roots, checkedLater []*estate.Root) ([]*estate.Root, []unread, hcl.Diagnostics) {
	members := make([]*member, len(roots))
	numbers := map[*estate.Root]int{}
	for i, root := range roots {
		members[i] = &member{Root: root}
		numbers[root] = i
	}
	later := map[string]bool{}
	for _, root := range checkedLater {
		later[root.Path] = true
	}
	outputs := make([]map[string]state.Output, len(roots))
	links := make([]map[addr.Instance]*state.Record, len(roots))
	unfinished := make([]bool, len(roots))
	running := make([]bool, len(roots))
	holding := make([]bool, len(roots))
	incomplete := make([]bool, len(roots))
	failed := r.askUntil(r.ctx, members, peeking(members, func(i int, s *state.State) {
		// What a live run has yet to do is its own.
		running[i] = s.Run != nil
		unfinished[i] = !running[i] && hasWorkLeft(s)
		incomplete[i] = !running[i] && s.Incomplete
		holding[i] = !running[i] && estate.HoldsObjects(s)
		outputs[i] = s.Outputs
		links[i] = map[addr.Instance]*state.Record{}
		for at, record := range s.Objects {
			if ref.IsRemoteState(at.Resource) {
				links[i][at.Instance] = record
			}
		}
	}))
	heldUp := heldUpBy(roots, numbers, incomplete)
	var behind []*estate.Root
	var busy []string
	for i, m := range members {
		// A root with neither objects nor outputs was never applied or has been destroyed, and is not to be made unasked.
		inUse := holding[i] || !running[i] && len(outputs[i]) > 0
		lagging := slices.ContainsFunc(m.Links, func(link estate.Link) bool {
			feeder, found := numbers[link.To]
			record := links[i][link.Addr]
			return found && outputs[feeder] != nil && (record != nil || inUse) && lags(link, record, outputs[feeder])
		})
		for at, record := range links[i] {
			lagging = lagging || record.Unheeded || m.lacks(at.Block())
		}
		if lagging || unfinished[i] || heldUp[i] && holding[i] {
			behind = append(behind, m.Root)
		} else if running[i] && !later[m.Path] {
			busy = append(busy, m.Path)
		}
	}
	var warnings hcl.Diagnostics
	if busy != nil {
		warnings = diag.Warning(nil, "A run is under way",
			"These roots are being applied, or were until a moment ago, and are not picked:%s\n\n"+
				"Plan again once that has ended, to see what it has left.", diag.List(busy))
	}
	return behind, slices.DeleteFunc(failed, func(u unread) bool { return later[u.root] }), warnings
}

// hasWorkLeft reports whether a state shows something that the next apply must finish. Commands that succeed can leave
// all of it but the first.
func hasWorkLeft(s *state.State) bool {
	if s.Incomplete || !s.None() {
		return true
	}
	for _, record := range s.Objects {
		if record.Tainted || record.TriggeredBy != "" || record.Moving != "" {
			return true
		}
	}
	return false
}

// heldUpBy marks the roots that come after one whose apply is incomplete. Theirs may never have begun, of which their
// own states know nothing.
func heldUpBy(roots []*estate.Root, numbers map[*estate.Root]int, incomplete []bool) []bool {
	followers := make(digraph.Graph, len(roots))
	var starts []int32
	for i, root := range roots {
		feeders := slices.Clone(root.After)
		for _, link := range root.Links {
			feeders = append(feeders, link.To)
		}
		for _, feeder := range feeders {
			if number, found := numbers[feeder]; found {
				followers[number] = append(followers[number], int32(i))
			}
		}
		if incomplete[i] {
			starts = append(starts, int32(i))
		}
	}
	return followers.Reach(starts)
}

// isBehind reports whether a reader has yet to follow outputs that are applied already, as after a run that failed midway.
// It notes the reader's own outputs, for those that read it.
func (p *planning) isBehind(m *member, r *result) bool {
	defer p.enter(m.Tree)()
	s, err := m.Peek(p.ctx)
	if err != nil {
		return true // so its own plan says what is wrong, and deletes go on waiting for it
	}
	r.stored = s.Outputs
	return slices.ContainsFunc(p.order.Waits[m.number], func(i int32) bool {
		feeder := p.members[i]
		return feeder.result.stored != nil && slices.ContainsFunc(m.Links, func(link estate.Link) bool {
			return link.To == feeder.Root && lags(link, s.Objects[addr.Object{Instance: link.Addr}], feeder.result.stored)
		})
	})
}

// lags compares what a link read at its last apply with what is stored now.
func lags(link estate.Link, record *state.Record, stored map[string]state.Output) bool {
	last, found := recordedRead(record)
	return !found || record.Unheeded || changedSince(last, link.Use, stored)
}

// changedSince reports whether stored outputs differ, in any that is used, from what a terraform_remote_state has read.
func changedSince(last cty.Value, use program.OutputUse, stored map[string]state.Output) bool {
	return use.ReadsAny(changesSince(last, stored))
}

// changesSince names the outputs that are not as a terraform_remote_state has read them.
func changesSince(last cty.Value, stored map[string]state.Output) []string {
	now, _ := builtin.RemoteStateValue(last, stored)
	now, _, _ = value.Unmark(now)
	before := membersOf(last.GetAttr(ref.RemoteOutputs))
	after := membersOf(now.GetAttr(ref.RemoteOutputs))
	var names []string
	for name, was := range before {
		if is, stays := after[name]; !stays || !value.Equal(was, is) {
			names = append(names, name)
		}
	}
	for name := range after {
		if _, had := before[name]; !had {
			names = append(names, name)
		}
	}
	return names
}

// recordedRead is a terraform_remote_state as state has it.
func recordedRead(record *state.Record) (cty.Value, bool) {
	recorded, found := resource.Recorded(&schema.Resource{Block: builtin.RemoteStateSchema()}, record)
	return recorded.Value, found && builtin.Sound(recorded.Value)
}

func membersOf(v cty.Value) map[string]cty.Value {
	if v.IsNull() || !value.Keyed(v.Type()) {
		return nil
	}
	return v.AsValueMap()
}
