package jsonplan

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/check"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/view/jsonw"
	"github.com/loam-iac/loam/internal/view/report"
)

// State writes what `show -json` prints for a state, which may be nil.
func State(out io.Writer, s *state.State, schemas report.Schemas, version string) error {
	w := &writer{schemas: schemas}
	w.Object(func() { w.state(s, version) })
	return w.finish(out)
}

func (w *writer) state(s *state.State, version string) {
	w.Key("format_version").String("1.0")
	if s == nil || len(s.Objects)+len(s.Outputs) == 0 {
		return
	}
	w.Key("terraform_version").String(version)
	w.Key("values").Object(func() {
		w.OptObject("outputs", func() { WriteOutputs(&w.Writer, s.Outputs) })
		var tree moduleTree[addr.Object]
		for _, a := range s.Addrs() {
			tree.add(a.Module, a)
		}
		w.Key("root_module")
		tree.write(w, addr.Root, func(a addr.Object) { w.object(a, s.Objects[a]) })
	})
	w.checks(s.Checks)
}

func (w *writer) object(a addr.Object, o *state.Object) {
	v, _, err := report.Decode(a, o, w.schemas)
	if err != nil {
		w.err = cmp.Or(w.err, err)
		return
	}
	w.Key("address").String(a.Instance.String())
	w.resourceName(a.Instance, o.Provider.Provider)
	w.Key("schema_version").Int(int(o.SchemaVersion))
	w.Key("values").Value(v)
	w.Key("sensitive_values")
	w.sensitive(v)
	w.OptArray("depends_on", func() {
		for _, b := range o.Dependencies {
			w.String(b.String())
		}
	})
	w.OptBool("tainted", o.Tainted)
	w.OptString("deposed_key", a.Deposed)
}

// WriteOutputs writes a member for each output.
func WriteOutputs(w *jsonw.Writer, outputs map[string]state.Output) {
	for _, name := range sorted(outputs) {
		w.Key(name).Object(func() {
			w.Key("sensitive").Bool(outputs[name].Sensitive)
			w.Key("type").Type(outputs[name].Value.Type())
			w.Key("value").Value(outputs[name].Value)
		})
	}
}

// Outputs is what `output -json` prints.
func Outputs(outputs map[string]state.Output) []byte {
	var w jsonw.Writer
	w.Object(func() { WriteOutputs(&w, outputs) })
	return w.Indented()
}

// Value is what `output -json NAME` prints.
func Value(v cty.Value) []byte {
	var w jsonw.Writer
	w.Value(v)
	return w.Line()
}

func (w *writer) checks(results []check.Result) {
	results = slices.SortedFunc(slices.Values(results), func(a, b check.Result) int { return strings.Compare(a.Addr, b.Addr) })
	w.OptArray("checks", func() {
		for _, r := range results {
			w.Object(func() {
				w.Key("address").Object(func() { w.checkAddress(r) })
				w.Key("status").String(string(r.Status))
				w.OptArray("instances", func() {
					for _, o := range r.Objects {
						w.Object(func() { w.checkInstance(r.Kind, o) })
					}
				})
			})
		}
	})
}

// checked parses the address of a check's subject. One such as output.o reads as a resource of the type "output".
func checked(address string) addr.Instance {
	in, _ := addr.ParseInstance(address) // a state may hold anything here; to_display still tells what
	return in
}

func (w *writer) checkAddress(r check.Result) {
	in := checked(r.Addr)
	if w.Key("kind"); r.Kind == check.Output {
		w.String("output_value")
	} else {
		w.String(string(r.Kind))
	}
	if r.Kind == check.Resource {
		w.Key("mode").String(in.Mode.String())
		w.Key("type").String(in.Type)
	}
	w.OptString("module", in.Module.String())
	w.Key("name").String(in.Name)
	w.Key("to_display").String(r.Addr)
}

func (w *writer) checkInstance(kind check.Kind, o check.Object) {
	w.Key("address").Object(func() {
		in := checked(o.Addr)
		if kind == check.Resource && in.Key != addr.NoKey {
			w.Key("instance_key").InstanceKey(in.Key)
		}
		w.OptString("module", in.Module.String())
		w.Key("to_display").String(o.Addr)
	})
	w.Key("status").String(string(o.Status))
	w.OptArray("problems", func() {
		for _, message := range slices.Sorted(slices.Values(o.Messages)) {
			w.Object(func() { w.Key("message").String(message) })
		}
	})
}
