package value

import (
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/set"
)

// Equal reports whether a and b, without their marks, are wholly known and equal.
func Equal(a, b cty.Value) bool {
	if a.IsNull() && b.IsNull() {
		return true
	}
	return a.Type().Equals(b.Type()) && sameTypeEqual(a, b)
}

func sameTypeEqual(a, b cty.Value) bool {
	a, _ = a.Unmark()
	b, _ = b.Unmark()
	if !a.IsKnown() || !b.IsKnown() {
		return false
	}
	if a.IsNull() || b.IsNull() {
		return a.IsNull() == b.IsNull()
	}
	ty := a.Type()
	same := func(ty cty.Type, x, y any) bool { return sameTypeEqual(assemble(ty, x), assemble(ty, y)) }
	switch p := payload(a).(type) {
	case string, bool:
		return p == payload(b)
	case []any:
		q := payload(b).([]any)
		if len(p) != len(q) {
			return false
		}
		for i := range p {
			if !same(typeAt(ty, i), p[i], q[i]) {
				return false
			}
		}
		return true
	case map[string]any:
		q := payload(b).(map[string]any)
		for k, x := range p {
			if y, ok := q[k]; !ok || !same(typeOf(ty, k), x, y) {
				return false
			}
		}
		return len(p) == len(q)
	case set.Set[any]:
		q := payload(b).(set.Set[any])
		for h, bucket := range buckets(p) {
			if !sameBucket(ty.ElementType(), bucket, buckets(q)[h]) {
				return false
			}
		}
		return p.Length() == q.Length()
	}
	return a.Equals(b).True()
}

// sameBucket compares the elements of two sets that share a hash.
func sameBucket(ty cty.Type, p, q []any) bool {
	if len(p) != len(q) {
		return false
	}
	if len(p) == 1 {
		return sameTypeEqual(assemble(ty, p[0]), assemble(ty, q[0]))
	}
	var seen Seen
	for _, x := range p {
		if !Known(assemble(ty, x)) {
			return false
		}
		seen.Add(assemble(ty, x))
	}
	return !slices.ContainsFunc(q, func(y any) bool { return !Known(assemble(ty, y)) || !seen.Has(assemble(ty, y)) })
}
