package plan

import (
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/state"
)

// Undecided lists, in order, the existing objects whose fate is left to a later round. It may change or delete them.
func (p *Plan) Undecided() []addr.Object {
	if len(p.Deferred) == 0 || p.Prior == nil {
		return nil
	}
	deferred := addr.TargetSet{}
	for _, d := range p.Deferred {
		deferred[d.Addr] = true
	}
	return slices.DeleteFunc(p.Prior.Addrs(), func(a addr.Object) bool {
		return a.Mode != addr.Managed || !deferred.Contains(a.Instance) || p.Change(a) != nil
	})
}

// Pending are the operations that earlier runs left with no result.
func (p *Plan) Pending() []state.Pending {
	if p.Prior == nil {
		return nil
	}
	return p.Prior.Pending
}

// HeldError is what an apply ends with that has done all but the held creates.
func (p *Plan) HeldError() hcl.Diagnostics {
	return diag.Error(nil, "Some creates are held",
		"An earlier run may already have made these, so they were left out, with all that depends on them:%s\n\n"+
			"Run `loam recover` to settle them, and then apply again.", diag.List(p.Held))
}

// Follower is an object that is to be replaced because its Source changes.
type Follower struct {
	Addr, Source addr.Instance
}

// Triggered lists the followers of the plan's changes: those that it replaces, and those that it leaves for later.
func (p *Plan) Triggered() []Follower {
	all := slices.Clone(p.Followers)
	for _, c := range p.Changes {
		if c.Reason == ReplaceTriggered && c.Action.Replaces() && len(c.Causes) > 0 {
			all = append(all, Follower{c.Addr.Instance, c.Causes[0].From})
		}
	}
	return all
}
