package refactor

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// subject is the object that a change deletes or creates.
func subject(c *plan.Change) cty.Value {
	if c.Action == plan.Delete {
		return c.Before
	}
	return c.After
}

// knownArguments names, in order, what a configuration can set and a planned object has whole.
func knownArguments(block *schema.Block, planned cty.Value) []string {
	var names []string
	for name, attr := range block.Attributes {
		if (attr.Optional || attr.Required) && value.Known(planned.GetAttr(name)) {
			names = append(names, name)
		}
	}
	for name := range block.Blocks {
		if planned.Type().HasAttribute(name) && value.Known(planned.GetAttr(name)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Compared reports whether an Alike pair has been compared in all that the configuration of its create sets.
func Compared(planned, config cty.Value) bool {
	for name, written := range value.Elements(config) {
		if !written.IsNull() && (!value.Known(written) || !value.Known(planned.GetAttr(name.AsString()))) {
			return false
		}
	}
	return true
}

// fingerprint is equal for objects with the same values of some arguments. It may hold secrets, and is never shown.
func fingerprint(object cty.Value, arguments []string) string {
	var text []byte
	for _, name := range arguments {
		if object.Type().HasAttribute(name) {
			text = appendValue(text, object.GetAttr(name))
		}
		text = append(text, ',')
	}
	return string(text)
}

// appendValue writes nothing for what is null or empty, since providers store one where they have planned the other.
func appendValue(text []byte, v cty.Value) []byte {
	v, _ = v.Unmark()
	switch ty := v.Type(); {
	case v.IsNull(), !v.IsKnown(), v.RawEquals(cty.False), v.RawEquals(cty.Zero), v.RawEquals(cty.StringVal("")):
		return text
	case ty.IsPrimitiveType():
		return value.AppendSimpleJSON(text, v)
	}
	for key, element := range value.Elements(v) {
		without := len(text)
		text = append(text, '{')
		if !v.Type().IsSetType() {
			text = value.AppendSimpleJSON(text, key)
		}
		start := len(text)
		text = appendValue(text, element)
		if len(text) == start {
			text = text[:without]
		} else {
			text = append(text, '}')
		}
	}
	return text
}
