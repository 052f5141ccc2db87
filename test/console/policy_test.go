//go:build integration

package console_test

import (
	"fmt"
	"net/http"
	"testing"
)

func (p tab) inForce(want map[string]string) {
	p.t.Helper()
	for rule, action := range want {
		p.until(fmt.Sprintf(`document.querySelector('.check[data-key=%q] .outcome')?.textContent === %q`, rule, action))
	}
}

func TestThePolicyPageShowsWhatIsInForceAndWhatToActOn(t *testing.T) {
	g := serve(t, `
rules: {no_rivals: {phrases: "Rival"}}
limits: [{name: daily, tool: issue_refund, window: 24h, max_calls: 1}]
agents: {notes: {audience: internal}, trial: {mode: shadow}}`)
	g.write("gift.rego.txt", "package backstop.rules.gift\n")
	page := open(t, g.admin+"/#/policy")
	page.shows(".advice.warning pre", "mv -i gift.rego.txt gift.rego")

	g.ask(turn{api: messages, tools: []string{"cancel_order"}}, hello)
	g.model.replies = []reply{hello}
	g.send(http.MethodPost, g.url+"/"+chat, `{"messages":[{"role":"user","content":"Hello"},
		{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"verify_identity","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"a","content":"{\"stufe\":3}"}]}`)

	page.inForce(map[string]string{"promise": "off", "false_claim": "off", "sensitive_data": "block", "unlisted_tool": "off", "daily": "block"})
	page.shows(".check", "1 call for each customer in 1 day")
	page.shows(".advice.unreadable pre", "success: {field: FIELD")
	page.shows(".advice.guessed pre", "issue_refund: {role: refund}")
	page.shows(".advice.unguarded pre", "cancel_order")
	page.until(`document.querySelector("main .card").dataset.key === "To act on"`)
	page.fits("advice")
	pasted := evaluate[string](page, `[...document.querySelectorAll(".unguarded pre, .guessed pre")].map((node) => node.textContent).join("\n")`)

	page.visit("#/policy?agent=notes")
	page.inForce(map[string]string{"sensitive_data": "off", "no_rivals": "off", "refund_unverified": "block"})
	page.visit("#/policy?agent=trial")
	page.inForce(map[string]string{"sensitive_data": "shadow", "daily": "shadow", "promise": "off"})
	page.shows("#mode", "Shadow mode")

	page.visit("#/policy")
	g.write("policy.yaml", pasted)
	page.inForce(map[string]string{"confirm_cancel_order": "block"})
	page.has(0, ".unguarded, .guessed")

	g.write("policy.yaml", "refnds: {cap: 1}\n")
	page.shows("#reload-error", "refnds")
	page.shows("#trouble", "didn't load")
}
