package planner

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/engine/twin"
)

// A plan guards an object by what state says of it. So no round may forget or move one that a later round could harm.

// reach is what a later round may do to objects that it has no change for.
type reach struct {
	*planner
	// kinds are those of which it may make objects.
	kinds map[string]bool
	// containers are those that it may delete.
	containers map[twin.Container]bool
}

func (p *planner) reachOfDeferred() reach {
	r := reach{p, map[string]bool{}, map[twin.Container]bool{}}
	for b := range p.deferredBlocks() {
		if b.Mode == addr.Managed && p.Program.Tree.Block(b) != nil {
			r.kinds[twin.Kind(b.Type)] = true
		}
	}
	for _, o := range p.deferredObjects() {
		sch := p.Schema(o.record.Provider.Provider, o.addr.Resource)
		if container, holds := p.folder().AsContainer(o.addr.Type, sch, p.recordedValue(o)); holds {
			r.containers[container] = true
		}
	}
	return r
}

// overwrites reports whether another object may be made in the place of one.
func (r reach) overwrites(o *object) bool {
	return r.kinds[twin.Kind(o.addr.Type)] && twin.Possible(o.record.Provider.Provider)
}

// takesAlong reports whether what holds an object may be deleted.
func (r reach) takesAlong(o *object) bool {
	deleted := func(c twin.Container) bool { return r.containers[c] }
	return len(r.containers) > 0 && slices.ContainsFunc(twin.Containers(r.recordedValue(o)), deleted)
}

// recordedValue is an empty object if the record does not fit its schema.
func (p *planner) recordedValue(o *object) cty.Value {
	if recorded, ok := resource.Recorded(p.Schema(o.record.Provider.Provider, o.addr.Resource), o.record); ok {
		return recorded.Value
	}
	return cty.EmptyObjectVal
}

func (p *planner) folder() twin.Folder { return twin.Folder(p.Env.System.Dir) }

// deferEndangeredForgets keeps an object in state while a later round may delete what holds it or, against a rule, overwrite it.
func (p *planner) deferEndangeredForgets(objects []*object) {
	if !p.Converges() {
		return
	}
	later := p.reachOfDeferred()
	for _, o := range objects {
		if e := p.entries[o.addr]; e == nil || e.Action != plan.Forget {
			continue
		}
		var cause string
		switch _, protected := p.protector(o.addr); {
		case protected && later.overwrites(o):
			cause = "a rule protects " + o.addr.String() + ", and what is deferred may take its place"
		case later.takesAlong(o):
			cause = "what holds " + o.addr.String() + " is deferred, and may be deleted"
		default:
			continue
		}
		delete(p.entries, o.addr)
		p.ev.Defer(addr.Target(o.addr.Instance), cause)
	}
}

// refuseEscapingRule is for an object that moves while a later round may delete it, or make another in its place. The move is
// stored with this round, so that plan, which may be another command's, would not know that a rule had protected the object.
func (p *planner) refuseEscapingRule(result *plan.Plan) hcl.Diagnostics {
	if len(result.Rules) == 0 {
		return nil
	}
	escaping := map[hcl.Range][]string{}
	later := p.reachOfDeferred()
	endangered := result.Undecided()
	for _, c := range result.Changes {
		o := p.at[c.Addr]
		if o != nil && (c.Action == plan.NoOp || c.Action == plan.Update) && (later.overwrites(o) || later.takesAlong(o)) {
			endangered = append(endangered, c.Addr)
		}
	}
	for _, a := range endangered {
		o := p.at[a]
		if o == nil || !o.moved() || a.Deposed != "" {
			continue
		}
		r, was := result.Rules.Protector(o.from)
		_, stays := result.Rules.Protector(a.Instance)
		if was && !stays {
			escaping[r.Range] = append(escaping[r.Range], o.from.String()+" moves to "+a.String())
		}
	}
	var diags hcl.Diagnostics
	for _, r := range result.Rules {
		if moves := escaping[r.Range]; moves != nil {
			diags = append(diags, diag.Error(&r.Range, "Protected instance may be destroyed",
				"The rule at %s sets prevent_destroy. The plan moves these out of its reach, and a later round may delete or overwrite "+
					"them:%s\n\nWrite a rule for the new address, or lift this one.", r.Place(), diag.List(moves))...)
		}
	}
	return diags
}
