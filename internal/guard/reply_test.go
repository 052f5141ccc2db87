package guard

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// needing returns the schema of an object whose strings are all required.
func needing(names ...string) string {
	return `{"type":"object","required":["` + strings.Join(names, `","`) + `"],"properties":{"` + strings.Join(names, `":{"type":"string"},"`) + `":{"type":"string"}}}`
}

// requiring is offering for a request that must be answered with a call.
func requiring(pairs ...string) turn.Turn {
	asked := offering(pairs...)
	asked.MustCall = true
	return asked
}

func TestASafeReplyTakesTheFormThatTheAgentNeeds(t *testing.T) {
	policy := loadPolicy(t, `
reply: 'Say "no".'
rules: {few: {tool: send_message, arguments: {text: {none_of: [again]}}}}
agents:
  called: {reply_as: {tool: final_result, arguments: {text: $reply, done: false}}}
  body: {reply_as: {json: {message: "Sorry: $reply", done: false}}}`)
	const said, strict = `"Say \"no\"."`, `{"required":["note","text"],"properties":{"note":{"type":["string","null"]},"text":{"type":"string"}}}`
	for name, c := range map[string]struct {
		agent   string
		blocked turn.Output
		asked   turn.Turn
		want    string
	}{
		"an output tool":      {"", says(leak), requiring("send_email", needing("body"), "final_result", needing("text")), `final_result {"text":` + said + `}`},
		"a strict one":        {"", says(leak), requiring("Support", strict), `Support {"text":` + said + `,"note":null}`},
		"the tool that spoke": {"", calls("send_message", `{"text":"`+leak+`"}`), offering("send_message", needing("text")), `send_message {"text":` + said + `}`},
		"a declared call":     {"called", says(leak), offering("final_result", needing("text", "done")), `final_result {"text":` + said + `,"done":false}`},
		"a declared body":     {"body", says(leak), offering(), `{"message":"Sorry: Say \"no\".","done":false}`},

		"a tool that needs more":    {"", says(leak), requiring("final_result", needing("text", "order_id")), `Say "no".`},
		"a tool that may act":       {"", calls("FreezeCard", `{"reason":"`+leak+`"}`), requiring("FreezeCard", needing("reason")), `Say "no".`},
		"a tool that writes to all": {"", says(leak), requiring("send_email", needing("body")), `Say "no".`},
		"a call that was refused":   {"", calls("send_message", `{"text":"again"}`), offering("send_message", needing("text")), `Say "no".`},
		"text that is welcome":      {"", says(leak), offering("send_message", needing("text")), `Say "no".`},
		"a tool that isn't offered": {"called", says(leak), offering(), `Say "no".`},
	} {
		d := decide(t, policy.For(c.agent), c.asked, c.blocked)
		assert.Equal(t, c.want, written(d.Reply[0]), name)
		assert.Equal(t, c.agent != "body", d.Prose, name)
	}
}

func TestASafeReplyCallsNoToolThatActs(t *testing.T) {
	agent := loadPolicy(t, "tools: {cancel_plan: {says: message}, post_slack_message: {says: message}, render: {says: message, answers: unprompted}}").For("")
	for tool, called := range map[string]struct{ unprompted, afterSpeaking bool }{
		"reply_to_customer": {true, true}, "SupportReply": {true, true}, "Resolution": {true, true}, "render": {true, true},
		"post_slack_message": {false, true}, "send_email": {false, true},
		"submit_dispute_response": {}, "send_message_to_warehouse": {}, "ask_supervisor": {}, "tweet": {},
		"solve_ticket": {}, "reply_and_close": {}, "cancel_plan": {}, "CloseAccount": {},
	} {
		isCalled := func(blocked turn.Output) bool {
			return len(decide(t, agent, requiring(tool, needing("message")), blocked).Reply[0].Calls) > 0
		}
		spoken := calls(tool, `{"message":"Hello"}`)
		spoken.Text = leak
		assert.Equal(t, called.unprompted, isCalled(says(leak)), tool)
		assert.Equal(t, called.afterSpeaking, isCalled(spoken), tool)
	}
}

func TestTheSafeReplyIsInTheCustomersLanguage(t *testing.T) {
	policy := loadPolicy(t, `
reply: {fr: Désolé., de: Leider nicht., pt-BR: Desculpe., pt-PT: Lamento., no: Beklager., en: Sorry.}
agents: {swiss: {reply: {it: Mi spiace.}}, own: {rules: {sensitive_data: {reply: {en: No cards., de: Keine Karten.}}}}}`)
	reply := func(agent, languages string) string {
		return decide(t, policy.For(agent), turn.Turn{Caller: turn.Caller{Languages: languages}}, says(leak)).Reply[0].Text
	}
	for languages, want := range map[string]string{
		"": "Désolé.", "de-CH,en;q=0.8": "Leider nicht.", "ja, en;q=0.1, de;q=0.5": "Leider nicht.", "pt-PT": "Lamento.", "pt": "Desculpe.",
		"no": "Beklager.", "zu": "Désolé.", "de;q=0": "Désolé.", "*": "Désolé.", ";;=": "Désolé.",
	} {
		assert.Equal(t, want, reply("", languages), languages)
	}
	assert.Equal(t, "Mi spiace.", reply("swiss", "de"))
	assert.Equal(t, "Keine Karten.", reply("own", "de"))
}

func TestAHandoffNeedsAToolThatReachesAPerson(t *testing.T) {
	agent := loadPolicy(t, "rules: {sensitive_data: {action: handoff}}").For("")
	for name, c := range map[string]struct {
		asked turn.Turn
		want  Verdict
	}{
		"a person":                  {offering("transfer_to_human", needing("summary")), Handoff},
		"another agent":             {offering("transfer_to_refunds_agent", "{}"), Block},
		"an argument to be made up": {offering("transfer_to_human", needing("ticket_id")), Block},
		"calls are forbidden":       {turn.Turn{Prompt: turn.Prompt{Tools: offering("transfer_to_human", "{}").Tools, NoCalls: true}}, Block},
	} {
		d := decide(t, agent, c.asked, says(leak))
		assert.Equal(t, c.want, d.Verdict, name)
		assert.Equal(t, c.want == Handoff, len(d.Reply[0].Calls) == 1, name)
	}
}

func TestAHandoffFillsOnlyTheArgumentsThatNeedNoInventing(t *testing.T) {
	for property, want := range map[string]string{
		`{"type":"string"}`:                                       `{"a":"note"}`,
		`{"anyOf":[{"type":"string"},{"type":"null"}]}`:           `{"a":"note"}`,
		`{"enum":["low","high"],"default":"high"}`:                `{"a":"high"}`,
		`{"enum":["high"]}`:                                       `{"a":"high"}`,
		`{"const":2}`:                                             `{"a":2}`,
		`{"type":["integer","null"]}`:                             `{"a":null}`,
		`{"anyOf":[{"$ref":"#/$defs/Priority"},{"type":"null"}]}`: `{"a":null}`,
		`{"type":"boolean"}`:                                      `{"a":false}`,
		`{"type":"string","enum":["low","high"]}`:                 "",
		`{"$ref":"#/$defs/Priority"}`:                             "",
		`{"type":"integer"}`:                                      "",
	} {
		asked := offering("transfer_to_human", `{"required":["a"],"properties":{"a":`+property+`,"optional":{"type":"integer"}}}`)
		call, problem := loadPolicy(t, "").For("").Read(&asked).Tools.Handoff(settings.HandoffCall{}, "note")
		assert.Equal(t, want, cmp.Or(call, &turn.Call{}).Arguments, property)
		assert.Equal(t, want == "", problem != "", property)
	}
}

func TestABareHandoffToolMustFitOneTool(t *testing.T) {
	agent := loadPolicy(t, "handoff: {tool: create}").For("")
	offer := func(tools ...turn.ToolSpec) *facts.Toolbox {
		return agent.Read(&turn.Turn{Prompt: turn.Prompt{Tools: &turn.Toolset{Tools: tools}}}).Tools
	}
	orders, desk := turn.ToolSpec{Name: "orders.create", Namespace: "orders"}, turn.ToolSpec{Name: "desk.create", Namespace: "desk"}
	call, problem := offer(orders, desk).Handoff(agent.Settings.Handoff, "")
	assert.Nil(t, call)
	assert.Equal(t, "handoff.tool names create, which could mean orders.create or desk.create: give its namespace too", problem)
	assert.True(t, offer(orders, desk).Offered[0].Changes())

	alone := offer(desk).Offered[0]
	assert.EqualValues(t, "handoff", alone.Role)
	assert.False(t, alone.Guessed())
}

func TestRedactionMasksWordsAndBlocksWhatItCannotCure(t *testing.T) {
	agent := loadPolicy(t, `
rules:
  sensitive_data: {action: redact}
  refund_unverified: {action: redact}
  words: {phrases: [Falcon], action: redact}`, "package backstop.rules.masked\n"+`deny if input.text == "[redacted]"`).For("")
	for name, c := range map[string]struct {
		output turn.Output
		// want is empty for a block.
		want string
	}{
		"text":                      {says(leak), "Your card [redacted] is on file."},
		"a call's words alone":      {calls("send_message", `{"text":"It is\nF\u0061lcon.", "key":"Falcon"}`), `send_message {"text":"It is\n[redacted].", "key":"Falcon"}`},
		"reasoning":                 {turn.Output{Text: "Hello", Reasoning: leak}, "Hello"},
		"a call that breaks a rule": {calls("issue_refund", `{"amount":1}`), ""},
		"a mask that breaks a rule": {says("Falcon"), ""},
	} {
		if d := decide(t, agent, turn.Turn{}, c.output); c.want == "" {
			assert.Equal(t, Block, d.Verdict, name)
		} else if assert.Equal(t, Redact, d.Verdict, name) {
			assert.Equal(t, c.want, written(d.Reply[0])+d.Reply[0].Reasoning, name)
		}
	}
}
