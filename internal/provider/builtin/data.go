package builtin

import (
	"context"

	"github.com/google/uuid"
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/schema"
)

func dataSchema() *schema.Block {
	return &schema.Block{Attributes: map[string]*schema.Attribute{
		"id":               {Type: cty.String, Computed: true},
		"input":            {Type: cty.DynamicPseudoType, Optional: true},
		"output":           {Type: cty.DynamicPseudoType, Computed: true},
		"triggers_replace": {Type: cty.DynamicPseudoType, Optional: true},
	}, Blocks: map[string]*schema.NestedBlock{storeBlock: storeSchema()}, Omitted: storeBlock}
}

func dataObject(id, input, output, triggers cty.Value) provider.Snapshot {
	return provider.Snapshot{
		Value: value.Object(map[string]cty.Value{"id": id, "input": input, "output": output, "triggers_replace": triggers}),
	}
}

func null() cty.Value { return cty.NullVal(cty.DynamicPseudoType) }

// decodeStored strips removed attributes only when there are some, which is rare.
func decodeStored(stored provider.Stored, block *schema.Block) (cty.Value, hcl.Diagnostics) {
	v, err := block.FromJSON(stored.JSON)
	if err != nil {
		v, err = block.FromJSON(provider.StripRemoved(typedVersion(stored.JSON), block.ImpliedType()))
	}
	if err != nil {
		return v, diag.Error(nil, "Invalid object in state", "The stored %s cannot be read: %s.", stored.Type, value.ErrorText(err))
	}
	if v.IsNull() {
		return v, diag.Error(nil, "Invalid object in state", "The stored %s has no attributes.", stored.Type)
	}
	return v, nil
}

func (p *builtin) Upgrade(ctx context.Context, stored provider.Stored) (provider.Snapshot, hcl.Diagnostics) {
	if stored.Type != dataType {
		return p.Unsupported.Upgrade(ctx, stored)
	}
	if stored.Version > 0 {
		return provider.Snapshot{}, diag.Error(nil, "State is newer than the provider",
			"This %s was stored with schema version %d, and loam knows only version 0.", dataType, stored.Version)
	}
	v, diags := decodeStored(stored, p.data)
	return provider.Snapshot{Value: v, Private: stored.Private}, diags
}

func (p *builtin) Move(
	ctx context.Context,
	from addr.Provider,
	stored provider.Stored,
	typeName string,
) (provider.Snapshot, hcl.Diagnostics) {
	if typeName != dataType || stored.Type != "null_resource" || from.Short() != "hashicorp/null" {
		return p.Unsupported.Move(ctx, from, stored, typeName)
	}
	old, diags := decodeStored(stored, &schema.Block{Attributes: map[string]*schema.Attribute{
		"id": {Type: cty.String}, "triggers": {Type: cty.Map(cty.String)},
	}})
	if diags.HasErrors() {
		return provider.Snapshot{}, diags
	}
	// The triggers take the type that a literal in the configuration has, or the move would force a replacement.
	triggers := null()
	if v := old.GetAttr("triggers"); !v.IsNull() {
		triggers = cty.ObjectVal(v.AsValueMap())
	}
	return dataObject(old.GetAttr("id"), null(), null(), triggers), nil
}

func (p *builtin) Read(_ context.Context, req provider.ReadRequest) (provider.Snapshot, hcl.Diagnostics) {
	return req.Prior, nil
}

func (p *builtin) Plan(ctx context.Context, req provider.PlanRequest) (provider.Planned, hcl.Diagnostics) {
	prior := req.Prior.Value
	proposed := req.Proposed
	plan := provider.Planned{Snapshot: provider.Snapshot{Value: proposed}}
	if proposed.IsNull() {
		return plan, nil
	}
	if !storeOf(proposed).IsKnown() {
		return plan, diag.Error(nil, "Invalid store block", "Whether there is a store block must be known when planning.")
	}
	id := proposed.GetAttr("id")
	input := proposed.GetAttr("input")
	output := proposed.GetAttr("output")
	triggers := proposed.GetAttr("triggers_replace")
	if !prior.IsNull() && !prior.GetAttr("triggers_replace").RawEquals(triggers) {
		plan.RequiresReplace = []cty.Path{cty.GetAttrPath("triggers_replace")}
	}
	store, replace := planStore(ctx, prior, req.Config)
	if replace {
		in := cty.GetAttrPath(storeBlock)
		plan.RequiresReplace = append(plan.RequiresReplace, in.GetAttr("output"), in.GetAttr("sensitive_output"))
	}
	switch {
	case prior.IsNull() || plan.RequiresReplace != nil:
		id = cty.UnknownVal(cty.String).RefineNotNull()
		output = null()
		if !input.IsNull() {
			output = cty.UnknownVal(input.Type())
		}
	case !prior.GetAttr("input").RawEquals(input):
		output = cty.UnknownVal(input.Type())
	case store.IsNull() && storeOf(prior).IsNull():
		plan.Value = prior
		return plan, nil
	}
	plan.Snapshot = withStore(dataObject(id, input, output, triggers), store)
	return plan, nil
}

func (p *builtin) Apply(_ context.Context, req provider.ApplyRequest) (provider.Applied, hcl.Diagnostics) {
	planned := req.Planned.Value
	if planned.IsNull() {
		return provider.Applied{Snapshot: provider.Snapshot{Value: cty.NullVal(p.data.ImpliedType())}}, nil
	}
	id := planned.GetAttr("id")
	input := planned.GetAttr("input")
	output := planned.GetAttr("output")
	if !id.IsKnown() {
		id = cty.StringVal(uuid.NewString())
	}
	if !output.IsKnown() {
		output = input
	}
	made := dataObject(id, input, output, planned.GetAttr("triggers_replace"))
	return provider.Applied{Snapshot: withStore(made, applyStore(req))}, nil
}

func (p *builtin) Import(_ context.Context, typeName, id string, identity cty.Value) ([]provider.Imported, hcl.Diagnostics) {
	if !identity.IsNull() {
		return nil, diag.Error(nil, "Unsupported import", "%s has no identity. Import it by id.", typeName)
	}
	return []provider.Imported{{Type: dataType, Snapshot: dataObject(cty.StringVal(id), null(), null(), null())}}, nil
}
