package admin_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/rules"
	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

func TestTheOperatorSeesGuessesAndUnreadableResults(t *testing.T) {
	g := gt.Start(t, gt.Model(gt.Text("One moment.")), gt.Files("policy.yaml", "tools: {get_order: {role: read}}"))
	const body = `{"model":"m","messages":[{"role":"user","content":"Hello"},
		{"role":"assistant","tool_calls":[
			{"id":"a","type":"function","function":{"name":"verify_identity","arguments":"{}"}},
			{"id":"b","type":"function","function":{"name":"get_order","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"a","content":"{\"stufe\":3}"},{"role":"tool","tool_call_id":"b","content":"{}"}]}`
	// The same result, sent again, is still one result.
	g.Chat(body)
	g.Chat(body)

	var view struct{ Tools []rules.ToolReport }
	require.NoError(t, json.Unmarshal([]byte(gt.Do(t, http.MethodGet, g.AdminURL+"/v1/policy", "").Body), &view))
	silent := rules.Speech{Says: []string{}, SaysGuessed: true}
	assert.Equal(t, []rules.ToolReport{
		{ToolRole: rules.ToolRole{Name: "get_order", Role: "read"}, Speech: silent, GuardedBy: []string{"other_customer_read"}, Source: "policy", Samples: []string{}},
		{
			ToolRole: rules.ToolRole{Name: "verify_identity", Role: "verify", Guessed: true}, GuardedBy: []string{"invented_id", "malformed_call", "verification_attempts"},
			Speech: silent, Source: "convention", Samples: []string{`{"stufe":3}`}, Unreadable: 1, Setting: "tools.verify_identity.result.success",
		},
	}, view.Tools)
	assert.Contains(t, gt.Do(t, http.MethodGet, g.AdminURL+"/metrics", "").Body, `backstop_unreadable_results_total{role="verify"} 1`)
}
