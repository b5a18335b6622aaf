// Package telemetry sends OpenTelemetry traces of a run, when the standard environment variables ask for them.
// Spans hold addresses and the summaries of errors, and no values.
package telemetry

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/hcl/v2"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/engine/event"
)

const (
	scope = "github.com/loam-iac/loam"
	// queueSize takes the burst of a large plan. Past it spans are dropped, since a slow collector must not slow a run.
	queueSize = 1 << 17
	// lastCall is how long the end of a run waits for the collector.
	lastCall = 5 * time.Second
)

// Start opens the span of a whole command. Stop ends it and sends what is left; its error is why spans were lost.
// Unless the environment asks for traces, neither they nor the other functions here do anything.
func Start(ctx context.Context, env sys.Env, command, version string) (traced context.Context, stop func(failed bool) error) {
	exporter, err := exporterFromEnv(ctx, env)
	if exporter == nil || err != nil {
		return ctx, func(bool) error { return err }
	}
	var lost atomic.Pointer[error]
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { lost.CompareAndSwap(nil, &err) }))
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "loam"), attribute.String("service.version", version)),
		resource.WithFromEnv())
	if err != nil {
		otel.Handle(err)
	}
	var batching []sdk.BatchSpanProcessorOption
	if env.Get("OTEL_BSP_MAX_QUEUE_SIZE") == "" {
		batching = append(batching, sdk.WithMaxQueueSize(queueSize))
	}
	provider := sdk.NewTracerProvider(sdk.WithResource(service), sdk.WithBatcher(exporter, batching...))
	parent := propagation.MapCarrier{"traceparent": env.Get("TRACEPARENT"), "tracestate": env.Get("TRACESTATE")}
	traced, span := provider.Tracer(scope).Start(propagation.TraceContext{}.Extract(ctx, parent), "loam "+command)
	return traced, func(failed bool) error {
		if failed {
			span.SetStatus(codes.Error, "")
		}
		span.End()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastCall)
		defer cancel()
		err := provider.Shutdown(ctx)
		if first := lost.Load(); first != nil {
			return *first
		}
		return err
	}
}

// exporterFromEnv is nil if no traces are wanted. The exporters read their endpoint, headers and certificates themselves.
func exporterFromEnv(ctx context.Context, env sys.Env) (sdk.SpanExporter, error) {
	otlp := func(name string) string {
		return env.Get("OTEL_EXPORTER_OTLP_TRACES_"+name, "OTEL_EXPORTER_OTLP_"+name)
	}
	switch kind := strings.ToLower(env.Get("OTEL_TRACES_EXPORTER")); {
	case strings.EqualFold(env.Get("OTEL_SDK_DISABLED"), "true"), kind == "none", kind == "" && otlp("ENDPOINT") == "":
		return nil, nil
	case kind != "" && kind != "otlp":
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q, and loam has only otlp", kind)
	}
	if err := env.RequireProcess("the exporter of traces", "OTEL_"); err != nil {
		return nil, err
	}
	switch protocol := otlp("PROTOCOL"); protocol {
	case "", "http/protobuf":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("the OTLP protocol is set to %q, and loam has only http/protobuf and grpc", protocol)
	}
}

func tracing(ctx context.Context) bool { return trace.SpanFromContext(ctx).IsRecording() }

func begin(ctx context.Context, name string, attrs ...attribute.KeyValue) (context.Context, func(*hcl.Diagnostics)) {
	if !tracing(ctx) {
		return ctx, func(*hcl.Diagnostics) {}
	}
	ctx, span := trace.SpanFromContext(ctx).TracerProvider().Tracer(scope).Start(ctx, name, trace.WithAttributes(attrs...))
	return ctx, func(diags *hcl.Diagnostics) {
		for _, d := range *diags {
			if d.Severity == hcl.DiagError {
				span.SetStatus(codes.Error, d.Summary)
				break
			}
		}
		span.End()
	}
}

// Phase opens the span of one part of a command, such as "plan". Its end takes a pointer, so that it can be deferred.
func Phase(ctx context.Context, name string) (_ context.Context, end func(*hcl.Diagnostics)) {
	return begin(ctx, name)
}

// Observe gives each object a span, under the one in the context of its phase.
func Observe(ctx context.Context, o event.Observer) event.Observer {
	if tracing(ctx) {
		o.Span = func(ctx context.Context, a addr.Object, p addr.ProviderInstance) (context.Context, func(hcl.Diagnostics)) {
			ctx, end := begin(ctx, a.Block().String(), attribute.String("loam.address", o.Secrets.Address(a)),
				attribute.String("loam.provider.instance", p.String()))
			return ctx, func(diags hcl.Diagnostics) { end(&diags) }
		}
	}
	return o
}
