package view

import (
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/query"
	"github.com/loam-iac/loam/internal/view/paint"
)

// Listed writes a line for each object: its list, its identity and its name.
func (h *human) Listed(results []query.Result) {
	h.mu.Lock()
	defer h.mu.Unlock()
	t := &h.text
	for _, r := range results {
		identities := make([]string, len(r.Found))
		width := 0
		for i, f := range r.Found {
			identities[i] = paint.Line(h.Secrets.Mask(identityText(f.Identity)))
			width = max(width, paint.Width(identities[i]))
		}
		list := paint.Line(h.Secrets.Mask(r.Addr.String()))
		for i, f := range r.Found {
			t.Add(list, "   ", identities[i])
			t.Pad(width - paint.Width(identities[i]))
			t.Add("   ", paint.Line(h.Secrets.Mask(f.Name)))
			if f.Covered != (addr.Instance{}) {
				t.Add("   (already ", paint.Line(h.Secrets.Mask(f.Covered.String())), ")")
			}
			t.Add("\n")
		}
		if len(r.Found) == 0 {
			t.Add(list, " returned 0 results.\n")
		}
		if len(results) > 1 {
			t.Add("\n")
		}
	}
	h.emit()
}

func identityText(identity cty.Value) string {
	var parts []string
	for _, e := range value.AppendEntries(nil, identity) {
		switch {
		case e.Value.IsNull():
		case e.Value.Type() == cty.String:
			parts = append(parts, e.Key+"="+e.Value.AsString())
		default:
			parts = append(parts, e.Key+"="+string(value.AppendSimpleJSON(nil, e.Value)))
		}
	}
	return strings.Join(parts, ",")
}

// Listed writes null for each secret, and says where those are.
func (m *Machine) Listed(results []query.Result) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := &m.w
	for _, r := range results {
		list := m.options.Secrets.Mask(r.Addr.String())
		message := func(kind, text string, members func()) {
			m.message("info", kind, list+": "+text, func() {
				w.Key(kind).Object(func() {
					w.Key("address").String(list)
					w.Key("resource_type").String(r.Addr.Type)
					members()
				})
			})
		}
		message("list_start", "Starting query...", func() { m.concealed("input_config", r.Config) })
		for _, f := range r.Found {
			message("list_resource_found", "Result found", func() { m.found(f, r.IdentityVersion) })
		}
		message("list_complete", "List complete", func() { w.Key("total").Int(len(r.Found)) })
	}
}

func (m *Machine) found(f query.Found, identityVersion int64) {
	w := &m.w
	w.Key("display_name").String(m.options.Secrets.Mask(f.Name))
	identity, _ := m.options.withoutSecrets(f.Identity)
	w.Key("identity").Value(identity)
	w.Key("identity_version").Int(int(identityVersion))
	m.concealed("resource_object", f.Object)
	w.OptString("config", strings.TrimSuffix(f.Resource, "\n"))
	w.OptString("import_config", strings.TrimSuffix(f.Import, "\n"))
	if f.Covered != (addr.Instance{}) {
		w.Key("already").String(m.options.Secrets.Mask(f.Covered.String()))
	}
}

func (m *Machine) concealed(key string, v cty.Value) {
	if v.IsNull() {
		return
	}
	v, paths := m.options.withoutSecrets(v)
	m.w.Key(key).Value(v)
	if len(paths) > 0 {
		m.w.Key("sensitive_attribute_paths").Strings(paths)
	}
}

// withoutSecrets has null for each secret in an object, and gives their paths.
func (o Options) withoutSecrets(object cty.Value) (_ cty.Value, paths []string) {
	var strip func(path cty.Path, v cty.Value) cty.Value
	strip = func(path cty.Path, v cty.Value) cty.Value {
		if v.IsMarked() {
			paths = append(paths, o.Secrets.Mask(value.PathString(path)))
			return cty.NullVal(v.Type())
		}
		if !value.Marked(v) {
			return v
		}
		entries := value.AppendEntries(nil, v)
		for i, e := range entries {
			switch ty := v.Type(); {
			case ty.IsObjectType():
				entries[i].Value = strip(path.GetAttr(e.Key), e.Value)
			case ty.IsMapType():
				entries[i].Value = strip(path.IndexString(e.Key), e.Value)
			default:
				entries[i].Value = strip(path.IndexInt(i), e.Value)
			}
		}
		return value.FromEntries(v.Type(), entries)
	}
	plain := strip(nil, o.Secrets.Mark(object, nil))
	return plain, paths
}
