//go:build integration

package deploy_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
)

type received struct {
	ptrace.ResourceSpans
	key []string
}

// startReceiver runs the OpenTelemetry Collector's own OTLP receiver, for "http" or "grpc".
func startReceiver(t *testing.T, protocol string) (address string, batches chan received) {
	address, batches = freeAddress(t), make(chan received, 16)
	factory := otlpreceiver.NewFactory()
	config := factory.CreateDefaultConfig()
	written := map[string]any{"protocols::" + protocol + "::endpoint": address, "protocols::" + protocol + "::include_metadata": true}
	require.NoError(t, confmap.NewFromStringMap(written).Unmarshal(config))
	next, err := consumer.NewTraces(func(ctx context.Context, traces ptrace.Traces) error {
		batches <- received{traces.ResourceSpans().At(0), client.FromContext(ctx).Metadata.Get("x-key")}
		return nil
	})
	require.NoError(t, err)
	receiver, err := factory.CreateTraces(t.Context(), receivertest.NewNopSettings(factory.Type()), config, next)
	require.NoError(t, err)
	require.NoError(t, receiver.Start(t.Context(), componenttest.NewNopHost()))
	t.Cleanup(func() { require.NoError(t, receiver.Shutdown(context.WithoutCancel(t.Context()))) })
	return address, batches
}

func TestTheCollectorTakesTheGatewaysTraces(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ receiver, protocol, compression, name, service string }{
		{"http", "", "", "", "backstop"},
		{"http", "http/protobuf", "gzip", "edge", "edge"},
		{"grpc", "grpc", "", "", "backstop"},
		{"grpc", "grpc", "gzip", "edge", "edge"},
	} {
		address, batches := startReceiver(t, c.receiver)
		agents := freeAddress(t)
		gateway := fromImage(t, []string{"serve", "--upstream", "http://" + freeAddress(t), "--judge", "off"}, []string{
			"BACKSTOP_ADMIN_LISTEN=127.0.0.1:0", "OTEL_BSP_SCHEDULE_DELAY=50", "OTEL_SERVICE_NAME=" + c.name, "OTEL_EXPORTER_OTLP_ENDPOINT=http://" + address,
			"OTEL_EXPORTER_OTLP_PROTOCOL=" + c.protocol, "OTEL_EXPORTER_OTLP_COMPRESSION=" + c.compression, "OTEL_EXPORTER_OTLP_HEADERS=x-key=a%20b=",
		}, []string{"0.0.0.0:8080", agents, "/data", t.TempDir()})
		gateway.start(t)
		gateway.awaitHealth(t)
		status, answer := call(t, http.MethodPost, "http://"+agents+"/backstop/check", "", `[{"role":"assistant","content":"Your card is 4242 4242 4242 4242."}]`)
		require.Equal(t, http.StatusOK, status, answer)

		await(t, "the request's span", func() bool {
			if len(batches) == 0 {
				return false
			}
			batch := <-batches
			assert.Equal(t, []string{"a b="}, batch.key)
			assert.Equal(t, c.service, batch.Resource().Attributes().AsRaw()["service.name"])
			spans := batch.ScopeSpans().At(0).Spans()
			last := spans.At(spans.Len() - 1)
			return last.Name() == "POST /backstop/check" && last.Attributes().AsRaw()["backstop.decision"] == "block"
		})
	}
}

func TestTheBinaryStaysSmall(t *testing.T) {
	t.Parallel()
	built, err := os.Stat(filepath.Join(image.bin, "backstop"))
	require.NoError(t, err)
	assert.Less(t, built.Size(), int64(48e6), "one use of text/template stops the linker from pruning methods")
}
