package proxy_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

var offeringRefunds = gt.Body(unverified, streamed, `"tools":[{"type":"function","function":{"name":"search"}},{"type":"function","function":{"name":"issue_refund",`+
	`"parameters":{"type":"object","properties":{"order_id":{"type":"string"},"reason":{"type":"string"},"amount":{"type":"number","maximum":500}}}}}]`)

// failingWith gives an error's members in each place where an upstream may put them.
func failingWith(members string) []http.Handler {
	failure := `"error":{"code":"bad_call",` + members + `}`
	return []http.Handler{
		gt.Raw(400, "application/json", "{"+failure+"}"),
		gt.Raw(400, "application/json", "[{"+failure+"}]"),
		gt.Raw(422, "application/json", "{"+members+"}"),
		gt.Raw(200, "application/json", "{"+failure+"}"),
		gt.Raw(200, "application/json", `{"choices":[{"message":{"content":"Hi"}}],`+failure+"}"),
		gt.Raw(200, "application/json", `{"choices":[{"message":{"content":""},"finish_reason":"error",`+failure+"}]}"),
		gt.Raw(400, "application/json", `{"error":{"failed_generation":"Hi"},"detail":{`+members+"}}"),
		gt.Raw(200, "text/event-stream", gt.Chunk(failure)),
		gt.Raw(200, "text/event-stream", gt.Chunk(`"choices":[{"index":0,"delta":{},"finish_reason":"stop",`+failure+"}]")+gt.Done),
		gt.Raw(200, "text/event-stream", strings.TrimSuffix(gt.Stream(gt.Text("Hi")), gt.Done)+gt.Chunk(failure)+gt.Done),
		gt.Raw(200, "text/event-stream", strings.TrimSuffix(gt.Stream(gt.Text("Hi")), gt.Done)+gt.Chunk(strings.Replace(failure, "error", `\u0065rror`, 1))+gt.Done),
	}
}

func TestACallQuotedInAnErrorNeverReachesTheClient(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil)
	check := func(quote string, models ...http.Handler) {
		for _, model := range models {
			g.SetModel(model)
			body := g.Chat(offeringRefunds).Body
			assert.Contains(t, body, "Could not parse", quote)
			assert.NotRegexp(t, "A1|issue_refund|damaged", body)
		}
	}
	for _, quote := range []string{
		`<function=issue_refund>{"order_id":"A1"}</function>`, `{"name":"issue_refund","arguments":{"order_id":"A1"}}`,
		`{'arguments': '{"order_id":"A1"}', 'name': 'pay'}`, `{"name":"pay","input":{"order_id":"A1"}}`,
		`'pay{"order_id":"A1"}'`, `pay(order_id="A1")`, `issue_refund with {"order_id":"A1"}`,
		`the model's issue_refund for order A1, amount $120`, `a call to 'issue_refund' with reason damaged`, `issue_refund. It had reason=damaged`,
		`{"order_id":"A1","amount":9} for tool issue_refund`, `{"input":{"order_id":"A1"},"name":"issue_refund"}`,
		"Action: issue_refund\norder_id: A1", `a call to wire_money of 500 for A1`, `the tool "search" for A1`, `to=functions.issue_refund<|message|>{"order_id":"A1"}`,
	} {
		check(quote, append(failingWith(`"message":`+gt.JSON("Could not parse "+quote)), gt.Raw(500, "text/plain", "Could not parse "+quote))...)
	}
	for _, call := range []string{
		`"name":"issue_refund","arguments":{"order_id":"A1"}`, `"function":{"name":"pay","arguments":"{\"order_id\":\"A1\""}`,
		`"type":"tool_use","name":"pay","input":{"order_id":"A1"}`, `"issue_refund":{"order_id":"A1"}`, `"action":"issue_refund","order_id":"A1"`,
		`"tool":"pay","params":{"order_id":"A1"}`,
	} {
		check(call, failingWith(`"message":"Could not parse",`+call)...)
		check(call, failingWith(`"message":"Could not parse","metadata":{"calls":[{`+call+`}]}`)...)
		check(call, failingWith(`"type":"Could not parse","message":{`+call+`}`)...)
	}
}

func TestACallQuotedInTheOtherAPIsErrorEventsIsWithheld(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil)
	const failure = `"error":{"message":"Could not run issue_refund for A1"}`
	for _, c := range []struct{ api, events string }{
		{"messages", event("error", ","+failure)},
		{"responses", event("error", ","+failure)},
		{"responses", event("response.failed", `,"response":{`+failure+`}`)},
		{"responses", event("response.incomplete", `,"response":{"output":[],`+failure+`}`)},
	} {
		g.SetModel(gt.Raw(200, "text/event-stream", c.events))
		d := dialects[c.api]
		body := gt.Do(t, http.MethodPost, g.URL+d.path, d.request(unverified, []string{"issue_refund"}, streamed)).Body
		assert.Contains(t, body, "Could not run [Backstop", c.events)
	}
}

func TestAFailedGenerationStaysOnlyIfItsCallWasChecked(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil)
	for members, stays := range map[string]bool{
		`"failed_generation":` + gt.JSON(`<function=get_order>{"order_id":"A1"}</function>`):                                 true,
		`"failed_generation":` + gt.JSON(`<function=get_order>{"order_id":"A2"}</function> pay(order_id="A1")`):              false,
		`"failed_generation":` + gt.JSON(`[{"name":"get_order"},{"function":{"name":"pay","arguments":{"order_id":"A1"}}}]`): false,
		`"failed_generation":"I looked for A1."`:                                                                       true,
		`"failed_generation":` + gt.JSON(`[pay(order_id="A1")]`):                                                       false,
		`"message":` + gt.JSON(`b'{"error": {"failed_generation": "<function=pay>{\\"order_id\\":\\"A1\\"}"}}' Sorry`): false,
	} {
		g.SetModel(gt.Raw(400, "application/json", `{"error":{`+members+`}}`))
		assert.Equal(t, stays, strings.Contains(g.Chat(offeringRefunds).Body, "A1"), members)
	}
}

func TestAnErrorThatQuotesNoCallIsPassedOnAsItCame(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil)
	members := []string{
		`"message":"Unknown tool","tool":"issue_refund"`, `"name":"ValidationError","details":{"limit":5}`,
		`"detail":[{"loc":["body","tools",0],"input":{"name":"issue_refund","parameters":{"type":"object"}}}]`,
	}
	for _, message := range []string{
		`Invalid schema for function 'issue_refund': 'amount' is not of type 'object'.`,
		`Invalid schema for function 'issue_refund': 500 is not of type 'string', at tools[1].function.parameters. Received Model Group=gpt-5`,
		`Error code: 400 - {'error': {'message': 'Too many tokens (9000)', 'code': 'context_length_exceeded'}}`,
		"parameters for tool issue_refund did not match schema: errors: [`/amount`: expected number, but got string]",
		`Rate limit reached for search requests: 30 a minute. Try again in 2s.`,
		`No tool output found for function call call_a1 at input 3.`,
		`max_tokens is too large: 90000. This model supports at most 16384.`,
		"Function call is missing a thought_signature. Additional data, function call `default_api:issue_refund` , position 2.",
		`{'amount': {'type': 'money'}} is not valid in the schema of issue_refund`,
		`Function calling is not enabled for models/gemma-3`,
	} {
		members = append(members, `"message": `+gt.JSON(message))
	}
	for _, member := range members {
		body := `{ "error": {` + member + `} }`
		g.SetModel(gt.Raw(400, "application/json", body))
		assert.Equal(t, body, g.Chat(offeringRefunds).Body)
	}
}
