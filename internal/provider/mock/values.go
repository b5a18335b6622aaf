package mock

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// filler gives values to the computed attributes that lack one.
type filler struct {
	seed    string
	lacking func(cty.Value) bool
	// unknown has the values checked, but left unknown.
	unknown bool
	diags   hcl.Diagnostics
}

func (p *Provider) fill(v cty.Value, lacking func(cty.Value) bool, unknown bool) (cty.Value, hcl.Diagnostics) {
	layers, diags := p.Values()
	given := map[string]cty.Value{}
	for _, layer := range slices.Backward(layers) {
		maps.Copy(given, layer.AsValueMap())
	}
	f := &filler{seed: p.Seed, lacking: lacking, unknown: unknown, diags: diags}
	v = f.object(p.Schema.Attributes, p.Schema.Blocks, v, cty.ObjectVal(given), "")
	return v, f.diags
}

// member is cty.NilVal if nothing is given under the name.
func member(given cty.Value, name string) cty.Value {
	switch ty := given.Type(); {
	case ty == cty.NilType || given.IsNull():
	case ty.IsObjectType() && ty.HasAttribute(name):
		return given.GetAttr(name)
	case ty.IsMapType() && given.HasIndex(cty.StringVal(name)).True():
		return given.Index(cty.StringVal(name))
	}
	return cty.NilVal
}

func (f *filler) object(
	attrs map[string]*schema.Attribute,
	blocks map[string]*schema.NestedBlock,
	v, given cty.Value,
	path string,
) cty.Value {
	if v.IsNull() || !v.IsKnown() || v.LengthInt() == 0 {
		return v
	}
	values := v.AsValueMap()
	for name, attr := range attrs {
		switch at := path + "." + name; {
		case attr.Computed && f.lacking(values[name]):
			values[name] = f.computed(attr.ImpliedType(), member(given, name), at)
			if f.unknown {
				values[name] = cty.UnknownVal(attr.ImpliedType())
			}
		case attr.Nested != nil:
			values[name] = f.nested(attr.Nested.Nesting, attr.Nested.Attributes, nil, values[name], member(given, name), at)
		}
	}
	for name, block := range blocks {
		if !v.Type().HasAttribute(name) {
			continue
		}
		values[name] = f.nested(block.Nesting, block.Block.Attributes, block.Block.Blocks, values[name], member(given, name), path+"."+name)
	}
	return cty.ObjectVal(values)
}

// nested fills each of the objects that the configuration has. One given object serves them all; a list serves them in turn.
func (f *filler) nested(
	nesting schema.Nesting,
	attrs map[string]*schema.Attribute,
	blocks map[string]*schema.NestedBlock,
	v, given cty.Value,
	path string,
) cty.Value {
	if nesting == schema.NestSingle || nesting == schema.NestGroup {
		return f.object(attrs, blocks, v, given, path)
	}
	entries := value.AppendEntries(nil, v)
	if len(entries) == 0 {
		return v
	}
	var inTurn []value.Entry
	if given.Type() != cty.NilType && value.Listed(given.Type()) {
		inTurn = value.AppendEntries(nil, given)
		given = cty.NilVal
	}
	elements := make([]cty.Value, len(entries))
	byKey := map[string]cty.Value{}
	for i, e := range entries {
		own := given
		at := path + "[" + e.Key + "]"
		if i < len(inTurn) {
			own = inTurn[i].Value
		} else if keyed := member(given, e.Key); keyed.Type() != cty.NilType && attrs[e.Key] == nil {
			own = keyed
		}
		// The order of a set changes as its values become known.
		if nesting == schema.NestList {
			at = path + "[" + strconv.Itoa(i) + "]"
		}
		elements[i] = f.object(attrs, blocks, e.Value, own, at)
		byKey[e.Key] = elements[i]
	}
	loose := cty.TupleVal(elements)
	if nesting == schema.NestMap {
		loose = cty.ObjectVal(byKey)
	}
	if filled, err := value.Convert(loose, v.Type()); err == nil {
		return filled
	}
	return loose // its elements' dynamic attributes now differ in type
}

func (f *filler) computed(ty cty.Type, given cty.Value, path string) cty.Value {
	v, err := value.Convert(f.complete(ty, given, path), ty)
	if err != nil {
		f.diags = append(f.diags,
			diag.Error(nil, "Invalid mock value", "The value that the test gives to %s does not fit its type, %s: %s.",
				path[1:], ty.FriendlyName(), value.ErrorText(err))...)
		return cty.NullVal(ty)
	}
	return v
}

// complete is the given value, with whatever it lacks made up.
func (f *filler) complete(ty cty.Type, given cty.Value, path string) cty.Value {
	absent := given.Type() == cty.NilType
	switch {
	case !absent && given.IsNull():
		return given
	case ty.IsObjectType() && (absent || value.Keyed(given.Type())):
		attrs := map[string]cty.Value{}
		for name, attrType := range ty.AttributeTypes() {
			attrs[name] = f.complete(attrType, member(given, name), path+"."+name)
		}
		return cty.ObjectVal(attrs)
	case absent:
		return f.invent(ty, path)
	case !ty.IsCollectionType() || !given.CanIterateElements():
		return given
	}
	var elements []cty.Value
	byKey := map[string]cty.Value{}
	for i, e := range value.AppendEntries(nil, given) {
		elements = append(elements, f.complete(ty.ElementType(), e.Value, fmt.Sprintf("%s[%d]", path, i)))
		byKey[e.Key] = elements[i]
	}
	if value.Keyed(given.Type()) {
		return cty.ObjectVal(byKey)
	}
	return cty.TupleVal(elements)
}

func (f *filler) invent(ty cty.Type, path string) cty.Value {
	switch {
	case ty == cty.String:
		sum := sha256.Sum256([]byte(f.seed + path))
		return cty.StringVal(strings.ToLower(base32.StdEncoding.EncodeToString(sum[:5])))
	case ty == cty.Number:
		return cty.Zero
	case ty == cty.Bool:
		return cty.False
	case ty.IsListType():
		return cty.ListValEmpty(ty.ElementType())
	case ty.IsSetType():
		return cty.SetValEmpty(ty.ElementType())
	case ty.IsMapType():
		return cty.MapValEmpty(ty.ElementType())
	}
	return cty.NullVal(ty)
}
