package rollout

import (
	"maps"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/applier"
	"github.com/loam-iac/loam/internal/engine/approval"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/twin"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/provider/schema"
	"github.com/loam-iac/loam/internal/state"
)

// carryOut is the only way by which a rollout applies a plan. What planning could not know of the other roots is known by now.
func (r *Rollout) carryOut(part *Part, run *project.Run, p *plan.Plan) (applier.Result, hcl.Diagnostics) {
	var doomed []crossing
	for _, c := range p.Changes {
		if deletes(c) && !c.KeepsOld && twin.Possible(c.Provider.Provider) {
			doomed = append(doomed, crossing{part, c})
		}
	}
	warnings := r.lookAtOthers(part.Path, p, doomed)
	if refusal := r.held.refuse(p, doomed); refusal != nil {
		return applier.Result{}, append(warnings, refusal...)
	}
	r.Progress.RootApplying(part, p)
	result, diags := run.Apply(r.ctx, p)
	return result, append(warnings, diags...)
}

// holdings has the objects that each root has and means to keep, through all rounds of a command.
type holdings struct {
	mu    sync.Mutex
	roots map[string]*holding
}

type holding struct {
	folder twin.Folder
	// records are by type. Those of a type are replaced by its keys when a root first deletes one of that type.
	records map[string]map[addr.Object]*state.Record
	keys    map[heldKey]heldObject
	// gained are the objects that this command has made or imported.
	gained map[addr.Object]bool
}

// heldKey is a twin.Folder.WorldKey, or the Key of an object that was gained.
type heldKey struct{ kind, world, own string }

type heldObject struct {
	at    addr.Object
	value cty.Value
}

// notePlanned is for a root that has not begun what it was granted.
func (h *holdings) notePlanned(root string, folder twin.Folder, s *state.State, granted approval.Approval) {
	h.note(root, folder, s, func(at addr.Object) bool { return granted.Grants[at].Action.Deletes() }, nil)
}

// noteBegun is for a root that has done all or part of what it was granted.
func (h *holdings) noteBegun(root string, folder twin.Folder, s *state.State, granted approval.Approval) {
	var gained []addr.Object
	for at, g := range granted.Grants {
		if g.Action == plan.Create || g.Imports {
			gained = append(gained, at)
		}
	}
	h.note(root, folder, s, func(at addr.Object) bool { return granted.Grants[at].Action == plan.Delete }, gained)
}

func (h *holdings) note(root string, folder twin.Folder, s *state.State, leaves func(addr.Object) bool, gained []addr.Object) {
	next := &holding{folder, map[string]map[addr.Object]*state.Record{}, map[heldKey]heldObject{}, map[addr.Object]bool{}}
	for at, record := range s.Objects {
		if at.Mode != addr.Managed || at.Deposed != "" || leaves(at) {
			continue
		}
		if next.records[at.Type] == nil {
			next.records[at.Type] = map[addr.Object]*state.Record{}
		}
		next.records[at.Type][at] = record
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if last := h.roots[root]; last != nil {
		next.gained = last.gained
	}
	for _, at := range gained {
		next.gained[at] = true
	}
	h.roots[root] = next
}

// refuse has an error if another root holds an object that a plan is about to delete.
func (h *holdings) refuse(p *plan.Plan, doomed []crossing) hcl.Diagnostics {
	reasons := h.keepersOf(p, doomed)
	if reasons == nil {
		return nil
	}
	return diag.Error(nil, inTwoRoots, "This root was about to delete objects that another has by now, so none of this was begun. "+
		"To leave them to that one, forget them here:%s", diag.List(reasons))
}

// keepersOf has a line for each doomed object that another root holds.
func (h *holdings) keepersOf(p *plan.Plan, doomed []crossing) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	roots := slices.Sorted(maps.Keys(h.roots))
	var reasons []string
	for _, c := range doomed {
		sch := p.Schema(c.Change)
		world := heldKey{kind: c.Addr.Type, world: p.Folder.WorldKey(sch, c.Before)}
		own := heldKey{kind: c.Addr.Type}
		if freedName(p, c.Change) != "" {
			own.own = p.Folder.Key(sch, c.Before)
		}
		for _, root := range roots {
			if root == c.Path {
				continue
			}
			other := h.roots[root]
			other.index(c.Addr.Type, sch)
			kept, found := other.keys[world]
			if !found {
				kept, found = other.keys[own]
				found = found && !twin.Distinct(c.Before, kept.value)
			}
			if found {
				reasons = append(reasons, c.forgetFor(kept.at, root))
				break
			}
		}
	}
	return reasons
}

func (h *holding) index(kind string, sch *schema.Resource) {
	records := h.records[kind]
	if records == nil {
		return
	}
	delete(h.records, kind)
	for _, at := range slices.SortedFunc(maps.Keys(records), addr.Object.Compare) {
		v := valueOf(records[at], sch)
		if key := h.folder.WorldKey(sch, v); key != "" {
			h.keys[heldKey{kind: kind, world: key}] = heldObject{at: at}
		}
		if key := h.folder.Key(sch, v); key != "" && h.gained[at] {
			h.keys[heldKey{kind: kind, own: key}] = heldObject{at, v}
		}
	}
}

// valueOf does without the schema for a record that another version of the provider has written.
func valueOf(record *state.Record, sch *schema.Resource) cty.Value {
	if sch != nil {
		if v, err := sch.Block.FromJSON(record.Attrs); err == nil {
			return v
		}
	}
	var loose ctyjson.SimpleJSONValue
	if loose.UnmarshalJSON(record.Attrs) != nil {
		return cty.EmptyObjectVal
	}
	return loose.Value
}
