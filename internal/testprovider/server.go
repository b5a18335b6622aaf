package main

import (
	"cmp"
	"context"
	"os"
	"strings"
	"sync/atomic"
	"time"

	tf "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/msgpack"
)

type server struct {
	tf.ProviderServer                             // The calls that no client of this provider makes.
	protocol                                      int
	provider, meta, object, lookup, lease, notify codec
	config                                        atomic.Pointer[record]
	described                                     atomic.Bool
}

func newServer(protocol int) *server {
	return &server{
		protocol: protocol, provider: codecOf(providerSchema()), meta: codecOf(metaSchema()), object: codecOf(objectSchema(protocol)),
		lookup: codecOf(lookupSchema()), lease: codecOf(leaseSchema()), notify: codecOf(notifySchema()),
	}
}

func (s *server) setting(name string) string {
	if config := s.config.Load(); config != nil {
		return config.text(name)
	}
	return ""
}

func (s *server) validate(ctx context.Context, c codec, config *tf.DynamicValue) []*tf.Diagnostic {
	diags, _ := s.callFor("validate", c.decode(config)).act(ctx)
	return diags
}

func (s *server) logMeta(c call, meta *tf.DynamicValue) {
	if module := s.meta.decode(meta).text("module"); module != "" {
		s.log("meta", c.name, module)
	}
}

func (s *server) ValidateProviderConfig(ctx context.Context, req *tf.ValidateProviderConfigRequest) (*tf.ValidateProviderConfigResponse, error) {
	return &tf.ValidateProviderConfigResponse{PreparedConfig: req.Config, Diagnostics: s.validate(ctx, s.provider, req.Config)}, nil
}

func (s *server) ConfigureProvider(ctx context.Context, req *tf.ConfigureProviderRequest) (*tf.ConfigureProviderResponse, error) {
	config := s.provider.decode(req.Config)
	if schemaRequired() && !s.described.Load() {
		return &tf.ConfigureProviderResponse{Diagnostics: failure("This process was never asked for its schemas.")}, nil
	}
	if !s.config.CompareAndSwap(nil, &config) {
		return &tf.ConfigureProviderResponse{Diagnostics: failure("This process was configured twice.")}, nil
	}
	c := s.begin("configure", config)
	defer c.end()
	diags, _ := c.act(ctx)
	return &tf.ConfigureProviderResponse{Diagnostics: diags}, nil
}

// StopProvider has nothing to add: the SDK cancels the calls under way.
func (s *server) StopProvider(context.Context, *tf.StopProviderRequest) (*tf.StopProviderResponse, error) {
	return &tf.StopProviderResponse{}, nil
}

func (s *server) ValidateDataResourceConfig(ctx context.Context, req *tf.ValidateDataResourceConfigRequest) (*tf.ValidateDataResourceConfigResponse, error) {
	return &tf.ValidateDataResourceConfigResponse{Diagnostics: s.validate(ctx, s.lookup, req.Config)}, nil
}

func (s *server) ReadDataSource(ctx context.Context, req *tf.ReadDataSourceRequest) (*tf.ReadDataSourceResponse, error) {
	r := s.lookup.decode(req.Config)
	c := s.begin("data", r)
	defer c.end()
	s.logMeta(c, req.ProviderMeta)
	sleep(ctx, s.setting("read_delay"))
	diags, ok := c.act(ctx)
	if !ok {
		return &tf.ReadDataSourceResponse{Diagnostics: diags}, nil
	}
	r["output"], r["token"], r["ids"] = cty.StringVal(cmp.Or(r.text("value"), c.name)), cty.StringVal(s.setting("token")), cty.ListValEmpty(cty.String)
	files, _ := os.ReadDir(s.path("objects"))
	var ids []cty.Value
	for _, file := range files {
		if id := strings.TrimSuffix(file.Name(), ".json"); strings.TrimRight(id, "0123456789") == idPrefix(c.name) {
			ids = append(ids, cty.StringVal(id))
		}
	}
	if ids != nil {
		r["ids"] = cty.ListVal(ids)
	}
	return &tf.ReadDataSourceResponse{State: s.lookup.encode(r), Diagnostics: diags}, nil
}

func (s *server) ValidateEphemeralResourceConfig(ctx context.Context, req *tf.ValidateEphemeralResourceConfigRequest) (*tf.ValidateEphemeralResourceConfigResponse, error) {
	return &tf.ValidateEphemeralResourceConfigResponse{Diagnostics: s.validate(ctx, s.lease, req.Config)}, nil
}

func renewAt(r record) time.Time {
	if after := r.text("renew_after"); after != "" {
		return time.Now().Add(must(time.ParseDuration(after)))
	}
	return time.Time{}
}

// OpenEphemeralResource keeps the configuration as private data, for renewing and closing.
func (s *server) OpenEphemeralResource(ctx context.Context, req *tf.OpenEphemeralResourceRequest) (*tf.OpenEphemeralResourceResponse, error) {
	r := s.lease.decode(req.Config)
	c := s.begin("open", r)
	defer c.end()
	diags, _ := c.act(ctx)
	r["token"] = cty.StringVal("token-" + c.name)
	return &tf.OpenEphemeralResourceResponse{Result: s.lease.encode(r), Private: req.Config.MsgPack, RenewAt: renewAt(r), Diagnostics: diags}, nil
}

func (s *server) RenewEphemeralResource(ctx context.Context, req *tf.RenewEphemeralResourceRequest) (*tf.RenewEphemeralResourceResponse, error) {
	r := s.lease.decode(&tf.DynamicValue{MsgPack: req.Private})
	c := s.begin("renew", r)
	defer c.end()
	diags, _ := c.act(ctx)
	return &tf.RenewEphemeralResourceResponse{Private: req.Private, RenewAt: renewAt(r), Diagnostics: diags}, nil
}

func (s *server) CloseEphemeralResource(ctx context.Context, req *tf.CloseEphemeralResourceRequest) (*tf.CloseEphemeralResourceResponse, error) {
	c := s.begin("close", s.lease.decode(&tf.DynamicValue{MsgPack: req.Private}))
	defer c.end()
	diags, _ := c.act(ctx)
	return &tf.CloseEphemeralResourceResponse{Diagnostics: diags}, nil
}

func (s *server) ValidateActionConfig(ctx context.Context, req *tf.ValidateActionConfigRequest) (*tf.ValidateActionConfigResponse, error) {
	return &tf.ValidateActionConfigResponse{Diagnostics: s.validate(ctx, s.notify, req.Config)}, nil
}

func (s *server) PlanAction(ctx context.Context, req *tf.PlanActionRequest) (*tf.PlanActionResponse, error) {
	diags, _ := s.callFor("plan", s.notify.decode(req.Config)).act(ctx)
	return &tf.PlanActionResponse{Diagnostics: diags}, nil
}

func (s *server) InvokeAction(ctx context.Context, req *tf.InvokeActionRequest) (*tf.InvokeActionServerStream, error) {
	return &tf.InvokeActionServerStream{Events: func(yield func(tf.InvokeActionEvent) bool) {
		diags := s.invoke(ctx, req.Config, func(message string) {
			yield(tf.InvokeActionEvent{Type: tf.ProgressInvokeActionEventType{Message: message}})
		})
		yield(tf.InvokeActionEvent{Type: tf.CompletedInvokeActionEventType{Diagnostics: diags}})
	}}, nil
}

func (s *server) invoke(ctx context.Context, config *tf.DynamicValue, progress func(string)) []*tf.Diagnostic {
	r := s.notify.decode(config)
	c := s.begin("invoke", r)
	defer c.end()
	if messages := r["messages"]; !messages.IsNull() {
		for _, message := range messages.AsValueSlice() {
			progress(message.AsString())
		}
	}
	diags, _ := c.act(ctx)
	return diags
}

func (s *server) CallFunction(_ context.Context, req *tf.CallFunctionRequest) (*tf.CallFunctionResponse, error) {
	var args []string
	for i, arg := range req.Arguments {
		if args = append(args, must(msgpack.Unmarshal(arg.MsgPack, cty.String)).AsString()); args[i] == "fail" {
			return &tf.CallFunctionResponse{Error: &tf.FunctionError{Text: "asked to fail", FunctionArgument: new(int64(i))}}, nil
		}
	}
	return &tf.CallFunctionResponse{Result: pack(cty.StringVal(strings.Join(args[1:], args[0])))}, nil
}
