package main

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/contrib/propagators/autoprop"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"

	"github.com/backstop-gateway/backstop/cmd/backstop/internal/otlp"
	"github.com/backstop-gateway/backstop/proxy"
)

// startTraces sets up what the OTEL_* variables ask for, and returns a function that sends the last spans.
// A platform may set them for every process, so one that can't be used turns tracing off, and not the gateway.
func startTraces(ctx context.Context, config *proxy.Config) (flush func()) {
	exporter, err := traceExporter(ctx)
	if err != nil {
		config.Logger.Warn("tracing is off", "error", err.Error())
	}
	if exporter == nil {
		return func() {}
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { config.Logger.Warn("tracing failed", "error", err.Error()) }))
	// The provider lays this over the environment's, so that has to be read here too. It reports any fault.
	service, _ := resource.New(ctx, resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", "backstop"), attribute.String("service.version", config.Version)), resource.WithFromEnv())
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(service))
	config.Traces, config.Propagator = provider, autoprop.NewTextMapPropagator()
	return func() {
		const patience = 3 * time.Second
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			otel.Handle(err)
		}
	}
}

// traceExporter returns nil unless traces are wanted.
func traceExporter(ctx context.Context) (*otlptrace.Exporter, error) {
	switch named := strings.ToLower(strings.TrimSpace(os.Getenv("OTEL_TRACES_EXPORTER"))); {
	case strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"), named == "none", named == "" && !otlp.HasEndpoint():
		return nil, nil
	case named != "" && !strings.Contains(named, "otlp"):
		return nil, errors.New("OTEL_TRACES_EXPORTER must be otlp or none")
	}
	client, err := otlp.FromEnv()
	if err != nil {
		return nil, err
	}
	return otlptrace.New(ctx, client)
}
