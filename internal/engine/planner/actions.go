package planner

import (
	"slices"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/provider"
)

// action is an action instance that its provider has accepted.
type action struct {
	session.Prepared
	cell eval.Handle
	// announce has the provider plan a run of the action. That is asked only of those which are to run.
	announce func()
}

// fires lists the events of a trigger that a change sets off.
func fires(trigger *config.Trigger, a plan.Action) []config.Event {
	var events []config.Event
	for _, e := range trigger.Events {
		switch e {
		case config.BeforeCreate, config.AfterCreate:
			if !a.Creates() {
				continue
			}
		case config.BeforeUpdate, config.AfterUpdate:
			if a != plan.Update {
				continue
			}
		default:
			if !a.Deletes() {
				continue
			}
		}
		events = append(events, e)
	}
	return events
}

// fire notes the invocations that a change sets off. Their actions are planned later, since they may read the changed object.
func (p *planner) fire(scope *eval.Scope, r *config.Resource, c *plan.Change, written cty.Value) {
	var fired []firing
	for block, trigger := range p.basis.triggers(r) {
		events := fires(trigger, c.Action)
		if events == nil {
			continue
		}
		if holds, ok := session.Flag(scope, "condition", trigger.Condition, true); !holds || !ok {
			continue
		}
		for index, named := range trigger.Actions {
			key, ok := actionKey(scope, named)
			if !ok {
				return
			}
			for _, e := range events {
				f := firing{caller: c.After, written: written, Invocation: &plan.Invocation{
					Action: addr.Instance{Module: c.Addr.Module, Resource: named.Action, Key: key},
					Event:  string(e), Trigger: c.Addr.Instance, Deposed: c.Addr.Deposed, Block: block, Index: index, Range: named.Range,
					OnFailure: string(trigger.OnFailure),
				}}
				if f.AtDestroy() {
					f.caller = c.Before
				}
				fired = append(fired, f)
			}
		}
	}
	if fired != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.fired = append(p.fired, fired...)
	}
}

func actionKey(scope *eval.Scope, named config.ActionRef) (addr.Key, bool) {
	if named.Key == nil {
		return addr.NoKey, true
	}
	v, ok := scope.Eval(named.Key)
	if !ok {
		return addr.NoKey, false
	}
	key, ok := addr.KeyOf(v)
	if !v.IsKnown() {
		scope.NotKnown("action key", named.Key.Range())
	} else if !ok {
		scope.Report(diag.Error(named.Key.Range().Ptr(), "Invalid action key",
			"The key must be a string or a whole number, and neither sensitive nor ephemeral."))
	}
	return key, ok
}

// invokeByName notes the invocations that -invoke asks for. A module or action with no key stands for all its instances.
func (p *planner) invokeByName() {
	task := p.ev.Task()
	matched := addr.TargetSet{}
	allCalled := true
	for _, target := range p.Invoke {
		found := false
		called := false
		for _, module := range task.Instances(target.Module.Module()) {
			if target.Mode != addr.Action || !slices.EqualFunc(target.Module.Steps(), module.Steps(), func(named, step addr.Step) bool {
				return named.Key == addr.NoKey || named == step
			}) {
				continue
			}
			whole := addr.Instance{Module: module, Resource: target.Resource}
			keys, known := task.Keys(whole)
			found = found || known && target.Key == addr.NoKey
			var callers map[addr.Key][]addr.Instance
			if len(p.callers) > 0 || p.Program.CallerRefs(whole) != nil {
				callers = p.callersIn(task, module, target.Resource)
			}
			for _, key := range keys {
				if target.Key == addr.NoKey || target.Key == key {
					found = true
					called = p.invokeFor(task, whole.WithKey(key), callers[key]) || called
					for _, caller := range callers[key] {
						matched.AddAround(caller)
					}
				}
			}
		}
		if !found {
			p.ev.Report(diag.Error(nil, "Nothing to invoke",
				"-invoke=%s names no action that the configuration has. An action's address is like action.TYPE.NAME.", target))
		} else if !called && len(p.callers) > 0 {
			p.ev.Report(diag.Error(nil, "Action has no caller",
				"With -invoke, -target chooses among the objects in state that have an action_trigger for %s, and it names none of them.",
				target))
		}
		allCalled = allCalled && called
	}
	if allCalled {
		p.checkCallerTargets(matched)
	}
}

// planInvocations plans the actions of all that has been fired. No other work may be under way.
func (p *planner) planInvocations() {
	for len(p.fired) > 0 {
		batch := p.fired
		p.fired = nil
		p.ev.Each(len(batch), func(t *eval.Task, i int) { p.planInvocation(t, batch[i]) })
		p.ev.Wait()
	}
}

func (p *planner) planInvocation(t *eval.Task, f firing) {
	inv := f.Invocation
	destroys := inv.AtDestroy()
	_, hold, fate := t.Demand(inv.Action)
	if fate != eval.Present {
		former := t.Former(inv.Action)
		if fate == eval.Undecided && (!destroys || former == nil) {
			p.ev.Report(diag.Error(&inv.Range, "Action cannot be deferred",
				"%s sets off %s, whose count or for_each is not known. Apply what that reads first, with -target.",
				inv.Trigger, inv.Action))
			return
		}
		if !destroys || former == nil || fate == eval.WrongRepetition {
			p.ev.Report(diag.Error(&inv.Range, "Action instance is missing",
				"%s sets off %s, which the configuration does not have.", inv.Trigger, inv.Action))
			return
		}
		// Actions often repeat along with their resource, and so lose the instance in the same run.
		p.planAction(former)
		hold = former.Hold()
	}
	p.mu.Lock()
	a := p.actions[inv.Action]
	p.mu.Unlock()
	if hold == nil && p.Program.CallerRefs(inv.Action) != nil {
		in, _ := t.Revisit(inv.Action)
		if in == nil {
			in = t.Former(inv.Action)
		}
		a = p.planForCaller(in, f)
		hold = in.Hold()
	}
	if hold != nil && hold.Kind == eval.Deferred {
		p.ev.Report(diag.Error(&inv.Range, "Action cannot be deferred",
			"%s sets off %s, but %s. Apply that part first, with -target.", inv.Trigger, inv.Action, hold.Cause))
	}
	if hold != nil || a == nil {
		return
	}
	a.announce()
	inv.Provider, inv.Config, inv.Settled = a.Server, a.lasting(), a.Config.Known() && len(a.Config.Ephemeral) == 0
	if destroys && !inv.Settled {
		p.ev.Report(diag.Error(&inv.Range, "Invalid arguments for a destroy action",
			"%s runs at %s of %s, when what it reads may be gone. So its arguments must be known when planning, and not ephemeral.",
			inv.Action, inv.Event, inv.Trigger))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.invocations = append(p.invocations, inv)
	p.invoked[inv] = a
}

// lasting is the action's arguments as a plan may hold them.
func (a *action) lasting() cty.Value {
	v := a.Config.Value
	if len(a.Config.Ephemeral) > 0 {
		v = a.Schema.Block.NullWriteOnly(v)
	}
	return resource.WithSecrets(a.Schema, provider.Snapshot{Value: v}, a.Config.Sensitive).Marked()
}

func (p *planner) planAction(in *eval.Instance) eval.Result {
	a := p.prepareAction(in)
	if a == nil {
		return eval.Result{}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.actions[in.Addr] = a
	return eval.Result{Value: cty.EmptyObjectVal}
}

// prepareAction evaluates an action and has its provider check the arguments. It gives nil if the action is held back.
func (p *planner) prepareAction(in *eval.Instance) *action {
	prepared, ok := p.Prepare(in)
	if !ok || !p.TellOf(in, prepared.Validate(prepared.Config)) {
		return nil
	}
	announce := sync.OnceFunc(func() {
		diags := prepared.PlanAction(prepared.Config)
		p.ev.Report(diag.About(p.Locate(in.Config.Body, in.Config.Range, diags), in.Addr))
	})
	return &action{prepared, in.Handle(), announce}
}
