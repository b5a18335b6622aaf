package planner

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/lang/ref"
)

// firing is an invocation whose action is yet to be planned.
type firing struct {
	*plan.Invocation
	// caller is the object that sets it off, and written that object's arguments if it is to be made.
	caller, written cty.Value
}

// planForCaller plans an action that reads caller, for one invocation. It gives nil after a fault.
func (p *planner) planForCaller(in *eval.Instance, f firing) *action {
	in.CalledBy(f.caller)
	a := p.prepareAction(in)
	if a == nil || a.Config.Known() || f.Event != string(config.BeforeCreate) && f.Event != string(config.BeforeUpdate) {
		return a
	}
	for _, r := range p.Program.CallerRefs(f.Action) {
		if leftToApply(f, r.Attribute()) {
			p.ev.Report(diag.Error(r.Range, "Action needs what comes after it",
				"%s is to run at %s of %s, but this is known only after that change. Use an after_ event, or other values.",
				f.Action, f.Event, f.Trigger))
			return nil
		}
	}
	return a
}

// leftToApply reports whether an attribute of the caller, or any if none is named, is one that only its provider's apply gives.
func leftToApply(f firing, name string) bool {
	planned, _ := f.caller.UnmarkDeep()
	for attr, v := range planned.AsValueMap() {
		if (name == "" || name == attr) && !value.Known(v) && value.Known(argumentOf(f.written, attr)) {
			return true
		}
	}
	return false
}

// callersIn has, for each action instance of a module instance, the stored objects that name it in a trigger.
// With -target, only those that it takes in count.
func (p *planner) callersIn(t *eval.Task, module addr.ModuleInstance, action addr.Resource) map[addr.Key][]addr.Instance {
	callers := map[addr.Key][]addr.Instance{}
	for _, r := range p.Program.Tree.Find(module.Module()).Resources {
		var named []config.ActionRef
		var refs ref.Set
		for _, trigger := range r.Triggers {
			for _, a := range trigger.Actions {
				if a.Action == action {
					named = append(named, a)
					refs.Expr(a.Key)
				}
			}
		}
		if named == nil {
			continue
		}
		whole := addr.Instance{Module: module, Resource: r.Addr}
		keys, _ := t.Keys(whole)
		for _, key := range keys {
			caller := whole.WithKey(key)
			if p.at[addr.Object{Instance: caller}] == nil || len(p.callers) > 0 && !p.callers.Contains(caller) {
				continue
			}
			scope := t.Visit(caller, &refs)
			for _, a := range named {
				key, ok := actionKey(scope, a)
				if ok && !slices.Contains(callers[key][max(len(callers[key])-1, 0):], caller) {
					callers[key] = append(callers[key], caller)
				}
			}
		}
	}
	return callers
}

// checkCallerTargets refuses each -target that has chosen no caller, since what it was meant for would be passed over.
func (p *planner) checkCallerTargets(matched addr.TargetSet) {
	for _, target := range p.given.Targets {
		if !matched[target] {
			p.ev.Report(diag.Error(nil, "Target is not a caller",
				"-target=%s takes in no object in state that has an action_trigger for what -invoke names. Correct it, or drop it.",
				target))
		}
	}
}

// invokeFor notes the runs of one action instance that -invoke asks for, and reports whether -target lets there be any.
func (p *planner) invokeFor(t *eval.Task, action addr.Instance, callers []addr.Instance) bool {
	targeted := len(p.callers) > 0
	slices.SortFunc(callers, addr.Instance.Compare)
	switch {
	case targeted && len(callers) == 0:
		return false
	case p.Program.CallerRefs(action) == nil:
		p.fired = append(p.fired, firing{Invocation: &plan.Invocation{Action: action}})
		return true
	case len(callers) == 0:
		p.ev.Report(diag.Error(p.Program.CallerRefs(action)[0].Range, "Action has no caller",
			"%s reads caller, but no object in state has an action_trigger that names it.", action))
		return true
	case len(callers) > 1 && !targeted:
		p.ev.Report(diag.Error(p.Program.CallerRefs(action)[0].Range, "Action has several callers",
			"%s reads caller, which could be any of these. Choose with -target; it runs once for each that you choose:%s",
			action, diag.List(callers)))
		return true
	}
	for _, caller := range callers {
		v, evaluated := t.Value(caller)
		if evaluated && !v.IsKnown() {
			p.ev.Report(diag.Error(nil, "Action has no caller", "%s is to run for %s, which no longer exists.", action, caller))
		} else if evaluated {
			p.fired = append(p.fired, firing{Invocation: &plan.Invocation{Action: action, Trigger: caller}, caller: v})
		}
	}
	return true
}
