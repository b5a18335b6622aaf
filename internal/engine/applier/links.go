package applier

import (
	"encoding/json"
	"slices"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/ref"
	"github.com/loam-iac/loam/internal/state"
)

// markUnheeded flags the remote states that have news which the objects are yet to follow. Should the apply not get that far,
// nothing else in the state would tell that this root is behind.
func (a *applier) markUnheeded(stored, opened *state.State) {
	for at, record := range opened.Objects {
		last := stored.Objects[at]
		if !ref.IsRemoteState(at.Resource) || last == nil || !last.Unheeded && state.SameJSON(last.Attrs, record.Attrs) {
			continue
		}
		if !a.plan.Covers(at.Instance) { // or a step records it anew
			heeded := *record
			heeded.Unheeded = false
			a.heeded = append(a.heeded, state.Update{Addr: at, Object: &heeded})
		}
		flagged := *record
		flagged.Unheeded = true
		opened.Objects[at] = &flagged
	}
}

// formerLinks is the name under which state keeps the remote states that the root no longer reads. No block has it, so every
// plan drops them, a peer's too.
const formerLinks = "loam_former"

// keepFormerLinks keeps each remote state whose block is gone or leads elsewhere. Until an apply is whole, objects may rest on
// what it gave them, and nothing else tells the other root to wait with its deletes.
func (a *applier) keepFormerLinks(stored, opened *state.State) {
	kept := map[string]bool{}
	for at, record := range opened.Objects {
		if ref.IsRemoteState(at.Resource) && !a.plan.Covers(at.Instance) { // or a step may record another source
			kept[sourceOf(record)] = true
		}
	}
	var links []addr.Object
	for at := range stored.Objects {
		if ref.IsRemoteState(at.Resource) {
			links = append(links, at)
		}
	}
	slices.SortFunc(links, addr.Object.Compare)
	index := 0
	for _, at := range links {
		former := *stored.Objects[at]
		source := sourceOf(&former)
		if kept[source] {
			continue
		}
		kept[source] = true
		place := addr.Object{Instance: addr.Instance{Resource: at.Resource}}
		place.Name = formerLinks
		for taken := true; taken; index++ {
			place.Key = addr.Key{Kind: addr.IntKind, Int: index}
			taken = opened.Objects[place] != nil
		}
		former.Unheeded = true
		former.Dependencies = nil
		former.Edges = nil
		opened.Objects[place] = &former
		a.former = append(a.former, state.Update{Addr: place})
	}
}

// sourceOf is equal for two remote states that name a state in the same way.
func sourceOf(record *state.Record) string {
	var source struct{ Backend, Config, Workspace any }
	if json.Unmarshal(record.Attrs, &source) != nil {
		return string(record.Attrs)
	}
	text, _ := json.Marshal(source) // it has just been JSON
	return string(text)
}

// settleLinks is for an apply that has made all its changes. If those were all that the root needs, no object is behind a link.
func (a *applier) settleLinks() {
	if a.plan.Mode == plan.RefreshOnly || a.plan.Partial() || len(a.plan.Deferred) > 0 || a.plan.LeavesDeletes {
		return
	}
	a.record(false, a.former...)
	if a.plan.Converges() {
		a.record(false, a.heeded...)
	}
}
