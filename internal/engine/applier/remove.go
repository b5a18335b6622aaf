package applier

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/lang/ref"
	"github.com/loam-iac/loam/internal/state"
)

// remove deletes or forgets an object.
func (a *applier) remove(task *eval.Task, step plan.Step) bool {
	c := step.Change
	if c.Action == plan.Forget {
		work := a.Observer.Start(event.Event{Op: event.Forget, Addr: c.Addr, Provider: c.Provider})
		ok := a.record(false, state.Update{Addr: c.Addr})
		work.End(!ok)
		return ok
	}
	record := a.plan.Prior.Objects[c.Addr]
	at, exists := a.depart(c)
	if !exists {
		return a.invoke(task, step.Before) && a.invoke(task, step.After)
	}
	scope := task.Blank()
	served := a.Stored(scope, at, c.Holder())
	subject, ok := a.Subject(scope, at.Instance, served, hcl.Range{})
	if !ok || served.Provider == nil {
		return false
	}
	// As in the peers, what was never sound, or has been succeeded, is not provisioned on its way out.
	if at.Deposed == "" && !record.Tainted && !a.provisionDestroy(task, c) {
		return false
	}
	prior := resource.Unmarked(c.Before, c.BeforeIdentity, c.Private)
	if c.Former != nil {
		prior.Private = record.Private // what was planned is the other provider instance's
	}
	if len(step.Before) > 0 && !a.intendEarly(c, intentToDelete(at)) {
		return false
	}
	if !a.invoke(task, step.Before) || a.Interrupted() {
		return false
	}
	begins := c.Action == plan.DeleteThenCreate
	if begins && !a.markFollowers(c) {
		return false
	}
	a.owe(step.After)
	old := *record
	old.TriggeredBy = cmp.Or(old.TriggeredBy, a.progress[c.Addr].mark) // nothing sets the mark of an object that has departed
	deleted, refused := a.delete(subject, at, old, prior)
	if begins && refused {
		a.releaseFollowers(c)
	}
	if !deleted {
		a.waive(step.After)
		return false
	}
	return a.invoke(task, step.After)
}

// delete reports neither where it cannot tell what has become of the object.
func (a *applier) delete(subject resource.Subject, at addr.Object, record state.Record, prior resource.Object) (deleted, refused bool) {
	remote := !subject.Traits.StateOnly
	if remote && !a.recorded(a.recorder.Intend(intentToDelete(at))) {
		return false, false
	}
	subject.Deposed = at.Deposed
	left, work, diags := subject.Delete(prior)
	kept := true
	switch {
	case !diags.HasErrors():
		kept = a.record(remote, state.Update{Addr: at})
	case left.Exists():
		record.CreateBeforeDestroy = record.CreateBeforeDestroy || at.Deposed != ""
		if rest, more := subject.Record(record, left); !more.HasErrors() {
			kept = a.record(remote, state.Update{Addr: at, Object: rest})
		}
	case remote && left.Answered():
		a.recorder.Settle(at)
	}
	work.End(diags.HasErrors())
	a.ev.Report(diag.About(a.Locate(nil, hcl.Range{}, diags), at))
	return kept && !diags.HasErrors(), diags.HasErrors() && left.Answered()
}

// provisionDestroy runs the destroy provisioners of the object's block or, if that is gone, of its removed block.
func (a *applier) provisionDestroy(task *eval.Task, c *plan.Change) bool {
	at := c.Addr.Instance
	var provisioners []*config.Provisioner
	if r := a.Program.Resource(at); r != nil {
		provisioners = r.Provisioners
	} else if removal, found := a.removals.Of(at); found {
		provisioners, at.Module = removal.Provisioners, at.Module.Ancestor(removal.Depth)
	}
	provisioners = slices.DeleteFunc(slices.Clone(provisioners), func(p *config.Provisioner) bool { return !p.OnDestroy })
	if len(provisioners) == 0 {
		return true
	}
	var refs ref.Set
	for _, p := range provisioners {
		refs.Body(p.Body)
		for _, connection := range p.Connections {
			refs.Body(connection)
		}
	}
	return a.intendEarly(c, intentToDelete(c.Addr)) && a.provision(task.Detached(at, &refs), c, provisioners, c.Before)
}
