package schema

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
)

// trait is something that a field is, or that it holds at some depth. Rules skip the parts that lack theirs.
type trait uint8

const (
	sensitive trait = 1 << iota
	writeOnly
	computed
	isBlock
)

// layout is what the rules need of a block or of a nested attribute's object, worked out once.
type layout struct {
	fields []*field // by name
	byName map[string]*field
	ty     cty.Type
	loose  cty.Type // ty with the attributes that may be left out marked optional
	// short is the layout without the field that is omitted, if the block has one.
	short   *layout
	omitted *field
	holds   trait
	empty   cty.Value
	body    hcl.BodySchema
}

// field is an attribute or a kind of block.
type field struct {
	name      string
	attr      *Attribute // nil for a block
	inner     *layout    // nil for a plain attribute
	asBlocks  *layout    // set for a plain attribute that may be written as blocks
	nesting   Nesting
	min, max  int
	ty, loose cty.Type
	is        trait
	empty     cty.Value
}

func (f *field) has(t trait) bool { return f.is&t != 0 || f.inner != nil && f.inner.holds&t != 0 }

func (f *field) computedOnly() bool {
	return f.is&computed != 0 && f.attr != nil && !f.attr.Optional && !f.attr.Required
}

// leftToProvider says whether the field is computed, and the configuration says nothing of it.
func (f *field) leftToProvider(config cty.Value) bool {
	switch {
	case f.is&computed == 0:
		return false
	case f.attr != nil || f.nesting == NestSingle:
		return config.IsNull()
	case f.nesting == NestGroup:
		return same(config, f.empty)
	}
	return noBlocks(config)
}

func (b *Block) layout() *layout {
	b.once.Do(func() {
		b.shape = newLayout(b.Attributes, b.Blocks)
		if b.Omitted != "" {
			others := maps.Clone(b.Blocks)
			delete(others, b.Omitted)
			b.shape.short = newLayout(b.Attributes, others)
			b.shape.omitted = b.shape.byName[b.Omitted]
		}
	})
	return b.shape
}

// ImpliedType is the type of the block's values.
func (b *Block) ImpliedType() cty.Type { return b.layout().ty }

// ImpliedType is the type of the attribute's values.
func (a *Attribute) ImpliedType() cty.Type {
	if a.Nested == nil {
		return a.Type
	}
	types := make(map[string]cty.Type, len(a.Nested.Attributes))
	for name, inner := range a.Nested.Attributes {
		types[name] = inner.ImpliedType()
	}
	return a.Nested.Nesting.of(cty.Object(types))
}

// Empty is the value of an empty body.
func (b *Block) Empty() cty.Value { return b.layout().empty }

func (n Nesting) of(object cty.Type) cty.Type {
	switch n {
	case NestList:
		return cty.List(object)
	case NestSet:
		return cty.Set(object)
	case NestMap:
		return cty.Map(object)
	}
	return object
}

func (n Nesting) single() bool { return n == NestSingle || n == NestGroup }

func newLayout(attrs map[string]*Attribute, blocks map[string]*NestedBlock) *layout {
	n := len(attrs) + len(blocks)
	l := &layout{byName: make(map[string]*field, n)}
	sdkV2 := fitsSDKv2(attrs)
	for name, a := range attrs {
		l.byName[name] = attributeField(name, a, sdkV2)
	}
	for name, b := range blocks {
		l.byName[name] = blockField(name, b)
	}
	l.fields = slices.SortedFunc(maps.Values(l.byName), func(a, b *field) int { return strings.Compare(a.name, b.name) })

	types := make(map[string]cty.Type, n)
	loose := make(map[string]cty.Type, n)
	empty := make(map[string]cty.Value, n)
	var optional []string
	for _, f := range l.fields {
		types[f.name] = f.ty
		loose[f.name] = f.loose
		empty[f.name] = f.empty
		l.holds |= f.is
		if f.inner != nil {
			l.holds |= f.inner.holds
		}
		if f.attr == nil || !f.attr.Required {
			optional = append(optional, f.name)
		}
		if f.attr != nil {
			l.body.Attributes = append(l.body.Attributes, hcl.AttributeSchema{Name: f.name, Required: f.attr.Required && f.asBlocks == nil})
		}
		// A name that is listed both ways is taken as written in native syntax, and as an attribute in JSON.
		if f.attr == nil || f.asBlocks != nil {
			header := hcl.BlockHeaderSchema{Type: f.name}
			if f.nesting == NestMap {
				header.LabelNames = []string{"key"}
			}
			l.body.Blocks = append(l.body.Blocks, header)
		}
	}
	if l.byName["dynamic"] == nil {
		l.body.Blocks = append(l.body.Blocks, dynamicHeader())
	}
	l.ty = cty.Object(types)
	l.loose = cty.ObjectWithOptionalAttrs(loose, optional)
	l.empty = cty.ObjectVal(empty)
	return l
}

// fitsSDKv2 says whether SDKv2 could have made these attributes. Only its providers take blocks in place of attributes.
func fitsSDKv2(attrs map[string]*Attribute) bool {
	for _, a := range attrs {
		if a.Nested != nil || a.Type.IsObjectType() || a.Type.IsTupleType() {
			return false
		}
	}
	return true
}

func attributeField(name string, a *Attribute, sdkV2 bool) *field {
	f := &field{name: name, attr: a, ty: a.Type, loose: a.Type}
	if a.Sensitive {
		f.is |= sensitive
	}
	if a.WriteOnly {
		f.is |= writeOnly
	}
	if a.Computed {
		f.is |= computed
	}
	switch {
	case a.Nested != nil:
		f.inner = newLayout(a.Nested.Attributes, nil)
		f.nesting = a.Nested.Nesting
		f.ty, f.loose = f.nesting.of(f.inner.ty), f.nesting.of(f.inner.loose)
	case sdkV2 && (a.Type.IsListType() || a.Type.IsSetType()) && a.Type.ElementType().IsObjectType():
		inner := map[string]*Attribute{}
		for name, ty := range a.Type.ElementType().AttributeTypes() {
			inner[name] = &Attribute{Type: ty, Optional: true}
		}
		f.asBlocks = newLayout(inner, nil)
		f.nesting = NestList
		if a.Type.IsSetType() {
			f.nesting = NestSet
		}
	}
	f.empty = cty.NullVal(f.ty)
	return f
}

func blockField(name string, b *NestedBlock) *field {
	f := &field{name: name, inner: b.Block.layout(), nesting: b.Nesting, min: b.MinItems, max: b.MaxItems, is: isBlock}
	if b.Computed {
		f.is |= computed
	}
	f.ty = f.nesting.of(f.inner.ty)
	// Blocks that may differ in type are gathered in a tuple or an object.
	if (f.nesting == NestList || f.nesting == NestMap) && f.inner.ty.HasDynamicTypes() {
		f.ty = cty.DynamicPseudoType
	}
	f.loose = f.ty
	switch f.nesting {
	case NestSingle:
		f.empty = cty.NullVal(f.ty)
	case NestGroup:
		f.empty = f.inner.empty
	default:
		f.empty = f.gather(nil, nil)
	}
	return f
}

// suggest is a sentence that offers the nearest other name, or "".
func (l *layout) suggest(name string) string {
	return diag.Suggest(name, slices.DeleteFunc(slices.Collect(maps.Keys(l.byName)), func(other string) bool { return other == name }))
}
