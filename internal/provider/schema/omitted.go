package schema

import (
	"bytes"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
)

// layoutFor spares the rules a look at the Omitted block where none of some objects has it.
func (b *Block) layoutFor(objects ...cty.Value) *layout {
	l := b.layout()
	if l.short == nil {
		return l
	}
	for _, object := range objects {
		if present(object) && object.Type().IsObjectType() && object.Type().HasAttribute(b.Omitted) {
			return l
		}
	}
	return l.short
}

// TypeOf is the type by which to encode an object of the block.
func (b *Block) TypeOf(object cty.Value) cty.Type { return b.layoutFor(object).ty }

// FromJSON decodes an object as state holds it.
func (b *Block) FromJSON(data []byte) (cty.Value, error) {
	l := b.layout()
	if b.Omitted == "" {
		return value.FromJSON(data, l.ty)
	}
	if !bytes.Contains(data, []byte(b.Omitted)) {
		return value.FromJSON(data, l.short.ty)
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
