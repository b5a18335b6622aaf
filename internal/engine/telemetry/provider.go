package telemetry

import (
	"context"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"go.opentelemetry.io/otel/attribute"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/provider"
)

// Providers gives each call to a provider a span.
func Providers(ctx context.Context, source provider.Source) provider.Source {
	if !tracing(ctx) {
		return source
	}
	return tracedSource{source}
}

type tracedSource struct{ provider.Source }

func (s tracedSource) Shared(ctx context.Context, a addr.Provider) (provider.Provider, error) {
	p, err := s.Source.Shared(ctx, a)
	if err != nil {
		return nil, err
	}
	return traced{p, a.String()}, nil
}

func (s tracedSource) Open(ctx context.Context, a addr.Provider) (provider.Provider, error) {
	ctx, end := traced{source: a.String()}.call(ctx, "Start", "")
	p, err := s.Source.Open(ctx, a)
	if err != nil {
		end(&hcl.Diagnostics{{Severity: hcl.DiagError}})
		return nil, err
	}
	end(&hcl.Diagnostics{})
	return traced{p, a.String()}, nil
}

type traced struct {
	provider.Provider
	source string
}

func (t traced) Unwrap() provider.Provider { return t.Provider }

func (t traced) call(ctx context.Context, method, typeName string) (context.Context, func(*hcl.Diagnostics)) {
	attrs := []attribute.KeyValue{attribute.String("loam.provider", t.source)}
	if typeName != "" {
		attrs = append(attrs, attribute.String("loam.type", typeName))
	}
	ctx, end := begin(ctx, "provider."+method, attrs...)
	// The provider's own words may quote a secret. The span above has them once that is masked.
	return ctx, func(diags *hcl.Diagnostics) {
		end(new(diag.Map(*diags, func(d *hcl.Diagnostic) { d.Summary = "The call failed" })))
	}
}

func (t traced) ValidateProvider(ctx context.Context, config cty.Value) (diags hcl.Diagnostics) {
	ctx, end := t.call(ctx, "ValidateProvider", "")
	defer end(&diags)
	return t.Provider.ValidateProvider(ctx, config)
}

func (t traced) Validate(ctx context.Context, mode addr.Mode, typeName string, config cty.Value) (diags hcl.Diagnostics) {
	ctx, end := t.call(ctx, "Validate", typeName)
	defer end(&diags)
	return t.Provider.Validate(ctx, mode, typeName, config)
}

func (t traced) Configure(ctx context.Context, config cty.Value) (diags hcl.Diagnostics) {
	ctx, end := t.call(ctx, "Configure", "")
	defer end(&diags)
	return t.Provider.Configure(ctx, config)
}

func (t traced) Upgrade(ctx context.Context, stored provider.Stored) (_ provider.Snapshot, diags hcl.Diagnostics) {
	ctx, end := t.call(ctx, "Upgrade", stored.Type)
	defer end(&diags)
	return t.Provider.Upgrade(ctx, stored)
}

func (t traced) Move(
	ctx context.Context,
	from addr.Provider,
	stored provider.Stored,
	typeName string,
) (_ provider.Snapshot, diags hcl.Diagnostics) {
	ctx, end := t.call(ctx, "Move", typeName)
	defer end(&diags)
	return t.Provider.Move(ctx, from, stored, typeName)
}

func (t traced) Read(ctx context.Context, req provider.ReadRequest) (_ provider.Snapshot, diags hcl.Diagnostics) {
	ctx, end := t.call(ctx, "Read", req.Type)
	defer end(&diags)
	return t.Provider.Read(ctx, req)
}

func (t traced) Plan(ctx context.Context, req provider.PlanRequest) (_ provider.Planned, diags hcl.Diagnostics) {
	ctx, end := t.call(ctx, "Plan", req.Type)
	defer end(&diags)
	return t.Provider.Plan(ctx, req)
}

func (t traced) Apply(ctx context.Context, req provider.ApplyRequest) (_ provider.Applied, diags hcl.Diagnostics) {
	ctx, end := t.call(ctx, "Apply", req.Type)
	defer end(&diags)
	return t.Provider.Apply(ctx, req)
}

func (t traced) Import(ctx context.Context, typeName, id string, identity cty.Value) (_ []provider.Imported, diags hcl.Diagnostics) {
	ctx, end := t.call(ctx, "Import", typeName)
	defer end(&diags)
	return t.Provider.Import(ctx, typeName, id, identity)
}

func (t traced) ReadData(ctx context.Context, typeName string, config, meta cty.Value) (_ cty.Value, diags hcl.Diagnostics) {
	ctx, end := t.call(ctx, "ReadData", typeName)
	defer end(&diags)
	return t.Provider.ReadData(ctx, typeName, config, meta)
}

func (t traced) List(ctx context.Context, req provider.ListRequest) (_ []provider.Listed, diags hcl.Diagnostics) {
	ctx, end := t.call(ctx, "List", req.Type)
	defer end(&diags)
	return t.Provider.List(ctx, req)
}

func (t traced) GenerateConfig(ctx context.Context, typeName string, object cty.Value) (_ cty.Value, diags hcl.Diagnostics) {
	ctx, end := t.call(ctx, "GenerateConfig", typeName)
	defer end(&diags)
	return t.Provider.GenerateConfig(ctx, typeName, object)
}

func (t traced) OpenEphemeral(
	ctx context.Context,
	typeName string,
	config cty.Value,
) (_ cty.Value, _ provider.Lease, diags hcl.Diagnostics) {
	ctx, end := t.call(ctx, "OpenEphemeral", typeName)
	defer end(&diags)
	return t.Provider.OpenEphemeral(ctx, typeName, config)
}

func (t traced) RenewEphemeral(ctx context.Context, typeName string, private []byte) (_ provider.Lease, diags hcl.Diagnostics) {
	ctx, end := t.call(ctx, "RenewEphemeral", typeName)
	defer end(&diags)
	return t.Provider.RenewEphemeral(ctx, typeName, private)
}

func (t traced) CloseEphemeral(ctx context.Context, typeName string, private []byte) (diags hcl.Diagnostics) {
	ctx, end := t.call(ctx, "CloseEphemeral", typeName)
	defer end(&diags)
	return t.Provider.CloseEphemeral(ctx, typeName, private)
}

func (t traced) PlanAction(ctx context.Context, typeName string, config cty.Value) (diags hcl.Diagnostics) {
	ctx, end := t.call(ctx, "PlanAction", typeName)
	defer end(&diags)
	return t.Provider.PlanAction(ctx, typeName, config)
}

func (t traced) InvokeAction(ctx context.Context, typeName string, config cty.Value, progress func(string)) (diags hcl.Diagnostics) {
	ctx, end := t.call(ctx, "InvokeAction", typeName)
	defer end(&diags)
	return t.Provider.InvokeAction(ctx, typeName, config, progress)
}
