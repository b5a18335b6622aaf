package planner

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/lang/bound"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/lang/ref"
)

// triggered finds the first entry of replace_triggered_by that names an update or a replacement. Failing that, an earlier
// run may have made such a change, and ended before it had replaced the object.
func (p *planner) triggered(d *draft) *plan.Cause {
	in := d.in
	entries := in.Config.ReplaceTriggeredBy
	for _, expr := range entries {
		t, ok := p.triggerOf(expr, in.Addr.Module, in.Eval)
		if !ok {
			in.Report(diag.Error(expr.Range().Ptr(), "Invalid replace_triggered_by entry",
				"An entry names a managed resource, an instance or an attribute, with keys that are known when planning."))
			return nil
		}
		if t.source.Key != addr.NoKey && !p.knowsOf(t.source) {
			in.Report(diag.Error(expr.Range().Ptr(), "Invalid replace_triggered_by entry",
				"Neither the configuration nor state has %s.", t.source))
			return nil
		}
		if from, fires := p.changes(t); fires {
			cause := &plan.Cause{Kind: plan.CauseUpstream, Forces: true, Range: expr.Range(), From: from}
			if p.earlier[from] != nil {
				cause.Kind = plan.CauseEarlier
			}
			if len(t.attribute) > 0 {
				cause.FromAttribute = ref.StepName(t.attribute[0])
			}
			return cause
		}
	}
	if len(entries) == 0 || d.object == nil || !d.prior.Exists() || d.object.record.TriggeredBy == "" {
		return nil
	}
	from, _ := addr.ParseInstance(d.object.record.TriggeredBy) // it is only shown
	return &plan.Cause{Kind: plan.CauseEarlier, Forces: true, Range: entries[0].Range(), From: from}
}

// settleLeftOutFollowers deals with the objects that -target or -exclude leaves out, and that a change of the run would replace.
// Where the run is one step of a rollout, the rest follow later. Any other stays, as teams target a trigger alone for that very end.
func (p *planner) settleLeftOutFollowers(result *plan.Plan) {
	if !p.Partial() || len(p.touched) == 0 {
		return
	}
	begun := map[addr.Block]bool{}
	for _, c := range result.Changes {
		if c.Reason == plan.ReplaceTriggered && c.Action.Replaces() {
			begun[c.Addr.Block()] = true
		}
	}
	deferred := p.deferred()
	leftOut := slices.DeleteFunc(slices.Clone(p.objects), func(o *object) bool {
		return p.entries[o.addr] != nil || deferred.Contains(o.addr.Instance) || o.record.TriggeredBy != ""
	})
	var later, never []addr.Instance
	for _, f := range p.followersAmong(leftOut) {
		if begun[f.Addr.Block()] || p.Rules.Rolls(f.Addr.Block()) {
			result.Followers = append(result.Followers, f)
			later = append(later, f.Addr)
		} else {
			never = append(never, f.Addr)
		}
	}
	const summary = "Some objects that follow a change are left out"
	if later != nil {
		p.ev.Report(diag.Warning(nil, summary,
			"The plan sets off their replace_triggered_by. The next plan that takes them in replaces them:%s", diag.List(later)))
	}
	if never != nil {
		p.ev.Report(diag.Warning(nil, summary,
			"The plan sets off their replace_triggered_by, and no later plan does. To replace them, take them in:%s", diag.List(never)))
	}
}

// followersAmong lists, in order, those of some unplanned objects that a change of this round or an earlier one replaces.
func (p *planner) followersAmong(objects []*object) []plan.Follower {
	var followers []plan.Follower
	task := p.ev.Task()
	for _, o := range objects {
		r := p.Program.Resource(o.addr.Instance)
		if r == nil || o.addr.Deposed != "" {
			continue
		}
		for _, expr := range r.ReplaceTriggeredBy {
			t, ok := p.triggerOf(expr, o.addr.Module, keysOf(task, o.addr.Instance))
			if !ok {
				continue
			}
			if from, fires := p.changes(t); fires {
				followers = append(followers, plan.Follower{Addr: o.addr.Instance, Source: from})
				break
			}
		}
	}
	slices.SortFunc(followers, func(a, b plan.Follower) int { return a.Addr.Compare(b.Addr) })
	return followers
}

// keyReader evaluates an index in an entry of replace_triggered_by.
type keyReader func(hcl.Expression) (cty.Value, bool)

// keysOf reads indexes for an object whose block may have no known keys. They can use only the object's own.
func keysOf(task *eval.Task, at addr.Instance) keyReader {
	return func(expr hcl.Expression) (cty.Value, bool) {
		var refs ref.Set
		refs.Expr(expr)
		ctx := task.Detached(at, &refs).Context()
		if at.Key == addr.NoKey {
			// The object becomes the first instance of a block that has gained count.
			ctx = ctx.NewChild()
			ctx.Variables = map[string]cty.Value{"count": cty.ObjectVal(map[string]cty.Value{"index": cty.Zero})}
		}
		v, diags := bound.Value(expr, ctx)
		return v, !diags.HasErrors()
	}
}

// trigger is an entry of replace_triggered_by, with its keys worked out.
type trigger struct {
	source    addr.Instance
	attribute hcl.Traversal
}

func (p *planner) triggerOf(expr hcl.Expression, module addr.ModuleInstance, readKey keyReader) (trigger, bool) {
	steps, ok := fixSteps(readKey, expr)
	if !ok || len(steps) < 2 {
		return trigger{}, false
	}
	named := addr.Resource{Type: steps.RootName(), Name: ref.StepName(steps[1])}
	t := trigger{source: addr.Instance{Module: module, Resource: named}, attribute: steps[2:]}
	if len(t.attribute) > 0 {
		t.source.Key, t.attribute = p.splitKey(t.source, t.attribute)
	}
	return t, true
}

// splitKey takes the instance key off the steps, converting it as an index would.
func (p *planner) splitKey(whole addr.Instance, steps hcl.Traversal) (addr.Key, hcl.Traversal) {
	r := p.Program.Resource(whole)
	index, indexed := steps[0].(hcl.TraverseIndex)
	if r == nil || !indexed || r.Count == nil && r.ForEach == nil {
		return addr.NoKey, steps
	}
	sample := addr.StringKey("")
	if r.Count != nil {
		sample = addr.IntKey(0)
	}
	given := index.Key
	if converted, err := value.Convert(given, sample.Value().Type()); err == nil {
		given = converted
	}
	key, _ := addr.KeyOf(given)
	return key, steps[1:]
}

func (p *planner) knowsOf(a addr.Instance) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.entries[addr.Object{Instance: a}] != nil || p.at[addr.Object{Instance: a}] != nil
}

// changes reports whether an instance, or any of a whole resource, is updated or replaced, and in the attribute if one is given.
func (p *planner) changes(t trigger) (addr.Instance, bool) {
	source := t.source
	attribute := t.attribute
	p.mu.Lock()
	first, touched := p.touched[source]
	e := p.earlier[source]
	if planned := p.entries[addr.Object{Instance: source}]; e == nil && planned != nil {
		e = &planned.Change
	}
	p.mu.Unlock()
	switch {
	case source.Key == addr.NoKey && len(attribute) == 0:
		return first, touched
	case e == nil || e.Action != plan.Update && !e.Action.Replaces():
		return source, false
	case len(attribute) == 0:
		return source, true
	}
	before, _, _ := value.Unmark(e.Before)
	after, _, _ := value.Unmark(e.After)
	return source, resource.DiffersAt(attribute, before, after)
}

// fixSteps turns a reference into a traversal by evaluating its keys.
func fixSteps(readKey keyReader, expr hcl.Expression) (hcl.Traversal, bool) {
	switch e := expr.(type) {
	case *hclsyntax.RelativeTraversalExpr:
		steps, ok := fixSteps(readKey, e.Source)
		return append(steps[:len(steps):len(steps)], e.Traversal...), ok
	case *hclsyntax.IndexExpr:
		steps, ok := fixSteps(readKey, e.Collection)
		key, evaluated := readKey(e.Key)
		key, _ = key.Unmark()
		return append(steps[:len(steps):len(steps)], hcl.TraverseIndex{Key: key}), ok && evaluated && key.IsKnown()
	}
	steps, diags := hcl.AbsTraversalForExpr(expr)
	return steps, !diags.HasErrors()
}
