package manifests

import (
	"strconv"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"

	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/base/yamltext"
)

// converted is a value, with what the limits count of it.
type converted struct {
	value          cty.Value
	weight, height int
}

func (c *converted) hold(inner converted) {
	c.weight += inner.weight
	c.height = max(c.height, inner.height+1)
}

// converter expands aliases by sharing values, so it takes time in the size of the text alone.
type converter struct {
	// anchored lacks an anchor whose value is still being read.
	anchored map[*yaml.Node]converted
	aliased  int
}

func (c *converter) convert(y *yaml.Node, depth int) (out converted, err error) {
	switch {
	case depth > yamltext.MaxDepth:
		err = tooDeep(y)
	case y.Kind == yaml.AliasNode:
		out, err = c.alias(y, depth)
	case y.Kind == yaml.MappingNode:
		out, err = c.mapping(y, depth)
	case y.Kind == yaml.SequenceNode:
		out, err = c.sequence(y, depth)
	default:
		out.value, err = scalar(y)
	}
	out.weight += yamltext.NodeWeight + len(y.Value)
	if y.Anchor != "" {
		c.anchored[y] = out
	}
	return out, err
}

func tooDeep(y *yaml.Node) error {
	return faultAt(y.Line, "the document is nested deeper than the limit of %d levels", yamltext.MaxDepth)
}

func (c *converter) alias(y *yaml.Node, depth int) (converted, error) {
	target, done := c.anchored[y.Alias]
	c.aliased += target.weight
	switch {
	case !done:
		return target, faultAt(y.Line, "this alias stands inside the value that it names")
	case c.aliased > yamltext.MaxAliased:
		return target, faultAt(y.Line, "aliases stand for more than the limit of %d MiB; use fewer inside one another",
			yamltext.MaxAliased>>20)
	case depth+target.height > yamltext.MaxDepth:
		return target, tooDeep(y)
	}
	return target, nil
}

func (c *converter) sequence(y *yaml.Node, depth int) (out converted, _ error) {
	items := make([]cty.Value, len(y.Content))
	for i, inner := range y.Content {
		item, err := c.convert(inner, depth+1)
		if err != nil {
			return out, err
		}
		out.hold(item)
		items[i] = item.value
	}
	out.value = cty.TupleVal(items)
	return out, nil
}

// mapping lets a key be repeated with the same value, as charts do with labels. With another value it may be
// the start of a document that lacks its ---, and taking the last would lose an object.
func (c *converter) mapping(y *yaml.Node, depth int) (out converted, _ error) {
	members := make(map[string]cty.Value, len(y.Content)/2)
	var merged []value.Entry
	for i := 0; i+1 < len(y.Content); i += 2 {
		at := y.Content[i]
		key, err := c.convert(at, depth+1)
		if err != nil {
			return out, err
		}
		member, err := c.convert(y.Content[i+1], depth+1)
		if err != nil {
			return out, err
		}
		out.hold(key)
		out.hold(member)
		name, plain := keyText(key.value)
		first, repeated := members[name]
		switch {
		case at.ShortTag() == "!!merge":
			merged, err = appendMerged(merged, at, member.value)
		case !plain:
			err = faultAt(at.Line, "a key must be plain text; if this is a template such as {{ name }}, render it first")
		case repeated && !value.Equal(first, member.value):
			err = faultAt(at.Line, "this key is already set to another value; keep one of the two, or put --- between two objects")
		default:
			members[name] = member.value
		}
		if err != nil {
			return out, err
		}
	}
	for _, e := range merged {
		if _, set := members[e.Key]; !set {
			members[e.Key] = e.Value
		}
	}
	out.value = cty.ObjectVal(members)
	return out, nil
}

func appendMerged(merged []value.Entry, at *yaml.Node, from cty.Value) ([]value.Entry, error) {
	sources := []cty.Value{from}
	if from.Type().IsTupleType() {
		sources = from.AsValueSlice()
	}
	for _, source := range sources {
		if !source.Type().IsObjectType() {
			return nil, faultAt(at.Line, "only mappings can be merged with <<")
		}
		merged = value.AppendEntries(merged, source)
	}
	return merged, nil
}

func keyText(key cty.Value) (string, bool) {
	switch key.Type() {
	case cty.String:
		return key.AsString(), true
	case cty.Bool:
		return strconv.FormatBool(key.True()), true
	case cty.Number:
		return key.AsBigFloat().Text('f', -1), true
	}
	return "", false
}

// scalar follows YAML 1.1, as kubectl does. The library has its numbers, 0644 among them, but not its booleans.
func scalar(y *yaml.Node) (cty.Value, error) {
	tag := y.ShortTag()
	if y.Style == 0 || tag == "!!bool" {
		switch y.Value {
		case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
			return cty.True, nil
		case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
			return cty.False, nil
		}
	}
	switch tag {
	case "!!null":
		return cty.NullVal(cty.DynamicPseudoType), nil
	case "!!str", "!!timestamp", "!!merge":
		return cty.StringVal(y.Value), nil
	case "!!binary":
		var text string
		if y.Decode(&text) == nil && utf8.ValidString(text) {
			return cty.StringVal(text), nil
		}
	case "!!int", "!!float":
		number, err := yamltext.Number(y)
		if err == nil {
			return number, nil
		}
	}
	return cty.NilVal, faultAt(y.Line, "JSON has no such value or tag; if this is text, put it in quotes")
}
