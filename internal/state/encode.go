package state

import (
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/check"
	"github.com/loam-iac/loam/internal/base/rope"
	"github.com/loam-iac/loam/internal/base/value"
)

// Encode writes s in the peers' format 4, indented. Equal states give equal bytes.
func Encode(s *State) []byte { return EncodeParts(s).Bytes() }

// EncodeParts is Encode with no copy of large objects.
func EncodeParts(s *State) rope.Rope {
	text, err := Marshal(s, s.Bulk(), unchecked, jsontext.WithIndent("  "))
	if err != nil {
		panic(err) // a Record holds something other than JSON, which is its maker's bug
	}
	return append(text, []byte("\n"))
}

// MarshalJSONTo writes format 4. It goes one resource at a time, so that no second copy of a large state is built.
func (s *State) MarshalJSONTo(out *jsontext.Encoder) error {
	f := &fileJSON[resourceStream]{
		Version: new(formatVersion), WriterVersion: writerVersion, Serial: s.Serial, Lineage: s.Lineage,
		Outputs: make(map[string]outputJSON, len(s.Outputs)), Checks: encodeChecks(s.Checks),
		Resources: resourceStream{s.Records(), (*encoder).resource},
		Pending:   s.Pending, Owed: s.Owed, Epoch: s.Epoch, Run: s.Run, Incomplete: s.Incomplete, StaleOutputs: s.StaleOutputs,
		Helper: s.Helper,
	}
	for name, o := range s.Outputs {
		f.Outputs[name] = encodeOutput(o)
	}
	return json.MarshalEncode(out, f)
}

// resourceStream is an array of resources. Its next makes one of the first few updates, and says how many it took.
type resourceStream struct {
	updates []Update
	next    func(*encoder, []Update) (resourceJSON, int)
}

func (s resourceStream) MarshalJSONTo(out *jsontext.Encoder) error {
	var e encoder
	var resource resourceJSON
	err := out.WriteToken(jsontext.BeginArray)
	for taken := 0; len(s.updates) > 0 && err == nil; s.updates = s.updates[taken:] {
		resource, taken = s.next(&e, s.updates)
		err = json.MarshalEncode(out, &resource)
	}
	if err != nil {
		return err
	}
	return out.WriteToken(jsontext.EndArray)
}

func encodeOutput(o Output) outputJSON {
	out := outputJSON{value.AppendSimpleJSON(nil, o.Value), value.AppendJSONType(nil, o.Value.Type()), o.Sensitive, o.Deprecated, nil}
	if len(o.Exposed) > 0 {
		out.Exposed = encodePaths(o.Exposed)
	}
	return out
}

func encodeChecks(results []check.Result) (out []checkJSON) {
	for _, r := range results {
		c := checkJSON{Kind: r.Kind, Addr: r.Addr, Status: r.Status}
		for _, o := range r.Objects {
			c.Objects = append(c.Objects, checkObjectJSON(o))
		}
		out = append(out, c)
	}
	return out
}

// encoder remembers the last provider and dependencies, which neighbouring objects nearly always share.
type encoder struct {
	lastProvider     addr.ProviderInstance
	providerText     string
	lastDependencies []addr.Block
	dependenciesJSON jsontext.Value
	// instances is the room that each resource uses in turn.
	instances []instanceJSON
}

func (e *encoder) provider(p addr.ProviderInstance) string {
	if p != e.lastProvider || e.providerText == "" {
		e.lastProvider, e.providerText = p, p.String()
	}
	return e.providerText
}

func (e *encoder) dependencies(blocks []addr.Block) jsontext.Value {
	if len(blocks) == 0 {
		return nil
	}
	if !slices.Equal(blocks, e.lastDependencies) {
		list := make([]byte, 0, 32*len(blocks))
		for _, b := range blocks {
			list, _ = jsontext.AppendQuote(append(list, ','), b.String()) // invalid UTF-8 is replaced
		}
		list[0] = '['
		e.lastDependencies = blocks
		e.dependenciesJSON = append(list, ']')
	}
	return e.dependenciesJSON
}

func texts(edges []addr.Instance) (out []string) {
	for _, edge := range edges {
		out = append(out, edge.String())
	}
	return out
}

func header(a addr.Object) resourceJSON {
	return resourceJSON{Module: a.Module.String(), Mode: a.Mode.String(), Type: a.Type, Name: a.Name}
}

// resource names the provider once, or, as OpenTofu does for a provider block with for_each, on every instance.
func (e *encoder) resource(objects []Update) (resourceJSON, int) {
	whole := objects[0].Addr.Whole()
	if end := slices.IndexFunc(objects, func(u Update) bool { return u.Addr.Whole() != whole }); end >= 0 {
		objects = objects[:end]
	}
	r := header(objects[0].Addr)
	shared := objects[0].Object.Provider
	if shared.Key == addr.NoKey {
		r.Provider = e.provider(shared)
	}
	r.Instances = slices.Grow(e.instances[:0], len(objects))
	for _, u := range objects {
		in := e.instance(u)
		own := u.Object.Provider
		named := shared
		if shared.Key != addr.NoKey {
			if own.ProviderConfig == shared.ProviderConfig && own.Key != addr.NoKey {
				named = own
			}
			in.Provider = e.provider(named)
		}
		if own != named {
			in.OwnProvider = own.String()
		}
		r.Instances = append(r.Instances, in)
	}
	e.instances = r.Instances
	return r, len(objects)
}

func (e *encoder) instance(u Update) instanceJSON {
	o := u.Object
	in := instanceJSON{
		Key: encodeKey(u.Addr.Key), Deposed: u.Addr.Deposed, SchemaVersion: o.SchemaVersion,
		Attrs: attrsJSON{text: o.Attrs}, Flatmap: o.Flatmap, Sensitive: encodePaths(o.Sensitive), Private: o.Private,
		IdentityVersion: o.IdentityVersion, Identity: orNil(o.Identity),
		Dependencies: e.dependencies(o.Dependencies), CreateBeforeDestroy: o.CreateBeforeDestroy, SkipDestroy: o.SkipDestroy,
		Edges: texts(o.Edges), Origin: orNil(o.Origin), Settings: o.ProviderSettings, Moving: o.Moving, Unheeded: o.Unheeded,
		TriggeredBy: o.TriggeredBy, SecretKeys: o.SecretKeys,
	}
	if len(o.Exposed) > 0 {
		in.Exposed = encodePaths(o.Exposed)
	}
	if o.Tainted {
		in.Status = "tainted"
	}
	return in
}

func orNil(data []byte) jsontext.Value {
	if len(data) == 0 {
		return nil
	}
	return data
}

func quote(s string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, s) // invalid UTF-8 is replaced
	return quoted
}

func encodeKey(k addr.Key) jsontext.Value {
	switch k.Kind {
	case addr.IntKind:
		return strconv.AppendInt(nil, int64(k.Int), 10)
	case addr.StringKind:
		return quote(k.Str)
	}
	return nil
}

var noPaths = jsontext.Value("[]")

func encodePaths(paths []cty.Path) jsontext.Value {
	if len(paths) == 0 {
		return noPaths
	}
	out := make([][]stepJSON, len(paths))
	for i, path := range paths {
		out[i] = encodePath(path)
	}
	return marshal(out)
}

// encodePath stops at a key that cannot be written, so that more is hidden rather than less.
func encodePath(path cty.Path) (steps []stepJSON) {
	for _, step := range path {
		switch step := step.(type) {
		case cty.GetAttrStep:
			steps = append(steps, stepJSON{"get_attr", quote(step.Name)})
		case cty.IndexStep:
			key, err := value.AppendJSON(nil, step.Key, cty.DynamicPseudoType)
			if err != nil {
				return steps
			}
			steps = append(steps, stepJSON{"index", key})
		}
	}
	return steps
}
