package funcs

import (
	"errors"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/loam-iac/loam/internal/base/value"
)

func collectionDefs() []def {
	anyList := cty.List(cty.DynamicPseudoType)
	bools := param("list", cty.List(cty.Bool))
	groups := cty.Map(cty.List(cty.String))
	return []def{
		strict("alltrue", "Tells whether every element of a list is true.", cty.Bool, allTrue, bools),
		strict("anytrue", "Tells whether some element of a list is true.", cty.Bool, anyTrue, bools),
		lib("chunklist", "Cuts a list into lists of a given size.", stdlib.ChunklistFunc),
		direct(
			"coalesce",
			"Picks the first argument that is neither null nor an empty string.",
			cty.DynamicPseudoType,
			coalesce,
		).variadic(anyValue("vals")),
		lib("coalescelist", "Picks the first list that has elements.", stdlib.CoalesceListFunc).with(coalesceLists),
		lib("compact", "Drops nulls and empty strings from a list.", stdlib.CompactFunc),
		lib("concat", "Joins lists end to end.", stdlib.ConcatFunc).with(concatLists).foreseeingElements(concatenatedSize),
		lib("contains", "Tells whether a list or set holds a value.", stdlib.ContainsFunc).with(containsPrimitive),
		lib("distinct", "Drops repeated elements from a list, keeping the first of each.", stdlib.DistinctFunc).with(distinct),
		lib("flatten", "Replaces nested lists with their elements.", stdlib.FlattenFunc).foreseeingElements(flattenedSize),
		strict("index", "Finds the position of a value in a list.", cty.DynamicPseudoType, index, dyn("list"), dyn("value")).with(numeric),
		lib("keys", "Lists the keys of a map in order.", stdlib.KeysFunc),
		direct("matchkeys", "Keeps the values whose key, at the same position, is in a search list.", anyList, matchKeys,
			param("values", anyList), param("keys", anyList), param("searchset", anyList)),
		lib("merge", "Combines maps; the last one to have a key supplies its value.", stdlib.MergeFunc).with(mergeObjects),
		direct("one", "Gives the only element of a collection, or null if it is empty.", cty.DynamicPseudoType, one, dyn("list")),
		lib("range", "Lists numbers from a start towards a limit, by a step.", stdlib.RangeFunc),
		lib("reverse", "Turns a list back to front.", stdlib.ReverseListFunc),
		lib("setintersection", "Keeps the elements that all the sets share.", stdlib.SetIntersectionFunc).with(setOperation(inAll)),
		lib(
			"setproduct",
			"Lists every way to take one element from each collection.",
			stdlib.SetProductFunc,
		).with(tuplesAsLists).foreseeingElements(productSize),
		lib("setsubtract", "Keeps the elements of one set that another lacks.", stdlib.SetSubtractFunc).with(setOperation(onlyInFirst)),
		lib("setunion", "Gathers the elements of several sets into one.", stdlib.SetUnionFunc).with(setOperation(inAny)),
		lib("slice", "Takes the part of a list from one index up to another.", stdlib.SliceFunc).with(sliceList),
		lib("sort", "Orders strings by code point.", stdlib.SortFunc),
		strict("sum", "Adds up the numbers of a list or set.", cty.DynamicPseudoType, sum, dyn("list")).with(numeric),
		strict("transpose", "Swaps the keys and the values of a map of lists of strings.", groups, transpose, param("values", groups)),
		lib("values", "Lists the values of a map in the order of its keys.", stdlib.ValuesFunc),
		lib("zipmap", "Pairs a list of keys with a list of values.", stdlib.ZipmapFunc),
	}
}

// numeric types the unknown result of a function whose published signature, like the peers', does not say that it is a number.
func numeric(args []cty.Value, next impl) (cty.Value, error) {
	v, err := next(args)
	if err == nil && !v.IsKnown() {
		v = unknown(cty.Number).WithSameMarks(v)
	}
	return v, err
}

func allTrue(args []cty.Value) (cty.Value, error) {
	for _, v := range args[0].AsValueSlice() {
		if !v.IsKnown() {
			return unknown(cty.Bool), nil
		}
		if v.IsNull() || v.False() {
			return cty.False, nil
		}
	}
	return cty.True, nil
}

func anyTrue(args []cty.Value) (cty.Value, error) {
	result := cty.False
	for _, v := range args[0].AsValueSlice() {
		if !v.IsKnown() {
			result = unknown(cty.Bool)
		} else if !v.IsNull() && v.True() {
			return cty.True, nil
		}
	}
	return result, nil
}

func coalesce(args []cty.Value) (cty.Value, error) {
	args, marks := unmarkAll(args)
	ty := commonType(args)
	if ty == cty.NilType {
		return cty.NilVal, errors.New("it needs arguments that convert to one type")
	}
	for i, arg := range args {
		v, err := value.Convert(arg, ty)
		switch {
		case err != nil:
			return badArg(i, "it cannot be converted to %s", ty.FriendlyName())
		case !v.IsKnown():
			return unknown(ty).WithMarks(marks...), nil
		case !v.IsNull() && !v.RawEquals(cty.StringVal("")):
			return v.WithMarks(marks...), nil
		}
	}
	return cty.NilVal, errors.New("every argument is null or an empty string")
}

// commonType spares cty tuples of different lengths, which it unifies as lists in quadratic time.
func commonType(args []cty.Value) cty.Type {
	var elems []cty.Value
	ragged := false
	for _, arg := range args {
		if !arg.Type().IsTupleType() {
			return value.Unify(args)
		}
		ragged = ragged || arg.Type().Length() != args[0].Type().Length()
		for _, ety := range arg.Type().TupleElementTypes() {
			elems = append(elems, cty.NullVal(ety))
		}
	}
	if ragged {
		if ety := value.Unify(elems); ety != cty.NilType && !ety.HasDynamicTypes() {
			return cty.List(ety)
		}
	}
	return value.Unify(args)
}

func distinct(args []cty.Value, next impl) (cty.Value, error) {
	if !value.Known(args[0]) {
		return next(args)
	}
	args, marks := unmarkAll(args)
	var seen value.Seen
	elems := slices.DeleteFunc(args[0].AsValueSlice(), func(v cty.Value) bool { return !seen.Add(v) })
	return listOf(elems, args[0].Type().ElementType()).WithMarks(marks...), nil
}

func index(args []cty.Value) (cty.Value, error) {
	if ty := args[0].Type(); !ty.IsListType() && !ty.IsTupleType() {
		return badArg(0, "a list or tuple is required, not %s", ty.FriendlyName())
	}
	if isText(args[1]) && value.Known(args[0]) {
		place := value.Position(args[0], args[1].AsString())
		if place >= 0 {
			return cty.NumberIntVal(int64(place)), nil
		}
	}
	for i, v := range args[0].AsValueSlice() {
		if same := v.Equals(args[1]); !same.IsKnown() {
			return unknown(cty.Number), nil
		} else if same.True() {
			return cty.NumberIntVal(int64(i)), nil
		}
	}
	return badArg(1, "the list does not hold this value")
}

func matchKeys(args []cty.Value) (cty.Value, error) {
	args, marks := unmarkAll(args)
	ty := value.Unify(args[1:])
	if ty == cty.NilType {
		return badArg(1, "the keys and the search list must have one type")
	}
	values := args[0]
	if values.IsKnown() && args[1].IsKnown() && values.LengthInt() != args[1].LengthInt() {
		return badArg(1, "there must be as many keys as values")
	}
	keys, keysErr := value.Convert(args[1], ty)
	search, searchErr := value.Convert(args[2], ty)
	switch {
	case keysErr != nil || searchErr != nil:
		return badArg(1, "the keys and the search list must have one type")
	case values.IsKnown() && keys.IsKnown() && search.IsKnown() && search.LengthInt() == 0:
		return cty.ListValEmpty(values.Type().ElementType()).WithMarks(marks...), nil
	case !value.Known(values) || !value.Known(keys) || !search.IsKnown():
		return unknown(values.Type()).WithMarks(marks...), nil
	}
	var wanted value.Seen
	open := false
	for _, v := range search.AsValueSlice() {
		open = !value.Known(v)
		if open {
			break
		}
		wanted.Add(v)
	}
	var kept []cty.Value
	all := values.AsValueSlice()
	for i, key := range keys.AsValueSlice() {
		if wanted.Has(key) {
			kept = append(kept, all[i])
		} else if open {
			return unknown(values.Type()).WithMarks(marks...), nil
		}
	}
	return listOf(kept, values.Type().ElementType()).WithMarks(marks...), nil
}

func one(args []cty.Value) (cty.Value, error) {
	args, marks := unmarkAll(args)
	v := args[0]
	ty := args[0].Type()
	ety := cty.DynamicPseudoType
	switch {
	case ty == cty.DynamicPseudoType:
	case !value.Listed(ty) || ty.IsTupleType() && ty.Length() > 1:
		return badArg(0, "a list, set or tuple with at most one element is required")
	case !ty.IsTupleType():
		ety = ty.ElementType()
	case ty.Length() == 1:
		ety = ty.TupleElementType(0)
	}
	switch {
	case !v.IsKnown() || !v.Length().IsKnown():
		return cty.UnknownVal(ety).WithMarks(marks...), nil
	case v.LengthInt() == 0:
		return cty.NullVal(ety).WithMarks(marks...), nil
	case v.LengthInt() == 1:
		return v.AsValueSlice()[0].WithMarks(marks...), nil
	}
	return badArg(0, "a list, set or tuple with at most one element is required")
}

func tuplesAsLists(args []cty.Value, next impl) (cty.Value, error) {
	for i, arg := range args {
		if arg.Type().IsTupleType() && arg.IsKnown() {
			if list, err := value.Convert(arg, cty.List(cty.DynamicPseudoType)); err == nil {
				args[i] = list
			}
		}
	}
	return next(args)
}

func sum(args []cty.Value) (cty.Value, error) {
	if !value.Listed(args[0].Type()) || args[0].LengthInt() == 0 {
		return badArg(0, "a list, set or tuple with at least one number is required")
	}
	if !value.Known(args[0]) {
		return unknown(cty.Number), nil
	}
	var total cty.Value
	for i, v := range args[0].AsValueSlice() {
		n, err := value.Convert(v, cty.Number)
		switch {
		case err != nil || n.IsNull():
			return badArg(0, "element %d is not a number", i)
		case i == 0:
			total = n
		case n.AsBigFloat().IsInf() && n.Negate().RawEquals(total):
			return badArg(0, "opposite infinities have no sum")
		default:
			total = total.Add(n)
		}
	}
	return total, nil
}

func transpose(args []cty.Value) (cty.Value, error) {
	if !value.Known(args[0]) {
		return unknown(args[0].Type()), nil
	}
	groups := map[string][]cty.Value{}
	for key, list := range args[0].Elements() {
		if list.IsNull() {
			return badArg(0, "the list at %q is null", key.AsString())
		}
		for _, v := range list.AsValueSlice() {
			if v.IsNull() {
				return badArg(0, "the list at %q holds a null", key.AsString())
			}
			groups[v.AsString()] = append(groups[v.AsString()], key)
		}
	}
	if len(groups) == 0 {
		return cty.MapValEmpty(cty.List(cty.String)), nil
	}
	out := make(map[string]cty.Value, len(groups))
	for name, keys := range groups {
		out[name] = cty.ListVal(keys)
	}
	return cty.MapVal(out), nil
}
