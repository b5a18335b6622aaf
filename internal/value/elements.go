package value

import (
	"iter"
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// Elements yields the keys and values of a known, unmarked collection in cty's order, sorting a set of strings faster than cty does.
func Elements(v cty.Value) iter.Seq2[cty.Value, cty.Value] {
	if !v.Type().Equals(cty.Set(cty.String)) || anyChild(v, func(e cty.Value) bool { return !e.IsKnown() || e.IsNull() }) {
		return v.Elements()
	}
	return func(yield func(cty.Value, cty.Value) bool) {
		texts := make([]string, 0, v.LengthInt())
		for e := range Unordered(v) {
			texts = append(texts, e.AsString())
		}
		slices.Sort(texts)
		for _, text := range texts {
			if e := assemble(cty.String, text); !yield(e, e) {
				return
			}
		}
	}
}
