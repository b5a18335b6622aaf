package applier

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/state"
)

// revisit gives a scope in which to evaluate an instance again, or nil.
func (a *applier) revisit(task *eval.Task, at addr.Instance) *eval.Instance {
	in, fate := task.Revisit(at)
	if fate.Gone() {
		a.ev.Report(diag.Error(
			nil,
			"Instances differ from the plan",
			"The plan has %s, but its count, for_each or enabled no longer gives it. A file or other input has changed since; plan again.",
			at,
		))
	}
	return in
}

// prepare evaluates an instance anew, now that all it depends on is known.
func (a *applier) prepare(task *eval.Task, at addr.Instance) (*eval.Instance, session.Prepared, bool) {
	in := a.revisit(task, at)
	if in == nil {
		return nil, session.Prepared{}, false
	}
	prepared, ok := a.prepareKnown(in)
	return in, prepared, ok
}

func (a *applier) prepareKnown(in *eval.Instance) (session.Prepared, bool) {
	prepared, ok := a.Prepare(in)
	if ok && !prepared.Config.Known() {
		ok = in.Report(resource.Unresolved(in.Config.Range))
	}
	return prepared, ok
}

func (a *applier) read(task *eval.Task, c *plan.Change) bool {
	in, prepared, ok := a.prepare(task, c.Addr.Instance)
	if !ok || !a.TellOf(in, a.refuseOverwriting(c, prepared.Config.Value)) {
		return false
	}
	v, record := a.ReadData(in, prepared)
	if record == nil && in.Config.Check != "" && in.Hold().Kind == eval.Excluded {
		// A check's data source fails that check and nothing else. As in the peers, state gets its arguments alone.
		unread := prepared.Expected()
		unread.Value = value.UnknownAsNull(unread.Value)
		record, _ = prepared.Record(state.Record{}, unread)
		a.progress[c.Addr].spared.Store(true)
		return a.record(false, state.Update{Addr: c.Addr, Object: record})
	} else if record == nil {
		return false
	}
	return a.record(false, state.Update{Addr: c.Addr, Object: record}) && a.publish(in, c, v)
}

func (a *applier) publish(in *eval.Instance, c *plan.Change, v cty.Value) bool {
	if in.Hold() != nil {
		return false
	}
	a.progress[c.Addr].value.Store(&v)
	return true
}

func (a *applier) recheck(task *eval.Task, c *plan.Change) bool {
	in := a.revisit(task, c.Addr.Instance)
	if in == nil {
		return false
	}
	in.Demand()
	return session.Preconditions(in) && session.Postconditions(in, c.After) && in.Hold() == nil
}

// make creates or updates an object.
func (a *applier) make(w *worker, step plan.Step) bool {
	task := w.task
	c := step.Change
	in, prepared, ok := a.prepare(task, c.Addr.Instance)
	if !ok {
		return false
	}
	prior := prepared.None()
	if c.Action == plan.Update {
		prior = resource.Unmarked(c.Before, c.BeforeIdentity, a.plan.Prior.Objects[c.Addr].Private)
	}
	ignore := session.Ignore(in.Config, in.Addr, a.plan.Rules)
	outcome, diags := prepared.Replan(c, resource.Request{Prior: prior, Config: prepared.Config, Ignore: ignore})
	if !a.TellOf(in, diags) || !a.TellOf(in, a.refuseOverwriting(c, outcome.Planned.Value)) {
		return false
	}
	if len(step.Before) > 0 {
		a.progress[c.Addr].planned = new(outcome.Planned.Marked())
	}
	if len(step.Before) > 0 && c.Action == plan.Update && !a.intendEarly(c, intentToUpdate(c.Addr)) {
		return false
	}
	if !a.invoke(task, step.Before) || a.Interrupted() {
		return false
	}
	if !a.markFollowers(c) {
		return false
	}
	provisioners := slices.DeleteFunc(slices.Clone(in.Config.Provisioners), func(p *config.Provisioner) bool {
		return p.OnDestroy || c.Action == plan.Update
	})
	a.owe(a.followUps[c])
	made, diags := a.put(prepared.Subject, step, prior, outcome, len(provisioners) > 0)
	if !a.TellOf(in, diags) || made.record == nil {
		if made.Answered() {
			a.waive(a.followUps[c])
		}
		if made.Answered() && a.leftAsItWas(c, made.record) {
			a.releaseFollowers(c)
		}
		made.work.End(true)
		return false
	}
	a.progress[c.Addr].made.Store(true)
	if made.Unsettled {
		w.giveUpSlot()
		if !a.await(in, prepared.Subject, outcome, &made) {
			made.work.End(true)
			if len(provisioners) > 0 {
				a.ev.Report(resource.Unprovisioned(c.Addr))
			}
			return false
		}
	}
	v := made.Marked()
	ok = len(provisioners) == 0 || a.provision(in.Scope, c, provisioners, v) && a.untaint(c.Addr, *made.record)
	made.work.End(!ok)
	if !ok {
		a.waive(a.followUps[c])
		return false
	}
	if len(a.followUps[c]) > 0 {
		a.progress[c.Addr].record = made.record
	}
	session.Postconditions(in, v)
	return a.publish(in, c, v)
}

// await waits until an object is ready, and records it as it is then. One that is not ready is not tainted for that:
// its provider plans the wait again.
func (a *applier) await(in *eval.Instance, subject resource.Subject, outcome resource.Outcome, made *product) bool {
	object, diags := subject.Await(made.Object, outcome)
	if diags != nil {
		diags = a.plannedSecrets().MaskDiagnostics(diags)
	}
	ready := a.TellOf(in, diags)
	if !object.Exists() {
		return false
	}
	record, diags := subject.Record(*made.record, object)
	if !a.TellOf(in, diags) {
		return false
	}
	made.Object = object
	made.record = record
	return a.record(true, state.Update{Addr: subject.At(), Object: record}) && ready
}

// plannedSecrets are the sensitive values of the whole plan. What is said of a wait comes from others, who may quote any object.
func (a *applier) plannedSecrets() *secret.Set {
	a.secretsFound.Do(func() {
		for _, c := range a.plan.Changes {
			if sch := a.plan.Schema(c); sch != nil {
				v, paths, _ := value.Unmark(c.After)
				a.secrets.Add(secret.At(c.Addr.Block(), v, slices.DeleteFunc(paths, sch.Block.IsLive)))
			}
		}
	})
	return &a.secrets
}

func (a *applier) untaint(at addr.Object, record state.Record) bool {
	record.Tainted = false
	return a.record(true, state.Update{Addr: at, Object: &record})
}

// product is what a provider has made, and the report of that work, which is yet to be ended.
type product struct {
	resource.Object
	// record is nil unless it has been stored.
	record *state.Record
	work   event.Work
}

// put has the provider make the change. It records the result before it reports a failure, because a create that
// fails may still have made an object that costs money. One that is yet to be provisioned is tainted until it is.
func (a *applier) put(
	subject resource.Subject, step plan.Step, prior resource.Object, outcome resource.Outcome, unfinished bool,
) (product, hcl.Diagnostics) {
	c := step.Change
	remote := !subject.Traits.StateOnly
	if remote && outcome.Touches(prior) && !a.recorded(a.recorder.Intend(a.intentToMake(c, subject.Traits, outcome.Planned.Value))) {
		return product{}, nil
	}

	object, work, diags := subject.Apply(prior, outcome)
	made := product{Object: object, work: work}
	if !made.Exists() {
		// With no answer at all, as after a crash, the intent must stand: the object may exist.
		if remote && made.Answered() {
			a.recorder.Settle(c.Addr)
		}
		return made, diags
	}

	base := a.baseRecord(c, unfinished, diags.HasErrors())
	if len(c.Dependencies) > 0 {
		// The object's own copies of secrets must stay masked once their source has moved on to another.
		base.Exposed = a.Observer.Secrets.Paths(object.Value, c.Dependencies)
	}
	if c.Action == plan.Update {
		base.Exposed = append(base.Exposed, subject.StillKept(a.plan.Prior.Objects[c.Addr].Exposed, prior, object)...)
	}
	record, more := subject.Record(base, object)
	if record != nil && a.succeed(c, object, record) {
		made.record = record
	}
	if remote || unfinished {
		a.sync() // a failure halts the run, and does not undo what was made
	}
	return made, append(diags, more...)
}

// baseRecord is what state is to say of an object beside its values.
func (a *applier) baseRecord(c *plan.Change, unfinished, failed bool) state.Record {
	base := a.settings(c, state.Record{Tainted: c.Action.Creates() && (unfinished || failed)})
	if c.Action == plan.Update && failed {
		// The object may depend on the old instances or on the new ones.
		base.Dependencies = a.plan.Prior.Objects[c.Addr].DependingOn(c.Dependencies).Dependencies
		base.Edges = nil
	}
	return base
}
