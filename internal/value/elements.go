package value

import (
	"bytes"
	"iter"
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"
)

// Elements yields the keys and values of a known, unmarked collection in cty's order.
func Elements(v cty.Value) iter.Seq2[cty.Value, cty.Value] {
	if !v.Type().IsSetType() {
		return v.Elements()
	}
	return func(yield func(cty.Value, cty.Value) bool) {
		for _, e := range sortedSet(v) {
			if !yield(e, e) {
				return
			}
		}
	}
}

// sortedSet puts a set in cty's order, which users see and state stores. cty works out the sort keys of both sides
// anew for each comparison; this works out each once. TestSetOrder holds the two together.
func sortedSet(v cty.Value) []cty.Value {
	ety := v.Type().ElementType()
	if v.LengthInt() < 2 || ety == cty.Number || ety == cty.Bool || !Known(v) {
		return v.AsValueSlice()
	}
	type keyed struct {
		key     []byte
		element cty.Value
	}
	var keys []byte
	sorted := make([]keyed, 0, v.LengthInt())
	for e := range Unordered(v) {
		start := len(keys)
		switch {
		case e.IsNull():
			return v.AsValueSlice()
		case ety == cty.String:
			keys = append(keys, e.AsString()...)
		default:
			keys = appendSortKey(keys, e)
		}
		sorted = append(sorted, keyed{keys[start:], e})
	}
	// Elements with one key share a bucket, and a stable sort leaves them in its order, as cty does.
	slices.SortStableFunc(sorted, func(a, b keyed) int { return bytes.Compare(a.key, b.key) })
	elements := make([]cty.Value, len(sorted))
	for i, k := range sorted {
		elements[i] = k.element
	}
	return elements
}

func appendSortKey(key []byte, v cty.Value) []byte {
	brackets := "<>"
	switch ty := v.Type(); {
	case v.IsNull():
		return append(key, '~')
	case ty == cty.String:
		return strconv.AppendQuote(key, v.AsString())
	case ty == cty.Number:
		return append(key, v.AsBigFloat().String()...)
	case ty == cty.Bool && v.True():
		return append(key, 'T')
	case ty == cty.Bool:
		return append(key, 'F')
	case ty.IsMapType():
		brackets = "{}"
	case ty.IsCollectionType():
		brackets = "[]"
	}
	key = append(key, brackets[0])
	for _, e := range AppendEntries(nil, v) {
		if v.Type().IsMapType() {
			key = append(strconv.AppendQuote(key, e.Key), ':')
		}
		key = append(appendSortKey(key, e.Value), ';')
	}
	return append(key, brackets[1])
}

// largeSet is the size from which sorting a set tells.
const largeSet = 16

// SetsAsLists gives the value and its declared type with lists in place of sets, if it has a large one. Formats that write
// both as arrays then need not have cty sort it. What is declared dynamic stays as it is, since its type is written too.
func SetsAsLists(v cty.Value, declared cty.Type) (cty.Value, cty.Type) {
	if !hasLargeSet(v) {
		return v, declared
	}
	return listed(v, declared), listedType(declared, declared)
}

func hasLargeSet(v cty.Value) bool {
	return v.Type().IsSetType() && v.IsKnown() && !v.IsNull() && v.LengthInt() >= largeSet || anyChild(v, hasLargeSet)
}

func listed(v cty.Value, declared cty.Type) cty.Value {
	ty := listedType(v.Type(), declared)
	if declared == cty.DynamicPseudoType || !v.IsKnown() || v.IsNull() || !Keyed(ty) && !Listed(ty) {
		return assemble(ty, payload(v))
	}
	entries := AppendEntries(nil, v)
	for i, e := range entries {
		if Keyed(ty) {
			entries[i].Value = listed(e.Value, typeOf(declared, e.Key))
		} else {
			entries[i].Value = listed(e.Value, typeAt(declared, i))
		}
	}
	return FromEntries(ty, entries)
}

func listedType(ty, declared cty.Type) cty.Type {
	switch {
	case declared == cty.DynamicPseudoType:
		return ty
	case ty.IsSetType() || ty.IsListType():
		return cty.List(listedType(ty.ElementType(), declared.ElementType()))
	case ty.IsMapType():
		return cty.Map(listedType(ty.ElementType(), declared.ElementType()))
	case ty.IsObjectType():
		attributes := make(map[string]cty.Type, len(ty.AttributeTypes()))
		for name, attribute := range ty.AttributeTypes() {
			attributes[name] = listedType(attribute, typeOf(declared, name))
		}
		return cty.Object(attributes)
	case ty.IsTupleType():
		elements := make([]cty.Type, ty.Length())
		for i := range elements {
			elements[i] = listedType(typeAt(ty, i), typeAt(declared, i))
		}
		return cty.Tuple(elements)
	}
	return ty
}
