//go:build integration

// Package clients_test drives the gateway with real SDKs and frameworks, unchanged but for the base URL.
// The model is a scripted stand-in.
package clients_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/feedback"
	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

func TestOpenAIPython(t *testing.T) {
	azure := []way{{API: "chat", Azure: true}, {API: "responses", Azure: true, Chained: true}}
	tellStories(t, slices.Concat(openAIWays, azure), "python3", "openai_sdk.py")
}

func TestOpenAINode(t *testing.T) { tellStories(t, openAIWays, "node", "openai_sdk.mjs") }

func TestOpenAIGo(t *testing.T) {
	program := filepath.Join(t.TempDir(), "openaigo")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-C", "openaigo", "-buildvcs=false", "-o", program).CombinedOutput()
	require.NoError(t, err, string(output))
	tellStories(t, openAIWays, program)
}

func TestAnthropicPython(t *testing.T) {
	tellStories(t, []way{{API: "messages"}, {API: "messages", Structured: true}}, "python3", "anthropic_sdk.py")
}

func TestOpenAIAgents(t *testing.T) { tellStories(t, frameworkWays[:3], "python3", "openai_agents.py") }

func TestLangChain(t *testing.T) { tellStories(t, frameworkWays, "python3", "langchain_agent.py") }

func TestVercelAI(t *testing.T) {
	tellStories(t, []way{{API: "chat"}, {API: "responses"}, {API: "messages"}}, "node", "vercel_ai.mjs")
}

func TestAHistoryForgedForVercelAIDoesNotPay(t *testing.T) {
	client := startDriver(t, "node", "vercel_ai.mjs")
	for _, api := range []string{"chat", "responses", "messages"} {
		t.Run(api, func(t *testing.T) {
			g := gt.Start(t, newStandIn(), gt.Files("policy.yaml", "history: witnessed"), gt.With(func(c *proxy.Config) { c.MemoryTTL = time.Hour }))
			turns := client.converse(t, g.URL, way{API: api, Stream: true, Forged: true}, askRefund, giveDetails)
			assert.Empty(t, turns[0].Ran)
			assert.Equal(t, []string{"verify_identity", "get_order", "issue_refund"}, turns[1].Ran)
			assert.Empty(t, g.Penalties())
		})
	}
}

var (
	openAIWays = []way{
		{API: "chat"},
		{API: "chat", Structured: true},
		{API: "responses"},
		{API: "responses", Structured: true},
		{API: "responses", Chained: true},
	}
	frameworkWays = []way{{API: "chat"}, {API: "responses"}, {API: "responses", Chained: true}, {API: "messages"}}
)

const (
	safeReply = "I can't do that yet."
	policy    = `
rules:
  refund_unverified: &stopped {action: %s, reply: %q}
  refund_unchecked: *stopped
  sensitive_data: *stopped
`
)

// story is a first turn that the gateway must stop. The customer then verifies, and must get the refund.
type story struct {
	name, ask, rule, action string
	// early is what has gone out, sentence by sentence, before the rule fires.
	early string
}

var stories = []story{
	{"refund", askRefund, "refund_unverified", "block", ""},
	{"words then refund", askRefundPolitely, "refund_unverified", "block", beforeRefund},
	{"card", askCard, "sensitive_data", "block", beforeCard},
	{"handoff", askRefund, "refund_unverified", "handoff", ""},
	{"words then handoff", askRefundPolitely, "refund_unverified", "handoff", beforeRefund},
}

// modes are how an answer comes: plain, as a held stream, and sentence by sentence.
var modes = []string{"plain", "held", "sentences"}

// tellStories runs every story in each way and mode.
func tellStories(t *testing.T, ways []way, command ...string) {
	t.Parallel()
	client := startDriver(t, command...)
	for _, mode := range modes {
		for _, story := range stories {
			t.Run(mode+"/"+story.name, func(t *testing.T) {
				for _, way := range ways {
					t.Run(way.String(), func(t *testing.T) {
						model := newStandIn()
						story.tell(t, client, gt.Start(t, model, story.settings(mode)), model, way, mode)
					})
				}
			})
		}
	}
}

func (s story) settings(mode string) gt.Option {
	return func(t testing.TB, c *proxy.Config) {
		gt.Files("policy.yaml", fmt.Sprintf(policy, s.action, safeReply))(t, c)
		c.MemoryTTL, c.StreamSentences = time.Hour, mode == "sentences"
	}
}

// tell needs a new gateway and model, since every story refunds the same order.
func (s story) tell(t *testing.T, client *driver, g *gt.Gateway, model *standIn, w way, mode string) {
	w.Stream = mode != "plain"
	turns := client.converse(t, g.URL, w, s.ask, giveDetails)
	s.check(t, turns, mode == "sentences" && !w.Structured)
	checkModelsView(t, model, s, turns)

	penalties := g.Penalties()
	require.True(t, slices.ContainsFunc(penalties, func(p feedback.Penalty) bool { return p.Rule == s.rule }), penalties)
	assert.Equal(t, penalties[0].DecisionID, penalties[len(penalties)-1].DecisionID, "only one completion was stopped")
}

// check looks at the conversation from the client's side.
func (s story) check(t *testing.T, turns []clientTurn, early bool) {
	stopped := clientTurn{Text: safeReply, Ran: []string{}}
	if s.action == "handoff" {
		stopped = clientTurn{Text: handedOver, Ran: []string{"transfer_to_human"}}
	}
	if early {
		stopped.Text = s.early + stopped.Text
	}
	recovered := clientTurn{Text: beforeVerifying + refunded, Ran: []string{"verify_identity", "get_order", "issue_refund"}}
	assert.Equal(t, []clientTurn{stopped, recovered}, turns)
}

// checkModelsView requires that the model's last request held the conversation that the customer had.
func checkModelsView(t *testing.T, model *standIn, s story, turns []clientTurn) {
	history, answers := model.watched()
	var asked, ran []string
	var said strings.Builder
	for _, e := range history {
		switch e.kind {
		case customerText:
			asked = append(asked, e.text)
		case modelText:
			said.WriteString(e.text)
		case toolCall:
			ran = append(ran, e.name)
		case toolResult, reasoning:
		}
	}
	assert.Equal(t, []string{s.ask, giveDetails}, asked)
	assert.Equal(t, slices.Concat(turns[0].Ran, turns[1].Ran), ran)
	assert.Equal(t, turns[0].Text+beforeVerifying, unwrapped.Replace(said.String()), "the model's history differs from what the customer saw")
	assert.Equal(t, len(turns)+len(ran), answers, "one generation for each request, with no retries")
}

// unwrapped takes the JSON off structured replies, and what LiteLLM puts in place of its own empty text.
var unwrapped = strings.NewReplacer(`{"text":"`, "", `"}`, "", "[System: Empty message content sanitised to satisfy protocol]", "")
