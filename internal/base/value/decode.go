package value

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// FromJSON reads what AppendJSON writes, as cty/json's Unmarshal does.
// Attributes that are missing are null.
func FromJSON(data []byte, ty cty.Type) (cty.Value, error) {
	return decodeWith(data, func(d *decoder) (cty.Value, error) { return d.value(ty) })
}

func decodeWith[T any](data []byte, read func(*decoder) (T, error)) (T, error) {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	d.Reset(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return read(d)
}

type decoder struct {
	jsontext.Decoder
	// lastLarge is the last large value of any type. An object often has it twice, as may the next of its block.
	lastLarge typedText
}

type typedText struct {
	text  []byte
	value cty.Value
}

// largeText is the length from which a value is worth comparing with the last.
const largeText = 1024

func (d *decoder) value(ty cty.Type) (cty.Value, error) {
	tok, err := d.ReadToken()
	if err != nil {
		return cty.NilVal, err
	}
	switch kind := tok.Kind(); {
	case d.StackDepth() > 2*MaxDepth: // which leaves room for the object around a value at the limit
		return cty.NilVal, ErrDepth
	case kind == 'n':
		return cty.NullVal(ty), nil
	case kind == '{' && ty == cty.DynamicPseudoType:
		return d.dynamic()
	case kind == '{' && (ty.IsObjectType() || ty.IsMapType()):
		return d.mapping(ty)
	case kind == '[' && (ty.IsListType() || ty.IsSetType() || ty.IsTupleType()):
		return d.sequence(ty)
	case kind == '{' || kind == '[':
	case ty == cty.String:
		return cty.StringVal(tok.String()), nil
	case ty == cty.Number && (kind == '0' || kind == '"'):
		text := tok.String()
		if i, err := strconv.ParseInt(text, 10, 64); err == nil && i != 0 {
			// The precision is that of ParseNumberVal, which arithmetic inherits.
			return cty.NumberVal(new(big.Float).SetPrec(512).SetInt64(i)), nil
		}
		return ParseNumber(text)
	case ty == cty.Bool && kind == '"':
		return convert.Convert(cty.StringVal(tok.String()), ty)
	case ty == cty.Bool && kind != '0':
		return cty.BoolVal(tok.Bool()), nil
	}
	return cty.NilVal, fmt.Errorf("%s is required", ty.FriendlyName())
}

// members calls read with the name of each member of the open object, then closes it.
func (d *decoder) members(read func(name string) error) error {
	for {
		tok, err := d.ReadToken()
		if err != nil || tok.Kind() == '}' {
			return err
		}
		if err := read(tok.String()); err != nil {
			return err
		}
	}
}

func (d *decoder) mapping(ty cty.Type) (cty.Value, error) {
	attrs := map[string]cty.Value{}
	if ty.IsObjectType() {
		attrs = make(map[string]cty.Value, len(ty.AttributeTypes()))
	}
	err := d.members(func(name string) (err error) {
		ety := typeOf(ty, name)
		if ety == cty.NilType {
			return fmt.Errorf("unsupported attribute %q", name)
		}
		attrs[name], err = d.value(ety)
		if err != nil {
			return within(keyStep(ty, name), err)
		}
		return nil
	})
	switch {
	case err != nil:
		return cty.NilVal, err
	case ty.IsObjectType():
		return completeObject(attrs, ty), nil
	case len(attrs) == 0:
		return cty.MapValEmpty(ty.ElementType()), nil
	case !cty.CanMapVal(attrs):
		return cty.NilVal, errMixed
	}
	return cty.MapVal(attrs), nil
}

// completeObject shares ty with the result where it can, to spare a map for each object.
func completeObject(attrs map[string]cty.Value, ty cty.Type) cty.Value {
	exact := len(ty.OptionalAttributes()) == 0
	raw := make(map[string]any, len(ty.AttributeTypes()))
	for name, aty := range ty.AttributeTypes() {
		v, ok := attrs[name]
		if !ok {
			v = cty.NullVal(aty)
			attrs[name] = v
		}
		exact = exact && v.Type().Equals(aty)
		raw[name] = payload(v)
	}
	if exact {
		return assemble(ty, raw)
	}
	return Object(attrs)
}

var errMixed = errors.New("the elements of a collection must have one type")

func (d *decoder) sequence(ty cty.Type) (cty.Value, error) {
	var elems []cty.Value
	for i := 0; d.PeekKind() != ']'; i++ {
		if ty.IsTupleType() && i == ty.Length() {
			return cty.NilVal, fmt.Errorf("a tuple of %d elements is required", ty.Length())
		}
		e, err := d.value(typeAt(ty, i))
		if err != nil {
			return cty.NilVal, within(cty.IndexStep{Key: cty.NumberIntVal(int64(i))}, err)
		}
		elems = append(elems, e)
	}
	switch _, err := d.ReadToken(); {
	case err != nil:
		return cty.NilVal, err
	case ty.IsTupleType() && len(elems) != ty.Length():
		return cty.NilVal, fmt.Errorf("a tuple of %d elements is required", ty.Length())
	case ty.IsTupleType():
		return cty.TupleVal(elems), nil
	case len(elems) == 0 && ty.IsSetType():
		return cty.SetValEmpty(ty.ElementType()), nil
	case len(elems) == 0:
		return cty.ListValEmpty(ty.ElementType()), nil
	case !cty.CanListVal(elems):
		return cty.NilVal, errMixed
	case ty.IsSetType():
		return SetOf(elems), nil
	}
	return cty.ListVal(elems), nil
}

// dynamic keeps the value as text at first, because its type comes after it.
func (d *decoder) dynamic() (cty.Value, error) {
	var ty cty.Type
	var text jsontext.Value
	err := d.members(func(name string) (err error) {
		switch name {
		case "type":
			ty, err = d.typ()
		case "value":
			text, err = d.ReadValue()
			text = text.Clone()
		default:
			err = fmt.Errorf("unexpected key %q beside a value and its type", name)
		}
		return err
	})
	if err != nil {
		return cty.NilVal, err
	}
	if ty == cty.NilType || text == nil {
		return cty.NilVal, errors.New(`a value of any type needs the keys "value" and "type"`)
	}
	if last := d.lastLarge; bytes.Equal(text, last.text) && last.value.Type().Equals(ty) {
		return last.value, nil
	}
	v, err := FromJSON(text, ty)
	if err == nil && len(text) >= largeText && !ty.HasDynamicTypes() {
		d.lastLarge = typedText{text, v}
	}
	return v, err
}

var (
	errType     = errors.New("invalid description of a type")
	primitives  = map[string]cty.Type{"string": cty.String, "number": cty.Number, "bool": cty.Bool, "dynamic": cty.DynamicPseudoType}
	collections = map[string]func(cty.Type) cty.Type{"list": cty.List, "set": cty.Set, "map": cty.Map}
)

// typ reads a type in one pass; cty reads it again at each level of nesting.
func (d *decoder) typ() (ty cty.Type, err error) {
	tok, err := d.ReadToken()
	nested := err == nil && tok.Kind() == '['
	if nested {
		tok, err = d.ReadToken()
	}
	if err != nil {
		return ty, err
	}
	name := tok.String()
	if !nested {
		if ty, ok := primitives[name]; ok {
			return ty, nil
		}
		return ty, errType
	}
	switch collection := collections[name]; {
	case collection != nil:
		ty, err = d.typ()
		ty = collection(ty)
	case name == "tuple" && d.took('['):
		var etys []cty.Type
		for err == nil && !d.took(']') {
			ty, err = d.typ()
			etys = append(etys, ty)
		}
		ty = cty.Tuple(etys)
	case name == "object" && d.took('{'):
		atys := map[string]cty.Type{}
		err = d.members(func(name string) (err error) {
			atys[name], err = d.typ()
			return err
		})
		if err == nil && d.PeekKind() == '[' {
			err = d.SkipValue() // the names of optional attributes mean nothing in a value
		}
		ty = cty.Object(atys)
	default:
		return ty, errType
	}
	if err == nil && !d.took(']') {
		err = errType
	}
	return ty, err
}

func (d *decoder) took(kind jsontext.Kind) bool {
	if d.PeekKind() != kind {
		return false
	}
	_, err := d.ReadToken()
	return err == nil
}
