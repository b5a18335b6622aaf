package planner

import (
	"slices"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/schedule"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/state"
)

// walkToDestroy refreshes and evaluates, so that providers see the world as it is, and then plans the deletes.
func (p *planner) walkToDestroy() {
	doomed := p.doomed()
	p.basis.walk(doomed)
	doomed = byServer(doomed)
	p.ev.Each(len(doomed), func(t *eval.Task, i int) {
		if o := doomed[i]; o.addr.Mode == addr.Managed {
			p.planRemoval(t, o, "")
		}
	})
	p.ev.Wait()
	p.planInvocations()
	p.ev.Seal()
}

// doomed lists the objects that the destroy takes in. A target takes its dependents along; an exclusion spares what it depends on.
func (p *planner) doomed() []*object {
	if !p.Partial() {
		return p.objects
	}
	configured := p.configured()
	relation := schedule.Relate(configured, p.BlockOrdering)
	targeted := len(p.Targets) > 0
	named := p.excludes
	closure := relation.Dependencies
	if targeted {
		named = p.targets
		closure = relation.Dependents
	}
	// The relation has only managed objects, so a data source that is targeted stands for those that read it.
	read := map[addr.Block]bool{}
	for _, o := range p.objects {
		if targeted && o.addr.Mode == addr.Data && named.Contains(o.addr.Whole()) && o.addr.Module == o.addr.Module.Module().Unkeyed() {
			read[o.addr.Block()] = true
		}
	}
	reached := closure(func(a addr.Object) bool {
		return named.Contains(a.Instance) ||
			slices.ContainsFunc(configured.Objects[a].Dependencies, func(b addr.Block) bool { return read[b] })
	})
	return slices.DeleteFunc(slices.Clone(p.objects), func(o *object) bool {
		return (reached[o.addr] || named.Contains(o.addr.Instance)) != targeted
	})
}

// configured is the state with the dependencies that the configuration has gained since it was applied.
func (p *planner) configured() *state.State {
	s := p.state.Clone()
	for a, record := range s.Objects {
		if record.Origin == nil { // the block of a Spec's object has the dependencies of all its members
			s.Objects[a] = record.DependingOn(p.Program.Dependencies(a.Block()))
		}
	}
	return s
}

// droppedData lists the data sources that leave state: all, or those that a partial destroy takes in and no spared object reads.
func (p *planner) droppedData(prior *state.State) []addr.Instance {
	stillRead := map[addr.Block]bool{}
	for _, o := range p.objects {
		if len(p.Excludes) > 0 && o.addr.Mode == addr.Managed && p.entries[o.addr] == nil {
			for _, b := range o.record.Dependencies {
				stillRead[b] = true
			}
		}
	}
	var dropped []addr.Instance
	for a := range prior.Objects {
		if a.Mode == addr.Data && !stillRead[a.Block()] && (!p.Partial() || p.dropsData(a.Instance)) {
			dropped = append(dropped, a.Instance)
		}
	}
	slices.SortFunc(dropped, addr.Instance.Compare)
	return dropped
}

func (p *planner) dropsData(a addr.Instance) bool {
	if len(p.Targets) == 0 {
		return !p.excludes.Contains(a)
	}
	return p.targets.Contains(a)
}

// destroysBlind reports whether a destroy has nothing to refresh, and so evaluates only what its providers read.
func (p *planner) destroysBlind() bool {
	return p.Mode == plan.Destroy && (p.SkipRefresh || len(p.objects) == 0)
}

// asStored answers with the object as state has it, and evaluates nothing of its block.
func (p *planner) asStored(in *eval.Instance) eval.Result {
	o := p.at[addr.Object{Instance: in.Addr}]
	if o == nil {
		return eval.Result{Value: in.Unknown()}
	}
	served := p.serverOf(in.Scope, o)
	subject, ok := p.Subject(in.Scope, in.Addr, served, in.Config.Range)
	if !ok || served.Provider == nil {
		return eval.Result{}
	}
	o.visited = &visit{in.Handle(), served}
	current, diags := p.load(o, subject, false)
	if !p.TellOf(in, diags) {
		return eval.Result{}
	}
	return eval.Result{Value: current.Marked()}
}
