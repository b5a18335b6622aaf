// Package steps writes a plan in the JSON form of Kusion's preview.
package steps

import (
	"cmp"
	"io"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/plan"
	"github.com/loam-iac/loam/internal/provider/kube"
	"github.com/loam-iac/loam/internal/spec"
	"github.com/loam-iac/loam/internal/value"
	"github.com/loam-iac/loam/internal/view/diff"
	"github.com/loam-iac/loam/internal/view/jsonw"
)

// Write gives each change under its Spec ID, or else its address. Sensitive and unknown values are words that say so.
func Write(w io.Writer, p *plan.Plan) error {
	var keys []cty.Value
	steps := map[string]cty.Value{}
	for _, c := range p.Changes {
		id := cmp.Or(spec.ID(c.Addr.Instance), c.Addr.String())
		if _, taken := steps[id]; taken || c.Addr.Deposed != "" {
			id = c.Addr.String()
		}
		keys = append(keys, cty.StringVal(id))
		steps[id] = cty.ObjectVal(map[string]cty.Value{
			"id": cty.StringVal(id), "action": cty.StringVal(action(c.Action)), "from": resource(id, c, c.Before, c.After), "to": resource(id, c, c.After, c.Before),
		})
	}
	document := cty.ObjectVal(map[string]cty.Value{"stepKeys": cty.TupleVal(keys), "changeSteps": cty.ObjectVal(steps)})
	_, err := w.Write(jsonw.Inert(append(value.AppendSimpleJSON(nil, document), '\n')))
	return err
}

func action(a plan.Action) string {
	if a.Replaces() {
		return "Replace"
	}
	return map[plan.Action]string{
		plan.NoOp: "UnChanged", plan.Create: "Create", plan.Read: "Read", plan.Update: "Update", plan.Delete: "Delete", plan.Forget: "Forget",
	}[a]
}

func resource(id string, c *plan.Change, v, other cty.Value) cty.Value {
	if v.IsNull() {
		return cty.NullVal(cty.DynamicPseudoType)
	}
	kind := spec.Terraform
	if c.Provider.Provider == addr.BuiltinKube {
		kind, v = spec.Kubernetes, v.GetAttr(kube.Manifest)
	}
	return cty.ObjectVal(map[string]cty.Value{"id": cty.StringVal(id), "type": cty.StringVal(kind), "attributes": shown(diff.Echoed(c.Addr.Resource, v, other))})
}

func shown(v cty.Value) cty.Value {
	switch {
	case v.IsMarked():
		return cty.StringVal("(sensitive value)")
	case !v.IsKnown():
		return cty.StringVal("(known after apply)")
	case v.IsNull() || v.Type().IsPrimitiveType():
		return v
	}
	attrs, items := map[string]cty.Value{}, []cty.Value{}
	for _, e := range value.AppendEntries(nil, v) {
		attrs[e.Key] = shown(e.Value)
		items = append(items, attrs[e.Key])
	}
	if value.Keyed(v.Type()) {
		return cty.ObjectVal(attrs)
	}
	return cty.TupleVal(items)
}
