package project

import (
	"cmp"
	"context"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/moves"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/engine/twin"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
)

// pendingMoves says where moved blocks, or a count that was added or dropped, lead the pending creates.
func (r *Run) pendingMoves(now *state.State) map[addr.Instance]addr.Instance {
	if len(now.Pending) == 0 {
		return nil
	}
	rules, diags := moves.Collect(r.Program.Tree)
	if diags.HasErrors() {
		return nil // a plan reports them
	}
	return rules.Pending(now)
}

// movePendingTo brings a pending create to the address that an import is about to fill, if the moves lead it there.
func (r *Run) movePendingTo(at addr.Instance) hcl.Diagnostics {
	now := r.State.State()
	for from, to := range r.pendingMoves(now) {
		switch {
		case to != at:
		case now.Objects[addr.Object{Instance: from}] != nil:
			return diag.Error(nil, "Moved object is still at its old address",
				"State has the object that was being replaced at %s. Apply first, which moves it to %s, and then run this again.", from, to)
		default:
			return diag.Failure("State cannot be stored", r.State.MovePending(map[addr.Instance]addr.Instance{from: to}))
		}
	}
	return nil
}

// settleUnchanged ends the pending updates and deletes of objects in which a plan has found nothing to change. Those of
// objects that it did not come to stay, since they may have been renamed; and so do those of units, which may be drained.
func (r *Run) settleUnchanged(p *plan.Plan) {
	if len(p.Pending()) == 0 || !p.Converges() {
		return
	}
	for _, pending := range r.State.State().Pending {
		c := p.Change(pending.Addr)
		if pending.Verb == state.Creating || c == nil || c.Action != plan.NoOp {
			continue
		}
		if block := c.Addr.Block(); !p.Rules.MayRoll(block, r.Program.Dependencies(block)) {
			_ = r.State.Dismiss(pending.Addr) // a store that is closed has nothing to settle
		}
	}
}

// Recover settles a pending create with the object that it made: the result that was kept, if there is one and the id
// is its own or empty, and otherwise an import. The address may be from before a move; the one given back is from after.
func (r *Run) Recover(ctx context.Context, given addr.Instance, id string) (addr.Instance, hcl.Diagnostics) {
	at := cmp.Or(r.pendingMoves(r.State.State())[given], given)
	if diags := r.movePendingTo(at); diags != nil {
		return at, diags
	}
	return at, r.recoverAt(ctx, at, id)
}

func (r *Run) recoverAt(ctx context.Context, at addr.Instance, id string) hcl.Diagnostics {
	now := r.State.State()
	object := addr.Object{Instance: at}
	pending, creating := now.Create(object)
	if !creating && slices.ContainsFunc(now.Pending, func(p state.Pending) bool { return p.Addr == object }) {
		return diag.Error(nil, "No create is pending there",
			"An update or delete of %s is pending. Run `loam plan` to see what is left of it.", at)
	}
	if !creating {
		return nothingPending(at.String(), now.Unfinished)
	}
	matching, others := partition(pending.Made, id)
	current := now.Objects[object]
	free := current == nil || r.State.AwaitsSuccessor(at)
	switch {
	case id == "" && len(matching) != 1:
		return diag.Error(nil, "No ID is given", "Give the ID by which the object of %s is imported, after the address.", at)
	case free && len(matching) == 1:
		pending.Made = others
		return r.takeResult(now, pending, matching[0])
	case free:
		return r.Import(ctx, at, id)
	case id != "" && current.ShownID() == id && len(others) == 0:
		return diag.Failure("State cannot be stored", r.State.Dismiss(object))
	}
	return diag.Error(nil, "Resource already managed",
		"State has since got another object for %s. To track both, first give that one another name with `loam state mv`. "+
			"To keep only that one, delete the other, and run `loam recover -retry` with this address.", at)
}

// partition picks the results with an id, or all if that is empty.
func partition(made []state.Made, id string) (matching, others []state.Made) {
	for _, m := range made {
		if id == "" || m.ID == id {
			matching = append(matching, m)
		} else {
			others = append(others, m)
		}
	}
	return matching, others
}

// takeResult records a result that was kept. What is left of the pending create stays, if it has further results.
func (r *Run) takeResult(now *state.State, left state.Pending, made state.Made) hcl.Diagnostics {
	record, err := made.Record()
	if err != nil {
		return diag.Failure("Result cannot be recovered", err)
	}
	updates := []state.Update{{Addr: left.Addr, Object: record}}
	if now.Objects[left.Addr] != nil {
		updates = now.Succession(left.Addr.Instance, record)
	}
	r.explainImports(updates)
	err = r.State.Record(updates...)
	if err == nil && len(left.Made) > 0 {
		left.Succeeds = ""
		err = r.State.KeepPending(left)
	}
	return append(deposal(updates), diag.Failure("State cannot be stored", err)...)
}

// deposal tells of the old object, if the updates are a succession.
func deposal(updates []state.Update) hcl.Diagnostics {
	if len(updates) == 1 {
		return nil
	}
	return diag.Warning(nil, "The old object is deposed",
		"The interrupted run was replacing the object that %s had. The next apply destroys that one.", updates[0].Addr.Instance)
}

// Retry settles what is unfinished at some addresses, or else every pending operation, on the user's word that no object is
// left to track. It settles nothing unless each address names something, and gives those that it has settled.
func Retry(s *workdir.State, addresses []string) (settled []string, _ hcl.Diagnostics) {
	left := s.State().Unfinished
	var targets []addr.Target
	for _, text := range addresses {
		target, err := addr.ParseTarget(text)
		if err != nil {
			return nil, diag.Failure("Invalid address", err)
		}
		if len(within(left, addr.NewTargetSet([]addr.Target{target}))) == 0 {
			return nil, nothingPending(text, left)
		}
		targets = append(targets, target)
	}
	chosen := within(left, addr.NewTargetSet(targets))
	for _, a := range chosen {
		if a.Mode == addr.Action {
			s.Pay(a.Instance, "")
		} else if err := s.Dismiss(a); err != nil {
			return nil, diag.Failure("State cannot be stored", err)
		}
		settled = append(settled, a.String())
	}
	return settled, nil
}

// within lists the unfinished things that the targets name. With no targets, that is all but the actions.
func within(left state.Unfinished, targets addr.TargetSet) (chosen []addr.Object) {
	for _, p := range left.Pending {
		if len(targets) == 0 || targets.Contains(p.Addr.Instance) {
			chosen = append(chosen, p.Addr)
		}
	}
	for _, d := range left.Owed {
		if action, err := addr.ParseInstance(d.Action); err == nil && targets.Contains(action) {
			chosen = append(chosen, addr.Object{Instance: action})
		}
	}
	return slices.Compact(chosen)
}

func nothingPending(address string, left state.Unfinished) hcl.Diagnostics {
	var names []string
	for _, p := range left.Pending {
		names = append(names, p.Addr.String())
	}
	return diag.Error(nil, "Nothing is pending there",
		"No interrupted run has left that operation at %s.%s Run `loam recover` for the list.", address,
		diag.Suggest(address, names))
}

// refuseTracked keeps a pending create from being settled with the object of another instance, as by a slip in its id.
func (r *Run) refuseTracked(ctx context.Context, now *state.State, at addr.Object, record *state.Record) hcl.Diagnostics {
	source := record.Provider.Provider
	if !twin.Possible(source) || !slices.ContainsFunc(now.Pending, func(p state.Pending) bool { return p.Addr == at }) {
		return nil
	}
	schemas, err := r.Providers.Schemas(ctx, source)
	if err != nil {
		return diag.Failure("Provider is not available", err)
	}
	sch := schemas.Resource(at.Mode, at.Type)
	keyOf := func(record *state.Record) string {
		if object, readable := resource.Recorded(sch, record); readable {
			return twin.Folder(r.Dir.Env.Dir).Key(sch, object.Value)
		}
		return ""
	}
	key := keyOf(record)
	for _, other := range now.Records() {
		alike := other.Addr.Mode == at.Mode && other.Addr.Type == at.Type && other.Object.Provider == record.Provider
		if key != "" && alike && keyOf(other.Object) == key {
			return diag.Error(nil, "Resource already managed",
				"State already has that object as %s. Give the ID of the one that the interrupted run was creating.", other.Addr)
		}
	}
	return nil
}
