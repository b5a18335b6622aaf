package planner

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/lang/eval"
)

func (p *planner) planData(in *eval.Instance) eval.Result {
	prepared, ok := p.Prepare(in)
	if !ok || !p.TellOf(in, p.refuseOutputOverProtected(in, prepared.Config.Value)) {
		return eval.Result{}
	}
	if result, answered := p.followLink(in, prepared); answered {
		return result
	}
	switch {
	case !prepared.Config.Known() && !p.Converges():
		return eval.Result{Value: p.Recorded(in, p.state)}
	case !prepared.Config.Known():
		return p.postpone(in, prepared, plan.ReadConfigUnknown)
	case in.Pending() || p.awaitsLink(in, prepared):
		return p.postpone(in, prepared, plan.ReadDependencyPending)
	}
	v, record := p.ReadData(in, prepared)
	if record == nil {
		v = prepared.Expected().Marked()
	} else {
		p.learn(in.Addr, record)
	}
	if in.Config.Check != "" && p.Converges() {
		// A check is about the world after the apply, so its data source is read again then.
		p.enter(p.readEntry(in, prepared, plan.ReadInCheck, v))
	}
	return eval.Result{Value: v}
}

// postpone leaves a read for apply. What state holds of it is out of date from now on.
func (p *planner) postpone(in *eval.Instance, prepared session.Prepared, reason plan.Reason) eval.Result {
	e := p.readEntry(in, prepared, reason, prepared.Expected().Marked())
	e.Causes = readCauses(in, prepared)
	p.enter(e)
	p.learn(in.Addr, nil)
	session.Postconditions(in, e.After)
	return eval.Result{Value: e.After, Changed: true}
}

func (p *planner) readEntry(in *eval.Instance, prepared session.Prepared, reason plan.Reason, after cty.Value) *entry {
	from := in.Addr
	if o := p.at[addr.Object{Instance: in.Addr}]; o != nil {
		from = o.from
	}
	return &entry{cell: in.Handle(), server: prepared.ServedBy, Change: plan.Change{
		Addr: addr.Object{Instance: in.Addr}, PrevAddr: from, Provider: prepared.Server,
		Action: plan.Read, Reason: reason, InCheck: in.Config.Check != "", Before: prepared.None().Value, After: after,
	}}
}
