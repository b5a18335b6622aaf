package twin_test

import (
	"slices"
	"testing"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/loam-iac/loam/internal/engine/twin"
	"github.com/loam-iac/loam/internal/provider/schema"
)

func TestWhatHoldsAnObject(t *testing.T) {
	parse := func(text string) (*schema.Resource, cty.Value) {
		var v ctyjson.SimpleJSONValue
		if err := v.UnmarshalJSON([]byte(text)); err != nil {
			t.Fatal(err)
		}
		block := &schema.Block{Attributes: map[string]*schema.Attribute{}, Blocks: map[string]*schema.NestedBlock{}}
		for name, ty := range v.Type().AttributeTypes() {
			if name == "metadata" {
				block.Blocks[name] = &schema.NestedBlock{}
			} else {
				block.Attributes[name] = &schema.Attribute{Type: ty, Required: true}
			}
		}
		return &schema.Resource{Block: block}, v.Value
	}
	const (
		typed      = `{"metadata": {"name": "shop"}}`
		manifest   = `{"manifest": {"kind": "Namespace", "metadata": {"name": "shop"}}}`
		definition = `{"manifest": {"kind": "CustomResourceDefinition", "spec": {"group": "a.io", "names": {"kind": "Widget"}}}}`
	)
	for _, c := range []struct {
		typeName, holder, object string
		holds                    bool
	}{
		{"postgresql_database", `{"name": "shop"}`, `{"database": "shop"}`, true},
		{"postgresql_database", `{"name": "shop"}`, `{"database": "other"}`, false},
		{"postgresql_schema", `{"name": "app", "database": "shop"}`, `{"schema": "app", "database": "shop"}`, true},
		{"postgresql_schema", `{"name": "app", "database": "shop"}`, `{"schema": "app", "database": "other"}`, false},
		{"postgresql_role", `{"name": "shop"}`, `{"database": "shop"}`, false},
		{"kubernetes_namespace_v1", typed, `{"manifest": {"metadata": {"namespace": "shop"}}}`, true},
		{"kubernetes_namespace_v1", typed, `{"manifest": {}, "object": {"metadata": {"namespace": "shop"}}}`, true},
		{"kubernetes_namespace", typed, `{"namespace": "shop"}`, true},
		{"kubernetes_manifest", manifest, `{"metadata": {"namespace": "shop"}}`, true},
		{"kube_object", manifest, `{"metadata": {"namespace": "other"}}`, false},
		{"aws_service_discovery_http_namespace", `{"name": "shop"}`, `{"metadata": {"namespace": "shop"}}`, false},
		{"kube_object", definition, `{"manifest": {"apiVersion": "a.io/v1", "kind": "Widget"}}`, true},
		{"kube_object", definition, `{"manifest": {"apiVersion": "b.io/v1", "kind": "Widget"}}`, false},
	} {
		sch, holder := parse(c.holder)
		_, object := parse(c.object)
		container, is := twin.Folder("/work").AsContainer(c.typeName, sch, holder)
		if got := is && slices.Contains(twin.Containers(object), container); got != c.holds {
			t.Errorf("%s %s holds %s: got %t", c.typeName, c.holder, c.object, got)
		}
	}
}
