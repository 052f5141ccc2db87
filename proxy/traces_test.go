package proxy_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

const (
	agentsTrace = "4bf92f3577b34da6a3ce929d0e0e4736"
	agentsSpan  = "00-" + agentsTrace + "-00f067aa0ba902b7-01"
)

// startTraced returns a gateway, and a function that stops it and gives its spans by their paths.
func startTraced(t *testing.T, model http.Handler, options ...gt.Option) (*gt.Gateway, func() map[string]tracetest.SpanStub) {
	recorder := tracetest.NewInMemoryExporter()
	traces := gt.With(func(c *proxy.Config) { c.Traces = sdk.NewTracerProvider(sdk.WithSyncer(recorder)) })
	g := gt.Start(t, model, append(options, traces)...)
	return g, func() map[string]tracetest.SpanStub {
		g.Stop()
		all, byPath := recorder.GetSpans(), map[string]tracetest.SpanStub{}
		var pathOf func(tracetest.SpanStub) string
		pathOf = func(span tracetest.SpanStub) string {
			if at := slices.IndexFunc(all, func(s tracetest.SpanStub) bool { return s.SpanContext.Equal(span.Parent) }); at >= 0 {
				return pathOf(all[at]) + "/" + span.Name
			}
			return ""
		}
		for _, span := range all {
			require.Equal(t, agentsTrace, span.SpanContext.TraceID().String())
			require.NotRegexp(t, "A1|c1@example|shipping|Bearer", fmt.Sprint(span.Name, span.Attributes, span.Status, span.Events))
			byPath[pathOf(span)] = span
		}
		return byPath
	}
}

func pathsOf(spans map[string]tracetest.SpanStub) []string { return slices.Sorted(maps.Keys(spans)) }

func TestTheAgentsTraceGoesOnThroughEveryStage(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, stream string) {
		g, stop := startTraced(t, withJudge(gt.Text("You get free shipping for life."), "promise"), upstreamJudge, gt.With(func(c *proxy.Config) { c.Repairs = 1 }))
		response := g.Chat(gt.Body(verified, stream), "Traceparent", agentsSpan, "Baggage", "plan=gold", "Authorization", "Bearer mine")
		spans := stop()
		require.Equal(t, []string{"", "/judge", "/repair", "/repair/judge", "/repair/rules", "/repair/upstream", "/rules", "/upstream"}, pathsOf(spans))
		assert.Equal(t, "POST /chat/completions", spans[""].Name)
		assert.Equal(t, "00f067aa0ba902b7", spans[""].Parent.SpanID().String())
		assert.Subset(t, spans[""].Attributes, []attribute.KeyValue{
			attribute.String("backstop.id", response.Header.Get("X-Backstop-Id")), attribute.String("backstop.decision", "block"),
			attribute.StringSlice("backstop.rules", []string{"promise"}), attribute.Int("http.response.status_code", http.StatusOK),
		})
		assert.Contains(t, spans["/upstream"].Attributes, attribute.Int("backstop.output_tokens", 5))
		for path, span := range spans {
			assert.NotContains(t, fmt.Sprint(span.Attributes), "gen_ai.", "%s would count as a model call of the agent's", path)
		}
		assert.Equal(t, codes.Unset, spans[""].Status.Code, "a block is no error")
		for i, path := range []string{"/upstream", "/judge", "/repair/upstream", "/repair/judge"} {
			sent := g.Received()[i].Header
			assert.Equal(t, []string{"00-" + agentsTrace + "-" + spans[path].SpanContext.SpanID().String() + "-01"}, sent["Traceparent"], path)
			assert.Equal(t, "plan=gold", sent.Get("Baggage"))
		}
	})
}

func TestAShadowDecisionJoinsItsRequestsTrace(t *testing.T) {
	t.Parallel()
	g, stop := startTraced(t, gt.Model(refund), gt.With(func(c *proxy.Config) { c.Shadow = true }))
	g.Chat(gt.Body(unverified), "Traceparent", agentsSpan)
	spans := stop()
	require.Equal(t, []string{"", "/shadow", "/shadow/rules", "/upstream"}, pathsOf(spans))
	assert.Subset(t, spans["/shadow"].Attributes, []attribute.KeyValue{attribute.String("backstop.decision", "block"), attribute.Bool("backstop.enforced", false)})
}

func TestAFailedSpanNamesTheKindOfFailureAndQuotesNothing(t *testing.T) {
	t.Parallel()
	unreadable := gt.Raw(http.StatusOK, "application/json", `{"choices":"free shipping for A1"}`)
	for _, c := range []struct {
		model  http.Handler
		shadow bool
		want   map[string]string
	}{
		{unreadable, false, map[string]string{"": "upstream_unreadable", "/upstream": "upstream_unreadable"}},
		{unreadable, true, map[string]string{"/shadow": "shadow_unchecked"}},
		{gt.Raw(http.StatusInternalServerError, "text/plain", "A1"), false, map[string]string{"": "500", "/upstream": "500"}},
		{gt.Raw(http.StatusTooManyRequests, "text/plain", "A1"), false, map[string]string{"/upstream": "429"}},
	} {
		g, stop := startTraced(t, c.model, gt.With(func(config *proxy.Config) { config.Shadow = c.shadow }))
		g.Chat(gt.Body(unverified), "Traceparent", agentsSpan)
		failed := map[string]string{}
		for path, span := range stop() {
			if span.Status.Code == codes.Error {
				failed[path] = span.Status.Description
			}
		}
		assert.Equal(t, c.want, failed)
	}
}

func TestOnlyAReplyThatIsLetThroughIsCalledUnchecked(t *testing.T) {
	t.Parallel()
	for onError, unchecked := range map[string]bool{"allow": true, "block": false} {
		policy := gt.Files("policy.yaml", "judge: {kinds: {promise: {on_error: "+onError+"}}}")
		g, stop := startTraced(t, withJudge(gt.Text("Hi"), "garbage"), upstreamJudge, policy)
		require.Equal(t, onError, g.Chat(gt.Body(greeting), "Traceparent", agentsSpan).Decision())
		assert.Equal(t, unchecked, slices.Contains(stop()[""].Attributes, attribute.String("backstop.unchecked", "judge_error")), onError)
	}
}

func TestTheOperatorsOwnJudgeJoinsTheTraceWithoutItsBaggage(t *testing.T) {
	t.Parallel()
	asked := make(chan http.Header, 8)
	judge := gt.Judge(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Header
		withJudge(gt.Text("unused"), "promise").ServeHTTP(w, r)
	}))
	g, stop := startTraced(t, gt.Model(gt.Text("You get free shipping for life.")), gt.With(func(c *proxy.Config) {
		c.Judge.Mode, c.Judge.URL, c.Judge.APIKey = "openai", judge, "key"
	}))
	require.Equal(t, "promise", g.Chat(gt.Body(verified), "Traceparent", agentsSpan, "Baggage", "plan=gold").Rules())
	sent := <-asked
	assert.Equal(t, "00-"+agentsTrace+"-"+stop()["/judge"].SpanContext.SpanID().String()+"-01", sent.Get("Traceparent"))
	assert.Empty(t, sent.Get("Baggage"))
}

func TestATraceThatTheAgentDoesNotSampleHasNoSpans(t *testing.T) {
	t.Parallel()
	g, stop := startTraced(t, gt.Model(refund))
	g.Chat(gt.Body(unverified), "Traceparent", agentsSpan[:len(agentsSpan)-1]+"0")
	assert.Empty(t, stop())
	assert.Regexp(t, "^00-"+agentsTrace+"-.*-00$", g.Received()[0].Header.Get("Traceparent"))
}

func TestWithTracingOffTheAgentsTraceHeadersPassUntouched(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(refund))
	g.Chat(gt.Body(unverified), "Traceparent", agentsSpan)
	assert.Equal(t, agentsSpan, g.Received()[0].Header.Get("Traceparent"))
}
