package planner

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/plan"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/value"
)

// outputs plans the root outputs, in the order of their names.
func (p *planner) outputs(stored map[string]state.Output) []plan.OutputChange {
	if len(p.Invoke) > 0 {
		return nil
	}
	declared := p.Program.Tree.Outputs
	names := slices.Concat(slices.Collect(maps.Keys(stored)), slices.Collect(maps.Keys(declared)))
	slices.Sort(names)
	task := p.ev.Task()
	var changes []plan.OutputChange
	for _, name := range slices.Compact(names) {
		before, existed := stored[name]
		if !existed {
			before.Value = cty.NullVal(cty.DynamicPseudoType)
		}
		c := plan.OutputChange{
			Name: name, Action: plan.Delete, Before: before.Value, After: cty.NullVal(cty.DynamicPseudoType),
			BeforeSensitive: before.Sensitive, AfterSensitive: before.Sensitive,
		}
		switch {
		case p.Mode == plan.Destroy:
			if !existed || p.Partial() {
				continue
			}
		case declared[name] == nil:
			if len(p.Targets) > 0 {
				continue
			}
		default:
			output := task.Output(name)
			if output.Hold != nil || len(p.Targets) > 0 && !output.RestsOnResource {
				continue
			}
			c.After, _, _ = value.Unmark(output.Value)
			c.AfterSensitive = output.Config.Sensitive
			c.Action = outputAction(c, existed)
		}
		changes = append(changes, c)
	}
	return changes
}

func outputAction(c plan.OutputChange, existed bool) plan.Action {
	switch {
	case c.Before.IsNull() && c.After.IsNull():
		return plan.NoOp
	case !existed:
		return plan.Create
	case c.BeforeSensitive == c.AfterSensitive && value.Equal(c.Before, c.After):
		return plan.NoOp
	}
	return plan.Update
}
