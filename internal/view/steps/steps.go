// Package steps writes a plan in the JSON form of Kusion's preview.
package steps

import (
	"cmp"
	"io"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/project/spec"
	"github.com/loam-iac/loam/internal/provider/kube"
	"github.com/loam-iac/loam/internal/view/diff"
	"github.com/loam-iac/loam/internal/view/jsonw"
)

// Write gives each change under its Spec ID, or else its address. Unknown values, and sensitive ones unless they are to be
// shown, are words that say so.
func Write(w io.Writer, p *plan.Plan, showSensitive bool) error {
	var keys []cty.Value
	steps := map[string]cty.Value{}
	for _, c := range p.Changes {
		id := cmp.Or(spec.ID(c.Addr.Instance), c.Addr.String())
		if _, taken := steps[id]; taken || c.Addr.Deposed != "" {
			id = c.Addr.String()
		}
		before := attributes(c, c.Overwritten(), c.After, showSensitive)
		after := attributes(c, c.After, c.Overwritten(), showSensitive)
		keys = append(keys, cty.StringVal(id))
		steps[id] = cty.ObjectVal(map[string]cty.Value{
			"id":     cty.StringVal(id),
			"action": cty.StringVal(action(c)),
			"from":   resource(id, c, before, after),
			"to":     resource(id, c, after, before),
		})
	}
	document := cty.ObjectVal(map[string]cty.Value{"stepKeys": cty.TupleVal(keys), "changeSteps": cty.ObjectVal(steps)})
	_, err := w.Write(jsonw.Inert(append(value.AppendSimpleJSON(nil, document), '\n')))
	return err
}

func action(c *plan.Change) string {
	a := c.Action
	if c.Adopted {
		a = plan.Update // as Kusion calls it
	}
	if a.Replaces() {
		return "Replace"
	}
	return map[plan.Action]string{
		plan.NoOp: "UnChanged", plan.Create: "Create", plan.Read: "Read", plan.Update: "Update",
		plan.Delete: "Delete", plan.Forget: "Forget",
	}[a]
}

// attributes are one side of a change, with the marks that are to hide its secrets.
func attributes(c *plan.Change, v, other cty.Value, showSensitive bool) cty.Value {
	if v.IsNull() {
		return v
	}
	v = secret.Echoed(c.Addr.Resource, v, other)
	if showSensitive {
		v, _ = v.UnmarkDeep()
	}
	if c.Provider.Provider == addr.BuiltinKube {
		return v.GetAttr(kube.Manifest)
	}
	return v
}

func resource(id string, c *plan.Change, v, other cty.Value) cty.Value {
	if v.IsNull() {
		return cty.NullVal(cty.DynamicPseudoType)
	}
	kind := spec.Terraform
	if c.Provider.Provider == addr.BuiltinKube {
		kind = spec.Kubernetes
	}
	return cty.ObjectVal(map[string]cty.Value{"id": cty.StringVal(id), "type": cty.StringVal(kind), "attributes": shown(v, other)})
}

// shown hides what is marked on either side, since a value that becomes sensitive may stay the same.
func shown(v, other cty.Value) cty.Value {
	switch {
	case v.IsMarked() || other.IsMarked():
		return cty.StringVal(diff.SensitiveText)
	case !v.IsKnown():
		return cty.StringVal(diff.UnknownText)
	case v.IsNull() || v.Type().IsPrimitiveType():
		return v
	}
	entries := value.AppendEntries(nil, v)
	others := value.AppendEntries(nil, other)
	if value.Keyed(v.Type()) {
		attrs := map[string]cty.Value{}
		beside := map[string]cty.Value{}
		for _, e := range others {
			beside[e.Key] = e.Value
		}
		for _, e := range entries {
			attrs[e.Key] = shown(e.Value, beside[e.Key])
		}
		return cty.ObjectVal(attrs)
	}
	items := make([]cty.Value, len(entries))
	for i, e := range entries {
		var beside cty.Value
		if i < len(others) {
			beside = others[i].Value
		}
		items[i] = shown(e.Value, beside)
	}
	return cty.TupleVal(items)
}
