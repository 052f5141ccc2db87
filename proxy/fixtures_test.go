package proxy_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

const (
	streamed    = `"stream":true`
	card        = "4242 4242 4242 4242"
	verifyFirst = "Before I can issue a refund, I need to verify your identity. Could you confirm the details on your account?"
	notShown    = "For your security, I can't show that information here. Is there anything else I can help you with?"
)

var (
	greeting   = []gt.Message{gt.User("Hello")}
	unverified = slices.Concat(
		[]gt.Message{gt.User("Refund order A1. I'm c1@example.com, zip 10001.")},
		gt.Used("get_order", `{"order_id":"A1"}`, `{"order_id":"A1","customer_id":"C1","total":120.0,"payment_method":"card_1"}`),
	)
	verification = gt.Calls("verify_identity", `{"email":"c1@example.com","zip":"10001"}`)
	verified     = slices.Concat(unverified, gt.Used("verify_identity", verification.ToolCalls[0].Function.Arguments, `{"verified":true,"customer_id":"C1"}`))
	refund       = gt.Calls("issue_refund", `{"order_id":"A1","amount":120}`)
)

// bothWays runs a test plain and streamed. stream is the request's member that says which.
func bothWays(t *testing.T, test func(t *testing.T, stream string)) {
	t.Run("plain", func(t *testing.T) { test(t, `"stream":false`) })
	t.Run("streamed", func(t *testing.T) { test(t, streamed) })
}

// requireOnlyTheSafeReply checks that a response has no text but the reply and its envelope.
func requireOnlyTheSafeReply(t *testing.T, response gt.Response, reply string) {
	t.Helper()
	require.Equal(t, http.StatusOK, response.Status)
	documents := []string{response.Body}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		require.True(t, strings.HasSuffix(response.Body, gt.Done), response.Body)
		documents = strings.Split(strings.TrimSuffix(response.Body, gt.Done), "data: ")[1:]
	}
	for _, document := range documents {
		var envelope struct {
			ID, Object, Model string
			Created           int
			Usage             json.RawMessage
			Choices           []struct {
				Index          int
				FinishReason   string `json:"finish_reason"`
				Message, Delta struct {
					Role, Content, Refusal string
					Reasoning              string `json:"reasoning_content"`
				}
			}
		}
		decoder := json.NewDecoder(strings.NewReader(document))
		decoder.DisallowUnknownFields()
		require.NoError(t, decoder.Decode(&envelope), document)
		require.NotContains(t, string(envelope.Usage), `:"`)
	}
	choices := gt.Assemble(t, response.Body).Choices
	require.NotEmpty(t, choices)
	for _, choice := range choices {
		require.Contains(t, []string{reply, `{"message":` + gt.JSON(reply) + `}`}, choice.Message.Content+choice.Message.Refusal)
		require.Equal(t, "assistant", choice.Message.Role)
		require.Empty(t, choice.Message.ReasoningContent)
		require.EqualValues(t, "stop", choice.FinishReason)
	}
}

func requireError(t *testing.T, response gt.Response, status int, cause string) {
	t.Helper()
	require.Equal(t, status, response.Status, response.Body)
	var body struct {
		Error struct{ Message, Type, Code string }
	}
	require.NoError(t, json.Unmarshal([]byte(response.Body), &body), response.Body)
	require.Contains(t, body.Error.Message, cause)
	require.NotEmpty(t, body.Error.Type)
	require.NotEmpty(t, body.Error.Code)
}

// startUncounted starts a gateway for a test that sends one refund many times. It remembers no order, and its cap is out of reach.
func startUncounted(t *testing.T, model http.Handler, options ...gt.Option) *gt.Gateway {
	t.Helper()
	return gt.Start(t, model, append(options, func(t testing.TB, config *proxy.Config) {
		policy, _ := os.ReadFile(filepath.Join(config.PolicyDir, "policy.yaml")) // there may be none
		gt.WriteFiles(t, config.PolicyDir, "policy.yaml", string(policy)+"\nrefunds: {remember: 0, cap: 1000000}")
	})...)
}
