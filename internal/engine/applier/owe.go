package applier

import (
	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/state"
)

// Ledger is a Recorder that outlives the run. It tells later runs of each action that was owed and not paid:
// once a change is made, no plan sets its actions off again.
type Ledger interface {
	// Owe is durable no later than what is intended or recorded next.
	Owe(debt state.Owed)
	// Pay with no cause is for all causes.
	Pay(action addr.Instance, cause string)
}

// followUps are the actions that follow each create or update, in a step of their own.
func followUps(s *plan.Schedule) map[*plan.Change][]*plan.Invocation {
	all := map[*plan.Change][]*plan.Invocation{}
	for _, step := range s.Steps {
		if step.Kind == plan.InvokeStep && step.Change != nil {
			all[step.Change] = step.After
		}
	}
	return all
}

func causeOf(inv *plan.Invocation) string {
	if inv.Event == "" {
		return ""
	}
	return state.CauseOf(inv.Event, inv.Trigger)
}

// causesPaid keeps -invoke for one caller from paying what is owed for others.
func causesPaid(inv *plan.Invocation) []string {
	if inv.Event != "" || inv.Trigger == (addr.Instance{}) {
		return []string{causeOf(inv)}
	}
	var causes []string
	for _, e := range []config.Event{config.AfterCreate, config.AfterUpdate} {
		causes = append(causes, causeOf(&plan.Invocation{Event: string(e), Trigger: inv.Trigger}))
	}
	return causes
}

func (a *applier) debtOf(inv *plan.Invocation) state.Owed {
	debt := state.Owed{Action: inv.Action.String(), Cause: causeOf(inv)}
	if a.Program.CallerRefs(inv.Action) != nil {
		debt.Caller = inv.Trigger.String()
		debt.CallerGone = inv.Event == string(config.AfterDestroy)
	}
	return debt
}

func (a *applier) owe(invocations []*plan.Invocation) {
	if ledger, ok := a.recorder.(Ledger); ok {
		for _, inv := range invocations {
			ledger.Owe(a.debtOf(inv))
		}
	}
}

func (a *applier) pay(invocations ...*plan.Invocation) {
	if ledger, ok := a.recorder.(Ledger); ok {
		for _, inv := range invocations {
			for _, cause := range causesPaid(inv) {
				ledger.Pay(inv.Action, cause)
			}
		}
	}
}

// waive drops the actions of a change that has failed, since the next attempt sets them off again. They stay owed
// if the change may have been made all the same.
func (a *applier) waive(invocations []*plan.Invocation) {
	if !a.halted.Load() && !a.Interrupted() {
		a.pay(invocations...)
	}
}
