package planner

import (
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/drift"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/provider/schema"
)

var (
	isNew      = []plan.Cause{{Kind: plan.CauseNew}}
	wasDeleted = []plan.Cause{{Kind: plan.CauseDrift}}
)

// causes explains a change by the attributes that force it or, for an update, that differ.
func (d *draft) causes(differs []string) []plan.Cause {
	switch {
	case d.Action == plan.Create && d.object == nil:
		return isNew
	case d.Action == plan.Create:
		return wasDeleted
	case d.Reason == plan.ReplaceTriggered:
		return []plan.Cause{*d.trigger}
	case d.Reason == plan.ReplaceCannotUpdate:
		differs = firstSteps(d.ReplacePaths)
	case d.Action != plan.Update:
		return nil
	}
	var causes, computed []plan.Cause
	for _, name := range differs {
		if d.Schema.Block.IsLive(cty.GetAttrPath(name)) {
			continue
		}
		cause := argumentCause(d.in, name)
		cause.Forces = d.Action.Replaces()
		if cause.Forces {
			d.narrow(&cause)
		}
		switch {
		case cause.Kind == plan.CauseUpstream:
		case d.undoesDrift(name):
			cause.Kind = plan.CauseDrift
		case argumentOf(d.Config.Value, name).IsNull() && !argumentOf(d.outcome.Planned.Value, name).IsNull():
			cause.Kind = plan.CauseProvider
			computed = append(computed, cause)
			continue
		default:
			cause.Edits = editsOf(d.in.Edits(name, argumentOf(d.Before, name), argumentOf(d.After, name)))
		}
		if cause.Kind != plan.CauseUpstream && cause.Field == "" {
			cause.Parts = differingParts(d.Before, d.After, name)
		}
		causes = append(causes, cause)
	}
	// What the provider works out is mostly an effect of the other causes.
	if causes == nil {
		return computed
	}
	return causes
}

// narrow names the field that forces a replacement, in an argument that holds a whole document.
func (d *draft) narrow(cause *plan.Cause) {
	if a := d.Schema.Block.Attributes[cause.Argument]; a == nil || a.Type != cty.DynamicPseudoType {
		return
	}
	for _, path := range d.ReplacePaths {
		hidden := slices.ContainsFunc(d.outcome.Planned.Sensitive, func(p cty.Path) bool { return len(p) < len(path) && path.HasPrefix(p) })
		if len(path) > 1 && path.HasPrefix(cty.GetAttrPath(cause.Argument)) && !hidden {
			cause.Field = strings.TrimPrefix(value.PathString(path), ".")
			if at := schema.Locate(d.in.Config.Body, path); at != nil && cause.Kind != plan.CauseUpstream {
				cause.Range = *at
			}
			return
		}
	}
}

// undoesDrift reports whether an argument changes, or forces the replacement, at a place that was changed outside loam.
func (d *draft) undoesDrift(name string) bool {
	if d.object == nil || !d.object.drifted {
		return false
	}
	o := drift.Versions{
		Recorded: argumentOf(d.object.former.Value, name), Found: argumentOf(d.prior.Value, name), Planned: cty.DynamicVal,
	}
	if d.Action == plan.Update {
		o.Planned = argumentOf(d.outcome.Planned.Value, name)
	}
	var forcing []cty.Path
	for _, path := range d.ReplacePaths {
		if path.HasPrefix(cty.GetAttrPath(name)) {
			forcing = append(forcing, path[1:])
		}
	}
	return o.Matters(forcing)
}

func firstSteps(paths []cty.Path) []string {
	var names []string
	for _, path := range paths {
		if len(path) > 0 {
			if step, ok := path[0].(cty.GetAttrStep); ok {
				names = append(names, step.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func argumentCause(in *eval.Instance, name string) plan.Cause {
	cause := plan.Cause{Kind: plan.CauseConfig, Argument: name, Range: in.Config.Range}
	if name != "" {
		if at := schema.Locate(in.Config.Body, cty.GetAttrPath(name)); at != nil {
			cause.Range = *at
		}
	}
	if source := in.Origin(name); source != nil {
		cause.Kind = plan.CauseUpstream
		cause.From = source.From
		cause.FromAttribute = source.Attribute
	}
	return cause
}

// readCauses finds the changes that a read waits for: those behind its unknown arguments, else any that it depends on.
func readCauses(in *eval.Instance, p session.Prepared) []plan.Cause {
	var causes []plan.Cause
	known := p.Config.Known()
	for _, name := range slices.Sorted(maps.Keys(p.Config.Value.Type().AttributeTypes())) {
		if v := p.Config.Value.GetAttr(name); !v.IsNull() && (known || !value.Known(v)) {
			if cause := argumentCause(in, name); cause.Kind == plan.CauseUpstream || !known {
				causes = append(causes, cause)
			}
		}
	}
	if cause := argumentCause(in, ""); causes == nil && cause.Kind == plan.CauseUpstream {
		causes = append(causes, cause)
	}
	return causes
}

func editsOf(found [][]eval.Hop) [][]plan.Hop {
	var edits [][]plan.Hop
	for _, hops := range found {
		edit := make([]plan.Hop, len(hops))
		for i, hop := range hops {
			edit[i] = plan.Hop(hop)
		}
		edits = append(edits, edit)
	}
	return edits
}

func outputCauses(task *eval.Task, output *config.Output, change plan.OutputChange) []plan.Cause {
	action := change.Action
	if action == plan.NoOp {
		return nil
	}
	own := plan.Cause{Kind: plan.CauseConfig, Argument: "value", Range: output.Expr.Range()}
	var causes []plan.Cause
	if action == plan.Create {
		causes = slices.Clone(isNew)
	}
	for _, source := range task.Origins(output.Name) {
		cause := own
		cause.Kind = plan.CauseUpstream
		cause.From = source.From
		cause.FromAttribute = source.Attribute
		causes = append(causes, cause)
	}
	if causes == nil {
		own.Edits = editsOf(task.Edits(output.Name, change.Before, change.After))
		return []plan.Cause{own}
	}
	return causes
}

// argumentOf is null for a block that the object omits.
func argumentOf(object cty.Value, name string) cty.Value {
	if !object.Type().HasAttribute(name) {
		return cty.NullVal(cty.DynamicPseudoType)
	}
	return object.GetAttr(name)
}
