package plugin

import (
	"context"
	"errors"
	"io"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"google.golang.org/grpc"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/plugin/wire"
)

func (c *client) ValidateList(ctx context.Context, typeName string, config, objects, limit cty.Value) hcl.Diagnostics {
	k := c.about(addr.List, typeName)
	request := &wire.ValidateListResourceConfig_Request{TypeName: typeName, Config: k.encode(config)}
	request.IncludeResourceObject, _ = encode(objects, cty.Bool) // a value of the very type always fits
	request.Limit, _ = encode(limit, cty.Number)
	k.send(ctx, "ValidateListResourceConfig", request, &wire.ValidateListResourceConfig_Response{})
	return k.diags
}

func (c *client) List(ctx context.Context, req provider.ListRequest) ([]provider.Listed, hcl.Diagnostics) {
	const name = "ListResource"
	list := c.about(addr.List, req.Type)
	request := &wire.ListResource_Request{
		TypeName: req.Type, Config: list.encode(req.Config), IncludeResourceObject: req.Objects, Limit: req.Limit,
	}
	if c.unsettled { // It would search wherever its defaults lead.
		list.fail("Provider configuration is not known yet",
			"A setting of %s will be known only after an apply. Apply first, or give it another value.", c.provider)
	}
	if list.diags.HasErrors() {
		return nil, list.diags
	}
	// Cancelling ends the search at the provider, which need not heed the limit.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.grpc.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, c.method(name))
	if err == nil {
		err = stream.SendMsg(request)
	}
	k := c.about(addr.Managed, req.Type)
	var found []provider.Listed
	for err == nil && !k.diags.HasErrors() && int64(len(found)) < req.Limit {
		var event wire.ListResource_Event
		err = stream.RecvMsg(&event)
		if err == nil {
			found = k.appendListed(found, &event, req.Objects)
		}
	}
	if !errors.Is(err, io.EOF) {
		k.diags = append(k.diags, c.explain(ctx, name, err)...)
	}
	return found, k.diags
}

func (k *call) appendListed(found []provider.Listed, event *wire.ListResource_Event, objects bool) []provider.Listed {
	said := diagnostics(event.Diagnostic)
	k.diags = append(k.diags, said...)
	if said.HasErrors() || len(said) > 0 && event.GetIdentity().GetIdentityData() == nil {
		return found
	}
	if !objects {
		event.ResourceObject = nil
	}
	object := k.settled(event.ResourceObject, nil, event.Identity)
	if object.Identity.IsNull() && !k.diags.HasErrors() {
		k.invalid("listed an object with no identity")
	}
	return append(found, provider.Listed{Name: event.DisplayName, Snapshot: object})
}
