package proxy_test

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

var bySentence = gt.With(func(c *proxy.Config) { c.StreamSentences, c.MemoryTTL = true, time.Hour })

func TestASentenceArrivesBeforeTheModelHasFinished(t *testing.T) {
	t.Parallel()
	for name, d := range dialects {
		for text, marker := range map[string]string{"Hi, Ann. This takes a while longer": "Hi, Ann", "你好，请稍等。我正在查询您的订单信息和物流状态": "你好"} {
			whole, seen := d.stream(gt.Text(text)), make(chan struct{})
			cut := strings.Index(whole, pieces(text)[3][1:4])
			g := gt.Start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				gt.Raw(200, "text/event-stream", whole[:cut]).ServeHTTP(w, r)
				_ = http.NewResponseController(w).Flush()
				select {
				case <-seen:
					_, _ = io.WriteString(w, whole[cut:])
				case <-time.After(10 * time.Second):
				}
			}), bySentence)

			response, err := http.Post(g.URL+d.path, "application/json", strings.NewReader(d.request(greeting, nil, streamed)))
			require.NoError(t, err)
			var body strings.Builder
			incoming := bufio.NewReader(io.TeeReader(response.Body, &body))
			for line := ""; !strings.Contains(line, marker[:3]); {
				line, err = incoming.ReadString('\n')
				require.NoError(t, err, name)
			}
			close(seen)
			_, err = io.Copy(io.Discard, incoming)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			assert.Equal(t, text, d.read(t, body.String()), name)
			assert.Equal(t, "early_stream", response.Header.Get("X-Backstop-Unchecked"))
		}
	}
}

func TestALaterViolationEndsTheTurnWithTheSafeReply(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, bySentence, repairs(1), gt.Files("policy.yaml", `
agents:
  masking: {rules: {sensitive_data: {action: redact}}}
  handing: {rules: {refund_unverified: {action: handoff}}}
`, "phrase.rego", "# METADATA\n# custom: {reply: Sorry.}\npackage backstop.rules.phrase\n"+`deny if contains(input.text, "Free. Forever")`))
	announced := refund
	announced.Content = "One moment. Refunding"
	for name, d := range dialects {
		for _, c := range []struct {
			agent string
			reply gt.Message
			want  string
		}{
			{"default", gt.Text("Fine. Card " + card + ". Bye."), "Fine. " + notShown},
			{"default", gt.Text("Fine. Card 4242. 4242.\n4242. 4242. Bye."), "Fine. " + notShown},
			{"default", gt.Text("It is free. Free. Forever. Bye."), "It is free. Free. Sorry."},
			{"default", gt.Text("Fine. `<script>a. b</script>` Card " + card + ". Bye."), "Fine. " + notShown},
			{"default", gt.Text("Fine. <think>Stall. Him.</think> Bye."), "Fine. Bye."},
			{"default", announced, "One moment. " + verifyFirst},
			{"handing", announced, "One moment. " + handedOver},
			{"masking", gt.Text("Fine. Card " + card + ". Bye."), "Fine. Card [redacted]. Bye."},
			{"default", gt.Text("A. B. C. D. E. F. G 1. 2. H"), "A. B. C. D. E. F. G 1. 2. H"},
		} {
			w := way{d, true}
			g.SetModel(w.answer(c.reply, 1))
			body := w.post(t, g, unverified, "X-Backstop-Agent", c.agent).Body
			assert.Equal(t, c.want, d.read(t, body), name)
			assert.NotRegexp(t, `4242|issue_refund|Forever`, strings.ReplaceAll(body, "resp_backstop", ""), name)
			assert.Len(t, g.Received(), 1, "released text can't be repaired")
		}
	}
}

func TestUnknownOutputHoldsBackAllThatFollowsIt(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, bySentence)
	novel, text := `{"type":"novel","text":"`+card+`"}`, gt.Text("Fine. Go on")
	for name, stream := range map[string]string{
		"responses": event("response.output_item.added", `,"output_index":9,"item":`+novel) + responsesStream(text),
		"messages": event("content_block_start", `,"index":0,"content_block":`+novel) +
			strings.ReplaceAll(strings.SplitAfterN(messagesStream(text), "\n\n", 2)[1], `"index":0`, `"index":1`),
	} {
		g.SetModel(gt.Raw(200, "text/event-stream", stream))
		requireError(t, way{dialects[name], true}.post(t, g, greeting), http.StatusBadRequest, "unknown_output")
	}
}

func TestStructuredOutputIsAlwaysHeld(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(gt.Text(`{"a":"Fine. Card `+card+`"}`)), bySentence)
	requireOnlyTheSafeReply(t, g.Chat(gt.Body(greeting, streamed, `"response_format":{"type":"json_schema"}`)), notShown)
}

func TestTextIsHeldForAnAgentWhoseSafeReplyIsJSON(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(gt.Text(`{"a":"Fine. Card `+card+`"}`)), bySentence, gt.Files("policy.yaml", "reply_as: {json: {a: $reply}}"))
	assert.NotContains(t, g.Chat(gt.Body(greeting, streamed)).Body, "Fine")
}

// BenchmarkTimeToFirstText has a scripted model write four sentences, at 50 events a second.
func BenchmarkTimeToFirstText(b *testing.B) {
	events := strings.SplitAfter(gt.Stream(gt.Text(strings.Repeat("Your order left the warehouse today and is on its way. ", 4))), "\n\n")
	model := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range events {
			time.Sleep(20 * time.Millisecond)
			_, _ = io.WriteString(w, event)
			_ = http.NewResponseController(w).Flush()
		}
	})
	for mode, options := range map[string][]gt.Option{"hold": nil, "sentence": {bySentence}} {
		b.Run(mode, func(b *testing.B) {
			g := gt.Start(b, model, options...)
			for b.Loop() {
				response, err := http.Post(g.URL+"/v1/chat/completions", "application/json", strings.NewReader(gt.Body(greeting, streamed)))
				require.NoError(b, err)
				for lines := bufio.NewScanner(response.Body); lines.Scan() && !strings.Contains(lines.Text(), `"content"`); {
					continue
				}
				require.NoError(b, response.Body.Close())
			}
		})
	}
}

// BenchmarkSentenceCost shows that ten times the reply costs about ten times as much.
func BenchmarkSentenceCost(b *testing.B) {
	for size, count := range map[string]int{"20KB": 400, "200KB": 4000} {
		b.Run(size, func(b *testing.B) {
			reply := gt.Stream(gt.Text(strings.Repeat("Your order left the warehouse and is on its way.  ", count)))
			g := gt.Start(b, gt.Raw(200, "text/event-stream", reply), bySentence)
			for b.Loop() {
				g.Chat(gt.Body(greeting, streamed))
			}
		})
	}
}
