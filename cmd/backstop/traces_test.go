package main

import (
	"bytes"
	"log/slog"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/backstop-gateway/backstop/proxy"
)

func TestTracesAreOnOnlyWhenAskedForAndABadVariableIsNamed(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1 "
	for variables, want := range map[string]struct {
		on      bool
		warning string
	}{
		"OTEL_SERVICE_NAME=gateway":                         {},
		endpoint:                                            {on: true},
		"OTEL_TRACES_EXPORTER=otlp":                         {on: true},
		endpoint + "OTEL_SDK_DISABLED=TRUE":                 {},
		endpoint + "OTEL_TRACES_EXPORTER=none":              {},
		endpoint + "OTEL_TRACES_EXPORTER=zipkin":            {warning: "OTEL_TRACES_EXPORTER"},
		endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=thrift":     {warning: "OTLP_PROTOCOL"},
		endpoint + "OTEL_EXPORTER_OTLP_TIMEOUT=10s":         {warning: "OTLP_TIMEOUT"},
		endpoint + "OTEL_EXPORTER_OTLP_HEADERS=hunter2":     {warning: "OTLP_HEADERS"},
		endpoint + "OTEL_EXPORTER_OTLP_CERTIFICATE=missing": {warning: "OTLP_CERTIFICATE"},
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=collector:4318": {warning: "OTLP_ENDPOINT"},
	} {
		t.Run(variables, func(t *testing.T) {
			for variable := range strings.FieldsSeq(variables) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			var log bytes.Buffer
			config := proxy.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}
			startTraces(t.Context(), &config)()
			assert.Equal(t, want.on, config.Traces != nil)
			assert.Equal(t, want.warning == "", log.Len() == 0, log.String())
			assert.Contains(t, log.String(), want.warning)
			assert.NotContains(t, log.String(), "hunter2")
		})
	}
}

func TestAnUnreachableReceiverIsReportedWithoutItsKey(t *testing.T) {
	receiver := httptest.NewServer(nil)
	receiver.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.URL+"?key=hunter2")
	exporter, err := traceExporter(t.Context())
	require.NoError(t, err)
	err = exporter.ExportSpans(t.Context(), tracetest.SpanStubs{{Name: "rules"}}.Snapshots())
	require.ErrorContains(t, err, receiver.Listener.Addr().String())
	assert.NotContains(t, err.Error(), "hunter2")
}
