package value

import (
	"math/big"
	"reflect"
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// Identical reports whether a and b are surely the same in type, marks and content. It takes constant time, so it
// misses large values that are equal but were made apart. An unknown is identical only to itself.
func Identical(a, b cty.Value) bool {
	budget := 64
	return identical(a, b, &budget)
}

func identical(a, b cty.Value, budget *int) bool {
	*budget--
	if a.IsMarked() || b.IsMarked() {
		if !a.HasSameMarks(b) {
			return false
		}
		a, _ = a.Unmark()
		b, _ = b.Unmark()
	}
	switch {
	case *budget < 0, a.IsKnown() != b.IsKnown(), a.IsNull() != b.IsNull():
		return false
	case a.IsNull():
		return sameType(a.Type(), b.Type())
	case !a.IsKnown(), a.Type().IsCapsuleType():
		return sameType(a.Type(), b.Type()) && payload(a) == payload(b)
	case a.Type().IsPrimitiveType():
		return b.Type().IsPrimitiveType() && identicalPrimitives(payload(a), payload(b))
	}
	here, length := container(payload(a))
	there, other := container(payload(b))
	switch {
	case length != other, length > *budget && here != there, !sameType(a.Type(), b.Type()):
		return false
	case here == there, length == 0:
		return true
	}
	return identicalChildren(a, b, budget)
}

func identicalPrimitives(p, q any) bool {
	x, isNumber := p.(*big.Float)
	y, bothAre := q.(*big.Float)
	if isNumber && bothAre {
		return x.Prec() == y.Prec() && x.Signbit() == y.Signbit() && x.Cmp(y) == 0
	}
	return p == q
}

// identicalChildren takes two containers of one type and length.
func identicalChildren(a, b cty.Value, budget *int) bool {
	ty := a.Type()
	switch p := payload(a).(type) {
	case []any:
		q := payload(b).([]any)
		for i := range p {
			if !identical(assemble(typeAt(ty, i), p[i]), assemble(typeAt(ty, i), q[i]), budget) {
				return false
			}
		}
		return true
	case map[string]any:
		for key, x := range p {
			y, found := payload(b).(map[string]any)[key]
			if !found || !identical(assemble(typeOf(ty, key), x), assemble(typeOf(ty, key), y), budget) {
				return false
			}
		}
		return true
	}
	return false
}

// sameType is Equals, which would read all of a wide type even to compare it with itself.
func sameType(a, b cty.Type) bool {
	switch {
	case a.IsObjectType() && b.IsObjectType():
		x := a.AttributeTypes()
		y := b.AttributeTypes()
		if len(x) != len(y) {
			return false
		}
		if reflect.ValueOf(x).UnsafePointer() == reflect.ValueOf(y).UnsafePointer() {
			return true
		}
		for name, ty := range x {
			other, found := y[name]
			if !found || !sameType(ty, other) {
				return false
			}
		}
		return true
	case a.IsTupleType() && b.IsTupleType():
		x := a.TupleElementTypes()
		y := b.TupleElementTypes()
		return len(x) == len(y) && (len(x) == 0 || &x[0] == &y[0] || slices.EqualFunc(x, y, sameType))
	case a.IsListType() && b.IsListType(), a.IsMapType() && b.IsMapType(), a.IsSetType() && b.IsSetType():
		return sameType(a.ElementType(), b.ElementType())
	}
	return a.Equals(b)
}
