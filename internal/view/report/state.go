package report

import (
	"fmt"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/provider/schema"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/view/diff"
	"github.com/loam-iac/loam/internal/view/paint"
)

// Schemas are the schemas of the types in a state.
type Schemas = map[plan.Type]*schema.Resource

// Decode gives a stored object's value, with its secrets marked, and its schema.
func Decode(a addr.Object, o *state.Record, schemas Schemas) (cty.Value, *schema.Resource, error) {
	s := schemas[plan.Type{Provider: o.Provider.Provider, Mode: a.Mode, Name: a.Type}]
	if s == nil {
		return cty.NilVal, nil, fmt.Errorf("cannot show %s: the provider %s has no type %s", a, o.Provider.Provider, a.Type)
	}
	v, err := s.Block.FromJSON(o.Attrs)
	if err != nil {
		return cty.NilVal, nil, fmt.Errorf(
			"cannot show %s: another version of its provider stored it; `loam apply -refresh-only` brings it up to date", a)
	}
	return diff.Secrets(s.Block, value.MarkPaths(v, o.Sensitive, value.Sensitive)), s, nil
}

// State is every object and output of a state.
func State(s *state.State, schemas Schemas, o Options) ([]byte, error) {
	if s == nil || len(s.Objects)+len(s.Outputs) == 0 {
		return []byte("The state is empty.\n"), nil
	}
	secrets := secret.NewSet(slices.Concat(secret.InState(s), o.Secrets))
	text, err := objects(s, s.Addrs(), schemas, secrets, o)
	if len(s.Outputs) > 0 {
		text = append(append(text, "\nOutputs:\n\n"...), Outputs(s.Outputs, secrets, o.ShowSensitive)...)
	}
	return text, err
}

// Objects is those of the addresses that the state holds, each as a block.
func Objects(s *state.State, addrs []addr.Object, schemas Schemas, o Options) ([]byte, error) {
	return objects(s, addrs, schemas, secret.NewSet(secret.InState(s)), o)
}

func objects(s *state.State, addrs []addr.Object, schemas Schemas, secrets *secret.Set, o Options) ([]byte, error) {
	p := diff.Printer{Text: paint.Text{Color: o.Color}, ShowSensitive: o.ShowSensitive}
	for _, a := range addrs {
		object := s.Objects[a]
		if object == nil {
			continue
		}
		v, resource, err := Decode(a, object, schemas)
		if err != nil {
			return nil, err
		}
		if len(p.Buf) > 0 {
			p.Add("\n")
		}
		p.Put(paint.Bold, "# ", a.String(), ":")
		if object.Tainted {
			p.Put(paint.Red, " (tainted)")
		}
		p.Add("\n")
		blockHeader(&p.Text, a.Resource)
		// A record that a peer wrote does not say what it exposes.
		plain, sensitive, _ := value.Unmark(v)
		secrets.Add(secret.At(a.Block(), plain, secret.Copied(resource.Block, plain, sensitive)))
		v = value.MarkPaths(secret.Echoed(a.Resource, v, cty.NilVal), object.Exposed, value.Sensitive)
		if !secrets.Empty() {
			v = secrets.Mark(v, sources(a, object.Dependencies))
		}
		p.Body(0, diff.Change{Schema: resource.Block, Before: v, After: v, Whole: true})
	}
	if o.ShowSensitive {
		return p.Buf, nil
	}
	return secrets.MaskKeys(p.Buf), nil
}

// Outputs is a `name = value` for each output.
func Outputs(outputs map[string]state.Output, secrets *secret.Set, showSensitive bool) []byte {
	var t paint.Text
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		t.Put(paint.Plain, name, " = ")
		switch o := outputs[name]; {
		case showSensitive:
			t.Add(diff.Literal(o.Value), "\n")
		case o.Sensitive:
			t.Add("<sensitive>\n")
		default:
			t.Add(diff.Literal(secrets.Mark(o.Value, nil)), "\n")
		}
	}
	return t.Buf
}

// Raw is a string, number or bool as `output -raw` prints it. Only on a terminal are control characters spelled out.
func Raw(v cty.Value, terminal bool) (string, error) {
	if v.IsNull() {
		return "", fmt.Errorf("its value is null, which -raw cannot print; use -json")
	}
	text, err := value.Convert(v, cty.String)
	if err != nil {
		return "", fmt.Errorf("-raw prints only strings, numbers and bools, and this is of type %s; use -json", v.Type().FriendlyName())
	}
	if terminal {
		return paint.Lines(text.AsString()), nil
	}
	return text.AsString(), nil
}
