package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/contrib/propagators/autoprop"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"

	"github.com/backstop-gateway/backstop/proxy"
)

// startTraces sets up what the OTEL_* variables ask for, and returns a function that sends the last spans.
// A platform may set them for every process, so one that can't be used turns tracing off, and not the gateway.
func startTraces(ctx context.Context, config *proxy.Config) (flush func()) {
	otel.SetLogger(logr.FromSlogHandler(withoutValues{config.Logger.Handler()}))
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
	case strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"), named == "none", named == "" && otlpSetting("ENDPOINT") == "":
		return nil, nil
	case named != "" && !strings.Contains(named, "otlp"):
		return nil, errors.New("OTEL_TRACES_EXPORTER must be otlp or none")
	}
	switch strings.ToLower(otlpSetting("PROTOCOL")) {
	case "grpc":
		return otlptracegrpc.New(ctx)
	case "", "http/protobuf", "http/json":
		client, err := otlpClient()
		if err != nil {
			return nil, err
		}
		return otlptracehttp.New(ctx, otlptracehttp.WithHTTPClient(client))
	}
	return nil, errors.New("OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf, http/json or grpc")
}

// otlpSetting prefers a variable for traces to the one for all signals.
func otlpSetting(name string) string {
	return strings.TrimSpace(cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name)))
}

// otlpClient follows no redirect. The exporter's own client would, and would take a sign-in page for success.
// The exporter applies neither the time-out nor the certificates to a client that it is given.
func otlpClient() (*http.Client, error) {
	milliseconds, err := strconv.ParseUint(cmp.Or(otlpSetting("TIMEOUT"), "10000"), 10, 32)
	if err != nil {
		return nil, errors.New("OTEL_EXPORTER_OTLP_TIMEOUT must be a number of milliseconds")
	}
	transport, secure := http.DefaultTransport.(*http.Transport).Clone(), new(tls.Config)
	transport.TLSClientConfig = secure
	if path := otlpSetting("CERTIFICATE"); path != "" {
		secure.RootCAs = x509.NewCertPool()
		if content, err := os.ReadFile(path); err != nil || !secure.RootCAs.AppendCertsFromPEM(content) {
			return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_CERTIFICATE: %w", cmp.Or(err, errors.New("the file holds no PEM certificate")))
		}
	}
	if path := otlpSetting("CLIENT_CERTIFICATE"); path != "" {
		own, err := tls.LoadX509KeyPair(path, otlpSetting("CLIENT_KEY"))
		if err != nil {
			return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE: %w", err)
		}
		secure.Certificates = []tls.Certificate{own}
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: transport, CheckRedirect: stay, Timeout: time.Duration(milliseconds) * time.Millisecond}, nil
}

// withoutValues logs OpenTelemetry's complaints about a variable without its value, which may be a key.
type withoutValues struct{ slog.Handler }

func (h withoutValues) Handle(ctx context.Context, record slog.Record) error {
	if record.Level < slog.LevelError {
		return nil
	}
	return h.Handler.Handle(ctx, slog.NewRecord(record.Time, slog.LevelWarn, "an OTEL_* variable is ignored: can't "+record.Message, 0))
}
