package kube

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// The provider's one resource type, the argument that holds the whole object, and the attribute that holds the server's copy.
const (
	Type     = "kube_object"
	Manifest = "manifest"
	Object   = "object"
)

func objectBlock() *schema.Block {
	wait := &schema.Block{Attributes: map[string]*schema.Attribute{}}
	for _, name := range WaitArguments() {
		wait.Attributes[name] = &schema.Attribute{Type: cty.String, Optional: true}
	}
	return &schema.Block{
		Attributes: map[string]*schema.Attribute{
			Manifest: {Type: cty.DynamicPseudoType, Required: true},
			Object:   {Type: cty.DynamicPseudoType, Computed: true, Live: true},
			"id":     {Type: cty.String, Computed: true},
			"uid":    {Type: cty.String, Computed: true},
			"ready":  {Type: cty.Bool, Computed: true, Readiness: true},
		},
		Blocks: map[string]*schema.NestedBlock{Wait: {Block: wait, Nesting: schema.NestSingle}},
	}
}

// record is the value of a kube_object.
type record struct {
	manifest, wait, id, uid, object cty.Value
	// ready is null without a wait. It is false from a write until its wait succeeds, which has the next plan wait again.
	ready cty.Value
}

// recordIn takes what a value lacks for null, as the values of a saved plan may lack newer attributes.
func recordIn(v cty.Value) record {
	get := func(name string, ty cty.Type) cty.Value {
		found := attribute(v, name)
		if found.IsNull() {
			return cty.NullVal(ty)
		}
		return found
	}
	return record{
		manifest: attribute(v, Manifest), object: attribute(v, Object), wait: get(Wait, waitType),
		id: get("id", cty.String), uid: get("uid", cty.String), ready: get("ready", cty.Bool),
	}
}

func (r record) value() cty.Value {
	return cty.ObjectVal(map[string]cty.Value{
		Manifest: r.manifest, Wait: r.wait, "id": r.id, "uid": r.uid, Object: r.object, "ready": r.ready,
	})
}

// Recorded is the value of a kube_object whose manifest another tool applied.
func Recorded(manifest cty.Value) (cty.Value, bool) {
	id, named := identify(manifest)
	r := recordIn(cty.EmptyObjectVal)
	r.manifest = manifest
	r.id = cty.StringVal(id.String())
	return r.value(), named
}

var recordType = recordIn(cty.EmptyObjectVal).value().Type()

// StoredValue reads the attributes of a kube_object in state. It is null for those that cannot be read.
func StoredValue(attrs []byte) cty.Value {
	v, err := value.FromJSON(attrs, recordType)
	if err != nil {
		return cty.NullVal(cty.DynamicPseudoType)
	}
	return v
}
