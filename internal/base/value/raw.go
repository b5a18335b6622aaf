package value

import (
	"iter"
	"unsafe"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/set"
)

// cty's iterators allocate a key for each element, sort maps, and sort sets by
// rehashing both sides of each comparison. Walks that need no order read the
// representation instead. Only this package knows it, only this file casts to
// it, and TestLayout fails if a new version of cty changes it.

type rawValue struct {
	ty cty.Type
	v  any
}

type rawSet struct {
	buckets map[int][]any
	rules   set.Rules[any]
}

func payload(v cty.Value) any { return (*rawValue)(unsafe.Pointer(&v)).v }

func assemble(ty cty.Type, p any) cty.Value {
	return *(*cty.Value)(unsafe.Pointer(&rawValue{ty, p}))
}

func buckets(s set.Set[any]) map[int][]any { return (*rawSet)(unsafe.Pointer(&s)).buckets }

func typeAt(ty cty.Type, i int) cty.Type {
	if ty.IsTupleType() {
		return ty.TupleElementType(i)
	}
	return ty.ElementType()
}

func typeOf(ty cty.Type, key string) cty.Type {
	if ty.IsObjectType() {
		return ty.AttributeTypes()[key]
	}
	return ty.ElementType()
}

// isContainer reports whether v is a known, unmarked collection, tuple or object.
func isContainer(v cty.Value) bool {
	switch payload(v).(type) {
	case []any, map[string]any, set.Set[any]:
		return true
	}
	return false
}

// anyChild reports whether test holds for a direct child of v, in no order.
// A marked, null or unknown value has no children.
func anyChild(v cty.Value, test func(cty.Value) bool) bool {
	ty := v.Type()
	if ty.IsCapsuleType() {
		return false
	}
	switch p := payload(v).(type) {
	case []any:
		for i, e := range p {
			if test(assemble(typeAt(ty, i), e)) {
				return true
			}
		}
	case map[string]any:
		for k, e := range p {
			if test(assemble(typeOf(ty, k), e)) {
				return true
			}
		}
	case set.Set[any]:
		for _, bucket := range buckets(p) {
			for _, e := range bucket {
				if test(assemble(ty.ElementType(), e)) {
					return true
				}
			}
		}
	}
	return false
}

// mapChildren replaces each child of a list, tuple, map or object with a value
// of the same type. The index is -1 for a child that has a key.
func mapChildren(v cty.Value, f func(index int, key string, child cty.Value) cty.Value) cty.Value {
	ty := v.Type()
	switch p := payload(v).(type) {
	case []any:
		out := make([]any, len(p))
		for i, e := range p {
			out[i] = payload(f(i, "", assemble(typeAt(ty, i), e)))
		}
		return assemble(ty, out)
	case map[string]any:
		out := make(map[string]any, len(p))
		for k, e := range p {
			out[k] = payload(f(-1, k, assemble(typeOf(ty, k), e)))
		}
		return assemble(ty, out)
	}
	return v
}

// SetOf is cty.SetVal, but linear when many elements share a hash, as unknown values do, and numbers with the same first digits.
func SetOf(elems []cty.Value) cty.Value {
	ety := cty.DynamicPseudoType
	var known, open []cty.Value
	var marks []cty.ValueMarks
	for _, e := range elems {
		if Marked(e) {
			var m cty.ValueMarks
			e, m = e.UnmarkDeep()
			marks = append(marks, m)
		}
		if ety == cty.DynamicPseudoType {
			ety = e.Type()
		}
		if Known(e) {
			known = append(known, e)
		} else {
			open = append(open, e)
		}
	}
	result := cty.SetValEmpty(ety)
	s := payload(result).(set.Set[any])
	var colliding Seen
	for _, e := range known {
		h := e.Hash()
		bucket := buckets(s)[h]
		if len(bucket) == 1 {
			colliding.Add(assemble(ety, bucket[0]))
		}
		if len(bucket) == 0 || colliding.Add(e) {
			buckets(s)[h] = append(bucket, payload(e))
		}
	}
	for _, e := range open {
		h := e.Hash()
		buckets(s)[h] = append(buckets(s)[h], payload(e))
	}
	return result.WithMarks(marks...)
}

// Unordered yields the elements of a known, unmarked collection, tuple or
// object in no particular order, which spares sorting a set or map.
func Unordered(v cty.Value) iter.Seq[cty.Value] {
	return func(yield func(cty.Value) bool) {
		anyChild(v, func(c cty.Value) bool { return !yield(c) })
	}
}

// UnknownID tells apart the unknowns that cty has refined separately. It stays with one as that is passed on, and is comparable.
type UnknownID struct{ sigil any }

// IDOfUnknown takes an unknown with no mark.
func IDOfUnknown(v cty.Value) UnknownID { return UnknownID{payload(v)} }
