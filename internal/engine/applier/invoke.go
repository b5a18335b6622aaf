package applier

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/state"
)

// invoke runs actions one at a time, and stops at the first that fails, unless its trigger says to go on.
func (a *applier) invoke(task *eval.Task, invocations []*plan.Invocation) bool {
	for i, inv := range invocations {
		subject, arguments, ok := a.prepareAction(task, inv)
		if !ok || a.Interrupted() || !a.confirm() {
			return false
		}
		diags := subject.Invoke(event.Trigger{Instance: inv.Trigger, On: inv.Event, Block: inv.Block, Index: inv.Index}, arguments)
		failed := diags.HasErrors()
		// An action that an interrupt has cut off has not failed in the sense of on_failure.
		judged := failed && !a.Interrupted()
		goesOn := judged && inv.OnFailure == string(config.Continue)
		// The taint is durable before the action is waived, so that no crash leaves neither.
		tainted := judged && inv.Taints() && a.taint(inv)
		header := inv.Range
		if r := a.Program.Resource(inv.Action); inv.Event == "" && r != nil {
			header = r.Range
		}
		a.ev.Report(diag.About(diag.Map(a.Locate(nil, header, diags), func(d *hcl.Diagnostic) {
			switch {
			case d.Severity != hcl.DiagError || inv.Event == "":
			case goesOn:
				d.Severity = hcl.DiagWarning
				d.Detail = strings.TrimSpace(d.Detail + "\n\n" + occasion(inv) + " It failed, and on_failure says to continue.")
			default:
				d.Detail = strings.TrimSpace(d.Detail + "\n\n" + aftermath(inv, tainted, invocations[i+1:]))
			}
		}), inv.Action))
		if failed && !goesOn {
			// That of a unit stays owed, so that no retry goes on to the next without it.
			if inv.Event != "" && (tainted || !a.mayBeInUnit(inv.Trigger.Block())) {
				a.waive(invocations[i:]) // the error has named them
			}
			return false
		}
		a.pay(inv)
	}
	return true
}

// taint marks the object that has set off an action, and reports whether that is recorded.
func (a *applier) taint(inv *plan.Invocation) bool {
	at := addr.Object{Instance: inv.Trigger}
	p := a.progress[at]
	current := p.record
	if current == nil {
		current = a.unchanged(p.change, a.plan.Prior.Objects[at])
	}
	tainted := *current
	tainted.Tainted = true
	return a.record(true, state.Update{Addr: at, Object: &tainted})
}

// callerOf is the object that sets off an action. That of a destroy event is never needed, as the plan has settled the arguments.
func (a *applier) callerOf(task *eval.Task, inv *plan.Invocation) (cty.Value, bool) {
	if strings.HasPrefix(inv.Event, "before_") {
		return *a.progress[addr.Object{Instance: inv.Trigger}].planned, true
	}
	return task.Value(inv.Trigger)
}

func (a *applier) reevaluate(task *eval.Task, inv *plan.Invocation) (session.Prepared, bool) {
	in := a.revisit(task, inv.Action)
	if in == nil {
		return session.Prepared{}, false
	}
	if a.Program.CallerRefs(inv.Action) != nil {
		caller, ok := a.callerOf(task, inv)
		if !ok {
			return session.Prepared{}, false
		}
		in.CalledBy(caller)
	}
	prepared, ok := a.prepareKnown(in)
	return prepared, ok && a.TellOf(in, diag.Errors(prepared.Validate(prepared.Config)))
}

func (a *applier) prepareAction(task *eval.Task, inv *plan.Invocation) (resource.Subject, resource.Config, bool) {
	if !inv.Settled {
		prepared, ok := a.reevaluate(task, inv)
		return prepared.Subject, prepared.Config, ok
	}
	scope := task.Blank()
	served := a.Stored(scope, addr.Object{Instance: inv.Action}, inv.Provider)
	subject, ok := a.Subject(scope, inv.Action, served, inv.Range)
	var arguments resource.Config
	arguments.Value, arguments.Sensitive, _ = value.Unmark(inv.Config)
	return subject, arguments, ok && served.Provider != nil
}

func occasion(inv *plan.Invocation) string {
	return fmt.Sprintf("%s was run at %s of %s (%s:%d).", inv.Action, inv.Event, inv.Trigger, inv.Range.Filename, inv.Range.Start.Line)
}

// aftermath says what set off an action that failed, and what is left undone.
func aftermath(inv *plan.Invocation, tainted bool, skipped []*plan.Invocation) string {
	text := occasion(inv)
	switch {
	case tainted:
		text += " As on_failure says, the object is now tainted, and the next apply replaces it."
	case strings.HasPrefix(inv.Event, "before_"):
		text += " That change was not made."
	default:
		text += " That change has been made, so the next apply will not run its actions again; -invoke can."
	}
	if len(skipped) > 0 {
		text += "\n\nThese did not run:"
		for _, later := range skipped {
			text += "\n  " + later.Action.String()
		}
	}
	return text
}
