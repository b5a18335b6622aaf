package funcs

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
)

// The functions here answer the usual calls of some library functions, which
// sort every set and map argument several times over. Other calls go to next.

// setOperation keeps an element if keep says so, given whether the first set
// holds it and how many of all the sets do.
func setOperation(keep func(inFirst bool, holders, sets int) bool) func([]cty.Value, impl) (cty.Value, error) {
	return func(args []cty.Value, next impl) (cty.Value, error) {
		var typed []cty.Value
		for _, arg := range args {
			if !value.Known(arg) {
				return next(args)
			}
			if !arg.Type().Equals(cty.Set(cty.DynamicPseudoType)) {
				typed = append(typed, arg)
			}
		}
		ty := value.Unify(typed)
		if ty == cty.NilType || ty.HasDynamicTypes() {
			return next(args)
		}
		type member struct {
			v       cty.Value
			inFirst bool
			holders int
		}
		members := map[string]*member{}
		var order []*member
		plain, marks := unmarkAll(args)
		for i, arg := range plain {
			set, err := value.Convert(arg, ty)
			if err != nil {
				return next(args)
			}
			for v := range value.Unordered(set) {
				key := value.Fingerprint(v)
				if members[key] == nil {
					members[key] = &member{v: v, inFirst: i == 0}
					order = append(order, members[key])
				}
				members[key].holders++
			}
		}
		var kept []cty.Value
		for _, m := range order {
			if keep(m.inFirst, m.holders, len(args)) {
				kept = append(kept, m.v)
			}
		}
		if len(kept) == 0 {
			return cty.SetValEmpty(ty.ElementType()).WithMarks(marks...), nil
		}
		return value.SetOf(kept).WithMarks(marks...), nil
	}
}

func inAny(bool, int, int) bool                     { return true }
func inAll(_ bool, holders, sets int) bool          { return holders == sets }
func onlyInFirst(inFirst bool, holders, _ int) bool { return inFirst && holders == 1 }

func mergeObjects(args []cty.Value, next impl) (cty.Value, error) {
	attrs := map[string]cty.Value{}
	for _, arg := range args {
		if !arg.Type().IsObjectType() || arg.IsMarked() || arg.IsNull() || !arg.IsKnown() {
			return next(args)
		}
		for name := range arg.Type().AttributeTypes() {
			attrs[name] = arg.GetAttr(name)
		}
	}
	return cty.ObjectVal(attrs), nil
}

func containsPrimitive(args []cty.Value, next impl) (cty.Value, error) {
	if args[1].IsNull() {
		// The library gives an unknown for a null of no type, and all nulls are equal.
		args = []cty.Value{args[0], cty.NullVal(cty.String).WithSameMarks(args[1])}
	}
	if !value.Listed(args[0].Type()) || !args[1].Type().IsPrimitiveType() || !value.Known(args[0]) || !args[1].IsKnown() {
		return next(args)
	}
	args, marks := unmarkAll(args)
	if isText(args[1]) {
		return cty.BoolVal(value.Position(args[0], args[1].AsString()) >= 0).WithMarks(marks...), nil
	}
	for v := range value.Unordered(args[0]) {
		if value.Equal(v, args[1]) {
			return cty.True.WithMarks(marks...), nil
		}
	}
	return cty.False.WithMarks(marks...), nil
}

func isText(v cty.Value) bool { return v.Type() == cty.String && !v.IsNull() }

// concatLists finds the type of the result among the distinct types alone. The library compares each list with every other.
func concatLists(args []cty.Value, next impl) (cty.Value, error) {
	if slices.ContainsFunc(args, func(list cty.Value) bool { return !list.Type().IsListType() }) {
		return next(args)
	}
	ty := value.Unify(args)
	if ty == cty.NilType || ty.HasDynamicTypes() {
		return next(args)
	}
	var all []cty.Value
	var marks []cty.ValueMarks
	known := true
	for _, arg := range args {
		list, err := value.Convert(arg, ty)
		if err != nil {
			return next(args)
		}
		list, own := list.Unmark()
		if own != nil {
			marks = append(marks, own)
		}
		known = known && list.IsKnown()
		if known {
			all = append(all, list.AsValueSlice()...)
		}
	}
	if !known && slices.ContainsFunc(args, value.Marked) {
		return next(args) // which knows where the marks go
	}
	if !known {
		return unknown(ty), nil
	}
	return listOf(all, ty.ElementType()).WithMarks(marks...), nil
}

// isPlainList reports whether a value is a list or tuple whose length can be taken as it stands.
func isPlainList(v cty.Value) bool {
	return (v.Type().IsListType() || v.Type().IsTupleType()) && !v.IsMarked() && v.IsKnown() && !v.IsNull()
}

// sliceList reads only the elements that it keeps.
func sliceList(args []cty.Value, next impl) (cty.Value, error) {
	list := args[0]
	if !isPlainList(list) || slices.ContainsFunc(args[1:], func(n cty.Value) bool { return n.IsMarked() || !n.IsKnown() }) {
		return next(args)
	}
	from, badFrom := intArg(args, 1)
	to, badTo := intArg(args, 2)
	if badFrom != nil || badTo != nil || from < 0 || from > to || to > list.LengthInt() {
		return next(args)
	}
	kept := make([]cty.Value, to-from)
	for i := range kept {
		kept[i] = list.Index(cty.NumberIntVal(int64(from + i)))
	}
	if list.Type().IsTupleType() {
		return cty.TupleVal(kept), nil
	}
	return listOf(kept, list.Type().ElementType()), nil
}

// coalesceLists reads no elements.
func coalesceLists(args []cty.Value, next impl) (cty.Value, error) {
	unusual := slices.ContainsFunc(args, func(list cty.Value) bool { return !isPlainList(list) || value.Marked(list) })
	first := slices.IndexFunc(args, func(list cty.Value) bool { return !unusual && list.LengthInt() > 0 })
	if first < 0 {
		return next(args)
	}
	return args[first], nil
}
