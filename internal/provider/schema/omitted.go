package schema

import (
	"bytes"
	"maps"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
)

// without is an object type less one attribute.
func without(ty cty.Type, name string) cty.Type {
	types := maps.Clone(ty.AttributeTypes())
	delete(types, name)
	return cty.Object(types)
}

// TypeOf is the type by which to encode an object of the block.
func (b *Block) TypeOf(object cty.Value) cty.Type {
	l := b.layout()
	if b.Omitted != "" && object.Type().IsObjectType() && !object.Type().HasAttribute(b.Omitted) {
		return l.short
	}
	return l.ty
}

// FromJSON decodes an object as state holds it.
func (b *Block) FromJSON(data []byte) (cty.Value, error) {
	l := b.layout()
	if b.Omitted == "" {
		return value.FromJSON(data, l.ty)
	}
	if !bytes.Contains(data, []byte(b.Omitted)) {
		return value.FromJSON(data, l.short)
	}
	object, err := value.FromJSON(data, l.ty)
	if err != nil {
		return object, err
	}
	return b.Trim(object), nil
}

// Trim takes the Omitted block from an object in which it is null.
func (b *Block) Trim(object cty.Value) cty.Value {
	if b.Omitted == "" || !present(object) || !object.Type().HasAttribute(b.Omitted) || !object.GetAttr(b.Omitted).IsNull() {
		return object
	}
	attrs := object.AsValueMap()
	delete(attrs, b.Omitted)
	return value.Object(attrs)
}

// Untrim gives an object that lacks the Omitted block a null for it.
func (b *Block) Untrim(object cty.Value) cty.Value {
	if b.Omitted == "" || !present(object) || object.Type().HasAttribute(b.Omitted) {
		return object
	}
	attrs := object.AsValueMap()
	attrs[b.Omitted] = b.Empty().GetAttr(b.Omitted)
	return value.Object(attrs)
}
