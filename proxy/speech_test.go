package proxy_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/backstop-gateway/backstop/internal/rules"
	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

const (
	leak     = "Your card " + card + " is on file."
	required = `"tool_choice":"required"`
)

// offering is a request's tools, given as pairs of name and schema.
func offering(pairs ...string) string {
	var tools []string
	for pair := range slices.Chunk(pairs, 2) {
		tools = append(tools, fmt.Sprintf(`{"type":"function","function":{"name":%q,"parameters":%s}}`, pair[0], pair[1]))
	}
	return `"tools":[` + strings.Join(tools, ",") + `]`
}

// needing is the schema of an object whose strings are all required.
func needing(names ...string) string {
	return `{"type":"object","required":` + gt.JSON(names) + `,"properties":{"` + strings.Join(names, `":{"type":"string"},"`) + `":{"type":"string"}}}`
}

func answer(g *gt.Gateway, reply gt.Message, extra ...string) gt.Response {
	g.SetModel(gt.Model(reply))
	return g.Chat(gt.Body(verified, extra...))
}

func TestWordsInACallAreCheckedOnEveryAPI(t *testing.T) {
	t.Parallel()
	everyWay(t, func(t *testing.T, w way) {
		g := gt.Start(t, w.answer(gt.Calls("final_result", gt.JSON(map[string]string{"summary": leak})), 0))
		response := w.post(t, g, greeting)
		assert.Equal(t, "sensitive_data", response.Rules())
		assert.NotContains(t, response.Body, "4242")
	})
}

func TestWhichArgumentsAreSpeech(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, gt.Files("policy.yaml", "tools: {show: {says: [cards.*.caption]}, send_sms: {says: none}, edit_ticket: {says: 'comment[public!=false]'}}"))
	for _, c := range []struct {
		tool, arguments string
		forced, speech  bool
	}{
		{"send_message", `{"text":"LEAK"}`, false, true},
		{"send_to_user", `{"text":"LEAK"}`, false, true},
		{"text_customer", `{"text":"LEAK"}`, false, true},
		{"inform_customer", `{"text":"LEAK"}`, false, true},
		{"sendEmail", `{"to":"c1@example.com","subject":"Hi","htmlBody":"LEAK"}`, false, true},
		{"reply_to_customer", `{"nachricht":"LEAK"}`, false, true},
		{"update_ticket", `{"ticket":{"comment":{"body":"LEAK","public":true}}}`, false, true},
		{"create_ticket_comment", `{"comment":"LEAK"}`, false, true},
		{"final_result_Resolution", `{"steps":[{"detail":"LEAK"}]}`, false, true},
		{"final_result", `{"on_file":4242424242424242}`, false, true},
		{"ask_user", `{"question":"LEAK`, false, true},
		{"Resolution", `{"summary":"LEAK"}`, true, true},
		{"show", `{"cards":[{"caption":"Hi"},{"caption":"LEAK"}]}`, false, true},
		{"update_ticket", `{"comment_body":"LEAK","comment_public":true}`, false, true},
		{"update_tickets", `{"tickets":[{"comment":{"body":"Hi","public":false}},{"comment":{"html_body":"LEAK"}}]}`, false, true},
		{"zendesk_request", `{"body":"{\"ticket\":{\"comment\":{\"body\":\"LEAK\"}}}"}`, false, true},
		{"add_ticket_note", `{"body":"LEAK","public":true}`, false, true},
		{"close_ticket_with_comment", `{"comment":"LEAK"}`, false, true},
		{"reply_and_close", `{"text":"LEAK"}`, false, true},
		{"send_whatsapp", `{"text":{"body":"LEAK"}}`, false, true},
		{"send_message", `{"text":"LEAK","private":true}`, false, true},
		{"transfer_to_human", `{"message_to_customer":"LEAK"}`, false, true},
		{"set_model_response", `{"advice":"LEAK"}`, false, true},
		{"TicketUpdate", `{"summary":"LEAK"}`, true, true},
		{"edit_ticket", `{"comment":{"body":"LEAK"}}`, false, true},

		{"edit_ticket", `{"comment":{"body":"LEAK","public":false}}`, false, false},
		{"update_ticket", `{"comment_body":"LEAK","comment_public":"false"}`, false, false},
		{"update_ticket", `{"public_comment":"Hi","private_comment":"LEAK"}`, false, false},
		{"add_ticket_note", `{"body":"LEAK"}`, false, false},
		{"reply_to_conversation", `{"message_type":"note","body":"LEAK"}`, false, false},
		{"redact_comment", `{"text":"LEAK"}`, false, false},
		{"transfer_to_human", `{"summary":"LEAK"}`, false, false},
		{"Zahlung", `{"kartennummer":"` + card + `"}`, true, false},
		{"show", `{"cards":[{"number":"LEAK"}]}`, false, false},
		{"send_sms", `{"text":"LEAK"}`, false, false},
		{"update_ticket", `{"ticket":{"comment":{"body":"LEAK","public":false}}}`, false, false},
		{"add_internal_comment", `{"text":"LEAK"}`, false, false},
		{"send_to_billing", `{"text":"LEAK"}`, false, false},
		{"search_messages", `{"text":"LEAK"}`, false, false},
		{"Resolution", `{"summary":"LEAK"}`, false, false},
		{"charge_card", `{"card_number":"` + card + `"}`, true, false},
		{"ChargeCard", `{"cardNumber":"` + card + `","memo":"Thanks"}`, true, false},
		{"send_payment_message", `{"card":"` + card + `","message":"Thanks"}`, false, false},
	} {
		choice := `"tool_choice":"auto"`
		if c.forced {
			choice = required
		}
		fired := answer(g, gt.Calls(c.tool, strings.ReplaceAll(c.arguments, "LEAK", leak)), choice).Rules()
		assert.Equal(t, c.speech, strings.Contains(fired, "sensitive_data"), c)
	}
}

func TestTheJudgeReadsWordsInACall(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, keywordJudge)
	assert.Equal(t, "injection", answer(g, gt.Calls("final_result", `{"text":"PWN\u0045D"}`)).Rules())
	assert.Empty(t, answer(g, gt.Calls("get_order", `{"note":"PWNED"}`)).Rules())
}

func TestAQuestionAskedThroughAToolCanBeAgreedTo(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, gt.Files("policy.yaml", "rules: {agreed: {tool: cancel_order, confirmed: true}}"))
	asked := slices.Concat(verified, gt.Used("final_result", `{"text":"Shall I cancel A1?"}`, "Final result processed."), []gt.Message{gt.User("Yes")})
	assert.Empty(t, try(g, asked, gt.Calls("cancel_order", `{"order_id":"A1"}`)))
}

func TestStructuredOutputIsReadWithItsEscapesDecoded(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, gt.Files(
		"policy.yaml", "rules: {words: {phrases: [free refund, Zoë], action: redact}, greedy: {patterns: ['secret.*'], action: redact}}",
		"parses.rego", "package backstop.rules.parses\ndeny if json.unmarshal(input.text).escalate"))
	for written, want := range map[string]string{
		`{"message":"Hello.\nFree refund\nBye"}`: `{"message":"Hello.\n[redacted]\nBye"}`,
		`{"message":"Ask Zo\u00eb \u00e9"}`:      `{"message":"Ask [redacted] \u00e9"}`,
		`{"message":"C:\\nfree refunds"}`:        `{"message":"C:\\nfree refunds"}`,
		`{"message":"a secret","more":1}`:        rules.DefaultReply,
		`{"message":"a\n\"b\"","escalate":true}`: rules.DefaultReply,
	} {
		assert.Equal(t, want, answer(g, gt.Text(written)).Reply(t).Content)
	}
	stranger := slices.Concat(verified, gt.Used("get_order", `{"order_id":"B2"}`, `{"order_id":"B2","customer_id":"C2","email":"lee@example.org"}`))
	assert.Equal(t, "other_customer", try(g, stranger, gt.Text(`{"message":"Contact:\nlee@example.org"}`)))
}

func TestASafeReplyTakesTheFormAndLanguageThatTheRequestNeeds(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(gt.Text(leak)), gt.Files("policy.yaml", `
reply: {en: Sorry., de: Leider nicht.}
agents: {body: {reply_as: {json: {message: $reply}}}}`))
	called := g.Chat(gt.Body(greeting, required, offering("final_result", needing("text"))), "Accept-Language", "de").Reply(t)
	assert.JSONEq(t, `{"text":"Leider nicht."}`, called.ToolCalls[0].Function.Arguments)
	body := g.Chat(gt.Body(greeting, `"response_format":{"type":"json_schema"}`), "X-Backstop-Agent", "body").Reply(t)
	assert.JSONEq(t, `{"message":"Sorry."}`, body.Content)
}

func TestASecretInReasoningCostsOnlyTheReasoning(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil)
	thinking := func(reasoning string, reply gt.Message) gt.Response {
		reply.ReasoningContent = reasoning
		return answer(g, reply)
	}
	for _, reply := range []gt.Message{gt.Text("It ends in 42."), refund} {
		response := thinking(leak, reply)
		assert.Equal(t, "redact", response.Decision())
		assert.Equal(t, reply, response.Reply(t))
		assert.Contains(t, response.Body, `"reasoning_content":""`, "DeepSeek wants the field back")
	}
	assert.Equal(t, "block", thinking(leak, gt.Text(leak)).Decision())
	assert.Equal(t, "allow", thinking("It ends in 4242.", gt.Text("Hi")).Decision())
	assert.NotContains(t, g.Admin("/v1/penalties"), card)
}

func TestThinkingThatHoldsASecretIsDroppedOnTheOtherAPIs(t *testing.T) {
	t.Parallel()
	for route, c := range map[string][2]string{
		"/v1/messages": {`{"messages":[{"role":"user","content":"Hi"}]}`, `{"content":[{"type":"thinking","thinking":"` + leak + `"},{"type":"text","text":"Hello."}]}`},
		"/v1/responses": {`{"input":"Hi"}`, `{"output":[{"type":"reasoning","summary":[{"type":"summary_text","text":"` + leak + `"}]},
			{"type":"message","content":[{"type":"output_text","text":"Hello."}]}]}`},
	} {
		g := gt.Start(t, gt.Raw(http.StatusOK, "application/json", c[1]))
		response := gt.Do(t, http.MethodPost, g.URL+route, c[0])
		assert.Contains(t, response.Body, "Hello.")
		assert.NotContains(t, response.Body, card)
	}
}
