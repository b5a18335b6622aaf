package planner

import (
	"maps"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/engine/twin"
)

// containers are those that a plan deletes or keeps, by the provider instance through which it does. One that it renames is
// among the deleted: what names it is not found again, and so leaves state.
type containers struct {
	deleted map[twin.Container]map[addr.ProviderInstance]*plan.Change
	kept    map[servedContainer]bool
}

type servedContainer struct {
	twin.Container
	server addr.ProviderInstance
}

func containersOf(result *plan.Plan) containers {
	all := containers{map[twin.Container]map[addr.ProviderInstance]*plan.Change{}, map[servedContainer]bool{}}
	for _, c := range result.Changes {
		if c.Addr.Mode != addr.Managed || c.Action == plan.Create {
			continue
		}
		container, holds := result.Folder.AsContainer(c.Addr.Type, result.Schema(c), c.Before)
		switch {
		case !holds:
		case !c.Action.Deletes() && !renames(result, c, container):
			all.kept[servedContainer{container, c.Holder()}] = true
		case all.deleted[container] == nil:
			all.deleted[container] = map[addr.ProviderInstance]*plan.Change{c.Holder(): c}
		default:
			all.deleted[container][c.Holder()] = c
		}
	}
	return all
}

func renames(result *plan.Plan, c *plan.Change, was twin.Container) bool {
	if c.Action != plan.Update {
		return false
	}
	now, _ := result.Folder.AsContainer(c.Addr.Type, result.Schema(c), c.After)
	return now != was
}

// deletion is the change that deletes a container as a provider instance sees it, or nil. Two instances of a provider
// may reach one server, so one of that name counts in any, unless this instance is seen to keep its own.
func (all containers) deletion(container twin.Container, server addr.ProviderInstance) *plan.Change {
	found := all.deleted[container][server]
	if found != nil || all.kept[servedContainer{container, server}] {
		return found
	}
	for other, c := range all.deleted[container] {
		if (other.Provider == server.Provider || container.InCluster()) && (found == nil || c.Addr.Compare(found.Addr) < 0) {
			found = c
		}
	}
	return found
}

// refuseForgettingInVain is for an object that is to outlast its place in state, while its container is deleted.
func (p *planner) refuseForgettingInVain(result *plan.Plan) hcl.Diagnostics {
	forgotten := map[addr.Object]bool{}
	for _, c := range result.Changes {
		if c.Action == plan.Forget {
			forgotten[c.Addr] = true
		}
	}
	lost := p.lostWithContainers(result, func(a addr.Object) bool { return forgotten[a] })
	maps.DeleteFunc(lost, func(_ addr.Object, by *plan.Change) bool { return !by.Action.Deletes() })
	if len(lost) == 0 {
		return nil
	}
	var lines []string
	for _, a := range slices.SortedFunc(maps.Keys(lost), addr.Object.Compare) {
		lines = append(lines, a.String()+" is in "+lost[a].Addr.String())
	}
	return diag.Error(nil, "Forgotten objects would be deleted",
		"These are to leave state and go on existing, but the plan deletes what holds them:%s\n\n"+
			"To keep them, keep or forget that too. To let them go with it, first remove them with `loam state rm`.", diag.List(lines))
}

// lostWithContainers has, for each of some objects that is in a container which the plan deletes, the change that does that.
func (p *planner) lostWithContainers(result *plan.Plan, pick func(addr.Object) bool) map[addr.Object]*plan.Change {
	all := sync.OnceValue(func() containers { return containersOf(result) })
	lost := map[addr.Object]*plan.Change{}
	for a, record := range result.Prior.Objects {
		if a.Mode != addr.Managed || a.Deposed != "" || !pick(a) || len(all().deleted) == 0 {
			continue
		}
		recorded, ok := resource.Recorded(p.Schema(record.Provider.Provider, a.Resource), record)
		if c := result.Change(a); c != nil && c.Action == plan.Update {
			recorded.Value = c.After
		} else if !ok || c != nil && c.Action.Deletes() {
			continue
		}
		for _, container := range twin.Containers(recorded.Value) {
			if c := all().deletion(container, record.Provider); c != nil {
				lost[a] = c
			}
		}
	}
	return lost
}
