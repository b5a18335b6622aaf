package planner

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/refactor"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/engine/twin"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
)

// draft is a managed instance on its way to a change.
type draft struct {
	*entry
	in *eval.Instance
	session.Prepared
	// object is nil if state does not hold the instance.
	object  *object
	prior   resource.Object
	outcome resource.Outcome
	// trigger is the cause of a replacement by replace_triggered_by.
	trigger *plan.Cause
}

func (p *planner) planManaged(in *eval.Instance) eval.Result {
	d := &draft{in: in} // made here, so that it stays off the heap
	if !p.begin(d) {
		return eval.Result{}
	}
	if !p.chooseAction(d) || p.holdsCreate(d) || p.holdsBack(d) {
		if d.Importing != nil {
			p.learn(in.Addr, nil) // an import that the plan does not show must not reach state
		}
		return eval.Result{}
	}
	d.takeValues()
	d.Drafts = p.draftsIn(d.Config.Value, d.After)
	p.noteIgnored(d)
	if d.Action == plan.Create && len(p.objects) > 0 {
		d.comparable = in.Config.ReplaceTriggeredBy == nil && refactor.Compared(d.outcome.Planned.Value, d.Config.Value)
	}
	p.noteReviewer(d.Change.Addr, d.Subject)

	result := eval.Result{Value: d.After, Changed: d.Action != plan.NoOp}
	if result.Changed && d.prior.Exists() {
		result.Differs = resource.Differences(d.prior.Value, d.outcome.Planned.Value)
	}
	d.Causes = d.causes(result.Differs)
	p.enter(d.entry)
	p.fire(in.Scope, in.Config, &d.Change, d.Config.Value)
	session.Postconditions(in, d.After)
	return result
}

// begin evaluates an instance's arguments, and finds its object: in state, by an import, or not at all.
func (p *planner) begin(d *draft) bool {
	in := d.in
	at := addr.Object{Instance: in.Addr}
	d.object = p.at[at]
	var wanted *eval.Import
	if d.object == nil {
		wanted = in.Import()
	}
	var ok bool
	d.Prepared, ok = p.Prepare(in)
	if !ok {
		return false
	}
	d.prior = d.None()
	d.entry = &entry{cell: in.Handle(), server: d.ServedBy, Change: plan.Change{Addr: at, PrevAddr: in.Addr, Provider: d.Server}}
	switch {
	case d.object != nil:
		ok = p.loadPrior(d)
	case wanted != nil:
		if !in.Report(p.refuseImportingUnprovisioned(in, wanted)) {
			return false
		}
		d.prior, d.Importing, ok = p.importObject(in.Scope, d.Subject, wanted)
	}
	return ok
}

// loadPrior reads a stored object through the provider instance that holds it.
func (p *planner) loadPrior(d *draft) bool {
	d.PrevAddr = d.object.from
	holder := p.holderOf(d.in.Scope, d.object, eval.Served{Addr: d.Server, Provider: d.Prepared.Provider}, true)
	if holder.Provider == nil {
		return false
	}
	subject := d.Subject
	if holder.Addr != d.Server {
		d.Former = &plan.Former{Provider: holder.Addr}
		d.formerServer = holder.Handle
		subject, _ = p.Subject(d.in.Scope, d.in.Addr, holder, d.in.Config.Range) // the object was just read through it
	}
	prior, diags := p.load(d.object, subject, !p.MinimalRefresh || d.Former != nil)
	d.prior = prior
	return p.TellOf(d.in, diags)
}

// chooseAction gives a draft its action, and reports whether the configuration allows that.
func (p *planner) chooseAction(d *draft) bool {
	r := d.in.Config
	scope := d.in.Scope
	d.trigger = p.triggered(d)
	if scope.Hold() != nil {
		return false
	}
	outcome, diags := p.propose(d)
	if !p.TellOf(d.in, diags) {
		return false
	}
	d.outcome = outcome
	d.CreateBeforeDestroy, _ = session.Flag(scope, "create_before_destroy", r.CreateBeforeDestroy, false)
	d.CreateBeforeDestroy = d.CreateBeforeDestroy || p.Rules.CreateFirst(d.in.Addr)
	destroy, _ := session.Flag(scope, "destroy", r.Destroy, true)
	d.SkipDestroy = !destroy
	d.Action, d.Reason = decide(outcome.Action, p.groundsFor(d), d.SkipDestroy)
	if d.Action.Deletes() || p.mayOverwrite(d) {
		if d.in.ReadsLink() && p.isProtected(scope, r, d.in.Addr) && d.awaitsProtected() {
			return false
		}
		p.refuseIfProtected(scope, r, d.Change.Addr, "replace", taintHint(&d.Change)+d.owedHint())
	}
	return scope.Hold() == nil
}

// mayOverwrite reports whether the successor of an object that is only forgotten takes its name, and so may be written over it.
func (p *planner) mayOverwrite(d *draft) bool {
	return d.Action == plan.ForgetThenCreate && twin.Possible(d.Server.Provider) &&
		shareName(p.folder(), d.Schema, d.prior.Value, d.outcome.Planned.Value)
}

func (p *planner) groundsFor(d *draft) grounds {
	stored := d.prior.Exists() && d.object != nil
	return grounds{
		triggered: d.trigger != nil, requested: p.replace[d.in.Addr],
		tainted: stored && d.object.record.Tainted, elsewhere: stored && d.Former != nil,
	}
}

// propose has the provider plan. With -minimal-refresh, an object that would change is read only now, and planned again if it has drifted.
func (p *planner) propose(d *draft) (resource.Outcome, hcl.Diagnostics) {
	outcome, diags := d.Plan(p.requestFor(d))
	if diags.HasErrors() || !p.MinimalRefresh || d.object == nil || outcome.Action == plan.NoOp {
		return outcome, diags
	}
	prior, more := p.load(d.object, d.Subject, true)
	d.prior = prior
	diags = append(diags, more...)
	if diags.HasErrors() || !d.object.drifted {
		return outcome, diags
	}
	outcome, more = d.Plan(p.requestFor(d))
	return outcome, append(diags, more...)
}

func (p *planner) requestFor(d *draft) resource.Request {
	g := p.groundsFor(d)
	req := resource.Request{
		Prior: d.prior, Config: d.Config, Replace: g.any(),
		Ignore: session.Ignore(d.in.Config, d.in.Addr, p.Rules),
	}
	if g.anew() {
		req.Prior = d.None()
	}
	for _, field := range p.IgnoreFields {
		req.Overlook = append(req.Overlook, d.Traits.FieldPrefix+field)
	}
	return req
}

// takeValues puts the object, and what the provider has planned for it, into the change.
func (d *draft) takeValues() {
	planned := d.outcome.Planned
	d.Before = d.prior.Marked()
	d.BeforeIdentity = d.prior.Identity
	d.After = planned.Marked()
	d.AfterIdentity = planned.Identity
	d.Private = planned.Private
	d.ReplacePaths = d.outcome.ReplacePaths
	// A successor that is planned from nothing finds the very object that it is to replace.
	if d.outcome.Adopts.Exists() && d.Action.Replaces() == d.outcome.Action.Replaces() {
		d.Adopted = true
		d.Found = d.outcome.Adopts.Marked()
	}
}

func (p *planner) isProtected(scope *eval.Scope, r *config.Resource, a addr.Instance) bool {
	protected, _ := session.Flag(scope, "prevent_destroy", r.PreventDestroy, false)
	_, byRule := p.Rules.Protector(a)
	return protected || byRule
}

// taintHint gives the way on that keeps a protected object, if a taint is why it would go.
func taintHint(c *plan.Change) string {
	if c.Reason != plan.ReplaceTainted {
		return ""
	}
	return "\n\n" + c.Addr.String() + " is tainted. If it is sound, keep it with \"loam untaint\"."
}

// owedHint is taintHint for a replacement that an earlier run has left owing.
func (d *draft) owedHint() string {
	if d.trigger == nil || d.trigger.Kind != plan.CauseEarlier {
		return ""
	}
	return "\n\nAn earlier apply changed " + d.trigger.From.String() + ", which it follows. To keep it, run \"loam untaint\" on it."
}

// refuseIfProtected reports whether prevent_destroy stops the scope.
func (p *planner) refuseIfProtected(scope *eval.Scope, r *config.Resource, a addr.Object, verb, hint string) bool {
	protected, evaluated := session.Flag(scope, "prevent_destroy", r.PreventDestroy, false)
	// Blank, since the scope of a destroy from state reports nothing.
	loud := scope.Task().Blank()
	if !evaluated && scope.Quiet() {
		loud.Report(diag.Error(r.PreventDestroy.Range().Ptr(), "Instance cannot be destroyed",
			"The prevent_destroy of %s cannot be worked out, so it counts as set. Give the values that it reads, or write false.", a))
		return true
	}
	if !protected {
		return false
	}
	refusal := diag.Error(&r.Range, "Instance cannot be destroyed",
		"The plan would %s %s, which has prevent_destroy set. Turn that off, or leave the instance out with -target or -exclude.%s",
		verb, a, hint)
	if p.isReviewed(a.Type) {
		// Its provider must see the change to tell whether the object only moves.
		p.mu.Lock()
		defer p.mu.Unlock()
		p.unlessMoved = append(p.unlessMoved, refusal...)
		return false
	}
	loud.Report(refusal)
	scope.Abandon()
	return true
}
