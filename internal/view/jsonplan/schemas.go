package jsonplan

import (
	"io"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/lang/funcs"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// Schemas writes what `providers schema -json` prints.
func Schemas(out io.Writer, providers map[addr.Provider]project.Description) error {
	w := &writer{}
	w.Object(func() {
		w.Key("format_version").String("1.0")
		w.OptObject("provider_schemas", func() {
			for _, a := range slices.SortedFunc(maps.Keys(providers), addr.Provider.Compare) {
				w.Key(a.String()).Object(func() { w.provider(providers[a]) })
			}
		})
	})
	return w.finish(out)
}

func (w *writer) provider(p project.Description) {
	w.Key("provider").Object(func() {
		w.Key("version").Int(0)
		w.block(p.Schemas.Config())
	})
	each := func(key string, mode addr.Mode, write func(name string, r *schema.Resource)) {
		w.OptObject(key, func() {
			for _, name := range p.Schemas.Types(mode) {
				if r := p.Schemas.Resource(mode, name); r != nil {
					write(name, r)
				}
			}
		})
	}
	versioned := func(name string, r *schema.Resource) {
		w.Key(name).Object(func() {
			w.Key("version").Int(int(r.Version))
			w.block(r.Block)
		})
	}
	each("resource_schemas", addr.Managed, versioned)
	each("data_source_schemas", addr.Data, versioned)
	each("ephemeral_resource_schemas", addr.Ephemeral, versioned)
	each("list_resource_schemas", addr.List, versioned)
	each("action_schemas", addr.Action, func(name string, r *schema.Resource) { w.Key(name).Object(func() { w.block(r.Block) }) })
	each("resource_identity_schemas", addr.Managed, func(name string, r *schema.Resource) {
		if r.Identity != nil {
			w.Key(name).Object(func() { w.identity(r) })
		}
	})
	w.OptObject("functions", func() {
		for _, name := range sorted(p.Functions) {
			w.Key(name).Object(func() {
				notes := p.Schemas.FunctionNotes(name)
				w.OptString("summary", notes.Summary)
				w.OptString("deprecation_message", notes.DeprecationMessage)
				w.signature(funcs.Describe(p.Functions[name]))
			})
		}
	})
}

var nestingNames = map[schema.Nesting]string{
	schema.NestSingle: "single", schema.NestGroup: "group", schema.NestList: "list", schema.NestSet: "set", schema.NestMap: "map",
}

func (w *writer) block(b *schema.Block) {
	w.Key("block").Object(func() {
		w.attributes(b.Attributes)
		w.OptObject("block_types", func() {
			for _, name := range sorted(b.Blocks) {
				nested := b.Blocks[name]
				w.Key(name).Object(func() {
					w.Key("nesting_mode").String(nestingNames[nested.Nesting])
					w.block(nested.Block)
					if nested.MinItems > 0 {
						w.Key("min_items").Int(nested.MinItems)
					}
					if nested.MaxItems > 0 {
						w.Key("max_items").Int(nested.MaxItems)
					}
				})
			}
		})
		w.docs(b.Docs)
	})
}

func (w *writer) attributes(attrs map[string]*schema.Attribute) {
	w.OptObject("attributes", func() {
		for _, name := range sorted(attrs) {
			a := attrs[name]
			w.Key(name).Object(func() {
				if a.Nested == nil {
					w.Key("type").Type(a.Type)
				} else {
					w.Key("nested_type").Object(func() {
						w.attributes(a.Nested.Attributes)
						w.Key("nesting_mode").String(nestingNames[a.Nested.Nesting])
					})
				}
				w.docs(a.Docs)
				w.OptBool("required", a.Required)
				w.OptBool("optional", a.Optional)
				w.OptBool("computed", a.Computed)
				w.OptBool("sensitive", a.Sensitive)
				w.OptBool("write_only", a.WriteOnly)
			})
		}
	})
}

func (w *writer) docs(d schema.Docs) {
	kind := "plain"
	if d.Markdown {
		kind = "markdown"
	}
	w.OptString("description", d.Description)
	w.Key("description_kind").String(kind)
	w.OptBool("deprecated", d.Deprecated)
	w.OptString("deprecation_message", d.DeprecationMessage)
}

func (w *writer) identity(r *schema.Resource) {
	w.Key("version").Int(int(r.IdentityVersion))
	w.OptObject("attributes", func() {
		for _, name := range sorted(r.Identity.Attributes) {
			a := r.Identity.Attributes[name]
			w.Key(name).Object(func() {
				w.Key("type").Type(a.ImpliedType())
				w.OptString("description", a.Description)
				w.OptBool("required_for_import", a.Required)
				w.OptBool("optional_for_import", a.Optional)
			})
		}
	})
}

func (w *writer) signature(s funcs.Signature) {
	parameter := func(p function.Parameter) {
		w.Object(func() {
			w.OptString("name", p.Name)
			w.OptString("description", p.Description)
			w.OptBool("is_nullable", p.AllowNull)
			w.Key("type").Type(p.Type)
		})
	}
	w.OptString("description", s.Description)
	w.OptArray("parameters", func() {
		for _, p := range s.Params {
			parameter(p)
		}
	})
	if s.VarParam != nil {
		w.Key("variadic_parameter")
		parameter(*s.VarParam)
	}
	w.Key("return_type").Type(s.Return)
}
