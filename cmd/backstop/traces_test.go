package main

import (
	"bytes"
	"encoding/pem"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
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
		endpoint + "OTEL_EXPORTER_OTLP_HEADERS=hunter2":     {on: true, warning: "parse headers"},
		endpoint + "OTEL_EXPORTER_OTLP_CERTIFICATE=missing": {warning: "OTLP_CERTIFICATE"},
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://%hunter2":       {on: true, warning: "parse url"},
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

func TestABatchCountsAsSentOnlyIfTheReceiverTookIt(t *testing.T) {
	for _, c := range []struct {
		status      int
		body, fault string
		requests    int32
	}{
		{http.StatusOK, `{"partialSuccess":{}}`, "", 1},
		{http.StatusOK, `{"partialSuccess":{"rejectedSpans":"1","errorMessage":"too old"}}`, "too old", 1},
		{http.StatusFound, "", "302 Found", 1},
		{http.StatusServiceUnavailable, "", "", 2},
		{http.StatusBadRequest, "", "400 Bad Request", 1},
	} {
		var requests atomic.Int32
		receiver := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if requests.Add(1) == 1 {
				w.Header()["Location"], w.Header()["Content-Type"] = []string{"/sign-in"}, []string{"application/json"}
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, c.body)
			}
		}))
		t.Cleanup(receiver.Close)
		certificate := filepath.Join(t.TempDir(), "receiver.pem")
		require.NoError(t, os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: receiver.Certificate().Raw}), 0o600))
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.URL)
		t.Setenv("OTEL_EXPORTER_OTLP_CERTIFICATE", certificate)
		exporter, err := traceExporter(t.Context())
		require.NoError(t, err)
		if err = exporter.ExportSpans(t.Context(), tracetest.SpanStubs{{Name: "rules"}}.Snapshots()); c.fault == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, c.fault)
		}
		assert.Equal(t, c.requests, requests.Load(), c.status)
	}
}
