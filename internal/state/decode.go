package state

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/bom"
	"github.com/loam-iac/loam/internal/base/check"
	"github.com/loam-iac/loam/internal/base/value"
)

// Decode reads format 4. Its errors give the line, and quote no attribute or output. The state may point into data.
func Decode(data []byte) (*State, error) {
	data = bom.Trim(data)
	var f fileJSON[[]resourceJSON]
	if err := json.Unmarshal(data, &f, lenient); err != nil || f.Version == nil || *f.Version != formatVersion {
		return nil, explain(data, err)
	}
	if at := bom.NotUTF8(data); at >= 0 { // to read on would change an id or a value, and then store the change
		return nil, fmt.Errorf("line %d: the text is in another encoding, such as Latin-1; save it as UTF-8", lineAt(data, int64(at)))
	}
	s, at, err := stateOf(data, &f)
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", lineOf(data, at), err)
	}
	return s, nil
}

// explain says why data did not decode as format 4. Another version comes first, as the cause of any other mismatch.
func explain(data []byte, cause error) error {
	if bom.IsUTF16(data) {
		return errors.New("line 1: the text is UTF-16; save it as UTF-8")
	}
	var head struct {
		Version    *int   `json:"version"`
		Encryption string `json:"encryption_version"`
	}
	if err := json.Unmarshal(data, &head, lenient); err != nil {
		return describe(data, err)
	}
	switch {
	case head.Encryption != "":
		return errors.New("it is encrypted, and no encryption block or TF_ENCRYPTION gives a key for it")
	case head.Version == nil:
		return errors.New(`line 1: there is no "version", so this is not a state`)
	case *head.Version > formatVersion:
		return fmt.Errorf("line %d: format %d is newer than this loam, which reads format %d; use the program that wrote it",
			lineOf(data, "/version"), *head.Version, formatVersion)
	case *head.Version < formatVersion:
		return fmt.Errorf("line %d: format %d is from before Terraform 0.12; apply once with Terraform 0.13 to upgrade it",
			lineOf(data, "/version"), *head.Version)
	}
	return describe(data, cause)
}

func describe(data []byte, err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := lineAt(data, syntax.ByteOffset)
		switch {
		case errors.Is(err, io.ErrUnexpectedEOF):
			return fmt.Errorf("line %d: %w: it ends too soon", line, ErrDamaged)
		case errors.Is(err, jsontext.ErrDuplicateName):
			return fmt.Errorf("line %d: %w: %.80q appears twice", line, ErrDamaged, syntax.JSONPointer.LastToken())
		}
		return fmt.Errorf("line %d: %w: %.100s", line, ErrDamaged, syntax.Err.Error())
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("line %d: the value at %.100q is not of the kind that a state has there",
			lineAt(data, semantic.ByteOffset), cmp.Or(string(semantic.JSONPointer), "/"))
	}
	return fmt.Errorf("line 1: %w", ErrDamaged)
}

func stateOf(data []byte, f *fileJSON[[]resourceJSON]) (*State, jsontext.Pointer, error) {
	count := 0
	for _, r := range f.Resources {
		count += len(r.Instances)
	}
	s := &State{Lineage: f.Lineage, Serial: f.Serial, Checks: decodeChecks(f.Checks),
		Objects: make(map[addr.Object]*Record, count), Outputs: make(map[string]Output, len(f.Outputs))}
	s.Unfinished = Unfinished{f.Pending, f.Owed}
	s.Epoch = f.Epoch
	s.Run = f.Run
	s.Incomplete = f.Incomplete
	s.StaleOutputs = f.StaleOutputs
	s.Helper = f.Helper
	for name, o := range f.Outputs {
		v, err := value.FromJSON(slices.Concat([]byte(`{"type":`), o.Type, []byte(`,"value":`), o.Value, []byte("}")),
			cty.DynamicPseudoType)
		if err != nil {
			at := jsontext.Pointer("/outputs").AppendToken(name)
			return nil, at, fmt.Errorf("the output %.80q does not hold a type and a value of that type", name)
		}
		var exposed []cty.Path
		if !absent(o.Exposed) {
			exposed, _ = decodePaths(string(o.Exposed)) // no value is lost with these
		}
		s.Outputs[name] = Output{v, o.Sensitive, o.Deprecated, exposed}
	}
	d := newDecoder(data, f.Resources)
	for i := range f.Resources {
		r := &f.Resources[i]
		if r.Mode == addr.Ephemeral.String() {
			continue // an entry with no content, which some releases of OpenTofu leave
		}
		whole, err := d.resource(r)
		if err != nil {
			return nil, jsontext.Pointer(fmt.Sprintf("/resources/%d", i)), err
		}
		for j := range r.Instances {
			u, err := d.instance(whole, r.Provider, &r.Instances[j])
			if err == nil && s.Objects[u.Addr] != nil {
				err = errors.New("it is recorded twice; remove one of the records")
			}
			if err != nil {
				at := jsontext.Pointer(fmt.Sprintf("/resources/%d/instances/%d", i, j))
				return nil, at, fmt.Errorf("%.200s: %w", u.Addr.String(), err)
			}
			s.Objects[u.Addr] = u.Object
		}
	}
	return s, "", nil
}

func decodeChecks(checks []checkJSON) (results []check.Result) {
	for _, c := range checks {
		r := check.Result{Kind: c.Kind, Addr: c.Addr, Status: c.Status}
		for _, o := range c.Objects {
			r.Objects = append(r.Objects, check.Instance(o))
		}
		results = append(results, r)
	}
	slices.SortStableFunc(results, func(a, b check.Result) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Addr, b.Addr)) })
	return results
}

// memo parses each distinct text once. Objects are immutable, so they can share the results.
type memo[T any] struct {
	parse func(string) (T, error)
	known map[string]T
}

func remember[T any](parse func(string) (T, error)) memo[T] { return memo[T]{parse, map[string]T{}} }

func (m memo[T]) get(text string) (T, error) {
	v, ok := m.known[text]
	if ok {
		return v, nil
	}
	v, err := m.parse(text)
	if err == nil {
		m.known[text] = v
	}
	return v, err
}

type decoder struct {
	modules      memo[addr.ModuleInstance]
	providers    memo[addr.ProviderInstance]
	instances    memo[addr.Instance]
	paths        memo[[]cty.Path]
	dependencies memo[[]addr.Block]
	scratch      []byte
	// text is all that is read. Large attributes stay in it if shares is set.
	text   []byte
	shares bool
}

func newDecoder(text []byte, resources []resourceJSON) *decoder {
	bulk := 0
	for _, r := range resources {
		for i := range r.Instances {
			attrs := r.Instances[i].Attrs
			bulk += bulkOf(text[attrs.from:attrs.to])
		}
	}
	blocks := remember(addr.ParseBlock)
	return &decoder{
		text: text, shares: fills(bulk, text),
		modules: remember(addr.ParseModuleInstance), providers: remember(parseProvider),
		instances: remember(addr.ParseInstance), paths: remember(decodePaths),
		dependencies: remember(func(text string) ([]addr.Block, error) { return decodeDependencies(text, blocks) }),
	}
}

func parseProvider(text string) (addr.ProviderInstance, error) {
	if text == "" {
		return addr.ProviderInstance{}, errors.New("it names no provider")
	}
	p, err := addr.ParseProviderInstance(text)
	switch {
	case err == nil:
		return p, nil
	case strings.Contains(text, "provider.") && !strings.Contains(text, "provider["):
		return p, fmt.Errorf("%.100q is a provider address of Terraform 0.12; apply once with Terraform 0.13 to upgrade it", text)
	}
	return p, fmt.Errorf("%.200q is not the address of a provider configuration", text)
}

func (d *decoder) resource(r *resourceJSON) (whole addr.Instance, err error) {
	whole.Type = r.Type
	whole.Name = r.Name
	switch r.Mode {
	case addr.Managed.String():
	case addr.Data.String():
		whole.Mode = addr.Data
	default:
		return whole, fmt.Errorf(`a resource has the mode %.40q, where "managed" or "data" is needed`, r.Mode)
	}
	if r.Type == "" || r.Name == "" {
		return whole, errors.New("a resource lacks its type or name")
	}
	whole.Module, err = d.modules.get(r.Module)
	return whole, err
}

func absent(v jsontext.Value) bool { return len(v) == 0 || v.Kind() == 'n' }

func decodeKey(v jsontext.Value) (addr.Key, error) {
	if absent(v) {
		return addr.NoKey, nil
	}
	if v.Kind() == '"' {
		text, _ := jsontext.AppendUnquote(nil, v) // it has been parsed, and invalid UTF-8 is replaced
		return addr.StringKey(string(text)), nil
	}
	n, err := strconv.Atoi(string(v))
	if err != nil || n < 0 {
		return addr.NoKey, errors.New("index_key is neither a string nor a whole number")
	}
	return addr.IntKey(n), nil
}

// compact copies v without its indentation, which is often most of it.
func (d *decoder) compact(v jsontext.Value) []byte {
	if absent(v) {
		return nil
	}
	d.scratch, _ = jsontext.AppendFormat(d.scratch[:0], v, unchecked) // it has been parsed
	return bytes.Clone(d.scratch)
}

func (d *decoder) attrs(a attrsJSON) []byte {
	text := d.text[a.from:a.to:a.to]
	if !d.shares || len(text) < largeObject {
		return d.compact(text)
	}
	d.scratch, _ = jsontext.AppendFormat(d.scratch[:0], text, unchecked)
	if len(d.scratch) < len(text) {
		return bytes.Clone(d.scratch)
	}
	return text
}

func (d *decoder) instance(whole addr.Instance, provider string, in *instanceJSON) (u Update, err error) {
	u.Addr = addr.Object{Instance: whole, Deposed: in.Deposed}
	u.Addr.Key, err = decodeKey(in.Key)
	if err != nil {
		return u, err
	}
	o := &Record{
		SchemaVersion: in.SchemaVersion, Attrs: d.attrs(in.Attrs), Flatmap: in.Flatmap, Private: in.Private,
		Identity: d.compact(in.Identity), IdentityVersion: in.IdentityVersion, Origin: d.compact(in.Origin),
		Tainted: in.Status == "tainted", CreateBeforeDestroy: in.CreateBeforeDestroy, SkipDestroy: in.SkipDestroy,
		ProviderSettings: in.Settings, Moving: in.Moving, Unheeded: in.Unheeded, TriggeredBy: in.TriggeredBy, SecretKeys: in.SecretKeys,
	}
	switch {
	case in.Status != "" && !o.Tainted:
		return u, fmt.Errorf("the status %.40q is unknown", in.Status)
	case o.Attrs != nil && o.Attrs[0] != '{':
		return u, errors.New("its attributes are not an object")
	}
	o.Provider, err = d.providers.get(cmp.Or(in.OwnProvider, in.Provider, provider))
	if err != nil {
		return u, err
	}
	if !absent(in.Sensitive) {
		o.Sensitive, err = d.paths.get(string(in.Sensitive))
		if err != nil {
			return u, err
		}
	}
	if !absent(in.Exposed) {
		o.Exposed, err = d.paths.get(string(in.Exposed))
		if err != nil {
			return u, err
		}
	}
	if !absent(in.Dependencies) {
		o.Dependencies, err = d.dependencies.get(string(in.Dependencies))
		if err != nil {
			return u, err
		}
	}
	for _, text := range in.Edges {
		edge, err := d.edge(text)
		if err != nil {
			return u, err
		}
		o.Edges = append(o.Edges, edge)
	}
	u.Object = o
	return u, nil
}

// edge takes a plain key off by hand, so that the parser runs once for a resource, not for each instance.
func (d *decoder) edge(text string) (addr.Instance, error) {
	if i := strings.LastIndexByte(text, '['); i > 0 && strings.HasSuffix(text, "]") {
		if key, err := decodeKey(jsontext.Value(text[i+1 : len(text)-1])); err == nil && key.String() == text[i:] {
			if whole, err := d.instances.get(text[:i]); err == nil && whole.Key == addr.NoKey {
				return whole.WithKey(key), nil
			}
		}
	}
	return d.instances.get(text)
}

func decodeDependencies(text string, known memo[addr.Block]) (blocks []addr.Block, err error) {
	var names []string
	if json.Unmarshal([]byte(text), &names, lenient) != nil {
		return nil, errors.New("its dependencies are not a list of addresses")
	}
	sorted := slices.IsSorted(names)
	blocks = slices.Grow(blocks, len(names))
	for _, name := range names {
		b, err := known.get(name)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, b)
		sorted = sorted && !strings.Contains(name, "[")
	}
	if !sorted {
		slices.SortFunc(blocks, addr.Block.Compare)
	}
	return slices.Clip(slices.Compact(blocks)), nil
}

func decodePaths(text string) (paths []cty.Path, err error) {
	bad := errors.New("its sensitive_attributes are not a list of paths")
	var all [][]stepJSON
	if json.Unmarshal([]byte(text), &all, lenient) != nil {
		return nil, bad
	}
	for _, steps := range all {
		path := make(cty.Path, len(steps))
		for i, step := range steps {
			var name string
			if step.Type == "get_attr" && json.Unmarshal(step.Value, &name, lenient) == nil {
				path[i] = cty.GetAttrStep{Name: name}
			} else if key, err := value.FromJSON(step.Value, cty.DynamicPseudoType); step.Type == "index" && err == nil && !key.IsNull() {
				path[i] = cty.IndexStep{Key: key}
			} else {
				return nil, bad
			}
		}
		paths = append(paths, path)
	}
	return slices.Clip(paths), nil
}
