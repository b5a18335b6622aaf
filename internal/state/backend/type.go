package backend

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/settings"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/value"
)

// Type is one kind of backend. Its settings are a cty object of the arguments that are set, and no others.
type Type struct {
	Name string
	// Args are the arguments' types. Every attribute of an object among them is optional.
	Args map[string]cty.Type
	// Blocks are the arguments, each an object or a list of them, that a configuration writes as blocks.
	Blocks []string
	// Hosted tells, without opening one, that its backends are Hosted.
	Hosted bool
	// Tidy, if set, gives one form to settings that can be spelled in several.
	Tidy func(cty.Value) cty.Value
	// Place says where a workspace's state is. It takes partial settings, and may leave Kind to Locate.
	Place func(args settings.Source, workspace string) Place
	// New checks the arguments and what the environment adds to them. It need not reach the backend.
	New func(ctx context.Context, args settings.Source) (Backend, error)
}

// Decode reads the settings in a backend block or a -backend-config file. They may be partial.
func (t *Type) Decode(body hcl.Body, evaluate settings.Evaluate) (cty.Value, hcl.Diagnostics) {
	given, diags := settings.Decode(body, t.Args, t.Blocks, func(expr hcl.Expression) (cty.Value, hcl.Diagnostics) {
		v, diags := evaluate(expr)
		if !diags.HasErrors() && value.Has(v, value.Ephemeral) {
			return v, diag.Error(expr.Range().Ptr(), "Ephemeral value in a backend",
				"A backend's arguments are saved in the data folder. Use the backend's environment variable instead.")
		}
		return v, diags
	})
	if !diags.HasErrors() {
		diags = append(diags, refuseShownSecrets(body, given, evaluate)...)
	}
	return t.tidy(given), diags
}

// refuseShownSecrets is for a sensitive value in an argument that is no credential, and so stands in messages and plan files.
func refuseShownSecrets(body hcl.Body, given cty.Value, evaluate settings.Evaluate) (diags hcl.Diagnostics) {
	var shown hcl.BodySchema
	arguments := given.AsValueMap()
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		v := arguments[name]
		if v.Type() == cty.String && Public(cty.ObjectVal(map[string]cty.Value{name: v})) {
			shown.Attributes = append(shown.Attributes, hcl.AttributeSchema{Name: name})
		}
	}
	content, _, _ := body.PartialContent(&shown) // it has been decoded
	for _, argument := range shown.Attributes {
		attr := content.Attributes[argument.Name]
		if v, _ := evaluate(attr.Expr); value.Has(v, value.Sensitive) {
			diags = append(diags, diag.Error(attr.Expr.Range().Ptr(), "Sensitive value in a backend",
				"Messages and plan files show %s, as it is no credential. If its value may be shown, wrap it in nonsensitive().",
				attr.Name)...)
		}
	}
	return diags
}

func (t *Type) tidy(given cty.Value) cty.Value {
	if t.Tidy == nil {
		return given
	}
	return t.Tidy(given)
}

// Convert makes settings of loose objects or maps, such as terraform_remote_state's config or the strings of
// -backend-config. An argument in a later one replaces that in an earlier one.
func (t *Type) Convert(layers ...cty.Value) (cty.Value, error) {
	merged := map[string]cty.Value{}
	for _, layer := range layers {
		if layer.IsNull() {
			continue
		}
		v, err := settings.Conform("", layer, cty.Object(t.Args))
		if err != nil {
			return cty.NilVal, fmt.Errorf("in the settings of the %s backend, %w", t.Name, err)
		}
		maps.Copy(merged, v.AsValueMap())
	}
	return t.tidy(cty.ObjectVal(merged)), nil
}

// Open makes the backend that the settings, or a loose object, describe.
func (t *Type) Open(ctx context.Context, env sys.Env, given cty.Value) (Backend, error) {
	given, err := t.Convert(given)
	if err != nil {
		return nil, err
	}
	return t.New(ctx, settings.ArgsOf(given).In(env))
}

// Locate is Place for settings, or a loose object.
func (t *Type) Locate(env sys.Env, given cty.Value, workspace string) (Place, error) {
	given, err := t.Convert(given)
	if err != nil {
		return Place{}, err
	}
	place := t.Place(settings.ArgsOf(given).In(env), workspace)
	place.Kind = cmp.Or(place.Kind, t.Name)
	return place, nil
}

// ToJSON writes settings as the peers save them in the data folder.
func ToJSON(given cty.Value) []byte { return value.AppendSimpleJSON(nil, given) }

// FromJSON reads settings that loam or a peer saved.
func (t *Type) FromJSON(data []byte) (cty.Value, error) {
	var loose ctyjson.SimpleJSONValue
	if err := loose.UnmarshalJSON(data); err != nil {
		return cty.NilVal, err
	}
	return t.Convert(loose.Value)
}
