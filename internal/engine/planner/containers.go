package planner

import (
	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/engine/twin"
)

// lostWithContainers has, for each protected object that is in a container which the plan deletes, the change that does that.
func (p *planner) lostWithContainers(result *plan.Plan) map[addr.Object]*plan.Change {
	type place struct {
		server    addr.ProviderInstance
		container twin.Container
	}
	deleted := map[place]*plan.Change{}
	for _, c := range result.Changes {
		if !c.Action.Deletes() {
			continue
		}
		if container, holds := result.Folder.AsContainer(c.Addr.Type, result.Schema(c), c.Before); holds {
			deleted[place{c.Holder(), container}] = c
		}
	}
	if len(deleted) == 0 {
		return nil
	}
	lost := map[addr.Object]*plan.Change{}
	for a, record := range result.Prior.Objects {
		if _, protected := p.protector(a); !protected || a.Mode != addr.Managed || a.Deposed != "" {
			continue
		}
		recorded, ok := resource.Recorded(p.Schema(record.Provider.Provider, a.Resource), record)
		if c := result.Change(a); c != nil && c.Action == plan.Update {
			recorded.Value = c.After
		} else if !ok || c != nil && c.Action.Deletes() {
			continue
		}
		for _, container := range twin.Containers(recorded.Value) {
			if c := deleted[place{record.Provider, container}]; c != nil {
				lost[a] = c
			}
		}
	}
	return lost
}
