package provider

import (
	"context"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
)

// ErrorAt makes one error diagnostic about a part of a configuration.
func ErrorAt(path cty.Path, summary, format string, args ...any) hcl.Diagnostics {
	diags := diag.Error(nil, summary, format, args...)
	diags[0].Extra = AttributePath(path)
	return diags
}

// Unsupported is a base for in-process providers. It accepts any configuration, has nothing to stop or close, and refuses every other call.
type Unsupported struct{}

var _ Provider = Unsupported{}

func refuse(what, typeName string) hcl.Diagnostics {
	return diag.Error(nil, "Unsupported operation", "The provider cannot %s %s.", what, typeName)
}

func (Unsupported) ValidateProvider(context.Context, cty.Value) hcl.Diagnostics { return nil }
func (Unsupported) Configure(context.Context, cty.Value) hcl.Diagnostics        { return nil }
func (Unsupported) Stop(context.Context) error                                  { return nil }
func (Unsupported) Close() error                                                { return nil }

func (Unsupported) Validate(_ context.Context, _ addr.Mode, typeName string, _ cty.Value) hcl.Diagnostics {
	return refuse("validate", typeName)
}

func (Unsupported) Upgrade(_ context.Context, stored Stored) (Snapshot, hcl.Diagnostics) {
	return Snapshot{}, refuse("upgrade the state of", stored.Type)
}

func (Unsupported) Move(_ context.Context, _ addr.Provider, stored Stored, typeName string) (Snapshot, hcl.Diagnostics) {
	return Snapshot{}, refuse("move "+stored.Type+" to", typeName)
}

func (Unsupported) Read(_ context.Context, req ReadRequest) (Snapshot, hcl.Diagnostics) {
	return Snapshot{}, refuse("refresh", req.Type)
}

func (Unsupported) Plan(_ context.Context, req PlanRequest) (Planned, hcl.Diagnostics) {
	return Planned{}, refuse("plan", req.Type)
}

func (Unsupported) Apply(_ context.Context, req ApplyRequest) (Applied, hcl.Diagnostics) {
	return Applied{}, refuse("apply", req.Type)
}

func (Unsupported) Import(_ context.Context, typeName, _ string, _ cty.Value) ([]Imported, hcl.Diagnostics) {
	return nil, refuse("import", typeName)
}

func (Unsupported) ReadData(_ context.Context, typeName string, _, _ cty.Value) (cty.Value, hcl.Diagnostics) {
	return cty.NilVal, refuse("read the data source", typeName)
}

func (Unsupported) ValidateList(_ context.Context, typeName string, _, _, _ cty.Value) hcl.Diagnostics {
	return refuse("list", typeName)
}

func (Unsupported) List(_ context.Context, req ListRequest) ([]Listed, hcl.Diagnostics) {
	return nil, refuse("list", req.Type)
}

func (Unsupported) GenerateConfig(_ context.Context, typeName string, _ cty.Value) (cty.Value, hcl.Diagnostics) {
	return cty.NilVal, refuse("generate configuration for", typeName)
}

func (Unsupported) OpenEphemeral(_ context.Context, typeName string, _ cty.Value) (cty.Value, Lease, hcl.Diagnostics) {
	return cty.NilVal, Lease{}, refuse("open", typeName)
}

func (Unsupported) RenewEphemeral(_ context.Context, typeName string, _ []byte) (Lease, hcl.Diagnostics) {
	return Lease{}, refuse("renew", typeName)
}

func (Unsupported) CloseEphemeral(_ context.Context, typeName string, _ []byte) hcl.Diagnostics {
	return refuse("close", typeName)
}

func (Unsupported) PlanAction(_ context.Context, typeName string, _ cty.Value) hcl.Diagnostics {
	return refuse("plan the action", typeName)
}

func (Unsupported) InvokeAction(_ context.Context, typeName string, _ cty.Value, _ func(string)) hcl.Diagnostics {
	return refuse("invoke the action", typeName)
}

func (Unsupported) ConfiguredFunctions(context.Context) (map[string]function.Function, error) {
	return nil, nil
}
