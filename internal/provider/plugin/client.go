package plugin

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/plugin/wire"
)

// terraformVersion is what providers are told is calling, since some switch features on by it.
const terraformVersion = "1.15.0"

// client implements provider.Provider over a connection.
type client struct {
	*connection
	catalog *catalog

	// unsettled is set if the configuration had an unknown in it.
	unsettled    bool
	listing      sync.Once
	functions    map[string]function.Function
	functionsErr error
}

func (c *client) ValidateProvider(ctx context.Context, config cty.Value) hcl.Diagnostics {
	k := c.aboutProvider()
	k.send(ctx, "ValidateProviderConfig", &wire.ValidateProviderConfig_Request{Config: k.encode(config)},
		&wire.ValidateProviderConfig_Response{})
	return k.diags
}

func (c *client) Validate(ctx context.Context, mode addr.Mode, typeName string, config cty.Value) hcl.Diagnostics {
	k := c.about(mode, typeName)
	switch encoded := k.encode(config); mode {
	case addr.Managed:
		request := &wire.ValidateResourceConfig_Request{TypeName: typeName, Config: encoded, ClientCapabilities: c.capabilities(ctx)}
		k.send(ctx, "ValidateResourceConfig", request, &wire.ValidateResourceConfig_Response{})
	case addr.Data:
		request := &wire.ValidateDataResourceConfig_Request{TypeName: typeName, Config: encoded}
		k.send(ctx, "ValidateDataResourceConfig", request, &wire.ValidateDataResourceConfig_Response{})
	case addr.Ephemeral:
		request := &wire.ValidateEphemeralResourceConfig_Request{TypeName: typeName, Config: encoded}
		k.send(ctx, "ValidateEphemeralResourceConfig", request, &wire.ValidateEphemeralResourceConfig_Response{})
	case addr.Action:
		request := &wire.ValidateActionConfig_Request{ActionType: typeName, Config: encoded}
		k.send(ctx, "ValidateActionConfig", request, &wire.ValidateActionConfig_Response{})
	}
	return k.diags
}

func (c *client) Configure(ctx context.Context, config cty.Value) hcl.Diagnostics {
	c.unsettled = !config.IsNull() && !value.Known(config)
	k := c.aboutProvider()
	request := &wire.ConfigureProvider_Request{
		TerraformVersion:   terraformVersion,
		Config:             k.encode(config),
		ClientCapabilities: c.capabilities(ctx),
	}
	k.send(ctx, "ConfigureProvider", request, &wire.ConfigureProvider_Response{})
	return k.diags
}

func (c *client) ReadData(ctx context.Context, typeName string, config, meta cty.Value) (cty.Value, hcl.Diagnostics) {
	k := c.about(addr.Data, typeName)
	request := &wire.ReadDataSource_Request{
		TypeName:           typeName,
		Config:             k.encode(config),
		ProviderMeta:       k.encodeMeta(meta),
		ClientCapabilities: c.capabilities(ctx),
	}
	var answer wire.ReadDataSource_Response
	if !k.send(ctx, "ReadDataSource", request, &answer) {
		return cty.NilVal, k.diags
	}
	v := k.decode(answer.State, k.Block)
	return v, k.diags
}

func lease(private []byte, renewAt *timestamppb.Timestamp) provider.Lease {
	l := provider.Lease{Private: private}
	if renewAt != nil {
		l.RenewAt = renewAt.AsTime()
	}
	return l
}

func (c *client) OpenEphemeral(ctx context.Context, typeName string, config cty.Value) (cty.Value, provider.Lease, hcl.Diagnostics) {
	k := c.about(addr.Ephemeral, typeName)
	request := &wire.OpenEphemeralResource_Request{
		TypeName: typeName, Config: k.encode(config), ClientCapabilities: c.capabilities(ctx),
	}
	var answer wire.OpenEphemeralResource_Response
	if !k.send(ctx, "OpenEphemeralResource", request, &answer) {
		return cty.NilVal, provider.Lease{}, k.diags
	}
	v := k.decode(answer.Result, k.Block)
	if k.diags.HasErrors() { // It is open, but the caller will not know.
		return cty.NilVal, provider.Lease{}, append(k.diags, c.CloseEphemeral(ctx, typeName, answer.Private)...)
	}
	return v, lease(answer.Private, answer.RenewAt), k.diags
}

func (c *client) RenewEphemeral(ctx context.Context, typeName string, private []byte) (provider.Lease, hcl.Diagnostics) {
	k := c.about(addr.Ephemeral, typeName)
	var answer wire.RenewEphemeralResource_Response
	if !k.send(ctx, "RenewEphemeralResource", &wire.RenewEphemeralResource_Request{TypeName: typeName, Private: private}, &answer) {
		return provider.Lease{Private: private}, k.diags
	}
	return lease(answer.Private, answer.RenewAt), k.diags
}

func (c *client) CloseEphemeral(ctx context.Context, typeName string, private []byte) hcl.Diagnostics {
	k := c.about(addr.Ephemeral, typeName)
	k.send(ctx, "CloseEphemeralResource", &wire.CloseEphemeralResource_Request{TypeName: typeName, Private: private},
		&wire.CloseEphemeralResource_Response{})
	return k.diags
}

func (c *client) PlanAction(ctx context.Context, typeName string, config cty.Value) hcl.Diagnostics {
	k := c.about(addr.Action, typeName)
	k.send(ctx, "PlanAction",
		&wire.PlanAction_Request{ActionType: typeName, Config: k.encode(config), ClientCapabilities: c.capabilities(ctx)},
		&wire.PlanAction_Response{})
	return k.diags
}

func (c *client) InvokeAction(ctx context.Context, typeName string, config cty.Value, progress func(string)) hcl.Diagnostics {
	const name = "InvokeAction"
	k := c.about(addr.Action, typeName)
	request := &wire.InvokeAction_Request{ActionType: typeName, Config: k.encode(config), ClientCapabilities: c.capabilities(ctx)}
	if k.diags.HasErrors() {
		return k.diags
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.grpc.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, c.method(name))
	if err == nil {
		err = stream.SendMsg(request)
	}
	for err == nil {
		var event wire.InvokeAction_Event
		err = stream.RecvMsg(&event)
		if done := event.GetCompleted(); done != nil {
			return diagnostics(done.Diagnostics)
		}
		if news := event.GetProgress(); news != nil && progress != nil {
			progress(news.Message)
		}
	}
	if errors.Is(err, io.EOF) {
		k.invalid("ended the action without saying how it went")
		return k.diags
	}
	return c.explain(ctx, name, err)
}

// Stop has nothing to report of a process that is gone.
func (c *client) Stop(ctx context.Context) error {
	var answer wire.StopProvider_Response
	diags := c.invoke(ctx, "StopProvider", &wire.StopProvider_Request{}, &answer)
	switch {
	case c.closed.Load() || c.process != nil && c.process.ended():
		return nil
	case answer.Error != "":
		return errors.New(answer.Error)
	}
	return plainError(diags)
}

func (c *client) Close() error {
	c.close()
	return nil
}
