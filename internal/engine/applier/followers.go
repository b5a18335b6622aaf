package applier

import (
	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/state"
)

// Once a change is made, no plan sets off replace_triggered_by for it again. So before it begins, the objects that follow it are
// marked in state, and whichever run comes next replaces those that this one does not get to.

// noteFollowers leaves out an object that has the mark of an earlier run, which no failure in this one may take away.
func (a *applier) noteFollowers() {
	for _, f := range a.plan.Triggered() {
		at := addr.Object{Instance: f.Addr}
		source := a.progress[addr.Object{Instance: f.Source}]
		if record := a.plan.Prior.Objects[at]; source != nil && record != nil && record.TriggeredBy == "" {
			source.followers = append(source.followers, at)
		}
	}
}

// markFollowers comes before the first call of a change, and is durable no later than its intent or result.
func (a *applier) markFollowers(source *plan.Change) bool {
	return a.setMarks(source, source.Addr.Instance.String())
}

// releaseFollowers is for a change that has failed and left its object as it was. The next attempt sets them off again.
func (a *applier) releaseFollowers(source *plan.Change) {
	if !a.halted.Load() && !a.Interrupted() {
		a.setMarks(source, "")
	}
}

func (a *applier) setMarks(source *plan.Change, mark string) bool {
	followers := a.progress[source.Addr].followers
	if len(followers) == 0 {
		return true
	}
	a.departures.mu.Lock()
	defer a.departures.mu.Unlock()
	var updates []state.Update
	for _, at := range followers {
		record := *a.plan.Prior.Objects[at]
		if p := a.progress[at]; p != nil {
			if p.departing {
				continue
			}
			p.mark = mark
			record = *a.unchanged(p.change, &record)
		}
		record.TriggeredBy = mark
		updates = append(updates, state.Update{Addr: at, Object: &record})
	}
	return a.record(false, updates...)
}

// leftAsItWas reports whether a create or update that has failed, with this record if it gave one, has changed nothing.
func (a *applier) leftAsItWas(c *plan.Change, record *state.Record) bool {
	if c.Action == plan.DeleteThenCreate {
		return false
	}
	return record == nil || c.Action == plan.Update && state.SameJSON(record.Attrs, a.plan.Prior.Objects[c.Addr].Attrs)
}
