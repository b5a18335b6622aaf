package applier

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/change"
	"github.com/loam-iac/loam/internal/config"
	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/eval"
	"github.com/loam-iac/loam/internal/event"
	"github.com/loam-iac/loam/internal/plan"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/schedule"
	"github.com/loam-iac/loam/internal/session"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/value"
)

// revisit gives a scope in which to evaluate an instance again, or nil.
func (a *applier) revisit(task *eval.Task, at addr.Instance) *eval.Instance {
	in, fate := task.Revisit(at)
	if fate.Gone() {
		a.ev.Report(diag.Error(nil, "Instances differ from the plan",
			"The plan has %s, but its count, for_each or enabled no longer gives it. A file or other input has changed since; plan again.", at))
	}
	return in
}

// prepare evaluates an instance anew, now that all it rests on is known.
func (a *applier) prepare(task *eval.Task, at addr.Instance) (*eval.Instance, session.Prepared, bool) {
	in := a.revisit(task, at)
	if in == nil {
		return nil, session.Prepared{}, false
	}
	prepared, ok := a.Prepare(in)
	if ok && !prepared.Config.Known() {
		ok = in.Report(change.Unresolved(in.Config.Range))
	}
	return in, prepared, ok
}

func (a *applier) read(task *eval.Task, c *plan.Change) bool {
	in, prepared, ok := a.prepare(task, c.Addr.Instance)
	if !ok {
		return false
	}
	v, record := a.ReadData(in, prepared)
	if record == nil && in.Config.Check != "" && in.Hold().Kind == eval.Excluded {
		// A check's data source fails that check and nothing else. As in the peers, state gets its arguments alone.
		unread := prepared.Expected()
		unread.Value = value.UnknownAsNull(unread.Value)
		record, _ = prepared.Record(state.Object{}, unread)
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
func (a *applier) make(task *eval.Task, step schedule.Step) bool {
	c := step.Change
	in, prepared, ok := a.prepare(task, c.Addr.Instance)
	if !ok {
		return false
	}
	prior := prepared.None()
	if c.Action == plan.Update {
		prior = change.Unmarked(c.Before, c.BeforeIdentity, a.plan.Prior.Objects[c.Addr].Private)
	}
	outcome, ok := a.replan(in, prepared, c, prior)
	if !ok || !a.invoke(task, step.Before) || a.Interrupted() {
		return false
	}
	provisioners := slices.DeleteFunc(slices.Clone(in.Config.Provisioners), func(p *config.Provisioner) bool {
		return p.OnDestroy || c.Action == plan.Update
	})
	var creation *event.Work
	if len(provisioners) > 0 {
		creation = new(event.Work)
	}
	made, record, ok := a.put(in, prepared.Subject, step, prior, outcome, creation)
	if !ok {
		if creation != nil {
			creation.End(true)
		}
		return false
	}
	v := made.Marked()
	if creation != nil {
		ok = a.provision(in.Scope, c, provisioners, v)
		if creation.Identified(made.Name()).End(!ok); !ok {
			return false
		}
		sound := *record
		if sound.Tainted = false; !a.record(true, state.Update{Addr: c.Addr, Object: &sound}) {
			return false
		}
	}
	session.Postconditions(in, v)
	return a.publish(in, c, v)
}

// replan has the provider plan again with everything known, and holds it to what it promised.
func (a *applier) replan(in *eval.Instance, p session.Prepared, c *plan.Change, prior change.Object) (outcome change.Outcome, ok bool) {
	req := change.Request{Prior: prior, Config: p.Config, Ignore: change.Ignore{Paths: in.Config.IgnoreChanges, All: in.Config.IgnoreAll}}
	_, diags := a.Call(p.Subject, event.Event{}, func(ctx context.Context) (change.Object, hcl.Diagnostics) {
		// Warnings were shown with the plan.
		diags := diag.Errors(p.Validate(ctx))
		if !diags.HasErrors() {
			outcome, diags = p.Plan(provider.WhileApplying(ctx), req)
		}
		if !diags.HasErrors() {
			diags = p.Confirm(c, outcome)
		}
		return change.Object{}, diags
	})
	return outcome, a.TellOf(in, diags)
}

// put has the provider make the change. It records the result before it reports a failure, because a create that
// fails may still have made an object that costs money. One that is yet to be provisioned is tainted until it is;
// for such a one, put starts the work in creation, and its caller ends it.
func (a *applier) put(in *eval.Instance, subject change.Subject, step schedule.Step, prior change.Object, outcome change.Outcome, creation *event.Work) (change.Object, *state.Object, bool) {
	c, op, unfinished := step.Change, operation(step), creation != nil
	remote := !subject.Traits.StateOnly
	// Where only the sensitivity of values changes, or what was unknown has turned out the same, there is nothing to ask.
	ask := op == event.Create || !value.Equal(prior.Value, outcome.Planned.Value)
	if remote && ask && !a.recorded(a.recorder.Intend(c.Addr, string(op))) {
		return change.Object{}, nil, false
	}
	e := event.Event{Op: op}
	if e.IDKey, e.ID = prior.Name(); unfinished {
		e = event.Event{}
	}
	var record *state.Object
	kept := true
	made, diags := a.Call(subject, e, func(ctx context.Context) (made change.Object, diags hcl.Diagnostics) {
		if unfinished {
			*creation = a.Observer.Start(event.Event{Op: op, Addr: c.Addr, Provider: c.Provider})
		}
		if made = outcome.Planned; ask {
			made, diags = subject.Apply(ctx, prior, outcome)
		}
		if !made.Exists() {
			// With no answer at all, as after a crash, the intent must stand: the object may exist.
			if remote && made.Answered() {
				a.recorder.Settle(c.Addr)
			}
			return made, diags
		}
		base := a.settings(c, state.Object{Tainted: op == event.Create && (unfinished || diags.HasErrors())})
		if op == event.Update && diags.HasErrors() {
			base.Dependencies, base.Edges = state.MergeDependencies(a.plan.Prior.Objects[c.Addr].Dependencies, c.Dependencies), nil
		}
		var more hcl.Diagnostics
		if record, more = subject.Record(base, made); record != nil {
			kept = a.record(remote || unfinished, a.succession(c, record)...)
		}
		return made, append(diags, more...)
	})
	if !a.TellOf(in, diags) || !kept {
		return made, nil, false
	}
	if op == event.Update {
		a.changed.Add(1)
	} else if a.added.Add(1); c.Action == plan.ForgetThenCreate {
		a.forgotten.Add(1)
	}
	return made, record, true
}

// succession puts a record in its place. An old object that is yet to be deleted is deposed in the same stroke,
// so that no crash finds the instance without either.
func (a *applier) succession(c *plan.Change, record *state.Object) []state.Update {
	if c.Action != plan.CreateThenDelete {
		return []state.Update{{Addr: c.Addr, Object: record}}
	}
	old := *a.plan.Prior.Objects[c.Addr]
	old.CreateBeforeDestroy = true
	deposed := addr.Object{Instance: c.Addr.Instance}
	for deposed.Deposed == "" || a.plan.Prior.Objects[deposed] != nil {
		var key [4]byte
		_, _ = rand.Read(key[:]) // documented never to fail
		deposed.Deposed = hex.EncodeToString(key[:])
	}
	a.progress[c.Addr].deposed = deposed.Deposed
	return []state.Update{{Addr: deposed, Object: &old}, {Addr: c.Addr, Object: record}}
}
