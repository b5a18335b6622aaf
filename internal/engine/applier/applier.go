// Package applier runs the steps of a plan, and records what comes of each.
package applier

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/check"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/engine/moves"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/schedule"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/engine/twin"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/state"
)

// Recorder keeps what an apply has done. Its methods are called concurrently.
type Recorder interface {
	// Intend is durable on return. The intent stands until the object is recorded or settled.
	Intend(state.Pending) error
	Record(updates ...state.Update) error
	Settle(a addr.Object)
	// Sync makes all that has been recorded durable.
	Sync() error
	SetOutputs(outputs map[string]state.Output, checks []check.Result)
}

// Result is what an apply ends with. Its events tell what it did.
type Result struct {
	Outputs map[string]state.Output
	// CriticalPath is the chain of work that the apply could not have been shorter than, in order.
	CriticalPath []event.Timing
	Tally        Tally
}

// Tally counts the creates, updates and deletes of a plan by how they came out.
type Tally struct {
	Done, Failed, NotBegun int
}

type applier struct {
	*session.Session
	ev         *eval.Evaluator
	plan       *plan.Plan
	recorder   Recorder
	removals   moves.Removals
	progress   map[addr.Object]*progress
	followUps  map[*plan.Change][]*plan.Invocation
	departures departures
	occupants  func() plan.Occupants
	// heeded are the records of remote states as a whole apply leaves them, and former the removals of those that it ends.
	heeded, former []state.Update
	// secrets are gathered for the first wait that has something to say.
	secrets      secret.Set
	secretsFound sync.Once
	// halted is set once results can no longer be recorded; over, once no step is left to run.
	halted, over atomic.Bool
}

// progress is how far one change has come.
type progress struct {
	change *plan.Change
	// value is set once the change has made its object.
	value atomic.Pointer[cty.Value]
	// spared marks the data source of a check that could not be read, which stops nothing.
	spared atomic.Bool
	// planned is the object as it is about to be made, and record as it has been. Each is kept only if actions run then.
	planned *cty.Value
	record  *state.Record
	// deposed is the key under which a replacement has put the old object.
	deposed string
	// followers are the objects that the change is to mark, and mark is what another change has put on this one's old object.
	followers []addr.Object
	mark      string
	// departing is set once the old object is being deleted, or has been overwritten.
	departing, overwritten bool
	// made is set once the provider has made the object; cutOff, if an interrupt has ended a provisioner of the change.
	made, cutOff atomic.Bool
}

// Apply carries out a plan that was made from the stored state. Once ctx is cancelled, the steps under way finish
// and no other begins.
func Apply(ctx context.Context, in session.Input, p *plan.Plan, stored *state.State, recorder Recorder) (Result, hcl.Diagnostics) {
	here := *p
	here.Folder = twin.Folder(in.Env.System.Dir)
	p = &here
	steps := p.Schedule
	diags := hcl.Diagnostics(nil)
	if steps == nil {
		steps, diags = schedule.Build(p)
	}
	if p.Errored || diags.HasErrors() {
		return Result{}, diag.Error(nil, "Plan cannot be applied",
			"It is incomplete, because there were errors while it was made. Fix those, and plan again.")
	}
	if p.Provisional() {
		return Result{}, diag.Error(nil, "Plan cannot be applied",
			"It rests on planned outputs of the root %s, and must be made again once those are applied.", p.Links[0].Root)
	}
	a := &applier{
		plan: p, recorder: recorder, removals: moves.CollectRemovals(in.Program.Tree),
		progress: make(map[addr.Object]*progress, len(p.Changes)),
	}
	a.followUps = followUps(steps)
	a.occupants = sync.OnceValue(p.Occupants)
	var result Result
	all := make([]progress, len(p.Changes))
	for i, c := range p.Changes {
		all[i].change, a.progress[c.Addr] = c, &all[i]
	}
	a.noteDepartures()
	a.noteFollowers()
	a.Session, a.ev = session.Start(ctx, in, session.Applying, eval.Options{
		Reader:    session.ReaderFor(eval.Applying{}, p.Options, len(p.Deferred) > 0),
		Timestamp: p.Timestamp, BlockOrdering: p.BlockOrdering, Outputs: settledOutputs(p), Memory: in.Carry.Memory(),
		NarrowKeys: p.Rules.AnyRolling(),
	}, a.answer)

	complete := a.record(false, a.openingUpdates(stored)...)
	if complete {
		stop := a.syncOften()
		complete, result = a.run(steps)
		stop()
	}
	a.over.Store(true)
	result.Outputs = a.finish(complete)
	diags = a.Close()
	switch {
	case a.Interrupted():
		diags = append(diags, a.interruption()...)
	case !complete && !diags.HasErrors():
		diags = append(diags, diag.Error(nil, "Apply is incomplete", "Some changes could not be made. Plan again to see what is left.")...)
	}
	return result, diags
}

func (a *applier) interruption() hcl.Diagnostics {
	var tainted, kept []addr.Object
	for _, c := range a.plan.Changes {
		switch p := a.progress[c.Addr]; {
		case !p.cutOff.Load():
		case p.made.Load():
			tainted = append(tainted, c.Addr)
		default:
			kept = append(kept, c.Addr)
		}
	}
	detail := "What the providers had done is recorded. Plan again to see what is left."
	if tainted != nil {
		detail += "\n\nThe provisioners of these were cut off, so they are tainted, and the next apply replaces them:" + diag.List(tainted)
	}
	if kept != nil {
		detail += "\n\nThe destroy provisioners of these were cut off, so they are not deleted:" + diag.List(kept)
	}
	return diag.Error(nil, "Apply was interrupted", "%s", detail)
}

// answer gives what a step has made, or else what the plan knows. It never waits: the schedule has seen to the order.
func (a *applier) answer(in *eval.Instance) eval.Result {
	if in.Addr.Mode == addr.Ephemeral {
		return a.Ephemeral(in)
	}
	p := a.progress[addr.Object{Instance: in.Addr}]
	switch {
	case p == nil:
		return eval.Result{Value: a.Recorded(in, a.plan.Prior)}
	case !p.change.Action.Makes():
		return eval.Result{Value: p.change.Before}
	}
	if v := p.value.Load(); v != nil {
		return eval.Result{Value: *v}
	}
	in.Abandon()
	if !a.over.Load() && !p.spared.Load() {
		in.Report(diag.Error(&in.Config.Range, "Value is needed too early",
			"%s was read before it was applied. This is a fault in loam; please report it.", in.Addr))
	}
	return eval.Result{}
}
