package applier

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/state"
)

// Shared is a Recorder whose state other runs use too.
type Shared interface {
	// Confirm is Sync, and fails unless the state is still this run's alone.
	Confirm() error
	// Foresee is given a way to learn which provider calls are next, and nil when the steps are over.
	Foresee(upcoming func(limit int) []state.Pending)
}

// confirm comes before an effect that has no intent, such as a provisioner's.
func (a *applier) confirm() bool {
	if shared, ok := a.recorder.(Shared); ok {
		return a.recorded(shared.Confirm())
	}
	return a.sync()
}

// intendEarly comes before a provisioner or an action that prepares a change, and so may drain a unit of a rollout. If the
// change never comes, it stays pending, and the next rollout begins with that unit.
func (a *applier) intendEarly(c *plan.Change, call state.Pending) bool {
	inUnit := a.mayBeInUnit(c.Addr.Block())
	return !inUnit || a.recorded(a.recorder.Intend(call))
}

// intentToMake describes the call that creates or updates an object, which is to have the planned value.
func (a *applier) intentToMake(c *plan.Change, traits provider.Traits, planned cty.Value) state.Pending {
	if c.Action == plan.Update {
		return intentToUpdate(c.Addr)
	}
	in := state.Intent{Verb: state.Creating}
	if traits.FindsByName {
		in.Name = a.plan.Folder.Place(a.plan.Schema(c), planned)
	}
	return state.Pending{Addr: c.Addr, Intent: in}
}

func intentToUpdate(at addr.Object) state.Pending {
	return state.Pending{Addr: at, Intent: state.Intent{Verb: state.Updating}}
}

func intentToDelete(at addr.Object) state.Pending {
	return state.Pending{Addr: at, Intent: state.Intent{Verb: state.Deleting}}
}

// upcoming lists the calls of the steps that are running or ready.
func (a *applier) upcoming(q *queue, limit int) (calls []state.Pending) {
	for i := range q.next() {
		step := q.steps[i]
		if step.Kind != plan.MakeStep && step.Kind != plan.RemoveStep {
			continue
		}
		c := step.Change
		schemas, err := a.Schemas(c.Provider.Provider)
		switch op := operation(step); {
		case len(calls) == limit:
			return calls
		case err != nil || schemas.Traits().StateOnly, op == event.Read, op == event.Forget:
		case op == event.Delete:
			a.departures.mu.Lock()
			calls = append(calls, intentToDelete(a.progress[c.Addr].oldAddress()))
			a.departures.mu.Unlock()
		default:
			calls = append(calls, a.intentToMake(c, schemas.Traits(), c.After))
		}
	}
	return calls
}

// mayBeInUnit reports whether a later rollout may have to wait for the changes of a block, even if this run has only one unit.
func (a *applier) mayBeInUnit(b addr.Block) bool {
	return a.plan.Rules.MayRoll(b, a.Program.Dependencies(b))
}
