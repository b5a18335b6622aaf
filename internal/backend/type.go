package backend

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/value"
)

// Type is one kind of backend. Its settings are a cty object of the arguments that are set, and no others.
type Type struct {
	Name string
	// Args are the arguments' types. Every attribute of an object among them is optional.
	Args map[string]cty.Type
	// Blocks are the arguments, each a list of objects, that a configuration writes as blocks.
	Blocks []string
	// New checks the arguments and what the environment adds to them. It need not reach the backend.
	New func(ctx context.Context, args Args) (Backend, error)
}

// Evaluate gives the value of an expression, which may use variables and locals.
type Evaluate func(hcl.Expression) (cty.Value, hcl.Diagnostics)

// Decode reads the settings in a backend block or a -backend-config file. They may be partial.
func (t *Type) Decode(body hcl.Body, evaluate Evaluate) (cty.Value, hcl.Diagnostics) {
	return decodeBody(body, t.Args, t.Blocks, evaluate)
}

func decodeBody(body hcl.Body, types map[string]cty.Type, blocks []string, evaluate Evaluate) (cty.Value, hcl.Diagnostics) {
	var schema hcl.BodySchema
	for _, name := range slices.Sorted(maps.Keys(types)) {
		if slices.Contains(blocks, name) {
			schema.Blocks = append(schema.Blocks, hcl.BlockHeaderSchema{Type: name})
		} else {
			schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: name})
		}
	}
	content, diags := body.Content(&schema)
	set := map[string]cty.Value{}
	for name, attr := range content.Attributes {
		v, more := evaluate(attr.Expr)
		if diags = append(diags, more...); more.HasErrors() {
			continue
		}
		// Settings are saved in the data folder.
		if value.Has(v, value.Ephemeral) {
			diags = append(diags, diag.Error(attr.Expr.Range().Ptr(), "Invalid backend argument", "%s cannot take an ephemeral value. Use the backend's environment variable.", name)...)
		} else if v, err := conform(name, v, types[name]); err != nil {
			diags = append(diags, diag.Error(attr.Expr.Range().Ptr(), "Invalid backend argument", "%s.", err)...)
		} else if !v.IsNull() {
			set[name] = v
		}
	}
	for name, written := range content.Blocks.ByType() {
		var elems []cty.Value
		for _, block := range written {
			v, more := decodeBody(block.Body, types[name].ElementType().AttributeTypes(), nil, evaluate)
			elems, diags = append(elems, v), append(diags, more...)
		}
		set[name] = cty.TupleVal(elems)
	}
	return cty.ObjectVal(set), diags
}

// Convert makes settings of loose objects or maps, such as terraform_remote_state's config or the strings of
// -backend-config. An argument in a later one replaces that in an earlier one.
func (t *Type) Convert(layers ...cty.Value) (cty.Value, error) {
	merged := map[string]cty.Value{}
	for _, layer := range layers {
		if layer.IsNull() {
			continue
		}
		v, err := conform("", layer, cty.Object(t.Args))
		if err != nil {
			return cty.NilVal, fmt.Errorf("in the settings of the %s backend, %w", t.Name, err)
		}
		maps.Copy(merged, v.AsValueMap())
	}
	return cty.ObjectVal(merged), nil
}

// conform converts v, without its marks and null attributes. Unlike cty, it refuses attributes that the type lacks.
func conform(name string, v cty.Value, ty cty.Type) (cty.Value, error) {
	v, _ = v.UnmarkDeep()
	have := v.Type()
	loose := have.IsObjectType() || have.IsMapType()
	switch {
	case !v.IsWhollyKnown():
		return v, errors.New("a value is not known yet")
	case v.IsNull():
		return v, nil
	case ty.IsObjectType() && loose:
		set, given := map[string]cty.Value{}, v.AsValueMap()
		for _, key := range slices.Sorted(maps.Keys(given)) {
			if given[key].IsNull() {
				continue
			}
			if !ty.HasAttribute(key) {
				return v, fmt.Errorf("there is no argument named %q", key)
			}
			elem, err := conform(key, given[key], ty.AttributeType(key))
			if err != nil {
				return v, err
			}
			set[key] = elem
		}
		return cty.ObjectVal(set), nil
	case ty.IsListType() && ty.ElementType().IsObjectType() && v.CanIterateElements():
		elems := []cty.Value{v}
		if !loose {
			elems = v.AsValueSlice()
		}
		for i := range elems {
			elem, err := conform(name, elems[i], ty.ElementType())
			if err != nil {
				return v, err
			}
			elems[i] = elem
		}
		return cty.TupleVal(elems), nil
	}
	converted, err := convert.Convert(v, ty)
	if err != nil {
		return v, fmt.Errorf("%s must be of the type %s", name, ty.FriendlyName())
	}
	return converted, nil
}

// Open makes the backend that the settings, or a loose object, describe.
func (t *Type) Open(ctx context.Context, settings cty.Value) (Backend, error) {
	settings, err := t.Convert(settings)
	if err != nil {
		return nil, err
	}
	return t.New(ctx, ArgsOf(settings))
}

// ToJSON writes settings as the peers save them in the data folder.
func ToJSON(settings cty.Value) []byte { return value.AppendSimpleJSON(nil, settings) }

// FromJSON reads settings that loam or a peer saved.
func (t *Type) FromJSON(data []byte) (cty.Value, error) {
	var loose ctyjson.SimpleJSONValue
	if err := loose.UnmarshalJSON(data); err != nil {
		return cty.NilVal, err
	}
	return t.Convert(loose.Value)
}
