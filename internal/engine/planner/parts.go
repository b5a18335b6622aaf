package planner

import (
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
)

const (
	// maxParts is the most that are named of one argument.
	maxParts = 3
	// longestElement keeps a part to a line. One that would be cut short or escaped is not spelled, as a secret in it could not be masked.
	longestElement = 120
)

// differingParts names the fields and the elements of sets in which an argument of two objects differs. It stops at what is sensitive.
func differingParts(before, after cty.Value, argument string) []string {
	var found parts
	found.within(nil, argumentOf(before, argument), argumentOf(after, argument))
	if len(found) > maxParts {
		return append(found[:maxParts], "more")
	}
	return found
}

type parts []string

func (p *parts) within(path cty.Path, before, after cty.Value) {
	if len(*p) > maxParts || value.Equal(before, after) {
		return
	}
	open := func(v cty.Value) bool { return !v.IsMarked() && v.IsKnown() && !v.IsNull() }
	switch was, is := before.Type(), after.Type(); {
	case !open(before) || !open(after):
		p.add(path, "")
	case value.Keyed(was) && value.Keyed(is):
		p.entries(path, before.AsValueMap(), after.AsValueMap())
	case was.IsSetType() && is.IsSetType() && value.Known(after):
		p.elements(path, "the added ", after, before)
		p.elements(path, "the removed ", before, after)
	case value.Listed(was) && value.Listed(is) && !is.IsSetType() && before.LengthInt() == after.LengthInt():
		old := before.AsValueSlice()
		for i, element := range after.AsValueSlice() {
			p.within(path.IndexInt(i), old[i], element)
		}
	default:
		p.add(path, "")
	}
}

func (p *parts) add(path cty.Path, element string) {
	field := strings.TrimPrefix(value.PathString(path), ".")
	if field != "" && element != "" {
		element += " of "
	}
	if text := element + field; text != "" {
		*p = append(*p, text)
	}
}

func (p *parts) entries(path cty.Path, before, after map[string]cty.Value) {
	keys := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		was, had := before[key]
		is, has := after[key]
		switch {
		case had && has && !is.IsKnown():
			// The provider works this out, or it comes from another change.
		case had && has:
			p.within(path.GetAttr(key), was, is)
		default:
			p.add(path.GetAttr(key), "")
		}
	}
}

// elements names those of a set that another lacks.
func (p *parts) elements(path cty.Path, lead string, set, other cty.Value) {
	known := map[string]bool{}
	for element := range value.Unordered(other) {
		known[string(value.AppendSimpleJSON(nil, element))] = true
	}
	for _, element := range value.Elements(set) {
		if !known[string(value.AppendSimpleJSON(nil, element))] {
			p.add(path, lead+sketch(element))
		}
	}
}

// sketch is an element, or those of its attributes that are plain and set.
func sketch(element cty.Value) string {
	text := string(value.AppendSimpleJSON(nil, element))
	if element.Type().IsObjectType() && !element.IsNull() {
		var plain []string
		for name, v := range value.Elements(element) {
			if v.Type().IsPrimitiveType() && !v.IsNull() && !v.RawEquals(cty.StringVal("")) && !v.RawEquals(cty.False) {
				plain = append(plain, name.AsString()+" = "+string(value.AppendSimpleJSON(nil, v)))
			}
		}
		text = "{" + strings.Join(plain, ", ") + "}"
	}
	if len(text) > longestElement || strings.Contains(text, `\`) {
		return "element"
	}
	return text
}
