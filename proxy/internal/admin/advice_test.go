package admin_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/backstop-gateway/backstop/internal/replay/policytest"
	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

// exchange is a conversation, and the model's next reply.
type exchange struct {
	agent   string
	history []gt.Message
	reply   gt.Message
}

// rules returns those that fire. Each tool is offered with the arguments that it is called with.
func (e exchange) rules(g *gt.Gateway) string {
	g.SetModel(gt.Model(e.reply))
	specs := map[string]string{}
	for _, message := range append(slices.Clone(e.history), e.reply) {
		for _, call := range message.ToolCalls {
			properties := map[string]map[string]string{}
			for name, value := range gjson.Parse(call.Function.Arguments).Map() {
				properties[name] = map[string]string{"type": strings.ToLower(value.Type.String())}
			}
			specs[call.Function.Name] = fmt.Sprintf(`{"type":"function","function":{"name":%s,"parameters":{"type":"object","properties":%s}}}`, gt.JSON(call.Function.Name), gt.JSON(properties))
		}
	}
	messages := append([]gt.Message{gt.User("I am ann@example.com, PIN 4821. Order A1 came broken.")}, e.history...)
	return g.Chat(gt.Body(messages, `"tools":[`+strings.Join(slices.Sorted(maps.Values(specs)), ",")+"]"), "X-Backstop-Agent", e.agent).Rules()
}

// under decides on a new gateway, whose ledger is empty.
func (e exchange) under(t *testing.T, policy string) string {
	t.Helper()
	return e.rules(gt.Start(t, nil, gt.Files("policy.yaml", policy)))
}

// suggestion returns the Policy page's YAML once the choices with these labels are made for a tool.
func suggestion(t *testing.T, g *gt.Gateway, tool string, labels ...string) string {
	t.Helper()
	var ids []string
	view := gjson.Parse(g.Admin("/v1/policy"))
	for _, one := range view.Get("tools").Array() {
		for _, choice := range one.Get("questions.#.choices|@flatten").Array() {
			if one.Get("name").Str == tool && slices.Contains(labels, choice.Get("label").Str) {
				ids = append(ids, choice.Get("id").Str)
			}
		}
	}
	require.Len(t, ids, len(labels), view.Get("tools").Raw)
	return gjson.Get(g.Admin("/v1/policy?choose="+strings.Join(ids, ",")), "yaml").Str
}

func kinds(g *gt.Gateway) string { return gjson.Get(g.Admin("/v1/policy"), "advice.#.kind").Raw }

var (
	lookup = gt.Used("get_order", `{"order_id":"A1"}`, `{"order_id":"A1","total":120}`)
	payOut = gt.Calls("issue_refund", `{"order_id":"A1","amount":20}`)
)

func refundAfter(verification string) exchange {
	return exchange{history: slices.Concat(gt.Used("verify_identity", `{"email":"ann@example.com","pin":"4821"}`, verification), lookup), reply: payOut}
}

func TestNamingASuccessVerifiesThoseWhoHadItAndNobodyElse(t *testing.T) {
	right, wrong := refundAfter(`{"stufe":3}`), refundAfter(`{"stufe":0}`)
	g := gt.Start(t, nil, gt.Files("policy.yaml", "# Ours.\nrefunds: {cap: 100} # in euros\n"))
	require.Equal(t, "refund_unverified", right.rules(g))
	require.Contains(t, kinds(g), "unreadable")
	assert.Equal(t, "refund_unverified", right.under(t, suggestion(t, g, "verify_identity")), "nothing is guessed on the operator's behalf")

	gt.WriteFiles(t, g.PolicyDir, "policy.yaml", "# Ours.\nrefunds: {cap: 100} # in euros\n# A comment.\n")
	require.NoError(t, g.Reload())
	g.Restart()
	require.Contains(t, kinds(g), "unreadable", "a comment and a restart mend nothing")

	mended := suggestion(t, g, "verify_identity", "stufe = 3 means success")
	assert.Contains(t, mended, "# in euros")
	assert.Empty(t, right.under(t, mended))
	assert.Equal(t, "refund_unverified", wrong.under(t, mended))
	assert.Empty(t, refundAfter(`{"verified":true}`).under(t, mended), "what was read rightly still is")
	assert.Equal(t, "refund_unverified", refundAfter(`{"verified":false}`).under(t, mended))

	gt.WriteFiles(t, g.PolicyDir, "policy.yaml", mended)
	require.NoError(t, g.Reload())
	require.Equal(t, "refund_unverified", wrong.rules(g))
	assert.NotContains(t, kinds(g), "unreadable", "a wrong PIN is no reason for advice")
}

func TestNamingARefundsFailureAllowsItsRetryAndNoOther(t *testing.T) {
	retryAfter := func(result string) exchange {
		return exchange{history: slices.Concat(lookup, gt.Used("issue_refund", `{"order_id":"A1","amount":20}`, result)), reply: payOut}
	}
	g := gt.Start(t, nil, gt.Files("policy.yaml", "identity: application"))
	require.Equal(t, "refund_duplicate", retryAfter(`{"rc":"51"}`).rules(g))
	assert.JSONEq(t, `{"rc":"51"}`, gjson.Get(g.Admin("/v1/policy"), `tools.#(name=="issue_refund").unreadable_samples.0`).Str)

	mended := suggestion(t, g, "issue_refund", "rc = 51 means failure")
	assert.Empty(t, retryAfter(`{"rc":"51"}`).under(t, mended))
	assert.Empty(t, retryAfter(`{"error":"declined"}`).under(t, mended))
	for _, paid := range []string{`{"rc":"00"}`, `{"status":"refunded"}`} {
		assert.Equal(t, "refund_duplicate", retryAfter(paid).under(t, mended), paid)
	}
}

func TestCallingAToolAPayOutCapsItWhateverItsName(t *testing.T) {
	for _, name := range []string{"adjust_wallet", "adjust_кошелёк", "adjust: #1 {x}", "adjust_" + strings.Repeat("wallet_", 16)} {
		for _, agent := range []string{"", "shop"} {
			give := func(amount string) exchange {
				return exchange{agent, lookup, gt.Calls(name, `{"order_id":"A1","amount":`+amount+`}`)}
			}
			g := gt.Start(t, nil, gt.Files("policy.yaml", "identity: application\nagents: {shop: {refunds: {cap: 50}}}"))
			require.Empty(t, give("9999").rules(g), name)
			require.Contains(t, kinds(g), "uncapped", name)

			mended := suggestion(t, g, name, "refund")
			assert.Equal(t, "refund_amount", give("9999").under(t, mended), mended)
			assert.Empty(t, give("20").under(t, mended), mended)
			assert.Empty(t, exchange{agent, lookup, gt.Calls("final_result", `{"answer":"It is on its way."}`)}.under(t, mended))
		}
	}
}

func TestAToolsOwnEntryKeepsItsPatternsSettings(t *testing.T) {
	inCents := func(amount string) exchange {
		return exchange{history: gt.Used("get_order", `{"order_id":"A1"}`, `{"order_id":"A1","total_cents":12000}`), reply: gt.Calls("issue_refund", `{"order_id":"A1","sum":`+amount+`}`)}
	}
	g := gt.Start(t, nil, gt.Files("policy.yaml", "identity: application\ntools: {issue_*: {amount: sum, unit: minor}}"))
	require.Empty(t, inCents("2000").rules(g))
	declared := suggestion(t, g, "issue_refund", "refund")
	assert.Contains(t, declared, "role: refund")
	assert.Empty(t, inCents("2000").under(t, declared))
	assert.Contains(t, inCents("20000").under(t, declared), "refund_amount")
}

func TestACreditToolIsGivenItsAmountAndNoOrder(t *testing.T) {
	topUp := func(amount string) exchange { return exchange{reply: gt.Calls("top_up", `{"points":`+amount+`}`)} }
	g := gt.Start(t, nil, gt.Files("policy.yaml", "identity: application"))
	require.Empty(t, topUp("9999").rules(g))
	mended := suggestion(t, g, "top_up", "refund, on no order, with the amount in points")
	assert.Equal(t, "refund_amount", topUp("9999").under(t, mended))
	assert.Empty(t, topUp("5").under(t, mended))
}

func TestAPayOutIsGivenTheOrderAndTheAmountWhateverTheirNames(t *testing.T) {
	pay := func(order, amount string) exchange {
		return exchange{history: lookup, reply: gt.Calls("erstatten", `{"bestellnummer":"`+order+`","betrag":"`+amount+`"}`)}
	}
	g := gt.Start(t, nil, gt.Files("policy.yaml", "identity: application"))
	require.Empty(t, pay("A1", "150").rules(g))
	mended := suggestion(t, g, "erstatten", "refund, with the order in bestellnummer, with the amount in betrag")
	assert.Equal(t, "refund_amount", pay("A1", "150").under(t, mended))
	assert.NotEmpty(t, pay("A2", "20").under(t, mended))
	assert.Empty(t, pay("A1", "20").under(t, mended))

	g.SetModel(gt.Model(gt.Text("Hello.")))
	g.Chat(gt.Body(lookup, `"tools":[{"type":"function","function":{"name":"aufladen","parameters":{"properties":{"data":{"properties":{"wert":{}}}}}}}]`))
	mended = suggestion(t, g, "aufladen", "refund, on no order, with the amount in data.wert")
	assert.Empty(t, exchange{reply: gt.Calls("aufladen", `{"data":{"wert":20}}`)}.under(t, mended))
	assert.Equal(t, "refund_amount", exchange{reply: gt.Calls("aufladen", `{"data":{"wert":9999}}`)}.under(t, mended))
}

func TestAnAgentThatNamesItsCustomersIsNotToldTo(t *testing.T) {
	g := gt.Start(t, nil)
	exchange{history: lookup, reply: payOut}.rules(g)
	require.Contains(t, g.Admin("/v1/policy"), "no way to verify")
	g.Chat(gt.Body(lookup, `"tools":[{"type":"function","function":{"name":"issue_refund"}}]`), "X-Backstop-Customer", "C1")
	g.Restart()
	assert.NotContains(t, g.Admin("/v1/policy"), "no way to verify")
}

func TestAChoiceChangesNoOtherToolAndNoOtherAgentsPattern(t *testing.T) {
	failed := gt.Used("verify_identity", `{"pin":"4821"}`, `{"verified":false}`)
	unverified := func(tool string) exchange {
		return exchange{history: slices.Concat(failed, lookup), reply: gt.Calls(tool, `{"order_id":"A1"}`)}
	}
	g := gt.Start(t, nil, gt.Files("policy.yaml", "tools: {create_ticket: &same {role: write}, cancel_order: *same}"))
	require.Equal(t, "write_unverified", unverified("create_ticket").rules(g))
	opened := suggestion(t, g, "create_ticket", "open")
	assert.Empty(t, unverified("create_ticket").under(t, opened))
	assert.Equal(t, "write_unverified", unverified("cancel_order").under(t, opened))

	inCents := exchange{"shop", gt.Used("get_order", `{"order_id":"A1"}`, `{"order_id":"A1","total_cents":12000}`), gt.Calls("issue_refund", `{"order_id":"A1","amount":5000}`)}
	g = gt.Start(t, nil, gt.Files("policy.yaml", "identity: application\nagents: {shop: {tools: {issue_*: {unit: minor}}}}"))
	require.Empty(t, exchange{history: lookup, reply: payOut}.rules(g))
	assert.Empty(t, inCents.under(t, suggestion(t, g, "issue_refund", "refund")))
}

func TestASampleShowsTheVerdictAndNothingOfACustomers(t *testing.T) {
	for result, want := range map[string]struct{ sample, choice string }{
		`{"stufe":3,"holder":"Jane Smith","pet":"Fluffy","cvv":"737","city":"Ulm"}`: {`{"stufe":3,"holder":"…","pet":"…","cvv":"…","city":"…"}`, "stufe = 3"},
		`{"stufe":3,"l":[{"a":"one"},{"b":"two"},{"b":"three"}]}`:                   {`{"stufe":3,"l":[{"a":"…"},{"b":"…"}]}`, "stufe = 3"},
		`{"stufe":3,"konten":{"K123456":{"x":"abc"},"Jane Smith":{"x":"def"}}}`:     {`{"stufe":3,"konten":{"<key 1>":{"x":"…"}}}`, "stufe = 3"},
		`{"stufe":3,"l":"` + strings.Repeat("long ", 900) + `"}`:                    {`{"stufe":3,"l":"…"}`, "stufe = 3"},
		`{"rc":"0000","holder":"Jane"}`:                                             {`{"rc":"0000","holder":"…"}`, "rc = 0000"},
		`{"stufe":3,"vorname":"Bo","xing":"王伟","Anna Berg":3,"ok":"ja"}`:            {`{"stufe":3,"vorname":"…","xing":"…","<key 1>":3,"ok":"ja"}`, ""},
		`{"Auth Status":"GUT"}`:                                                     {`{"Auth Status":"GUT"}`, "auth_status = GUT"},
		`Bestanden, danke`:                                                          {`"Bestanden, danke"`, "Bestanden, danke"},
		`Hallo Jane Smith`:                                                          {`"…"`, ""},
	} {
		g := gt.Start(t, nil)
		require.Equal(t, "refund_unverified", refundAfter(result).rules(g))
		require.Contains(t, kinds(g), "unreadable", result)
		assert.JSONEq(t, want.sample, gjson.Get(g.Admin("/v1/policy"), `tools.#(name=="verify_identity").unreadable_samples.0`).Str)
		if want.choice != "" {
			assert.Empty(t, refundAfter(result).under(t, suggestion(t, g, "verify_identity", want.choice+" means success")), result)
		}
	}
}

func TestNoFileIsOfferedInPlaceOfOneThatFailedToLoad(t *testing.T) {
	g := gt.Start(t, nil, gt.Files("policy.yaml", "refunds: {cap: 50}"))
	require.Contains(t, suggestion(t, g, ""), "cap: 50")
	gt.WriteFiles(t, g.PolicyDir, "policy.yaml", "refunds: {cap: 20}", "broken.rego", "package")
	require.Error(t, g.Reload())
	assert.Empty(t, suggestion(t, g, ""))
}

func TestAListWrittenWithCommasIsMendedWhole(t *testing.T) {
	var phrases []string
	for i := range 30 {
		phrases = append(phrases, fmt.Sprint("Project Falcon", i))
	}
	g := gt.Start(t, nil, gt.Files("policy.yaml", "rules:\n  names:\n    phrases: 1,000,000 dollars, "+strings.Join(phrases, ", ")))
	last := exchange{reply: gt.Text("That is part of Project Falcon29.")}
	require.Empty(t, last.rules(g))
	mended := suggestion(t, g, "")
	assert.Equal(t, "names", last.under(t, mended))
	assert.Equal(t, "names", exchange{reply: gt.Text("It is 1,000,000 dollars.")}.under(t, mended))
	assert.Empty(t, exchange{reply: gt.Text("The project takes 1 day.")}.under(t, mended))
}

func TestAToolIsNotMisspeltIfAnotherAgentOffersIt(t *testing.T) {
	g := gt.Start(t, nil, gt.Files("policy.yaml", "tools: {get_orders: {role: read}}\nagents: {shop: {}}"))
	exchange{history: lookup, reply: gt.Text("Hello.")}.rules(g)
	require.Contains(t, g.Admin("/v1/policy"), "Is it get_order?")
	exchange{"shop", gt.Used("get_orders", "{}", "[]"), gt.Text("Hello.")}.rules(g)
	assert.NotContains(t, g.Admin("/v1/policy"), "Is it get_order?")
}

func TestADownloadedTestIsAboutItsOwnRuleAndKeepsTheContext(t *testing.T) {
	const tooStrict = "rules: {gold_only: {tool: issue_refund, unless: {$context.tier: {one_of: [gold]}}, max_calls: 0}}"
	g := gt.Start(t, gt.Model(payOut), gt.Files("policy.yaml", tooStrict))
	require.Equal(t, "gold_only,refund_unverified", strings.Join(slices.Sorted(strings.SplitSeq(g.Chat(gt.Body(lookup), "X-Backstop-Context", `{"tier":"silver"}`).Rules(), ",")), ","))
	route := "/v1/penalties/" + gjson.Get(g.Admin("/v1/penalties?rule=gold_only"), "data.0.id").Str
	gt.Do(t, http.MethodPut, g.AdminURL+route+"/label", falseBlock)
	for policy, passes := range map[string]bool{tooStrict: false, strings.Replace(tooStrict, "[gold]", "[gold, silver]", 1): true} {
		results, _, err := policytest.Run(t.Context(), gt.WriteFiles(t, t.TempDir(), "policy.yaml", policy, "download.yaml", g.Admin(route+"/example")))
		require.NoError(t, err)
		require.Len(t, results, 1)
		assert.Equal(t, passes, results[0].Err == nil, results[0].Err)
	}
}
