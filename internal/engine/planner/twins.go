package planner

import (
	"cmp"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/twin"
	"github.com/loam-iac/loam/internal/provider/schema"
	"github.com/loam-iac/loam/internal/state"
)

// refuseDeletingKept refuses to delete an object that the plan keeps, or imports, at another address.
// It also refuses the import that would give an object its second address.
func refuseDeletingKept(result *plan.Plan) hcl.Diagnostics {
	var diags hcl.Diagnostics
	for _, d := range result.Duplicates() {
		diags = append(diags, diag.Error(nil, "Object would be at two addresses",
			"The plan imports as %s the object that is %s, so to change or delete either does that to both. Correct the ID, "+
				"remove the import block and its resource block or, to give the object the new address, write a moved block.",
			d.Imported, d.Held)...)
	}
	// This is quick to work out, and equal for any two that may be the same.
	idOf := func(c *plan.Change) plan.Place {
		return plan.Place{Kind: c.Kind(), Name: cmp.Or(result.Folder.Name(result.Schema(c), c.Before), twin.ID(c.Before))}
	}
	var deleted, kept []*plan.Change
	deletedIDs := map[plan.Place]bool{}
	keptIDs := map[plan.Place]bool{}
	for _, c := range result.Changes {
		if result.Erases(c) {
			deleted = append(deleted, c)
			deletedIDs[idOf(c)] = true
		}
	}
	if deleted == nil {
		return diags
	}
	for _, c := range result.Changes {
		stays := c.Action == plan.NoOp || c.Action == plan.Update || c.Action == plan.Forget && c.Addr.Deposed == ""
		stays = stays && twin.Possible(c.Provider.Provider)
		if (stays || c.Importing != nil) && deletedIDs[idOf(c)] {
			kept = append(kept, c)
			keptIDs[idOf(c)] = true
		}
	}
	deletesOfHeld := twinIndex{}
	deletesOfImported := twinIndex{}
	for _, c := range deleted {
		switch {
		case !keptIDs[idOf(c)]:
		case c.Importing == nil:
			deletesOfHeld.add(sightings(result, c, true), c)
		default:
			deletesOfImported.add(sightings(result, c, true), c)
		}
	}
	for _, c := range kept {
		if doomed := deletesOfHeld.elsewhere(sightings(result, c, c.Importing != nil), c); doomed != nil {
			diags = append(diags, keptAndDeleted(c, doomed)...)
		} else if doomed := deletesOfImported.elsewhere(sightings(result, c, true), c); doomed != nil {
			diags = append(diags, keptAndDeleted(c, doomed)...)
		}
	}
	return diags
}

// twinIndex has changes by how their objects are known again.
type twinIndex map[plan.Place]*plan.Change

func (index twinIndex) add(seen []plan.Place, c *plan.Change) {
	for _, s := range seen {
		index[s] = c
	}
}

// elsewhere gives a change of the same object at another address, or nil.
func (index twinIndex) elsewhere(seen []plan.Place, c *plan.Change) *plan.Change {
	for _, s := range seen {
		if other := index[s]; other != nil && other.Addr.Instance != c.Addr.Instance {
			return other
		}
	}
	return nil
}

// sightings are the descriptions by which an object is known again. An import learns less of an object than state
// holds, and may go through another configuration of the provider, so it has looser ones too.
func sightings(result *plan.Plan, c *plan.Change, loose bool) []plan.Place {
	sch := result.Schema(c)
	var all []plan.Place
	if key := result.Folder.Key(sch, c.Before); key != "" {
		all = append(all, c.Named(c.Holder(), key))
	}
	if key := result.Folder.WorldKey(sch, c.Before); key != "" {
		all = append(all, plan.Place{Kind: c.Kind(), Name: key})
	}
	if loose {
		all = append(all, plan.Place{Kind: c.Kind(), Name: twin.Whole(c.Before)})
	}
	if loose && twin.ID(c.Before) != "" {
		all = append(all, plan.Place{Kind: c.Kind(), Name: result.Folder.Name(sch, c.Before) + twin.Given(sch, c.Before)})
	}
	return all
}

func keptAndDeleted(kept, doomed *plan.Change) hcl.Diagnostics {
	if doomed.Importing != nil {
		return diag.Error(nil, "Imported object would be deleted",
			"The plan imports as %s the object that is %s, and replaces it, which would delete both. Remove the import block, "+
				"or correct its ID.", doomed.Addr, kept.Addr)
	}
	if kept.Importing != nil {
		otherwise := ""
		if kept.Holder() != doomed.Holder() {
			otherwise = "\n\nIf the two provider configurations reach different objects, first apply the import alone, with -target."
		}
		return diag.Error(nil, "Imported object would be deleted",
			"The plan imports an object as %s and would delete it, since state already has it as %s. To give it the new address, "+
				"write this in place of the import block:\n\n  moved {\n    from = %s\n    to   = %[1]s\n  }%[4]s",
			kept.Addr, doomed.Addr, doomed.Addr.Instance, otherwise)
	}
	return diag.Error(nil, "Object is at two addresses",
		"%s and %s are the same object, so deleting the second would delete the first. To keep the object, run:\n\n  loam state rm '%s'",
		kept.Addr, doomed.Addr, doomed.Addr.Instance)
}

// forgetOverwritten forgets a deposed object that another has been written over. To delete it would delete that.
func (p *planner) forgetOverwritten(folder twin.Folder, entries []*entry) {
	schemaOf := func(e *entry) *schema.Resource { return p.Schema(e.Provider.Provider, e.Addr.Resource) }
	placeOf := func(e *entry) plan.Place {
		return e.Named(e.Provider, folder.Key(schemaOf(e), e.Before))
	}
	deposed := map[plan.Place][]*entry{}
	for _, e := range entries {
		if e.Addr.Deposed != "" && e.Action == plan.Delete && twin.Possible(e.Provider.Provider) && placeOf(e).Name != "" {
			deposed[placeOf(e)] = append(deposed[placeOf(e)], e)
		}
	}
	if len(deposed) == 0 {
		return
	}
	for _, e := range entries {
		if e.Action != plan.NoOp && e.Action != plan.Update {
			continue
		}
		for _, old := range deposed[placeOf(e)] {
			old.Action = plan.Forget
		}
	}
}

// refuseDeletingUnplanned is refuseDeletingKept for the objects that a run leaves out or defers, which only state describes.
func refuseDeletingUnplanned(result *plan.Plan) hcl.Diagnostics {
	if !result.Partial() && len(result.Deferred) == 0 {
		return nil
	}
	of := func(a addr.Object, record *state.Record) plan.Place {
		return plan.Place{Server: record.Provider, Kind: twin.Kind(a.Type), Name: string(record.Attrs)}
	}
	deletes := map[plan.Place]*plan.Change{}
	types := map[string]bool{}
	for _, c := range result.Changes {
		if !result.Erases(c) || !twin.Possible(c.Provider.Provider) {
			continue
		}
		types[c.Kind()] = true
		if twin.ID(c.Before) != "" {
			deletes[of(c.Addr, result.Prior.Objects[c.Addr])] = c
		}
		for _, s := range sightings(result, c, false) {
			deletes[s] = c
		}
	}
	var diags hcl.Diagnostics
	for _, other := range result.LeftOut(types) {
		doomed := deletes[of(other.Addr, result.Prior.Objects[other.Addr])]
		for _, s := range sightings(result, other, false) {
			doomed = cmp.Or(doomed, deletes[s])
		}
		if doomed != nil {
			diags = append(diags, keptAndDeleted(other, doomed)...)
		}
	}
	return diags
}

func shareName(folder twin.Folder, sch *schema.Resource, a, b cty.Value) bool {
	name := folder.Name(sch, a)
	return name != "" && name == folder.Name(sch, b)
}

// overwritten has, for each object that the plan forgets or that a rule protects, the change that makes another in its place.
func overwritten(result *plan.Plan) map[addr.Object]*plan.Change {
	occupants := result.Occupants()
	found := map[addr.Object]*plan.Change{}
	for _, c := range result.Changes {
		succeeds := c.Action == plan.ForgetThenCreate && !c.Adopted && twin.Possible(c.Provider.Provider)
		if succeeds && shareName(result.Folder, result.Schema(c), c.Before, c.After) {
			found[c.Addr] = c
		}
		for _, occupant := range occupants.Under(c, c.After) {
			found[occupant.Addr] = c
		}
	}
	return found
}
