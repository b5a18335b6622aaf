package planfile

import (
	"maps"
	"math/big"
	"slices"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"

	"github.com/loam-iac/loam/internal/base/value"
)

// shape is a type, ready for walking. A value is its shape and then its parts, which repeat neither types nor attribute names.
type shape struct {
	ty cty.Type
	// names are an object's attributes, sorted. Children has one shape for a collection, and one for each part otherwise.
	names    []string
	children []*shape
}

func shapeOf(ty cty.Type) *shape {
	s := &shape{ty: ty}
	switch {
	case ty.IsCollectionType():
		s.children = []*shape{shapeOf(ty.ElementType())}
	case ty.IsObjectType():
		s.names = slices.Sorted(maps.Keys(ty.AttributeTypes()))
		for _, name := range s.names {
			s.children = append(s.children, shapeOf(ty.AttributeType(name)))
		}
	case ty.IsTupleType():
		for _, element := range ty.TupleElementTypes() {
			s.children = append(s.children, shapeOf(element))
		}
	}
	return s
}

// Each part of a value starts with one of these.
const (
	tagNull uint8 = iota
	tagUnknown
	tagNotNull // unknown, with no other refinement
	tagRefined // unknown, in cty's MessagePack
	tagSensitive
	tagFalse
	tagTrue
	tagString
	tagInteger
	tagNumber
	tagParts
	tagRepeated // the number of an earlier part
)

// maxDigits bounds the exponent and precision of a number, in bits, since printing it takes time in proportion.
const maxDigits = 1 << 24

func (c *codec) value(v *cty.Value) {
	there := *v != cty.NilVal
	c.flags(&there)
	if !there {
		return
	}
	var s *shape
	if !c.reading {
		s = c.shapeFor(v.Type())
	}
	shared(c, &c.shapes, &s, (*codec).shape)
	if c.reading {
		*v = c.readPart(s)
	} else {
		c.writePart(s, *v)
	}
}

// shapeFor tries the last few types first: neighbouring changes are mostly of one type.
func (c *codec) shapeFor(ty cty.Type) *shape {
	for _, s := range c.recent {
		if s != nil && s.ty.Equals(ty) {
			return s
		}
	}
	key := string(value.AppendJSONType(nil, ty))
	s := c.shapesByType[key]
	if s == nil {
		s = shapeOf(ty)
		c.shapesByType[key] = s
	}
	copy(c.recent[1:], c.recent[:])
	c.recent[0] = s
	return s
}

func (c *codec) shape(s **shape) {
	var data []byte
	if !c.reading {
		data = value.AppendJSONType(nil, (*s).ty)
	}
	c.bytes(&data)
	if c.reading {
		ty, err := ctyjson.UnmarshalType(data)
		if err != nil {
			c.fail("a type cannot be read")
			ty = cty.DynamicPseudoType
		}
		*s = shapeOf(ty.WithoutOptionalAttributesDeep())
	}
}

func (c *codec) writePart(s *shape, v cty.Value) {
	if v.IsMarked() {
		if v.HasMark(value.Ephemeral) {
			c.fail("an ephemeral value cannot be saved")
			return
		}
		c.buf = append(c.buf, tagSensitive)
		v, _ = v.Unmark()
	}
	c.writeOnce(s, v)
}

func (c *codec) writePlain(s *shape, v cty.Value) {
	switch ty := s.ty; {
	case !v.IsKnown():
		c.writeUnknown(v)
	case v.IsNull():
		c.buf = append(c.buf, tagNull)
	case ty == cty.String:
		c.buf = append(c.buf, tagString)
		text := v.AsString()
		c.text(&text)
	case ty == cty.Bool && v.True():
		c.buf = append(c.buf, tagTrue)
	case ty == cty.Bool:
		c.buf = append(c.buf, tagFalse)
	case ty == cty.Number:
		c.writeNumber(v.AsBigFloat())
	case ty.IsObjectType():
		c.buf = append(c.buf, tagParts)
		for i, name := range s.names {
			c.writePart(s.children[i], v.GetAttr(name))
		}
	case ty.IsSetType():
		c.buf = append(c.buf, tagParts)
		c.length(v.LengthInt())
		for e := range value.Unordered(v) {
			c.writePart(s.children[0], e)
		}
	case ty.IsCapsuleType():
		c.fail("a value of type " + ty.FriendlyName() + " cannot be saved")
	default:
		c.buf = append(c.buf, tagParts)
		start := len(c.entries)
		c.entries = value.AppendEntries(c.entries, v)
		if ty.IsCollectionType() {
			c.length(len(c.entries) - start)
		}
		for i, e := range c.entries[start:] {
			if ty.IsMapType() {
				c.text(&e.Key)
			}
			c.writePart(s.children[i%len(s.children)], e.Value)
		}
		c.entries = c.entries[:start]
	}
}

func (c *codec) writeUnknown(v cty.Value) {
	switch plain := cty.UnknownVal(v.Type()); {
	case v.RawEquals(plain):
		c.buf = append(c.buf, tagUnknown)
	case v.RawEquals(plain.RefineNotNull()):
		c.buf = append(c.buf, tagNotNull)
	default:
		data, err := msgpack.Marshal(v, v.Type())
		if err != nil {
			c.fail(err.Error())
		}
		c.buf = append(c.buf, tagRefined)
		c.bytes(&data)
	}
}

func (c *codec) writeNumber(f *big.Float) {
	if n, accuracy := f.Int64(); accuracy == big.Exact && 0 <= n && n < 1<<53 {
		c.buf = append(c.buf, tagInteger)
		number(c, &n)
		return
	}
	// This form keeps the precision, on which the printed digits depend.
	data, err := f.GobEncode()
	if err != nil {
		c.fail(err.Error())
	}
	c.buf = append(c.buf, tagNumber)
	c.bytes(&data)
}

func (c *codec) readPart(s *shape) cty.Value {
	var tag uint8
	number(c, &tag)
	if tag != tagSensitive {
		return c.readOnce(s, tag)
	}
	number(c, &tag)
	return c.readOnce(s, tag).Mark(value.Sensitive)
}

func (c *codec) readPlain(s *shape, tag uint8) cty.Value {
	var data []byte
	switch ty := s.ty; {
	case tag == tagNull:
		return cty.NullVal(ty)
	case tag == tagUnknown:
		return cty.UnknownVal(ty)
	case tag == tagNotNull:
		return cty.UnknownVal(ty).RefineNotNull()
	case tag == tagRefined:
		c.bytes(&data)
		if v, err := msgpack.Unmarshal(data, ty); err == nil && v.Type().Equals(ty) {
			return v
		}
	case ty == cty.Bool && (tag == tagFalse || tag == tagTrue):
		return cty.BoolVal(tag == tagTrue)
	case ty == cty.String && tag == tagString:
		c.bytes(&data)
		return cty.StringVal(string(data))
	case ty == cty.Number && tag == tagInteger:
		var n int64
		number(c, &n)
		return cty.NumberIntVal(n)
	case ty == cty.Number && tag == tagNumber:
		c.bytes(&data)
		if f := new(big.Float); f.GobDecode(data) == nil && f.Prec() < maxDigits && max(f.MantExp(nil), -f.MantExp(nil)) < maxDigits {
			return cty.NumberVal(f)
		}
	case tag == tagParts && (value.Keyed(ty) || value.Listed(ty)):
		return c.readParts(s)
	}
	c.fail("a value does not fit its type")
	return cty.NullVal(s.ty)
}

func (c *codec) readParts(s *shape) cty.Value {
	start := len(c.entries)
	n := len(s.children)
	if s.ty.IsCollectionType() {
		n = c.length(0)
	}
	for i := 0; i < n && c.err == nil; i++ {
		var e value.Entry
		if s.ty.IsMapType() {
			c.text(&e.Key)
		} else if s.names != nil {
			e.Key = s.names[i]
		}
		e.Value = c.readPart(s.children[i%len(s.children)])
		c.entries = append(c.entries, e)
	}
	entries := c.entries[start:]
	c.entries = c.entries[:start]
	if c.err != nil {
		return cty.NullVal(s.ty)
	}
	return value.FromEntries(s.ty, entries)
}

func (c *codec) path(p *cty.Path) {
	list(c, p, func(c *codec, step *cty.PathStep) {
		attr, isAttr := (*step).(cty.GetAttrStep)
		index, _ := (*step).(cty.IndexStep)
		c.flags(&isAttr)
		if isAttr {
			name(c, &attr.Name)
		} else {
			c.present(&index.Key)
		}
		if c.reading && isAttr {
			*step = attr
		} else if c.reading {
			*step = index
		}
	})
}

// present is a value that cannot be cty.NilVal once it is read.
func (c *codec) present(v *cty.Value) {
	c.value(v)
	if c.reading && *v == cty.NilVal {
		*v = cty.NullVal(cty.DynamicPseudoType)
	}
}
