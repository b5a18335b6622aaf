package builtin

import (
	"context"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/state"
)

func TestDataAfterAMove(t *testing.T) {
	p := &builtin{data: dataSchema()}
	stored := provider.Stored{Type: "null_resource", JSON: []byte(`{"id":"7","triggers":{"a":"b"}}`)}
	prior, diags := p.Move(t.Context(), addr.Provider{Host: "example.com", Namespace: "hashicorp", Type: "null"}, stored, dataType)
	if diags != nil {
		t.Fatal(diags)
	}
	triggers := cty.ObjectVal(map[string]cty.Value{"a": cty.StringVal("b")})
	for _, c := range []struct {
		input, triggers   cty.Value
		changed, replaced bool
	}{{null(), triggers, false, false}, {cty.True, triggers, true, false}, {cty.True, null(), true, true}} {
		config := dataObject(cty.NullVal(cty.String), c.input, null(), c.triggers).Value
		plan, _ := p.Plan(t.Context(),
			provider.PlanRequest{Type: dataType, Prior: prior, Config: config, Proposed: p.data.Proposed(prior.Value, config)})
		if plan.Value.RawEquals(prior.Value) == c.changed || (plan.RequiresReplace != nil) != c.replaced {
			t.Errorf("%#v: planned %#v", c, plan)
		}
		got, _ := p.Apply(t.Context(), provider.ApplyRequest{Type: dataType, Planned: plan.Snapshot})
		if !got.Value.GetAttr("output").RawEquals(c.input) || (got.Value.GetAttr("id").AsString() != "7") != c.replaced {
			t.Errorf("%#v: applied %#v", c, got)
		}
	}
}

func TestRemoteStateOverridesDefaults(t *testing.T) {
	p := &builtin{remote: func(_ context.Context, _ string, _ cty.Value, workspace string) (*state.State, error) {
		if workspace != "default" {
			return nil, nil
		}
		return &state.State{Outputs: map[string]state.Output{"a": {Value: cty.True}}}, nil
	}}
	config := remoteStateSchema().Empty().AsValueMap()
	config["backend"] = cty.StringVal("local")
	config["defaults"] = cty.ObjectVal(map[string]cty.Value{"a": cty.False, "b": cty.False})
	got, diags := p.ReadData(t.Context(), remoteStateType, cty.ObjectVal(config), cty.NilVal)
	if want := cty.ObjectVal(map[string]cty.Value{"a": cty.True, "b": cty.False}); diags != nil || !got.GetAttr("outputs").RawEquals(want) {
		t.Errorf("got %#v, %v", got, diags)
	}
	config["workspace"] = cty.StringVal("other")
	if _, diags := p.ReadData(t.Context(), remoteStateType, cty.ObjectVal(config), cty.NilVal); !diags.HasErrors() {
		t.Error("a missing state was read")
	}
}
