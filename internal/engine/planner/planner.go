// Package planner works out what must change for the objects of a state to match a configuration.
package planner

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/moves"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/schedule"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/engine/twin"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/lang/funcs"
	"github.com/loam-iac/loam/internal/lang/program"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/state"
)

type planner struct {
	*session.Session
	plan.Options
	// given are the options as the user has them.
	given plan.Options
	ev    *eval.Evaluator
	basis basis
	*stored
	removals          moves.Removals
	targets, excludes addr.TargetSet
	// callers are the targets of a run with -invoke, which choose callers and are not planned.
	callers    addr.TargetSet
	later      addr.TargetSet
	replace    map[addr.Instance]bool
	outputUses func() map[addr.Block]program.OutputUse
	files      func() map[string]addr.Object
	fileRule   func() *plan.Rule
	// earlier has the changes of earlier rounds. With goesNow set, changes to other instances are left for a later one.
	earlier map[addr.Instance]*plan.Change
	goesNow map[addr.Instance]bool

	mu      sync.Mutex
	entries map[addr.Object]*entry
	// touched has, for each resource with an instance that is updated or replaced, the least such instance.
	touched map[addr.Instance]addr.Instance
	// learnt is what planning adds to the state or takes from it: reads and imports, and the outputs that are known already.
	learnt       []state.Update
	knownOutputs map[string]state.Output
	strays       map[likeness]state.Pending
	// links have read planned outputs, of which linkedSecrets are sensitive.
	links         []plan.Link
	linkedSecrets []secret.Text
	// held are the creates that wait for one of the pending.
	held []addr.Instance
	// mixed are the root outputs that read something which the run leaves out.
	mixed []string
	// fired are the invocations whose actions are yet to be planned.
	fired       []firing
	invocations []*plan.Invocation
	invoked     map[*plan.Invocation]*action
	drafts      funcs.Drafts
	rulings     []plan.Ruling
	actions     map[addr.Instance]*action
	// reviewers has a provider.Reviewer for each provider.Serving.
	reviewers sync.Map
	// asked has the moves that they have asked for; recognised, those and what makes room for them, if they can be made.
	asked, recognised map[addr.Instance]addr.Instance
	// unlessMoved are errors that do not stop the review, since a plan with its moves may not have them.
	unlessMoved hcl.Diagnostics
	// whole is set once every change has been planned, even if the plan is then refused.
	whole bool
}

// entry is a change, and the cells that give it its place in the graph.
type entry struct {
	plan.Change
	cell, server, formerServer eval.Handle
	// comparable marks a create whose planned value shows all that decides whether an existing object would do.
	comparable bool
}

// Plan plans. With errors the plan is incomplete, and may be nil. The state is not changed.
func Plan(ctx context.Context, in session.Input, from *state.State, o plan.Options) (*plan.Plan, hcl.Diagnostics) {
	rules, diags := moves.Collect(in.Program.Tree)
	diags = append(diags, in.Program.Tree.CheckRemoved()...)
	if diags.HasErrors() {
		// Even a destroy from state needs these, since they lead to what protects an object.
		return nil, diags
	}
	if refusal := refuseWhileMoving(from); refusal != nil {
		return nil, refusal
	}
	objects, warnings := relocate(from, rules, nil)
	try := func(goesNow map[addr.Instance]bool) attempt {
		p := newPlanner(o, in, objects)
		p.goesNow = goesNow
		result, diags := p.plan(ctx, in, from, rules)
		return attempt{p, result, diags}
	}
	chosen := untangle(try)
	recognised, refusals := chosen.recognise(func(wider plan.Options) *planner {
		unread, _ := relocate(from, rules, nil)
		p := newPlanner(wider, in, unread)
		_, _ = p.plan(ctx, in, from, rules) // its faults are in what the run leaves out
		return p
	})
	if refusals != nil {
		return nil, refusals
	}
	if len(recognised) > 0 {
		objects, _ = relocate(from, rules, recognised)
		chosen = untangle(try)
	}
	// A partial run does not see the look-alikes that it leaves out.
	if chosen.whole && o.Converges() && !o.Partial() {
		chosen.result.Found = chosen.findMoves(ctx, in, rules)
	}
	return chosen.result, append(warnings, chosen.diags...)
}

func newPlanner(o plan.Options, in session.Input, objects *stored) *planner {
	p := &planner{
		stored: objects, earlier: map[addr.Instance]*plan.Change{},
		Options: o, given: o, removals: moves.CollectRemovals(in.Program.Tree),
		targets: addr.NewTargetSet(o.Targets), excludes: addr.NewTargetSet(o.Excludes), replace: map[addr.Instance]bool{},
		entries: make(map[addr.Object]*entry, len(objects.objects)), touched: map[addr.Instance]addr.Instance{},
		actions: map[addr.Instance]*action{}, knownOutputs: map[string]state.Output{},
	}
	if len(o.Invoke) > 0 {
		p.callers = p.targets
		p.Targets = nil
		p.targets = nil
	}
	p.files = sync.OnceValue(p.protectedFiles)
	p.fileRule = sync.OnceValue(p.ruleProtectingFiles)
	p.invoked = map[*plan.Invocation]*action{}
	p.rulings = make([]plan.Ruling, len(o.Rules))
	p.strays = strays(objects.pending, in.Program)
	p.outputUses = sync.OnceValue(in.Program.OutputUses)
	p.later = addr.TargetSet{}
	for _, d := range o.Later {
		p.later[d.Addr] = true
	}
	p.basis = configuration{p}
	if o.FromState {
		p.basis = stateAlone{p}
	}
	for _, a := range o.Replace {
		p.replace[a] = true
	}
	for c := range in.Carry.Changes() {
		p.earlier[c.Addr.Instance] = c
		p.touch(c)
	}
	return p
}

// open starts the evaluation, and gives the time that the plan is taken to be made at.
func (p *planner) open(ctx context.Context, in session.Input) time.Time {
	o := p.Options
	timestamp := in.Carry.Timestamp()
	options := eval.Options{
		Reader:    session.ReaderFor(eval.Planning{}, o, o.AllowDeferral),
		Timestamp: timestamp, BlockOrdering: o.BlockOrdering, Memory: in.Carry.Memory(), Drafts: &p.drafts,
		NarrowKeys: o.Rules.AnyRolling(),
	}
	if p.Converges() {
		options.Leftovers = p.hasLeftovers
	} else if p.Mode == plan.RefreshOnly {
		options.Census = census{p}
	}
	p.Session, p.ev = session.Start(ctx, in, session.Planning, options, p.answer)

	return timestamp
}

func (p *planner) plan(ctx context.Context, in session.Input, from *state.State, rules *moves.Rules) (*plan.Plan, hcl.Diagnostics) {
	result := &plan.Plan{Options: p.given, Timestamp: p.open(ctx, in), Folder: twin.Folder(in.Env.System.Dir)}
	p.walk()
	result.Outputs = p.outputs(from.Outputs)
	result.Exports = p.exports()
	p.basis.conclude(rules)
	p.checkExclusions()
	p.checkReplacements()
	p.checkRules()
	var verdict provider.Verdict
	p.ev.Wait()
	if !p.Interrupted() {
		p.assemble(result)
		verdict = p.review(result)
		p.asked = verdict.Moves
	}
	diags := p.Close()
	if p.Interrupted() {
		return nil, append(diags, diag.Error(nil, "Planning was interrupted", "Nothing has been changed.")...)
	}
	if !diags.HasErrors() {
		diags = append(diags, p.heed(result, verdict)...)
	}
	diags = append(diag.Tidy(p.unlessMoved), diags...)
	p.addMixedOutputs(result, from.Outputs)
	result.Exposed = append(exposed(result, from), p.linkedSecrets...)
	result.Errored = diags.HasErrors()
	p.whole = !result.Errored
	if p.whole {
		more := diag.Tidy(p.refusals(result))
		if !more.HasErrors() {
			result.Schedule, more = schedule.Build(result)
			for _, roll := range result.Schedule.Rolls {
				result.Rulings[roll.Rule].Batches = roll.Batches
				more = append(more, p.checkUnfinishedUnits(result, roll)...)
			}
		}
		diags = append(diags, more...)
		result.Errored = more.HasErrors()
	}
	return result, append(p.remarks(result), diags...)
}

func (p *planner) enter(e *entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.entries[e.Addr] = e
	p.touch(&e.Change)
}

func (p *planner) touch(c *plan.Change) {
	if c.Action == plan.Update || c.Action.Replaces() {
		if first, seen := p.touched[c.Addr.Whole()]; !seen || c.Addr.Key.Compare(first.Key) < 0 {
			p.touched[c.Addr.Whole()] = c.Addr.Instance
		}
	}
}

func (p *planner) learn(a addr.Instance, record *state.Record) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.learnt = append(p.learnt, state.Update{Addr: addr.Object{Instance: a}, Object: record})
}
