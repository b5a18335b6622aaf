package planner

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/engine/twin"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/lang/ref"
	"github.com/loam-iac/loam/internal/provider"
)

// planLeftovers deals with the orphans and deposed objects among the candidates, as far as the run takes them in.
// It returns the candidates that it does not take in yet.
func (p *planner) planLeftovers(candidates []*object) (left []*object) {
	var chosen []*object
	for _, o := range candidates {
		switch {
		case o.visited != nil, p.entries[o.addr] != nil, len(p.excludes) > 0 && p.excludes.Contains(o.addr.Instance):
		case p.takesIn(o):
			chosen = append(chosen, o)
		default:
			left = append(left, o)
		}
	}
	needed := p.neededByDeferred()
	claimed := p.deferredClaims()
	chosen = byServer(chosen)
	p.ev.Each(len(chosen), func(t *eval.Task, i int) {
		o := chosen[i]
		fate := t.Fate(o.addr.Instance)
		switch {
		case !fate.Gone() && o.addr.Deposed == "":
		case len(p.later) > 0 && p.later.Contains(o.addr.Instance):
			p.ev.Defer(addr.Target(o.addr.Instance), p.laterCause())
		case o.addr.Mode == addr.Data:
			o.dropped = true
		case needed[o.addr]:
			p.deferNeeded(o)
		case p.goesNow != nil && claimed[twin.Kind(o.addr.Type)]:
			p.ev.Defer(addr.Target(o.addr.Instance), heldTogether)
		case o.addr.Deposed != "":
			p.planRemoval(t, o, "")
		default:
			p.planRemoval(t, o, deleteReason(o, fate))
		}
	})
	p.ev.Wait()
	// Some of these may only now have been deferred, and need others.
	needed = p.neededByDeferred()
	for _, o := range chosen {
		if needed[o.addr] && p.entries[o.addr] != nil {
			delete(p.entries, o.addr)
			p.deferNeeded(o)
		}
	}
	p.deferEndangeredForgets(chosen)
	return left
}

func (p *planner) deferNeeded(o *object) {
	p.ev.Defer(addr.Target(o.addr.Instance), "objects that are deferred still depend on "+o.addr.String())
}

func (p *planner) takesIn(o *object) bool {
	if len(p.Targets) == 0 {
		return len(p.Invoke) == 0
	}
	a := o.addr.Instance
	// What the targets leave out may still use a deposed object.
	return p.targets.Contains(a) || o.addr.Deposed == "" && p.ev.WholeDemanded(a)
}

func deleteReason(o *object, fate eval.Fate) plan.Reason {
	switch {
	case fate == eval.NoBlock && o.explicit:
		return plan.DeleteNoMoveTarget
	case fate == eval.NoBlock:
		return plan.DeleteNoConfig
	case fate == eval.NoModuleInstance:
		return plan.DeleteNoModule
	case fate == eval.WrongRepetition:
		return plan.DeleteWrongRepetition
	case fate == eval.Disabled:
		return plan.DeleteDisabled
	case o.addr.Key.Kind == addr.IntKind:
		return plan.DeleteCountIndex
	}
	return plan.DeleteEachKey
}

// planRemoval refreshes an object that the run does not keep and, unless it is gone, plans to delete or forget it.
func (p *planner) planRemoval(t *eval.Task, o *object, reason plan.Reason) {
	if p.Interrupted() {
		return
	}
	scope := t.Blank()
	r := p.Program.Resource(o.addr.Instance)
	var header hcl.Range
	if r != nil {
		header = r.Range
	}
	served := p.serverOf(scope, o)
	subject, ok := p.Subject(scope, o.addr.Instance, served, header)
	if hold := scope.Hold(); hold != nil || !ok || served.Provider == nil {
		if hold != nil && hold.Kind == eval.Deferred {
			p.ev.Defer(addr.Target(o.addr.Instance), hold.Cause)
		}
		return
	}
	tell := func(diags hcl.Diagnostics) bool {
		if provider.Defers(diags) {
			p.ev.Defer(addr.Target(o.addr.Instance), session.WaitsForProvider)
			return false
		}
		p.ev.Report(diag.About(p.Locate(nil, header, diags), o.addr))
		return !diags.HasErrors()
	}
	current, diags := p.load(o, subject, true)
	if !tell(diags) || p.Mode == plan.RefreshOnly {
		return
	}
	o.unfound = !current.Exists()
	if o.unfound {
		return
	}
	e := &entry{server: served.Handle, Change: plan.Change{
		Addr: o.addr, PrevAddr: o.from, Provider: served.Addr, Action: plan.Delete, Reason: reason,
		Before: current.Marked(), BeforeIdentity: current.Identity, After: subject.None().Value,
		CreateBeforeDestroy: o.record.CreateBeforeDestroy,
	}}
	if o.visited != nil {
		e.cell = o.visited.cell
	}
	if p.Mode == plan.Destroy {
		e.PrevAddr = o.addr.Instance // where an object was is of no interest once it is gone
	}
	if !p.chooseRemoval(t, o, r, &e.Change) {
		return
	}
	if e.Action == plan.Delete {
		subject.Deposed = o.addr.Deposed
		e.Private, diags = subject.PlanDelete(current)
		if !tell(diags) {
			return
		}
	}
	p.enter(e)
}

// chooseRemoval decides between deleting and forgetting, and reports whether the configuration allows it.
func (p *planner) chooseRemoval(t *eval.Task, o *object, r *config.Resource, c *plan.Change) bool {
	if r == nil {
		removal, found := p.removals.Of(o.addr.Instance)
		if found && !removal.Destroy || !found && o.record.SkipDestroy {
			c.Action = plan.Forget
		}
		if found && !removal.Stated {
			p.ev.Report(diag.Warning(&removal.Range, "Removed objects are forgotten",
				"This block does not say what becomes of the objects, so they leave state and go on existing. "+
					"Write lifecycle { destroy = false } to confirm that, or destroy = true to delete them."))
		}
		return true
	}
	if r.PreventDestroy == nil && r.Destroy == nil && r.Triggers == nil {
		return true
	}
	var refs ref.Set
	refs.Expr(r.PreventDestroy, r.Destroy)
	for _, trigger := range p.basis.triggers(r) {
		if fires(trigger, c.Action) != nil {
			refs.Expr(trigger.Condition)
			for _, a := range trigger.Actions {
				refs.Expr(a.Key)
			}
		}
	}
	scope := t.Visit(o.addr.Instance, &refs)
	switch destroy, _ := session.Flag(scope, "destroy", r.Destroy, r.Destroy == nil || !o.record.SkipDestroy); {
	case !destroy:
		c.Action = plan.Forget
	case o.addr.Deposed == "" && p.refuseIfProtected(scope, r, o.addr, "destroy", ""):
		return false
	default:
		p.fire(scope, r, c, cty.NilVal)
	}
	return p.basis.allows(scope)
}

// byServer puts the objects of each provider instance together, so that its process is needed only once for them.
func byServer(objects []*object) []*object {
	var groups [][]*object
	places := map[addr.ProviderInstance]int{}
	for _, o := range objects {
		place, found := places[o.record.Provider]
		if !found {
			place = len(groups)
			places[o.record.Provider] = place
			groups = append(groups, nil)
		}
		groups[place] = append(groups[place], o)
	}
	return slices.Concat(groups...)
}
