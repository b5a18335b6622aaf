package planner

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/schedule"
	"github.com/loam-iac/loam/internal/state"
)

// checkUnfinishedUnits refuses to disturb working units while another is down and this plan does not mend it, or while the
// plan lacks a part of them. The schedule sees only what is in the plan, so it would go on to the next unit all the same.
func (p *planner) checkUnfinishedUnits(result *plan.Plan, roll plan.Roll) hcl.Diagnostics {
	if !slices.ContainsFunc(roll.Batches, func(b plan.Batch) bool { return !b.Down }) {
		return nil
	}
	rule := result.Rules[roll.Rule]
	refuse := func(but, list, remedy string) hcl.Diagnostics {
		return diag.Error(&rule.Range, "Rolling cannot hold",
			"The rule at %s keeps some of %s up while others change, but %s:%s\n\n%s, or lift the rule for this change.",
			rule.Place(), rule.Label, but, list, remedy)
	}
	units := p.unitsOf(result, rule.Pattern)
	if held := units.held(); held != nil {
		return refuse("a unit may be down while these creates are held", diag.List(held), "Run `loam recover` to settle them first")
	}
	if tainted := units.taintedAndDeferred(); tainted != nil {
		return refuse("these are tainted, and are left for a later round", diag.List(tainted), "First apply them with -target")
	}
	if down := units.downAndUntouched(); down != nil {
		return refuse("these are tainted, not ready or were cut off in a change, and the plan does not mend them", diag.List(down),
			"Take them in, with -replace if nothing else changes them; for one that is sound, run `loam recover -retry` or `loam untaint`")
	}
	if missing := units.missingAndDeferred(rule.Rolling); missing != nil {
		return refuse("these may be missing, and are left for a later round", diag.List(missing), "First apply them with -target")
	}
	if len(units.names) <= rule.Rolling {
		return nil
	}
	if late := units.partsAmong(p.deferredBlocks()); late != nil {
		return refuse("these may be parts of its units, and would not be done before the next unit begins, as they are deferred",
			diag.List(late), "First apply or recover what they wait for. If that is the units themselves, give them keys that are known")
	}
	if owed := units.owedActions(); owed != nil {
		return refuse("an earlier rollout has stopped at these actions", diag.List(owed),
			"Run them with -invoke, or call them off with `loam recover -retry ACTION`")
	}
	if coarse := units.partsAmong(units.orderedByBlock()); coarse != nil {
		return refuse("these may be parts of its units, and -ordering=block has them wait for all", diag.List(coarse), "Drop that flag")
	}
	if left := units.partsAmong(units.leftOutOf(roll.Batches)); left != nil {
		return refuse("these may be parts of its units, and the run leaves them out", diag.List(left), "Take them in, or only one batch")
	}
	return nil
}

// refuseUndermining is the schedule's refusal of a foundation that is destroyed first, for the units that a plan defers or leaves out.
func (p *planner) refuseUndermining(result *plan.Plan) hcl.Diagnostics {
	if !result.Converges() || !result.Rules.AnyRolling() || !result.Partial() && len(result.Deferred) == 0 {
		return nil
	}
	relation := schedule.Relate(p.state, p.BlockOrdering)
	var diags hcl.Diagnostics
	for _, rule := range result.Rules {
		if rule.Rolling == 0 {
			continue
		}
		foundation := func(a addr.Object) bool {
			c := result.Change(a)
			return c != nil && c.Action == plan.DeleteThenCreate && !rule.Pattern.Matches(a.Instance)
		}
		names := map[addr.Target]bool{}
		resting := map[addr.Object]bool{}
		for a := range relation.Dependents(foundation) {
			if name, found := rule.Pattern.Match(a.Instance); found && a.Deposed == "" && result.Change(a) == nil {
				names[name] = true
				resting[a] = true
			}
		}
		if len(names) <= rule.Rolling {
			continue
		}
		below := relation.Dependencies(func(a addr.Object) bool { return resting[a] })
		maps.DeleteFunc(below, func(a addr.Object, _ bool) bool { return !foundation(a) })
		diags = append(diags, diag.Error(&rule.Range, "Rolling cannot hold",
			"The rule at %s keeps some of %s up while others change, but units of several batches, which this plan defers or leaves out, "+
				"rest on what is destroyed first:%s\n\nGive that create_before_destroy, or lift the rule for this change.",
			rule.Place(), rule.Label, diag.List(slices.SortedFunc(maps.Keys(below), addr.Object.Compare)))...)
	}
	return diags
}

// units are those of one rolling rule, whether they change or not.
type units struct {
	*planner
	result  *plan.Plan
	pattern addr.Pattern
	names   map[addr.Target]bool
	// within has the units that have objects of each block. Two are as many as matter.
	within map[addr.Block][]addr.Target
}

func (p *planner) unitsOf(result *plan.Plan, pattern addr.Pattern) units {
	u := units{p, result, pattern, map[addr.Target]bool{}, map[addr.Block][]addr.Target{}}
	for _, o := range p.objects {
		if name, found := pattern.Match(o.addr.Instance); found {
			u.names[name] = true
			u.within[o.addr.Block()] = twoAtMost(u.within[o.addr.Block()], name)
		}
	}
	return u
}

func twoAtMost(names []addr.Target, more ...addr.Target) []addr.Target {
	for _, name := range more {
		if len(names) < 2 && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// mayBePart reports whether an instance of a block may depend on one unit and on no other.
func (u units) mayBePart(b addr.Block) bool {
	var read []addr.Target
	for _, dependency := range u.Program.Dependencies(b) {
		read = twoAtMost(read, u.within[dependency]...)
	}
	if len(read) < 2 {
		return len(read) == 1
	}
	d := u.Program.Block(b)
	return d.Repeats() || d.Module.Repeats()
}

func (u units) partsAmong(blocks map[addr.Block]bool) []addr.Block {
	parts := slices.DeleteFunc(slices.Collect(maps.Keys(blocks)), func(b addr.Block) bool {
		return b.Mode != addr.Managed && b.Mode != addr.Data || !u.mayBePart(b)
	})
	if len(parts) == 0 {
		return nil
	}
	slices.SortFunc(parts, func(a, b addr.Block) int { return strings.Compare(a.String(), b.String()) })
	return parts
}

// orderedByBlock gives the blocks outside the rule that have something to do, if each must wait for whole blocks.
func (u units) orderedByBlock() map[addr.Block]bool {
	if !u.BlockOrdering {
		return nil
	}
	blocks := map[addr.Block]bool{}
	for _, c := range u.result.Changes {
		r := u.Program.Resource(c.Addr.Instance)
		if r != nil && !u.pattern.Matches(c.Addr.Instance) && (c.Action != plan.NoOp || len(r.Preconditions)+len(r.Postconditions) > 0) {
			blocks[c.Addr.Block()] = true
		}
	}
	return blocks
}

// held lists the pending creates that the plan does not make, if one may be part of a unit. Such a create is left out or
// deferred, and so is a unit that rests on it.
func (u units) held() []addr.Instance {
	waits := func(d plan.Deferral) bool { return u.pattern.Matches(d.Addr.Instance()) }
	if len(u.result.Held) > 0 && slices.ContainsFunc(u.result.Deferred, waits) {
		return u.result.Held
	}
	held := slices.Clone(u.result.Held)
	for at := range u.pending {
		if u.Partial() && u.Program.Resource(at) != nil && u.result.Change(addr.Object{Instance: at}) == nil {
			held = append(held, at)
		}
	}
	held = slices.DeleteFunc(held, func(at addr.Instance) bool {
		return !u.pattern.Matches(at) && !slices.ContainsFunc(u.Program.Dependencies(at.Block()), u.pattern.MatchesBlock)
	})
	if len(held) == 0 {
		return nil
	}
	slices.SortFunc(held, addr.Instance.Compare)
	return slices.Compact(held)
}

func (u units) taintedAndDeferred() []addr.Object {
	var down []addr.Object
	for _, a := range u.result.Undecided() {
		o := u.at[a]
		if o != nil && o.record.Tainted && a.Deposed == "" && u.pattern.Matches(a.Instance) {
			down = append(down, a)
		}
	}
	return down
}

// downAndUntouched are the parts of units that may be down, and that the plan leaves out or, after a change had begun, as they are.
func (u units) downAndUntouched() []addr.Object {
	cutOff := map[addr.Object]state.Verb{}
	for _, pending := range u.result.Pending() {
		cutOff[pending.Addr] = pending.Verb
	}
	deferred := u.deferred()
	var down []addr.Object
	for _, o := range u.objects {
		if o.addr.Deposed != "" || o.addr.Mode != addr.Managed {
			continue
		}
		verb := cutOff[addr.Object{Instance: o.from}]
		c := u.result.Change(o.addr)
		leftOut := c == nil && u.Partial() && u.result.Prior.Objects[o.addr] != nil && !deferred.Contains(o.addr.Instance)
		unready := leftOut && u.Schema(o.record.Provider.Provider, o.addr.Resource).Unready(u.recordedValue(o))
		reverted := c != nil && c.Action == plan.NoOp && verb != "" && !o.drifted
		unsound := unready || reverted || leftOut && (o.record.Tainted || verb != "")
		if unsound && (u.pattern.Matches(o.addr.Instance) || u.Program.Resource(o.addr.Instance) != nil && u.mayBePart(o.addr.Block())) {
			down = append(down, o.addr)
		}
	}
	return down
}

// missingAndDeferred are the deferred parts of units that have no object, or whose keys are unknown, so that any may have none.
func (u units) missingAndDeferred(atOnce int) []addr.Target {
	var missing []addr.Target
	for _, d := range u.result.Deferred {
		at := d.Addr.Instance()
		name, named := u.pattern.Match(at)
		switch {
		case named && u.names[name] && len(u.names) <= atOnce:
		case d.Addr.IsModule() && u.liesIn(d.Addr.Module.Module()),
			at.Mode == addr.Managed && u.at[addr.Object{Instance: at}] == nil && (named || at.Key == addr.NoKey && u.mayName(at)):
			missing = append(missing, d.Addr)
		}
	}
	return missing
}

// mayName reports whether the rule names some instances of a resource.
func (u units) mayName(whole addr.Instance) bool {
	return u.pattern.Matches(whole.WithKey(u.pattern.Resource.Key))
}

// liesIn reports whether the rule names a block of a module, or of one that it calls.
func (u units) liesIn(module addr.Module) bool {
	for tree := range u.Program.Tree.Find(module).All() {
		for r := range tree.Resources {
			if r.Mode == addr.Managed && u.pattern.MatchesBlock(addr.Block{Module: tree.Path, Resource: r}) {
				return true
			}
		}
	}
	return false
}

// owedActions are those of units that no change in this plan sets off again.
func (u units) owedActions() []string {
	var owed []string
	for _, debt := range u.owed {
		trigger, named := debt.Trigger()
		at := addr.Object{Instance: trigger}
		if c := u.result.Change(at); !named || u.at[at] == nil || c != nil && c.Action != plan.NoOp {
			continue
		}
		if u.pattern.Matches(trigger) || u.mayBePart(trigger.Block()) {
			owed = append(owed, diag.Printable(debt.Action+", at "+debt.Cause))
		}
	}
	return owed
}
