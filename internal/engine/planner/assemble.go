package planner

import (
	"cmp"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/check"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/state"
)

// assemble fills in the plan once the evaluation is over.
func (p *planner) assemble(result *plan.Plan) {
	entries := slices.SortedFunc(maps.Values(p.entries), func(a, b *entry) int { return a.Addr.Compare(b.Addr) })
	p.spreadCreateBeforeDestroy(entries)
	p.spareOldObjects(entries)
	p.forgetOverwritten(result.Folder, entries)
	p.draw(result, entries)
	result.Prior = p.prior()
	if p.Mode == plan.Destroy {
		result.Dropped = p.droppedData(result.Prior)
	} else {
		result.Drift = p.drift()
	}
	for _, o := range p.objects {
		if o.unfound {
			result.Missing = append(result.Missing, o.addr)
		}
	}
	slices.SortFunc(result.Missing, addr.Object.Compare)
	result.Deferred = p.deferrals(result.Folder)
	result.Links = slices.SortedFunc(slices.Values(p.links), func(a, b plan.Link) int { return a.Addr.Compare(b.Addr) })
	if result.Provisional() {
		markTentative(result)
	}
	result.Held = slices.SortedFunc(slices.Values(p.held), addr.Instance.Compare)
	if len(result.Deferred) > 0 {
		result.Followers = p.followersAmong(p.deferredObjects())
		result.Read, result.Carried = p.readNow(), p.carried(result)
	}
	p.settleLeftOutFollowers(result)
	if !slices.Equal(p.owed, p.state.Owed) {
		result.Owed = p.owed
	}
	for _, ruling := range p.rulings {
		slices.SortFunc(ruling.Ignored, addr.Instance.Compare)
		result.Rulings = append(result.Rulings, ruling)
	}
	result.Checks = p.checks(p.Partial() || len(result.Deferred) > 0)
	result.Variables, result.Ephemeral = p.variables()
	result.Schemas, result.ProviderSchemas = p.Describe(result.Prior)
}

// draw gives the changes and invocations their places in the graph.
func (p *planner) draw(result *plan.Plan, entries []*entry) {
	kept := make([]eval.Handle, len(entries))
	for i, e := range entries {
		kept[i] = e.cell
	}
	g := eval.NewGrapher(kept)
	result.Changes = make([]*plan.Change, len(entries))
	for i, e := range entries {
		e.Node, e.ProviderNode = plan.NodeID(g.Node(e.cell)), plan.NodeID(g.Node(e.server))
		if e.Addr.Mode == addr.Managed && e.Action != plan.Delete && e.Action != plan.Forget {
			e.Dependencies, e.Edges = p.Program.Dependencies(e.Addr.Block()), g.Edges(e.cell)
			if r := p.Program.Tree.Block(e.Addr.Block()); r != nil && r.Members != nil && len(e.Edges) == 0 {
				e.Dependencies = nil // those of the block are other members'
			}
		}
		if e.Former != nil {
			e.Former.Node = plan.NodeID(g.Node(e.formerServer))
			e.formerServer = eval.Handle{}
		}
		if e.Action == plan.Read {
			g.Widen(e.cell) // a data source can list more than it names
		}
		// The plan points into the entry, and must not keep the evaluation in memory through it.
		result.Changes[i] = &e.Change
		e.cell = eval.Handle{}
		e.server = eval.Handle{}
	}
	result.Invocations = slices.DeleteFunc(p.invocations, func(inv *plan.Invocation) bool {
		e := p.entries[inv.Object()]
		return inv.Event != "" && (e == nil || inv.AtDestroy() && (e.KeepsOld || !e.Action.Deletes()))
	})
	slices.SortFunc(result.Invocations, func(a, b *plan.Invocation) int {
		return cmp.Or(a.Object().Compare(b.Object()), cmp.Compare(a.Block, b.Block), cmp.Compare(a.Index, b.Index),
			cmp.Compare(b.Event, a.Event), a.Action.Compare(b.Action))
	})
	for _, inv := range result.Invocations {
		a := p.invoked[inv]
		inv.Node, inv.ProviderNode = plan.NodeID(g.Node(a.cell)), plan.NodeID(g.Node(a.ServedBy))
	}
	result.Nodes = make([]plan.Node, len(g.Nodes))
	for i, n := range g.Nodes {
		result.Nodes[i] = plan.Node{After: nodeIDs(n.After), Soft: nodeIDs(n.Soft)}
	}
}

func nodeIDs(numbers []int32) []plan.NodeID {
	var ids []plan.NodeID
	for _, n := range numbers {
		ids = append(ids, plan.NodeID(n))
	}
	return ids
}

// prior is the state as planning has found the world to be.
func (p *planner) prior() *state.State {
	s := p.state.Clone()
	for _, o := range p.objects {
		if o.dropped || o.upgraded && !o.problems.HasErrors() && o.currentRecord != o.record {
			s.Apply(state.Update{Addr: o.addr, Object: o.currentRecord})
		}
	}
	s.Apply(p.learnt...)
	for name, o := range p.knownOutputs {
		s.SetOutput(name, o.Value, o.Sensitive)
	}
	return s
}

func (p *planner) drift() []*plan.Change {
	var drift []*plan.Change
	for _, o := range p.objects {
		action := plan.Update
		switch {
		case o.addr.Deposed != "" || o.former == nil || !o.drifted && (p.Mode != plan.RefreshOnly || o.currentRecord == nil):
			continue
		case !o.drifted:
			action = plan.NoOp
		case !o.current.Exists():
			action = plan.Delete
		}
		drift = append(drift, &plan.Change{
			Addr: o.addr, PrevAddr: o.from, Provider: o.former.server, Action: action,
			Before: o.former.Marked(), After: o.current.Marked(), BeforeIdentity: o.former.Identity, AfterIdentity: o.current.Identity,
		})
	}
	slices.SortFunc(drift, func(a, b *plan.Change) int { return a.Addr.Compare(b.Addr) })
	return drift
}

func (p *planner) checks(partial bool) []check.Result {
	unseen := check.Pass
	if partial {
		unseen = check.Unknown
	}
	results := p.ev.Checks.Results(p.Program.Subjects(), unseen)
	if p.Mode != plan.Destroy {
		return results
	}
	// What held before a destroy says nothing of afterwards. The peers still list the instances of outputs.
	for i := range results {
		r := &results[i]
		r.Status = check.Unknown
		if r.Kind != check.Output || partial {
			r.Objects = nil
		}
		for j, o := range r.Objects {
			r.Objects[j] = check.Instance{Addr: o.Addr, Status: check.Unknown}
		}
	}
	return results
}

func (p *planner) variables() (values map[string]cty.Value, ephemeral []string) {
	values = map[string]cty.Value{}
	for name, v := range p.Program.Tree.Variables {
		var input eval.Input
		given := false
		if p.Env.Inputs != nil {
			input, given = p.Env.Inputs(v)
		}
		switch {
		case v.Ephemeral && given:
			ephemeral = append(ephemeral, name)
		case v.Ephemeral:
		case given:
			values[name] = input.Value
		case v.Default.Type() != cty.NilType:
			values[name] = v.Default
		}
	}
	slices.Sort(ephemeral)
	return values, ephemeral
}
