// Package jsonplan writes plans, states, outputs and schemas in the JSON formats that the peers' tools read.
// As in those formats, sensitive values are written in full, beside a record of which they are.
package jsonplan

import (
	"io"
	"slices"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/provider/schema"
	"github.com/loam-iac/loam/internal/view/relevant"
	"github.com/loam-iac/loam/internal/view/why"
)

// Plan writes what `show -json` prints for a plan. With a nil configuration, the parts that come from it are left out.
// The version is written as terraform_version.
func Plan(out io.Writer, p *plan.Plan, root *config.Tree, version string) error {
	w := &writer{schemas: p.Schemas}
	w.Buf = make([]byte, 0, 4096+768*len(p.Changes))
	w.Object(func() {
		w.Key("format_version").String("1.2")
		w.Key("terraform_version").String(version)
		w.OptObject("variables", func() {
			for _, name := range sorted(p.Variables) {
				w.Key(name).Object(func() { w.Key("value").Value(p.Variables[name]) })
			}
		})
		w.Key("planned_values").Object(func() { w.plannedValues(p) })
		w.OptArray("resource_drift", func() { w.changes(p, p.Drift) })
		w.OptArray("resource_changes", func() { w.changes(p, p.Changes) })
		w.deferredChanges(p, root)
		w.OptObject("output_changes", func() {
			for _, o := range p.Outputs {
				if !o.Straddles {
					w.Key(o.Name).Object(func() { w.outputChange(o) })
				}
			}
		})
		w.OptArray("action_invocations", func() {
			for _, in := range p.Invocations {
				w.Object(func() { w.invocation(in) })
			}
		})
		if prior := p.Prior; prior != nil && len(prior.Objects)+len(prior.Outputs) > 0 {
			w.Key("prior_state").Object(func() { w.state(prior, version) })
		}
		if root != nil {
			w.Key("configuration").Object(func() { w.configuration(root, p.ProviderSchemas) })
			w.OptArray("relevant_attributes", func() {
				for _, a := range relevant.Attributes(p, root) {
					w.Object(func() {
						w.Key("resource").String(a.Resource.String())
						w.Key("attribute")
						w.path(a.Path)
					})
				}
			})
		}
		w.checks(p.Checks)
		w.extensions(p)
		w.Key("timestamp").String(p.Timestamp.UTC().Format(time.RFC3339))
		w.Key("applyable").Bool(!p.Errored && p.HasChanges())
		w.Key("complete").Bool(!p.Errored && !p.Partial() && len(p.Deferred) == 0)
		w.Key("errored").Bool(p.Errored)
	})
	return w.finish(out)
}

// extensions writes what the peers' plans lack.
func (w *writer) extensions(p *plan.Plan) {
	w.OptArray("deferred", func() {
		for _, d := range p.Deferred {
			w.Object(func() {
				w.Key("address").String(d.Addr.String())
				w.Key("cause").String(d.Cause)
			})
		}
	})
	w.OptArray("pending_operations", func() {
		for _, pending := range p.Pending() {
			w.Object(func() { WritePending(&w.Writer, p, pending) })
		}
	})
	w.OptArray("causes", func() {
		for _, c := range p.Changes {
			if slices.ContainsFunc(c.Causes, func(c plan.Cause) bool { return c.Kind != plan.CauseNew }) {
				why.Write(&w.Writer, c)
			}
		}
	})
}

func (w *writer) plannedValues(p *plan.Plan) {
	w.OptObject("outputs", func() {
		for _, o := range p.Outputs {
			if o.Action == plan.Delete || o.Straddles {
				continue
			}
			w.Key(o.Name).Object(func() {
				w.Key("sensitive").Bool(o.AfterSensitive)
				if o.After != cty.NilVal && value.Known(o.After) {
					w.Key("type").Type(o.After.Type())
					w.Key("value").Value(o.After)
				}
			})
		}
	})
	type planned struct {
		address string
		*plan.Change
	}
	var tree moduleTree[planned]
	for _, c := range p.Changes {
		if c.Action != plan.Delete && c.Action != plan.Forget && c.Addr.Deposed == "" {
			tree.add(c.Addr.Module, planned{c.Addr.Instance.String(), c})
		}
	}
	for _, m := range tree.modules {
		slices.SortFunc(m.resources, func(a, b planned) int { return strings.Compare(a.address, b.address) })
	}
	w.Key("root_module")
	tree.write(w, addr.Root, func(c planned) {
		s := p.Schema(c.Change)
		w.Key("address").String(c.address)
		w.resourceName(c.Addr.Instance, c.Provider.Provider)
		w.schemaVersion(s)
		w.Key("values").Value(c.After)
		w.Key("sensitive_values")
		w.sensitive(secrets(s, c.After))
	})
}

func (w *writer) changes(p *plan.Plan, changes []*plan.Change) {
	for _, c := range changes {
		w.Object(func() {
			w.Key("address").String(c.Addr.Instance.String())
			if c.Moved() {
				w.Key("previous_address").String(c.PrevAddr.String())
			}
			w.OptString("module_address", c.Addr.Module.String())
			w.resourceName(c.Addr.Instance, c.Provider.Provider)
			w.OptString("deposed", c.Addr.Deposed)
			w.Key("change").Object(func() { w.change(c, p.Schema(c)) })
			w.OptString("action_reason", string(c.Reason))
		})
	}
}

func (w *writer) change(c *plan.Change, s *schema.Resource) {
	w.Key("actions").Strings(c.Action.Verbs())
	w.Key("before").Value(c.Before)
	w.Key("after").Value(c.After)
	w.Key("after_unknown")
	if value.Known(c.After) {
		w.Object(func() {})
	} else {
		w.unknown(c.After)
	}
	w.Key("before_sensitive")
	w.sensitive(secrets(s, c.Before))
	w.Key("after_sensitive")
	w.sensitive(secrets(s, c.After))
	w.OptArray("replace_paths", func() {
		for _, path := range c.ReplacePaths {
			w.path(path)
		}
	})
	if i := c.Importing; i != nil {
		w.Key("importing").Object(func() {
			w.OptString("id", i.ID)
			if i.Identity != cty.NilVal && !i.Identity.IsNull() {
				w.Key("identity").Value(i.Identity)
			}
		})
		w.OptString("generated_config", i.Config)
	}
	w.OptBool("tentative", c.Tentative)
	w.OptBool("adopted", c.Adopted)
	if c.Found.Type() != cty.NilType {
		w.Key("found").Value(c.Found)
		w.Key("found_sensitive")
		w.sensitive(secrets(s, c.Found))
	}
	if len(c.TakesAlong) > 0 {
		w.Key("takes_along").Strings(c.TakesAlong)
	}
}

func (w *writer) outputChange(o plan.OutputChange) {
	w.Key("actions").Strings(o.Action.Verbs())
	w.Key("before").Value(o.Before)
	if o.After.IsKnown() {
		w.Key("after").Value(o.After)
	}
	w.Key("after_unknown")
	if o.After == cty.NilVal || value.Known(o.After) {
		w.Bool(false)
	} else {
		w.unknown(o.After)
	}
	w.Key("before_sensitive").Bool(o.BeforeSensitive || o.AfterSensitive)
	w.Key("after_sensitive").Bool(o.BeforeSensitive || o.AfterSensitive)
}

func (w *writer) invocation(in *plan.Invocation) {
	s := w.schemas[plan.Type{Provider: in.Provider.Provider, Mode: addr.Action, Name: in.Action.Type}]
	w.Key("address").String(in.Action.String())
	w.Key("type").String(in.Action.Type)
	w.Key("name").String(in.Action.Name)
	if in.Config != cty.NilVal && !in.Config.IsNull() {
		w.Key("config_values").Value(in.Config)
		w.Key("config_sensitive")
		w.sensitive(secrets(s, in.Config))
		w.Key("config_unknown")
		w.unknown(in.Config)
	}
	w.Key("provider_name").String(in.Provider.Provider.String())
	if in.Event == "" {
		w.Key("invoke_action_trigger").Object(func() {
			if in.Trigger != (addr.Instance{}) {
				w.Key("calling_resource_address").String(in.Trigger.String())
			}
		})
		return
	}
	w.Key("lifecycle_action_trigger").Object(func() {
		w.Key("triggering_resource_address").String(in.Trigger.String())
		w.Key("action_trigger_event").String(EventName(in.Event))
		w.Key("action_trigger_block_index").Int(in.Block)
		w.Key("actions_list_index").Int(in.Index)
	})
}

// EventName turns after_create into AfterCreate.
func EventName(event string) string {
	var name string
	for word := range strings.FieldsFuncSeq(event, func(r rune) bool { return r == '_' }) {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	return name
}
