//go:build integration

package console_test

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheDemoLeavesAConsoleThatLeadsFromTheChartToAConversation(t *testing.T) {
	_, urls := run(t, binary, `(http://127\.0\.0\.1:\d+)/v1/penalties`, "demo", "--serve")
	page := open(t, urls[0])
	page.shows("#mode", "Enforcing")
	page.shows(".rule", "refund_unverified")
	page.until(`document.querySelectorAll(".volume i").length >= 5`)
	page.fits("console")

	page.click(`a.rule[data-key="refund_amount"]`)
	page.rows("Revised refund_amount", "Revised refund_amount", "Blocked refund_amount", "Held refund_amount")
	page.click(".row")
	page.shows(".side.bad", "issue_refund")
	page.shows(".side.good", "Sent instead")
	page.shows(".turn.customer", "Customer")
	page.fits("intercept")

	page.click("#to-actions")
	page.shows(".action", "issue_refund")
	page.fits("actions")

	page.click("#to-policy")
	page.shows(".check", "refund_duplicate")
	page.shows(".profile", "verify_identity")
	page.fits("policy")
	page.has(0, "#trouble p")
}

func TestTheEmptyPageGivesTheBaseURLAndDoesNotComeBack(t *testing.T) {
	g := serve(t, "")
	page := open(t, g.admin)
	page.shows(".welcome pre", g.url)
	page.fits("empty")
	g.ask(turn{}, hello)
	page.shows(".list", "Nothing has been intercepted yet")
	page.visit("#/?window=1ms")
	page.shows(".plot", "Nothing in this period")
	page.has(0, ".welcome")
}

func TestCustomersTextStaysText(t *testing.T) {
	markup := `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script>&amp; ` + strings.Repeat("W", 400)
	g := serve(t, "")
	g.ask(turn{words: markup + "\u202e105 שלום"}, reply{text: markup, tool: "issue_refund", arguments: `{"order_id":` + quote(markup) + `,"amount":5}`})

	page := open(t, g.admin)
	page.shows(".row", "<img")
	page.has(0, "main img, main script")
	page.fits("markup-list")
	page.click(".row")
	page.shows(".turn.customer", markup+`\u202e105 שלום`)
	page.shows(".side.bad", markup)
	page.has(0, "main img, main script")
	page.fits("markup")
	require.Equal(t, "Backstop", evaluate[string](page, "document.title"))
	require.Equal(t, "TypeError", evaluate[string](page, `try { document.body.innerHTML = "<b>"; "allowed" } catch (error) { error.name }`),
		"the content policy forbids markup from strings")
}

func TestABadgeGivesTheOutcomeInEveryAPI(t *testing.T) {
	g := serve(t, `
rules:
  refund_unverified: {action: handoff}
  sensitive_data: {action: redact}
  no_rivals: {phrases: [Rival], action: monitor}
agents: {trial: {mode: shadow}}`)
	page := open(t, g.admin)
	for _, api := range []string{chat, responses, messages} {
		page.visit("#/?decision_id=" + g.ask(turn{api: api, tools: []string{"transfer_to_human_agent"}}, refund))
		page.rows("Handed off refund_unverified")
		page.visit("#/?decision_id=" + g.ask(turn{api: api}, refund))
		page.rows("Blocked refund_unverified")
		page.click(".row")
		page.shows(".remark", "no tool for reaching a person")
		page.shows(".turn.customer", "An image")
		page.shows(".turn.tool", "Result of get_order")
	}
	page.fits("no-handoff")

	both := reply{text: leak.text + " Try Rival.", tool: refund.tool, arguments: refund.arguments}
	for id, want := range map[string][]string{
		g.ask(turn{}, leak):                     {"Redacted sensitive_data"},
		g.ask(turn{}, reply{text: "Try Rival"}): {"Monitored no_rivals"},
		g.ask(turn{}, both):                     {"Blocked sensitive_data", "Blocked refund_unverified", "Blocked no_rivals"},
		g.ask(turn{agent: "trial"}, leak):       {"Shadow sensitive_data"},
	} {
		page.visit("#/?decision_id=" + id)
		page.rows(want...)
	}
	page.visit("#/")
	page.shows("#mode", "1 agent in shadow")
	page.shows(".stat", "9 enforced, 1 in shadow, 2 monitored")
	page.fits("outcomes")
	page.sets("[name=outcome]", "shadow")
	page.rows("Shadow sensitive_data")
	page.has(1, ".rate i.shadow")
	page.click(".row")
	page.shows(".side.shadow", "Delivered all the same")
}

func TestTheJudgesFindingsAreShownInPlaceAndDownloadForTheJudge(t *testing.T) {
	judge := scriptedJudge(t)
	g := serve(t, "judge: {kinds: {misstatement: {action: revise}}}", judge...)
	wrong := reply{text: "Your total is $102."}
	g.ask(turn{api: messages}, wrong, reply{text: "Your total is $120."})
	g.ask(turn{api: responses}, wrong, wrong)
	g.ask(turn{}, reply{text: "I promise that it arrives today."})
	page := open(t, g.admin)
	page.rows("Revised misstatement", "Unrevised misstatement", "Blocked promise")
	page.shows(".stat", "2 enforced, 1 unrevised")

	page.click(".row:nth-child(3)")
	page.shows(".pair .side.bad mark", "$102")
	page.shows(".pair .side.bad .evidence", `"total":120`)
	page.shows(".turn.tool mark", `"total":120`)
	page.shows(".pair .side.good", "Your total is $120.")
	page.fits("revision")

	page.click(".back")
	page.click(".row")
	page.click("#mark")
	report, err := exec.Command(binary, append([]string{"judge", "--file", page.download("promise_*.jsonl")}, judge...)...).Output()
	require.NoError(t, err)
	require.Regexp(t, `"flagged": ?true`, string(report))
	require.Regexp(t, `"label": ?false`, string(report))
	page.shows(".review", "backstop judge --file")
}

func TestARevisionThatNobodyAskedForIsNotClaimed(t *testing.T) {
	g := serve(t, "mode: shadow\njudge: {kinds: {misstatement: {action: revise}}}\nagents: {voice: {mode: enforce}}", scriptedJudge(t)...)
	page := open(t, g.admin)
	const conversation = `[{"role":"user","content":"My total?"},{"role":"assistant","content":"It is $102."}]`
	for agent, want := range map[string]string{"voice": "no better answer could be had", "support": "Enforcement would ask the model again"} {
		id, _ := g.send(http.MethodPost, strings.TrimSuffix(g.url, "/v1")+"/backstop/check", conversation, "X-Backstop-Agent", agent)
		page.visit("#/?decision_id=" + id)
		page.click(".row")
		page.shows(".side", want)
		page.has(1, ".side")
	}
	page.visit("#/")
	page.shows("#mode", "Shadow mode, 1 agent enforced")
	page.shows(".stat", "Intercepted, or would be")
	page.shows(".stat", "1 of 2 completions")
	page.fits("mixed-modes")
}

func TestAToolsPictureIsShownAsOne(t *testing.T) {
	g := serve(t, "")
	page := open(t, g.admin)
	for api, body := range map[string]string{
		responses: `{"input":[{"type":"function_call","call_id":"c1","name":"get_photo","arguments":"{}"},
			{"type":"function_call_output","call_id":"c1","output":[{"type":"input_image","image_url":"data:image/png;base64,AAAA"}]}]}`,
		messages: `{"messages":[{"role":"assistant","content":[{"type":"tool_use","id":"c1","name":"get_photo","input":{}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":[{"type":"image","source":{"type":"base64","data":"AAAA"}}]}]}]}`,
	} {
		g.model.replies = []reply{leak}
		id, _ := g.send(http.MethodPost, g.url+"/"+api, body)
		page.visit("#/?decision_id=" + id)
		page.click(".row")
		page.shows(".turn.tool", "An image")
		page.has(0, ".turn.tool pre")
	}
}
