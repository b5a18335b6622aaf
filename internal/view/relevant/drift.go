package relevant

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/config"
	"github.com/loam-iac/loam/internal/plan"
	"github.com/loam-iac/loam/internal/value"
)

// Drift is the drift worth showing: that in attributes which a change reads or undoes, with the rest of each object
// left as it was. In a refresh-only plan, or with no configuration to go by, it is all drift.
func Drift(p *plan.Plan, root *config.Tree) []*plan.Change {
	if len(p.Drift) == 0 || p.Mode == plan.RefreshOnly {
		return p.Drift
	}
	if !p.HasChanges() {
		return nil
	}
	if root == nil {
		return p.Drift
	}
	type place struct {
		resource addr.Instance
		// attribute is empty for the whole object.
		attribute string
	}
	read, involved := map[place]bool{}, map[addr.Instance]bool{}
	note := func(resource addr.Instance, attribute string) {
		read[place{resource, attribute}], involved[resource] = true, true
	}
	for _, a := range attributes(p, nil, root) {
		var first cty.GetAttrStep
		if len(a.Path) > 0 {
			first, _ = a.Path[0].(cty.GetAttrStep)
		}
		note(a.Resource, first.Name)
	}
	var shown []*plan.Change
	for _, drift := range p.Drift {
		in := drift.Addr.Instance
		if c := p.Change(drift.Addr); c != nil {
			for _, cause := range c.Causes {
				if cause.Kind == plan.CauseDrift {
					note(in, cause.Argument)
				}
			}
		}
		isRead := func(attribute string) bool { return read[place{in, attribute}] }
		switch {
		case drift.Action == plan.NoOp || !involved[in]:
		case drift.Action != plan.Update || isRead(""):
			shown = append(shown, drift)
		default:
			if narrowed := narrow(drift, isRead); !value.Equal(narrowed.Before, narrowed.After) {
				shown = append(shown, narrowed)
			}
		}
	}
	return shown
}

func narrow(drift *plan.Change, keep func(attribute string) bool) *plan.Change {
	attrs := map[string]cty.Value{}
	for _, e := range value.AppendEntries(nil, drift.Before) {
		attrs[e.Key] = e.Value
	}
	for _, e := range value.AppendEntries(nil, drift.After) {
		if keep(e.Key) {
			attrs[e.Key] = e.Value
		}
	}
	narrowed := *drift
	narrowed.After = cty.ObjectVal(attrs)
	return &narrowed
}
