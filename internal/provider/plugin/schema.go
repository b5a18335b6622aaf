package plugin

import (
	"fmt"

	"github.com/zclconf/go-cty/cty"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/loam-iac/loam/internal/provider/plugin/wire"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// schemaReader converts schemas and keeps the first fault.
type schemaReader struct{ err error }

func (r *schemaReader) note(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *schemaReader) typeOf(encoded []byte) cty.Type {
	var ty cty.Type
	if err := ty.UnmarshalJSON(encoded); err != nil {
		r.note(fmt.Errorf("invalid type %q: %w", encoded, err))
		return cty.DynamicPseudoType
	}
	return ty
}

// nesting takes the mode of a block or of an attribute, which are numbered alike.
func (r *schemaReader) nesting(mode int32) schema.Nesting {
	modes := [...]schema.Nesting{schema.NestSingle, schema.NestList, schema.NestSet, schema.NestMap, schema.NestGroup}
	if mode < 1 || int(mode) > len(modes) {
		r.note(fmt.Errorf("invalid nesting mode %d", mode))
		return schema.NestSingle
	}
	return modes[mode-1]
}

func (r *schemaReader) block(w *wire.Schema_Block) *schema.Block {
	b := &schema.Block{
		Attributes: r.attributes(w.GetAttributes()),
		Blocks:     make(map[string]*schema.NestedBlock, len(w.GetBlockTypes())),
		Docs: schema.Docs{
			Description: w.GetDescription(), Markdown: w.GetDescriptionKind() == wire.StringKind_MARKDOWN,
			Deprecated: w.GetDeprecated(), DeprecationMessage: w.GetDeprecationMessage(),
		},
	}
	for _, n := range w.GetBlockTypes() {
		b.Blocks[n.TypeName] = &schema.NestedBlock{
			Block:    r.block(n.Block),
			Nesting:  r.nesting(int32(n.Nesting)),
			MinItems: int(n.MinItems),
			MaxItems: int(n.MaxItems),
			Computed: n.Block.GetComputed(),
		}
	}
	return b
}

func (r *schemaReader) attributes(all []*wire.Schema_Attribute) map[string]*schema.Attribute {
	attrs := make(map[string]*schema.Attribute, len(all))
	for _, w := range all {
		a := &schema.Attribute{
			Required: w.Required, Optional: w.Optional, Computed: w.Computed, Sensitive: w.Sensitive, WriteOnly: w.WriteOnly,
			Docs: schema.Docs{
				Description: w.Description, Markdown: w.DescriptionKind == wire.StringKind_MARKDOWN,
				Deprecated: w.Deprecated, DeprecationMessage: w.DeprecationMessage,
			},
		}
		readProtocol5(a, w.ProtoReflect().GetUnknown())
		if w.NestedType != nil {
			a.Nested = &schema.NestedAttributes{
				Attributes: r.attributes(w.NestedType.Attributes),
				Nesting:    r.nesting(int32(w.NestedType.Nesting)),
			}
		} else {
			a.Type = r.typeOf(w.Type)
		}
		attrs[w.Name] = a
	}
	return attrs
}

// readProtocol5 reads the two fields that protocol 5 numbers differently. Protocol 6 gives those numbers other wire types,
// so protobuf leaves them among the unknown fields.
func readProtocol5(a *schema.Attribute, unknown []byte) {
	const writeOnlyField, deprecationField = 10, 11
	for len(unknown) > 0 {
		n, kind, size := protowire.ConsumeField(unknown)
		if size < 0 {
			return
		}
		switch contents := unknown[protowire.SizeTag(n):size]; {
		case n == writeOnlyField && kind == protowire.VarintType:
			a.WriteOnly = contents[0] != 0
		case n == deprecationField && kind == protowire.BytesType:
			a.DeprecationMessage, _ = protowire.ConsumeString(contents)
		}
		unknown = unknown[size:]
	}
}

func (r *schemaReader) identity(w *wire.ResourceIdentitySchema) *schema.Block {
	b := &schema.Block{Attributes: map[string]*schema.Attribute{}}
	for _, a := range w.IdentityAttributes {
		b.Attributes[a.Name] = &schema.Attribute{
			Type:     r.typeOf(a.Type),
			Required: a.RequiredForImport,
			Optional: !a.RequiredForImport,
			Docs:     schema.Docs{Description: a.Description},
		}
	}
	return b
}
