package config

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/loam-iac/loam/internal/base/addr"
)

var (
	actionSchema  = NewSchema([]string{"count", "for_each", "provider"}, "config")
	triggerSchema = NewSchema([]string{"events!", "condition", "actions!", "on_failure"})
)

func (d *decoder) action(decl declaration) *Resource {
	f := d.merged(decl, func(block *hcl.Block) fields { return d.closed(block, actionSchema) })
	r := d.newResource(decl[0], f, fields{})
	r.Body = &hclsyntax.Body{SrcRange: r.Range, EndRange: r.Range}
	if config := d.Single(f.blocks, "config"); config != nil {
		r.Body = config.Body
	}
	return r
}

func (d *decoder) trigger(block *hcl.Block) *Trigger {
	f := d.closed(block, triggerSchema)
	t := &Trigger{Condition: f.expr("condition"), OnFailure: d.onFailure(f.expr("on_failure")), Range: block.DefRange}
	events := d.List(f.attrs["events"])
	actions := d.List(f.attrs["actions"])
	if len(events) == 0 || len(actions) == 0 {
		d.Fail(block.DefRange, "Empty action_trigger", "A trigger needs at least one event and one action.")
	}
	for _, expr := range events {
		switch event := Event(hcl.ExprAsKeyword(expr)); {
		case !slices.Contains([]Event{BeforeCreate, AfterCreate, BeforeUpdate, AfterUpdate, BeforeDestroy, AfterDestroy}, event):
			d.Fail(expr.Range(), "Invalid event",
				"The events are before_create, after_create, before_update, after_update, before_destroy and after_destroy, "+
					"without quotes.")
		case slices.Contains(t.Events, event):
			d.Fail(expr.Range(), "Duplicate event", "%s is in this list already. Remove one of the two.", event)
		default:
			t.Events = append(t.Events, event)
		}
	}
	for _, expr := range actions {
		native := d.native(expr)
		if steps := stepsOf(native); isAddress(steps, 3) && steps[0].name == "action" {
			action := addr.Resource{Mode: addr.Action, Type: steps[1].name, Name: steps[2].name}
			t.Actions = append(t.Actions, ActionRef{Action: action, Key: steps[2].key, Range: expr.Range()})
		} else if native != nil {
			d.Fail(expr.Range(), "Invalid action reference",
				"Write action.TYPE.NAME or action.TYPE.NAME[KEY], for an action of this module.")
		}
	}
	return t
}

func (d *decoder) onFailure(expr hcl.Expression) OnFailure {
	if expr == nil {
		return Halt
	}
	switch hcl.ExprAsKeyword(expr) {
	case "halt":
	case string(Taint):
		return Taint
	case string(Continue):
		return Continue
	default:
		d.Fail(expr.Range(), "Invalid keyword", "The value of on_failure must be halt, taint or continue, without quotes.")
	}
	return Halt
}
