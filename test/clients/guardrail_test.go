//go:build integration

package clients_test

import (
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

func TestAGuardrailWithAnInternalClientIsNeitherJudgedNorBlocked(t *testing.T) {
	t.Parallel()
	var judged atomic.Int32
	scripted := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		answer := "I can help with that."
		if gt.AskedKinds(body) != nil {
			judged.Add(1)
			answer = `{"findings":[]}`
		} else if gjson.GetBytes(body, "model").Str == "checker" {
			answer = `{"text":"The customer gave the card 4242 4242 4242 4242."}`
		}
		gt.Raw(http.StatusOK, "application/json", gt.Completion(gt.Text(answer))).ServeHTTP(w, r)
	})
	g := gt.Start(t, scripted, gt.Files("policy.yaml", "agents: {guardrails: {audience: internal}}"), gt.With(func(c *proxy.Config) { c.Judge.Mode = "upstream" }))

	turns := startDriver(t, "python3", "openai_guardrail.py").converse(t, g.URL, way{API: "chat"}, "My card is 4242 4242 4242 4242.")
	assert.Equal(t, "I can help with that.", turns[0].Text)
	assert.EqualValues(t, 1, judged.Load())
	assert.Len(t, g.Received(), 3)
	assert.Empty(t, g.Penalties())
}
