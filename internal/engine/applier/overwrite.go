package applier

import (
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/engine/twin"
	"github.com/loam-iac/loam/internal/state"
)

// Many providers create by writing over what has the same name. If that is an object which the plan deletes later,
// the delete would take the new one with it. Only the created object shows this for certain.

// departures has the changes that delete each remote object.
type departures struct {
	of map[plan.Place][]*progress
	// mu guards what their progress says of the old object, and keeps the records of that in order.
	mu sync.Mutex
}

func (a *applier) remoteOf(c *plan.Change, server addr.ProviderInstance, v cty.Value) (plan.Place, bool) {
	if !twin.Possible(server.Provider) {
		return plan.Place{}, false
	}
	key := a.plan.Folder.Key(a.plan.Schema(c), v)
	return c.Named(server, key), key != ""
}

func (a *applier) noteDepartures() {
	a.departures.of = map[plan.Place][]*progress{}
	for _, c := range a.plan.Changes {
		if !c.Action.Deletes() {
			continue
		}
		if old, ok := a.remoteOf(c, c.Holder(), c.Before); ok {
			a.departures.of[old] = append(a.departures.of[old], a.progress[c.Addr])
		}
	}
}

// succeed records an object that has been made. In the same stroke it drops those that this was written over, and deposes
// an old object that is yet to be deleted, so that no crash finds the instance without either.
func (a *applier) succeed(c *plan.Change, made resource.Object, record *state.Record) bool {
	if len(a.departures.of) == 0 && c.Action != plan.CreateThenDelete {
		return a.record(false, state.Update{Addr: c.Addr, Object: record})
	}
	here, identified := a.remoteOf(c, c.Provider, made.Value)
	a.departures.mu.Lock()
	defer a.departures.mu.Unlock()
	var updates []state.Update
	if identified {
		updates = a.dropOverwritten(c, here)
	}
	own := a.progress[c.Addr]
	if c.Action != plan.CreateThenDelete || own.overwritten {
		return a.record(false, append(updates, state.Update{Addr: c.Addr, Object: record})...)
	}
	succession := a.plan.Prior.Succession(c.Addr.Instance, record)
	own.deposed = succession[0].Addr.Deposed
	return a.record(false, append(updates, succession...)...)
}

func (a *applier) dropOverwritten(by *plan.Change, here plan.Place) (updates []state.Update) {
	for _, old := range a.departures.of[here] {
		if old.departing {
			continue
		}
		old.overwritten = true
		old.departing = true
		if old.change != by {
			updates = append(updates, state.Update{Addr: old.oldAddress()})
		}
		a.ev.Report(diag.About(diag.Warning(nil, "An old object was written over",
			"%s has taken the place of the object that was to be deleted as %s, so that delete is left out.", by.Addr,
			old.change.Addr), by.Addr))
	}
	return updates
}

// depart notes that the delete of a change begins. It gives the old object's address, or false if that is no more.
func (a *applier) depart(c *plan.Change) (addr.Object, bool) {
	a.departures.mu.Lock()
	defer a.departures.mu.Unlock()
	p := a.progress[c.Addr]
	p.departing = true
	return p.oldAddress(), !p.overwritten
}

func (p *progress) oldAddress() addr.Object {
	at := p.change.Addr
	if p.deposed != "" {
		at.Deposed = p.deposed
	}
	return at
}

// refuseOverwriting is for an object whose name was not known when it was planned, or whose file has come since.
func (a *applier) refuseOverwriting(c *plan.Change, planned cty.Value) hcl.Diagnostics {
	if len(a.plan.Rules) == 0 {
		return nil
	}
	for _, occupant := range a.occupants().Under(c, planned) {
		if r, protected := a.plan.Protector(occupant); protected {
			return diag.Error(&r.Range, "Instance cannot be destroyed",
				"The rule at %s sets prevent_destroy, and %s would be made in the place of %s, so it is not made. "+
					"Give it another name, or lift the rule.", r.Place(), c.Addr, occupant.Addr)
		}
	}
	r, protected := a.plan.Protector(c)
	if !protected || c.Action != plan.Create {
		return nil
	}
	path := a.plan.Folder.Path(a.plan.Schema(c), planned)
	here, _ := a.remoteOf(c, c.Provider, planned)
	if path != "" && a.departures.of[here] == nil && twin.OnDisk(path) {
		return diag.Error(&r.Range, "Instance cannot be destroyed",
			"The rule at %s sets prevent_destroy, and a file is in the place of %s, so it is not made. "+
				"To have it written anew, move that away.", r.Place(), c.Addr)
	}
	return nil
}
