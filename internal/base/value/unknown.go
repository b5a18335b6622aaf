package value

import "github.com/zclconf/go-cty/cty"

// Known is v.IsWhollyKnown without the cost of ordering sets and maps.
func Known(v cty.Value) bool { return !hasUnknown(v) }

func hasUnknown(v cty.Value) bool {
	v, _ = v.Unmark()
	return !v.IsKnown() || isContainer(v) && unknownWithin.about(v, hasUnknownChild)
}

func hasUnknownChild(v cty.Value) bool { return anyChild(v, hasUnknown) }

// UnknownAsNull replaces each unknown value with a null of its type. Marks stay.
func UnknownAsNull(v cty.Value) cty.Value {
	if Known(v) {
		return v
	}
	v, marks := v.Unmark()
	switch {
	case !v.IsKnown():
		v = cty.NullVal(v.Type())
	case v.Type().IsSetType():
		elems := v.AsValueSlice()
		for i, e := range elems {
			elems[i] = UnknownAsNull(e)
		}
		v = SetOf(elems)
	default:
		v = mapChildren(v, func(_ int, _ string, c cty.Value) cty.Value { return UnknownAsNull(c) })
	}
	return v.WithMarks(marks)
}

// UnknownText stands for an unknown in what people read.
const UnknownText = "(known after apply)"
