package builtin

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// The store block of terraform_data copies a write-only input into state. Its input may be ephemeral, so no plan
// holds it: an output that is to take it is unknown until apply.

const storeBlock = "store"

func storeSchema() *schema.NestedBlock {
	return &schema.NestedBlock{Nesting: schema.NestSingle, Block: &schema.Block{Attributes: map[string]*schema.Attribute{
		"input":            {Type: cty.DynamicPseudoType, Optional: true, WriteOnly: true},
		"version":          {Type: cty.DynamicPseudoType, Optional: true},
		"sensitive":        {Type: cty.Bool, Optional: true},
		"replace":          {Type: cty.Bool, Optional: true},
		"output":           {Type: cty.DynamicPseudoType, Computed: true},
		"sensitive_output": {Type: cty.DynamicPseudoType, Computed: true, Sensitive: true},
	}}}
}

func storeKeeping() *schema.Keeping {
	return &schema.Keeping{
		From: cty.GetAttrPath(storeBlock).GetAttr("input"),
		To:   cty.GetAttrPath(storeBlock).GetAttr("output"),
		AsConfigured: func(object cty.Value) cty.Value {
			store := storeOf(object)
			if store.IsNull() {
				return object
			}
			store = changed(store, map[string]cty.Value{"input": held(store), "output": null(), "sensitive_output": null()})
			return changed(object, map[string]cty.Value{storeBlock: store})
		},
	}
}

// storeOf is the store block of an object, or null.
func storeOf(object cty.Value) cty.Value {
	if object.IsNull() || !object.Type().HasAttribute(storeBlock) {
		return null()
	}
	return object.GetAttr(storeBlock)
}

// withStore adds a block, unless it is null, to an object that has none.
func withStore(object provider.Snapshot, store cty.Value) provider.Snapshot {
	if !store.IsNull() {
		object.Value = changed(object.Value, map[string]cty.Value{storeBlock: store})
	}
	return object
}

func changed(object cty.Value, changes map[string]cty.Value) cty.Value {
	attrs := object.AsValueMap()
	maps.Copy(attrs, changes)
	return value.Object(attrs)
}

// held is the value in a store, whichever output has it.
func held(store cty.Value) cty.Value {
	switch {
	case store.IsNull():
		return null()
	case !store.IsKnown():
		return cty.DynamicVal
	case store.GetAttr("output").IsNull():
		return store.GetAttr("sensitive_output")
	}
	return store.GetAttr("output")
}

// holding is a store with a value in the output that its settings choose.
func holding(store, v cty.Value) cty.Value {
	outputs := map[string]cty.Value{"input": null(), "output": null(), "sensitive_output": null()}
	if v.IsNull() {
		return changed(store, outputs)
	}
	switch sensitive := store.GetAttr("sensitive"); {
	case !sensitive.IsKnown():
		outputs["output"] = cty.DynamicVal
		outputs["sensitive_output"] = cty.DynamicVal
	case sensitive.RawEquals(cty.True):
		outputs["sensitive_output"] = v
	default:
		outputs["output"] = v
	}
	return changed(store, outputs)
}

func sameValue(a, b cty.Value) bool {
	return a.IsNull() && b.IsNull() || a.RawEquals(b)
}

// takesInput reports whether the stored value gives way to the input.
func takesInput(prior, config cty.Value) bool {
	version := config.GetAttr("version")
	differs := !sameValue(held(prior), config.GetAttr("input"))
	switch {
	case prior.IsNull() || version.IsNull():
		return differs
	case version.RawEquals(prior.GetAttr("version")):
		return false
	}
	// Apply may be given another input than the plan was, but that is no ground for a replacement.
	return differs || !mayReplace(config)
}

func mayReplace(config cty.Value) bool {
	replace := config.GetAttr("replace")
	return !replace.IsKnown() || replace.RawEquals(cty.True)
}

// planStore plans the block of an object that is kept, or of a new one if prior is null.
func planStore(ctx context.Context, prior, config cty.Value) (planned cty.Value, replace bool) {
	before := storeOf(prior)
	written := storeOf(config)
	if written.IsNull() {
		return written, false
	}
	takes := prior.IsNull() || takesInput(before, written)
	promised, applying := provider.Applying(ctx)
	if applying && !prior.IsNull() && value.Known(held(storeOf(promised.Value))) {
		takes = false // an ephemeral input may have changed since the plan, which showed no such change
	}
	if takes {
		return holding(written, cty.DynamicVal), !prior.IsNull() && mayReplace(written)
	}
	planned = holding(written, held(before))
	if !before.IsNull() && before.GetAttr("output").IsNull() && !planned.GetAttr("output").IsNull() {
		return holding(written, cty.DynamicVal), false // a plan must not show what has been sensitive so far
	}
	return planned, false
}

func applyStore(req provider.ApplyRequest) cty.Value {
	store := storeOf(req.Planned.Value)
	before := storeOf(req.Prior)
	written := storeOf(req.Config)
	switch {
	case value.Known(store):
		return store
	case takesInput(before, written):
		return holding(store, written.GetAttr("input"))
	}
	return holding(store, held(before))
}

// typedVersion gives a plain number or string that state has for the version the wrapping of a value of any type.
// Terraform's manual does not say which of the two forms it writes.
func typedVersion(data []byte) []byte {
	var object, store map[string]json.RawMessage
	var version ctyjson.SimpleJSONValue
	if json.Unmarshal(data, &object) != nil || json.Unmarshal(object[storeBlock], &store) != nil ||
		version.UnmarshalJSON(store["version"]) != nil || !version.Type().IsPrimitiveType() {
		return data
	}
	// All that is encoded here has just been decoded.
	store["version"], _ = value.AppendJSON(nil, version.Value, cty.DynamicPseudoType)
	object[storeBlock], _ = json.Marshal(store)
	data, _ = json.Marshal(object)
	return data
}
