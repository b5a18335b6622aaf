package value

import (
	"errors"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// Convert gives the result of convert.Convert. cty compares the type of each
// element with that of every other; this compares only the distinct types.
// Whatever is unusual, and every error but a LimitError, is left to cty.
func Convert(v cty.Value, ty cty.Type) (cty.Value, error) {
	if sameType(v.Type(), ty) || v.Type().Equals(ty.WithoutOptionalAttributesDeep()) {
		return v, nil
	}
	var c converter
	return c.part(v, ty)
}

// converter remembers a limit that was passed, which is the one error that cty would not find again.
type converter struct{ past error }

func (c *converter) part(v cty.Value, ty cty.Type) (cty.Value, error) {
	if ty == cty.DynamicPseudoType || v.Type().Equals(ty) {
		return v, nil
	}
	if !ty.IsPrimitiveType() && v.IsKnown() && !v.IsNull() {
		plain, marks := v.Unmark()
		if out, ok := c.children(plain, ty); ok {
			return out.WithMarks(marks), nil
		} else if c.past != nil {
			return cty.NilVal, c.past
		}
	}
	if ty == cty.Number && HugeNumber(v) {
		c.past = ErrExponent
		return cty.NilVal, c.past
	}
	if conversion := convert.GetConversionUnsafe(v.Type(), ty); conversion != nil {
		return conversion(v)
	}
	return cty.NilVal, errors.New(convert.MismatchMessage(v.Type(), ty))
}

// plainNull drops the marks of a null, as cty does in converted sets, lists and objects.
func plainNull(v cty.Value) cty.Value {
	if v.IsNull() {
		return cty.NullVal(v.Type().WithoutOptionalAttributesDeep())
	}
	return v
}

// Unify is the type that convert.UnifyUnsafe picks for values, or cty.NilType.
func Unify(values []cty.Value) cty.Type {
	types := distinctTypes(values)
	if len(types) == 2 {
		ty, isWide := CollectionFor(types[0], types[1])
		if isWide {
			return ty
		}
	}
	ty, _ := convert.UnifyUnsafe(types)
	return ty
}

func distinctTypes(values []cty.Value) []cty.Type {
	const scanned = 16
	var types []cty.Type
	seen := map[string]bool{}
	for _, v := range values {
		ty := v.Type()
		if slices.ContainsFunc(types[:min(len(types), scanned)], func(seen cty.Type) bool { return sameType(seen, ty) }) {
			continue
		}
		if len(types) >= scanned {
			key := ty.GoString()
			if seen[key] {
				continue
			}
			seen[key] = true
		}
		types = append(types, ty)
	}
	return types
}

func (c *converter) children(v cty.Value, to cty.Type) (cty.Value, bool) {
	from := v.Type()
	switch p := payload(v).(type) {
	case []any:
		if len(p) == 0 || !to.IsListType() && !to.IsSetType() {
			break
		}
		elems := make([]cty.Value, len(p))
		for i, e := range p {
			elems[i] = assemble(typeAt(from, i), e)
		}
		if !c.elements(elems, to.ElementType(), from.IsTupleType() && to.IsListType()) {
			break
		}
		if to.IsSetType() {
			for i, e := range elems {
				elems[i] = plainNull(e)
			}
			return SetOf(elems), true
		}
		if from.IsListType() {
			for i, e := range elems {
				elems[i] = plainNull(e)
			}
		}
		return cty.ListVal(elems), true
	case map[string]any:
		if from.IsObjectType() && to.IsObjectType() {
			return c.object(v, to)
		}
		if len(p) == 0 || !to.IsMapType() {
			break
		}
		keys := sortedKeys(p)
		elems := make([]cty.Value, len(p))
		for i, k := range keys {
			elems[i] = assemble(typeOf(from, k), p[k])
		}
		ety := to.ElementType()
		if !c.elements(elems, ety, ety.IsCollectionType() || ety.IsObjectType()) {
			break
		}
		out := make(map[string]cty.Value, len(p))
		for i, k := range keys {
			out[k] = elems[i]
		}
		return cty.MapVal(out), true
	}
	return cty.NilVal, false
}

// elements converts elems in place and reports whether they now share a
// type. With reunify, results of differing types get a second chance.
func (c *converter) elements(elems []cty.Value, ety cty.Type, reunify bool) bool {
	if ety == cty.DynamicPseudoType {
		ety = Unify(elems)
		if ety == cty.NilType {
			return false
		}
	}
	for i, e := range elems {
		var err error
		elems[i], err = c.part(e, ety)
		if err != nil {
			return false
		}
	}
	return len(distinctTypes(elems)) == 1 || reunify && c.elements(elems, cty.DynamicPseudoType, false)
}

func (c *converter) object(v cty.Value, to cty.Type) (cty.Value, bool) {
	attrs := make(map[string]cty.Value, len(to.AttributeTypes()))
	for name, ty := range to.AttributeTypes() {
		switch {
		case v.Type().HasAttribute(name):
			attr, err := c.part(v.GetAttr(name), ty)
			if err != nil {
				return cty.NilVal, false
			}
			attrs[name] = plainNull(attr)
		case to.AttributeOptional(name):
			attrs[name] = cty.NullVal(ty.WithoutOptionalAttributesDeep())
		default:
			return cty.NilVal, false
		}
	}
	return cty.ObjectVal(attrs), true
}
