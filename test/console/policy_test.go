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
	page.shows(`.check[data-key="no_rivals"] pre`, `phrases: ["Rival"]`)
	page.shows(".facts", g.policy)
	page.shows(".facts", "500 US dollars")
	page.shows(".advice.unreadable", "verifies nobody")
	page.shows(`.profile[data-key="issue_refund"]`, "guessed from its name")
	page.shows(`.profile[data-key="issue_refund"]`, "refund_amount")
	page.shows(".sample pre", `{"stufe":3}`)
	page.until(`document.querySelector("main .card").dataset.key === "To act on"`)
	page.sets(".sample select", evaluate[string](page, `[...document.querySelectorAll(".sample option")].find((option) => option.text === "stufe = 3 means success").value`))
	page.shows("#policy-file pre", "stufe")
	page.fits("advice")
	pasted := evaluate[string](page, `document.querySelector("#policy-file pre").textContent`)

	page.visit("#/policy?agent=notes")
	page.inForce(map[string]string{"sensitive_data": "off", "no_rivals": "off", "refund_unverified": "block"})
	page.visit("#/policy?agent=trial")
	page.inForce(map[string]string{"sensitive_data": "shadow", "daily": "shadow", "promise": "off"})
	page.shows("#mode", "Shadow mode")

	page.visit("#/policy")
	g.write("policy.yaml", pasted)
	page.shows(`.profile[data-key="verify_identity"]`, "set in policy.yaml")
	page.has(0, ".unreadable, .sample, .removed")
	page.inForce(map[string]string{"no_rivals": "block", "daily": "block"})

	g.write("policy.yaml", "identity: application\nrefunds: {cap: {EUR: 40}}")
	page.shows(".facts", "identity: application")
	page.shows(".facts", "40")
	page.shows(".removed", "limits.daily")
	g.write("policy.yaml", "identity: application\nrefunds: {cap: {EUR: 45}}")
	page.shows(".facts", "45")
	page.shows(".removed", "limits.daily")
	page.click(".dismiss")
	page.has(0, ".removed")

	g.write("policy.yaml", "refnds: {cap: 1}\n")
	page.shows("#reload-error", "refnds")
	page.shows("#trouble", "didn't load")
}

func TestWithNoPolicyFolderThePageSaysHowToMakeOne(t *testing.T) {
	open(t, serve(t, "", "--policy", "").admin+"/#/policy").shows(".facts", "backstop init policies")
}
