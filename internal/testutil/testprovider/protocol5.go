package main

import (
	"context"
	"reflect"
	"slices"

	v5 "github.com/hashicorp/terraform-plugin-go/tfprotov5"
	tf "github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// protocol5 serves the same provider through the SDK's own protocol 5 server.
type protocol5 struct {
	v5.ProviderServer // The calls that no client of this provider makes.
	s                 *server
}

// twin copies a message into its counterpart in the other protocol, whose fields have the same names.
func twin[To, From any](from From) (to To) {
	copyInto(reflect.ValueOf(&to).Elem(), reflect.ValueOf(from))
	return to
}

func copyInto(to, from reflect.Value) {
	switch ty := to.Type(); {
	case !from.IsValid() || from.IsZero():
	case from.Type().ConvertibleTo(ty):
		to.Set(from.Convert(ty))
	case ty.Kind() == reflect.Pointer:
		to.Set(reflect.New(ty.Elem()))
		copyInto(to.Elem(), from.Elem())
	case ty.Kind() == reflect.Struct:
		for i := range ty.NumField() {
			copyInto(to.Field(i), from.FieldByName(ty.Field(i).Name))
		}
	case ty.Kind() == reflect.Slice:
		to.Set(reflect.MakeSlice(ty, from.Len(), from.Len()))
		for i := range from.Len() {
			copyInto(to.Index(i), from.Index(i))
		}
	case ty.Kind() == reflect.Map:
		to.Set(reflect.MakeMap(ty))
		for key, v := range from.Seq2() {
			element := reflect.New(ty.Elem()).Elem()
			copyInto(element, v)
			to.SetMapIndex(key, element)
		}
	}
}

func relay[Resp5, Req5, Req6, Resp6 any](ctx context.Context, req Req5, serve func(context.Context, Req6) (Resp6, error)) (*Resp5, error) {
	resp, err := serve(ctx, twin[Req6](req))
	return twin[*Resp5](resp), err
}

func (p protocol5) InvokeAction(ctx context.Context, req *v5.InvokeActionRequest) (*v5.InvokeActionServerStream, error) {
	return &v5.InvokeActionServerStream{Events: func(yield func(v5.InvokeActionEvent) bool) {
		diags := p.s.invoke(ctx, twin[*tf.DynamicValue](req.Config), func(message string) {
			yield(v5.InvokeActionEvent{Type: v5.ProgressInvokeActionEventType{Message: message}})
		})
		yield(v5.InvokeActionEvent{Type: v5.CompletedInvokeActionEventType{Diagnostics: twin[[]*v5.Diagnostic](diags)}})
	}}, nil
}

func (p protocol5) GetProviderSchema(ctx context.Context, req *v5.GetProviderSchemaRequest) (*v5.GetProviderSchemaResponse, error) {
	return relay[v5.GetProviderSchemaResponse](ctx, req, p.s.GetProviderSchema)
}

func (p protocol5) GetFunctions(ctx context.Context, req *v5.GetFunctionsRequest) (*v5.GetFunctionsResponse, error) {
	return relay[v5.GetFunctionsResponse](ctx, req, p.s.GetFunctions)
}

func (p protocol5) GetResourceIdentitySchemas(
	ctx context.Context,
	req *v5.GetResourceIdentitySchemasRequest,
) (*v5.GetResourceIdentitySchemasResponse, error) {
	return relay[v5.GetResourceIdentitySchemasResponse](ctx, req, p.s.GetResourceIdentitySchemas)
}

func (p protocol5) PrepareProviderConfig(
	ctx context.Context,
	req *v5.PrepareProviderConfigRequest,
) (*v5.PrepareProviderConfigResponse, error) {
	return relay[v5.PrepareProviderConfigResponse](ctx, req, p.s.ValidateProviderConfig)
}

func (p protocol5) ConfigureProvider(ctx context.Context, req *v5.ConfigureProviderRequest) (*v5.ConfigureProviderResponse, error) {
	return relay[v5.ConfigureProviderResponse](ctx, req, p.s.ConfigureProvider)
}

func (p protocol5) StopProvider(ctx context.Context, req *v5.StopProviderRequest) (*v5.StopProviderResponse, error) {
	return relay[v5.StopProviderResponse](ctx, req, p.s.StopProvider)
}

func (p protocol5) ValidateResourceTypeConfig(
	ctx context.Context,
	req *v5.ValidateResourceTypeConfigRequest,
) (*v5.ValidateResourceTypeConfigResponse, error) {
	return relay[v5.ValidateResourceTypeConfigResponse](ctx, req, p.s.ValidateResourceConfig)
}

func (p protocol5) ValidateDataSourceConfig(
	ctx context.Context,
	req *v5.ValidateDataSourceConfigRequest,
) (*v5.ValidateDataSourceConfigResponse, error) {
	return relay[v5.ValidateDataSourceConfigResponse](ctx, req, p.s.ValidateDataResourceConfig)
}

func (p protocol5) UpgradeResourceState(
	ctx context.Context,
	req *v5.UpgradeResourceStateRequest,
) (*v5.UpgradeResourceStateResponse, error) {
	return relay[v5.UpgradeResourceStateResponse](ctx, req, p.s.UpgradeResourceState)
}

func (p protocol5) UpgradeResourceIdentity(
	ctx context.Context,
	req *v5.UpgradeResourceIdentityRequest,
) (*v5.UpgradeResourceIdentityResponse, error) {
	return relay[v5.UpgradeResourceIdentityResponse](ctx, req, p.s.UpgradeResourceIdentity)
}

func (p protocol5) ReadResource(ctx context.Context, req *v5.ReadResourceRequest) (*v5.ReadResourceResponse, error) {
	return relay[v5.ReadResourceResponse](ctx, req, p.s.ReadResource)
}

func (p protocol5) PlanResourceChange(ctx context.Context, req *v5.PlanResourceChangeRequest) (*v5.PlanResourceChangeResponse, error) {
	return relay[v5.PlanResourceChangeResponse](ctx, req, p.s.PlanResourceChange)
}

func (p protocol5) ApplyResourceChange(ctx context.Context, req *v5.ApplyResourceChangeRequest) (*v5.ApplyResourceChangeResponse, error) {
	return relay[v5.ApplyResourceChangeResponse](ctx, req, p.s.ApplyResourceChange)
}

func (p protocol5) ImportResourceState(ctx context.Context, req *v5.ImportResourceStateRequest) (*v5.ImportResourceStateResponse, error) {
	return relay[v5.ImportResourceStateResponse](ctx, req, p.s.ImportResourceState)
}

func (p protocol5) MoveResourceState(ctx context.Context, req *v5.MoveResourceStateRequest) (*v5.MoveResourceStateResponse, error) {
	return relay[v5.MoveResourceStateResponse](ctx, req, p.s.MoveResourceState)
}

func (p protocol5) ReadDataSource(ctx context.Context, req *v5.ReadDataSourceRequest) (*v5.ReadDataSourceResponse, error) {
	return relay[v5.ReadDataSourceResponse](ctx, req, p.s.ReadDataSource)
}

func (p protocol5) ValidateEphemeralResourceConfig(
	ctx context.Context,
	req *v5.ValidateEphemeralResourceConfigRequest,
) (*v5.ValidateEphemeralResourceConfigResponse, error) {
	return relay[v5.ValidateEphemeralResourceConfigResponse](ctx, req, p.s.ValidateEphemeralResourceConfig)
}

func (p protocol5) OpenEphemeralResource(
	ctx context.Context,
	req *v5.OpenEphemeralResourceRequest,
) (*v5.OpenEphemeralResourceResponse, error) {
	return relay[v5.OpenEphemeralResourceResponse](ctx, req, p.s.OpenEphemeralResource)
}

func (p protocol5) RenewEphemeralResource(
	ctx context.Context,
	req *v5.RenewEphemeralResourceRequest,
) (*v5.RenewEphemeralResourceResponse, error) {
	return relay[v5.RenewEphemeralResourceResponse](ctx, req, p.s.RenewEphemeralResource)
}

func (p protocol5) CloseEphemeralResource(
	ctx context.Context,
	req *v5.CloseEphemeralResourceRequest,
) (*v5.CloseEphemeralResourceResponse, error) {
	return relay[v5.CloseEphemeralResourceResponse](ctx, req, p.s.CloseEphemeralResource)
}

func (p protocol5) ValidateActionConfig(
	ctx context.Context,
	req *v5.ValidateActionConfigRequest,
) (*v5.ValidateActionConfigResponse, error) {
	return relay[v5.ValidateActionConfigResponse](ctx, req, p.s.ValidateActionConfig)
}

func (p protocol5) PlanAction(ctx context.Context, req *v5.PlanActionRequest) (*v5.PlanActionResponse, error) {
	return relay[v5.PlanActionResponse](ctx, req, p.s.PlanAction)
}

func (p protocol5) CallFunction(ctx context.Context, req *v5.CallFunctionRequest) (*v5.CallFunctionResponse, error) {
	return relay[v5.CallFunctionResponse](ctx, req, p.s.CallFunction)
}

func (p protocol5) ValidateListResourceConfig(
	ctx context.Context,
	req *v5.ValidateListResourceConfigRequest,
) (*v5.ValidateListResourceConfigResponse, error) {
	return relay[v5.ValidateListResourceConfigResponse](ctx, req, p.s.ValidateListResourceConfig)
}

func (p protocol5) ListResource(ctx context.Context, req *v5.ListResourceRequest) (*v5.ListResourceServerStream, error) {
	stream, err := p.s.ListResource(ctx, twin[*tf.ListResourceRequest](req))
	if err != nil {
		return nil, err
	}
	results := twin[[]v5.ListResourceResult](slices.Collect(stream.Results))
	return &v5.ListResourceServerStream{Results: slices.Values(results)}, nil
}

func (p protocol5) GenerateResourceConfig(
	ctx context.Context,
	req *v5.GenerateResourceConfigRequest,
) (*v5.GenerateResourceConfigResponse, error) {
	return relay[v5.GenerateResourceConfigResponse](ctx, req, p.s.GenerateResourceConfig)
}
