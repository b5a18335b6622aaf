package builtin

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/schema"
	"github.com/loam-iac/loam/internal/state"
)

func remoteStateSchema() *schema.Block {
	says := func(text string) schema.Docs { return schema.Docs{Description: text} }
	return &schema.Block{Attributes: map[string]*schema.Attribute{
		"backend":   {Type: cty.String, Required: true, Docs: says("The type of the backend that holds the state.")},
		"config":    {Type: cty.DynamicPseudoType, Optional: true, Docs: says("The backend's arguments, as an object.")},
		"defaults":  {Type: cty.DynamicPseudoType, Optional: true, Docs: says("Values for the outputs that the state lacks.")},
		"outputs":   {Type: cty.DynamicPseudoType, Computed: true, Docs: says("The outputs of the state's root module.")},
		"workspace": {Type: cty.String, Optional: true, Docs: says("The workspace to read, if not the default one.")},
	}}
}

func validateRemoteState(config cty.Value) hcl.Diagnostics {
	if !config.IsKnown() {
		return nil
	}
	var diags hcl.Diagnostics
	if config.GetAttr("backend").IsNull() {
		diags = provider.ErrorAt(cty.GetAttrPath("backend"), "Missing backend", `Name the type of the backend, such as "local" or "s3".`)
	}
	for _, name := range []string{"config", "defaults"} {
		v := config.GetAttr(name)
		if ty := v.Type(); !v.IsNull() && ty != cty.DynamicPseudoType && !value.Keyed(ty) {
			diags = append(diags, provider.ErrorAt(cty.GetAttrPath(name), "Invalid "+name,
				"An object is needed, not a %s.", ty.FriendlyName())...)
		}
	}
	return diags
}

func members(v cty.Value) map[string]cty.Value {
	all := map[string]cty.Value{}
	if !v.IsNull() {
		maps.Copy(all, v.AsValueMap())
	}
	return all
}

func (p *builtin) ReadData(ctx context.Context, typeName string, config, meta cty.Value) (cty.Value, hcl.Diagnostics) {
	if typeName != remoteStateType || p.remote == nil {
		return p.Unsupported.ReadData(ctx, typeName, config, meta)
	}
	if diags := validateRemoteState(config); diags.HasErrors() {
		return cty.NilVal, diags
	}
	backend, settings, workspace := RemoteStateSource(config)
	stored, err := p.remote(ctx, backend, settings, workspace)
	if err != nil {
		return cty.NilVal, provider.ErrorAt(cty.GetAttrPath("backend"), "Cannot read the remote state", "%s.", err)
	}
	if stored == nil {
		return cty.NilVal, provider.ErrorAt(cty.GetAttrPath("workspace"), "Remote state not found",
			"The %s backend holds no state for the workspace %q. Apply that configuration first, or check config and workspace.",
			backend, workspace)
	}
	v, warnings := RemoteStateValue(config, stored.Outputs)
	if len(stored.StaleOutputs) > 0 {
		warnings = append(warnings, diag.Warning(nil, "Remote outputs may be out of date",
			"An apply of the state that %s reads was to change these outputs, and has not finished:%s\n\n"+
				"They may name objects that are gone. Apply that configuration first.",
			provider.Reader(ctx), diag.List(stored.StaleOutputs))...)
	}
	return v, warnings
}

// RemoteStateSchema is that of terraform_remote_state.
var RemoteStateSchema = sync.OnceValue(remoteStateSchema)

// RemoteStateSource takes from the arguments of a terraform_remote_state which state it reads. They must be Sound.
func RemoteStateSource(config cty.Value) (backendType string, settings cty.Value, workspace string) {
	workspace = "default"
	if v := config.GetAttr("workspace"); !v.IsNull() {
		workspace = v.AsString()
	}
	return config.GetAttr("backend").AsString(), cty.ObjectVal(members(config.GetAttr("config"))), workspace
}

// Sound reports whether the arguments of a terraform_remote_state are valid.
func Sound(config cty.Value) bool { return !validateRemoteState(config).HasErrors() }

// RemoteStateValue is what a terraform_remote_state gives for some outputs.
func RemoteStateValue(config cty.Value, stored map[string]state.Output) (cty.Value, hcl.Diagnostics) {
	result := members(config)
	outputs := members(result["defaults"])
	var warnings hcl.Diagnostics
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		outputs[name] = value.MarkPaths(stored[name].Value, stored[name].Exposed, value.Sensitive)
		if stored[name].Sensitive {
			outputs[name] = outputs[name].Mark(value.Sensitive) // for views alone: the language gets it unmarked, as in the peers
		}
		if advice := stored[name].Deprecated; advice != "" {
			warnings = append(warnings, diag.Deprecated(nil, "Deprecated output",
				"The output %q of this remote state is deprecated: %s", name, advice)...)
		}
	}
	result["outputs"] = cty.ObjectVal(outputs)
	return cty.ObjectVal(result), warnings
}
