package planner

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/moves"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/lang/program"
	"github.com/loam-iac/loam/internal/state"
)

// pendingCreates has the creates that earlier runs left with no result, each at the address that it has after the moves.
func pendingCreates(from *state.State, rules *moves.Rules) map[addr.Instance]state.Pending {
	moved := rules.Pending(from)
	creates := map[addr.Instance]state.Pending{}
	for _, p := range from.Pending {
		if p.Verb == state.Creating {
			creates[cmp.Or(moved[p.Addr.Instance], p.Addr.Instance)] = p
		}
	}
	return creates
}

// likeness is what an instance keeps through a rename of its block. With no key, it stands for any instance of the type.
type likeness struct {
	typ string
	key addr.Key
}

// strays are the pending creates whose block is gone.
func strays(pending map[addr.Instance]state.Pending, program *program.Program) map[likeness]state.Pending {
	found := map[likeness]state.Pending{}
	for _, at := range slices.SortedFunc(maps.Keys(pending), addr.Instance.Compare) {
		if program.Resource(at) == nil {
			found[likeness{at.Type, at.Key}] = pending[at]
			found[likeness{typ: at.Type}] = pending[at]
		}
	}
	return found
}

// strayLike finds a pending create that may be this instance's under an old name: one of its key or, if the block is new, any.
func (p *planner) strayLike(at addr.Instance) (state.Pending, bool) {
	if len(p.strays) == 0 {
		return state.Pending{}, false
	}
	stray, found := p.strays[likeness{at.Type, at.Key}]
	if !found && len(p.keys()[at.Whole()]) == 0 {
		stray, found = p.strays[likeness{typ: at.Type}]
	}
	return stray, found
}

// whyHeld is empty unless a create could make a second object.
func (p *planner) whyHeld(d *draft) string {
	earlier, pending := p.pending[d.in.Addr]
	stray, lost := p.strayLike(d.in.Addr)
	switch {
	case !d.Action.Creates():
	case pending && d.Traits.FindsByName && earlier.FoundBy(p.folder().Place(d.Schema, d.outcome.Planned.Value)):
	case pending:
		return "the create of " + earlier.Addr.String() + " is held until `loam recover` settles it"
	case lost && !d.Traits.FindsByName:
		return "the pending create of " + stray.Addr.String() + " may be of " + d.in.Addr.String() + " under its old name; " +
			"write a moved block, or settle it with `loam recover`"
	}
	return ""
}

// holdsCreate leaves out a create that is held, with all that depends on it.
func (p *planner) holdsCreate(d *draft) bool {
	cause := p.whyHeld(d)
	if cause == "" {
		return false
	}
	d.in.Defer(cause)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held = append(p.held, d.in.Addr)
	return true
}

// refuseImportingUnprovisioned is for an import block, which would take the object of a pending create for a finished one.
func (p *planner) refuseImportingUnprovisioned(in *eval.Instance, im *eval.Import) hcl.Diagnostics {
	if _, pending := p.pending[in.Addr]; !pending || !in.Config.ProvisionsOnCreate() {
		return nil
	}
	return diag.Error(&im.Config.Range, "Imported object was never provisioned",
		"A run was cut off while it created %s, before its provisioners. Run `loam recover '%[1]s' ID`, which imports it as tainted. "+
			"To keep it as it is, then run `loam untaint '%[1]s'`.", in.Addr)
}

// refuseLosingUpdated is for an object that is not found after an update with no result, which may have given it another name.
func (p *planner) refuseLosingUpdated(result *plan.Plan) hcl.Diagnostics {
	updating := map[addr.Instance]bool{}
	for _, pending := range result.Prior.Pending {
		if pending.Verb == state.Updating {
			updating[pending.Addr.Instance] = true
		}
	}
	if len(updating) == 0 {
		return nil
	}
	var diags hcl.Diagnostics
	for _, o := range p.objects {
		if !updating[o.from] || !o.vanished() {
			continue
		}
		diags = append(diags, diag.Error(nil, "Object is not found after an interrupted update",
			"A run was updating %s when it was cut off, and may have given it another name or id. If it exists, run:\n\n"+
				"  loam state rm '%[1]s'\n  loam import '%[2]s' ID\n\nIf it is really gone, run `loam recover -retry '%[1]s'`.",
			o.from, o.addr)...)
	}
	return diags
}

// refuseDeletingBeforeOwed keeps a deposed object while its successor still owes the action that was to finish it.
func (p *planner) refuseDeletingBeforeOwed(result *plan.Plan) hcl.Diagnostics {
	if len(p.owed) == 0 || !result.Converges() {
		return nil
	}
	owing := map[addr.Instance]state.Owed{}
	for _, debt := range p.owed {
		if trigger, named := debt.Trigger(); named && debt.Cause == state.CauseOf(string(config.AfterCreate), trigger) {
			owing[trigger] = debt
		}
	}
	var diags hcl.Diagnostics
	for _, c := range result.Changes {
		debt, owes := owing[c.Addr.Instance]
		if !owes || c.Addr.Deposed == "" || !c.Action.Deletes() {
			continue
		}
		if current := result.Change(addr.Object{Instance: c.Addr.Instance}); current != nil && current.Action == plan.NoOp {
			diags = append(diags, diag.Error(nil, "Successor is not finished",
				"The plan deletes an old object of %s, while %s has yet to run for the new one. Run that with -invoke, or call it off "+
					"with `loam recover -retry ACTION`.", c.Addr.Instance, diag.Printable(debt.Action))...)
		}
	}
	return diags
}
