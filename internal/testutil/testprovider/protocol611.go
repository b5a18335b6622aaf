package main

import (
	"context"
	"crypto/rand"
	"os"

	"github.com/hashicorp/go-plugin"
	tf "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
	"github.com/zclconf/go-cty/cty"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// The SDK lacks these fields of protocol 6.11, so they are read and written by number, apart from loam's own messages.
const (
	storePlannedPrivateField   = 3
	computedBlocksAllowedField = 4
	computedBlockField         = 8
	plannedPrivateField        = 9
)

func servesLatest() bool { return os.Getenv("LOAM_TEST_PROTOCOL") == "6.11" }

func serveLatest() {
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: plugin.HandshakeConfig{
			ProtocolVersion: 6, MagicCookieKey: "TF_PLUGIN_MAGIC_COOKIE", MagicCookieValue: os.Getenv("TF_PLUGIN_MAGIC_COOKIE"),
		},
		Plugins: plugin.PluginSet{
			"provider": &tf6server.GRPCProviderPlugin{Name: source, GRPCProvider: func() tf.ProviderServer { return latest{newServer(6)} }},
		},
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options, grpc.UnaryInterceptor(intercept))...)
		},
	})
}

type requestKey struct{}

// intercept lets the provider see each request as it came, and marks the rule blocks as computed.
func intercept(ctx context.Context, req any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	resp, err := handle(context.WithValue(ctx, requestKey{}, req), req)
	if err == nil && info.FullMethod == "/tfplugin6.Provider/GetProviderSchema" {
		schemas := get(resp.(proto.Message).ProtoReflect(), "resource_schemas").Map()
		object := schemas.Get(protoreflect.ValueOfString("test_object").MapKey()).Message()
		rule := get(get(object, "block").Message(), "block_types").List().Get(0).Message()
		get(rule, "block").Message().SetUnknown(append(protowire.AppendTag(nil, computedBlockField, protowire.VarintType), 1))
	}
	return resp, err
}

func get(m protoreflect.Message, name protoreflect.Name) protoreflect.Value {
	return m.Get(m.Descriptor().Fields().ByName(name))
}

// unknownField is what follows the tag of a field that the SDK does not know, or nil.
func unknownField(m protoreflect.Message, number protowire.Number) []byte {
	for rest := m.GetUnknown(); len(rest) > 0; {
		n, _, size := protowire.ConsumeField(rest)
		if n == number {
			return rest[protowire.SizeTag(n):size]
		}
		rest = rest[size:]
	}
	return nil
}

// latest draws a ticket for each new object, which it plans as the owner and can recall only from the planned private data.
// An object with no rule gets one for port 22 when it is made.
type latest struct{ *server }

func (s latest) PlanResourceChange(ctx context.Context, req *tf.PlanResourceChangeRequest) (*tf.PlanResourceChangeResponse, error) {
	raw := ctx.Value(requestKey{}).(proto.Message).ProtoReflect()
	can := get(raw, "client_capabilities").Message()
	if unknownField(can, storePlannedPrivateField) == nil || unknownField(can, computedBlocksAllowedField) == nil {
		return &tf.PlanResourceChangeResponse{Diagnostics: failure("The client lacks a capability of protocol 6.11.")}, nil
	}
	resp, err := s.server.PlanResourceChange(ctx, req)
	if s.object.decode(req.PriorState) != nil {
		return resp, err
	}
	resp.PlannedPrivate, _ = protowire.ConsumeBytes(unknownField(raw, plannedPrivateField))
	if resp.PlannedPrivate == nil {
		resp.PlannedPrivate = []byte("ticket-" + rand.Text())
	}
	r := s.object.decode(resp.PlannedState)
	r["owner"] = cty.StringVal(string(resp.PlannedPrivate))
	if rules := r["rule"]; rules.IsKnown() && rules.LengthInt() == 0 {
		r["rule"] = cty.UnknownVal(rules.Type())
	}
	resp.PlannedState = s.object.encode(r)
	return resp, err
}

func (s latest) ApplyResourceChange(ctx context.Context, req *tf.ApplyResourceChangeRequest) (*tf.ApplyResourceChangeResponse, error) {
	if r := s.object.decode(req.PlannedState); r != nil && !r["rule"].IsKnown() {
		r["rule"] = cty.ListVal([]cty.Value{cty.ObjectVal(record{"port": cty.NumberIntVal(22), "id": cty.StringVal("given")})})
		req.PlannedState = s.object.encode(r)
	}
	req.PlannedPrivate = []byte(plannedPrivate) // in place of the ticket
	return s.server.ApplyResourceChange(ctx, req)
}
