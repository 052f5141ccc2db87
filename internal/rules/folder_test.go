package rules_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const header = "package backstop.rules.mine\n\n"

func ruleNamed(p *rules.Policy, agent, name string) *rules.Rule {
	for _, rule := range p.For(agent).Rules {
		if rule.Name == name {
			return rule
		}
	}
	return nil
}

func TestARuleRunsWhereWhatItReadsExists(t *testing.T) {
	t.Parallel()
	call, text, thought := calls("get_order", `{}`), says("hello"), turn.Output{Reasoning: "hello", Calls: calls("get_order", `{}`).Calls}
	for body, want := range map[string]string{
		`deny contains "x" if not input.call.args.reason`:                                                   "call thought",
		`deny contains "x" if not contains(input.text, "thanks")`:                                           "text",
		`deny contains "x" if input.reasoning == "hello"`:                                                   "thought",
		`deny contains "x" if input.agent == "default"`:                                                     "call text thought",
		`deny if input.text == "hello"`:                                                                     "text",
		"default deny := false\n" + `deny if input.call.name == "other"`:                                    "",
		`deny contains "x" if not input.call.args.reason` + "\n" + `deny contains "y" if input.text == "z"`: "call thought",
		`deny contains "x" if not input.text` + "\n" + `deny contains "y" if input.call.name == "z"`:        "",
		`deny contains "x" if not ok` + "\n" + `ok if input.call.args.reason`:                               "call thought",
		"import input.call\n" + `deny contains "x" if not call.args.reason`:                                 "call thought",
		`deny contains "x" if contains(json.marshal(input), "\"text\":\"hello\"")`:                          "text",
	} {
		p := load(t, "mine.rego", header+body)
		var fired []string
		for _, e := range []struct {
			name   string
			output turn.Output
		}{{"call", call}, {"text", text}, {"thought", thought}} {
			if rules, _ := check(t, p, example{output: e.output}); rules == "mine" {
				fired = append(fired, e.name)
			}
		}
		assert.Equal(t, want, strings.Join(fired, " "), body)
	}
}

func TestAppliesToOverridesWhatARuleReads(t *testing.T) {
	t.Parallel()
	p := load(t, "mine.rego", "# METADATA\n# custom:\n#   applies_to: call\n"+header+`deny contains "x" if input.agent == "default"`)
	onText, _ := check(t, p, example{output: says("hello")})
	onCall, _ := check(t, p, example{output: calls("get_order", "{}")})
	assert.Equal(t, []string{"", "mine"}, []string{onText, onCall})
}

func TestARuleSeesHistoryWithExactNumbers(t *testing.T) {
	t.Parallel()
	p := load(t, "mine.rego", header+`deny contains sprintf("%s %s %s", [earlier.name, earlier.role, earlier.status]) if {
	some earlier in input.history
	earlier.args.n == input.call.args.n
}`)
	_, reasons := check(t, p, example{
		history: then(used("get_a", `{"n":9007199254740993}`, "{}"), used("get_b", `{"n":9007199254740992}`, "{}"), used("get_c", `{"n":9007199254740993}`, "Error")),
		output:  calls("get_d", `{"n":9007199254740993}`, "get_e", `{"n":9007199254740993}`),
	})
	assert.Equal(t, "get_a read ok\nget_c read failed\nget_a read ok\nget_c read failed\nget_d read pending\n", reasons)
}

func TestTheSameNameReplacesABundledRule(t *testing.T) {
	t.Parallel()
	p := load(t, "sub/mine.rego", "package backstop.rules.refund_unverified\n"+`deny contains "mine" if input.call.args.amount > 100`)
	small, _ := check(t, p, example{history: then(asked, lookedUp), output: refund("50")})
	_, large := check(t, p, example{history: then(asked, lookedUp), output: refund("110")})
	assert.Equal(t, []string{"", "mine\n"}, []string{small, large})
}

func TestSettingsOutrankMetadataAndAgentsOutrankBoth(t *testing.T) {
	t.Parallel()
	p := load(t, "mine.rego", "# METADATA\n# custom:\n#   reply: Mine.\n#   severity: high\n"+header+`deny if input.text`, "policy.yaml", `
reply: Désolé.
refunds: {cap: 100, require_order: false}
rules:
  mine: {action: monitor}
agents:
  vip:
    refunds: {cap: 900}
    rules:
      mine: {reply: VIP.}
      prompt_leak: {action: off}
`)
	assert.Equal(t, settings.Treatment{Action: "monitor", Severity: "high", Reply: settings.Reply{Text: "Mine."}}, ruleNamed(p, "other", "mine").Treatment)
	assert.Equal(t, settings.Treatment{Action: "monitor", Severity: "high", Reply: settings.Reply{Text: "VIP."}}, ruleNamed(p, "vip", "mine").Treatment)
	assert.Equal(t, "Désolé.", ruleNamed(p, "vip", "refund_amount").Reply.Text)
	assert.Equal(t, settings.Off, ruleNamed(p, "vip", "prompt_leak").Action)
	assert.Equal(t, "900", capOf(p.For("vip").Settings))
	assert.False(t, p.For("vip").Settings.Refunds.RequireOrder)
	assert.Equal(t, "100", capOf(p.For("other").Settings))
}

func TestFilesAsWindowsSavesThemLoad(t *testing.T) {
	t.Parallel()
	p := load(t, "Policy.YML", "\ufeffrefunds:\r\n  cap: 7\r\n", "mine.rego", "\ufeff# METADATA\r\n# title: Mine\r\npackage backstop.rules.mine\r\ndeny if input.text\r\n", ".mine.rego.swp", "\x00")
	assert.Equal(t, "7", capOf(p.For("").Settings))
	assert.Equal(t, "Mine", ruleNamed(p, "", "mine").Title)
}

func TestABrokenPolicyNamesFileLineAndCause(t *testing.T) {
	t.Parallel()
	rego := map[string]string{
		header + "deny if {":                                                     "mine.rego:3: unexpected eof",
		header + "deny if input.call.nmae":                                       `mine.rego:3: undefined ref: input.call.nmae; did you mean "name"?`,
		header + `deny if http.send({"url": "x"})`:                               "mine.rego:3: undefined function http.send; rules can't use the network",
		header + "deny if data.limits.max":                                       "mine.rego:3: data.limits.max is not defined",
		header + `deny[msg] { msg := "x" }`:                                      "opa fmt --write --v0-v1",
		header + "denied if input.text":                                          "mine.rego:1: rule mine has no deny",
		"package mine\ndeny if input.text":                                       "mine.rego:1: this deny would never run",
		"# METADATA\n# custom: {action: blok}\n" + header + "deny if input.text": `mine.rego:1: action: unknown value "blok"; did you mean "block"?`,
		"": "mine.rego:1: empty module",
	}
	yaml := map[string]string{
		"\nrefund:\n  cap: 5":                    `policy.yaml:2: unknown key "refund"; did you mean "refunds"?`,
		"refunds:\n  cap: 1,500":                 `policy.yaml:2: refunds.cap: "1,500" is not an amount`,
		"refunds:\n\tcap: 5":                     "policy.yaml:2: indent with plain spaces",
		"```yaml\nreply: a\n```":                 "policy.yaml:1: remove this Markdown fence",
		"reply:\u00a0a\naudience: internal":      "policy.yaml:1: the space after the colon is a non-breaking one",
		"refunds: 5":                             "policy.yaml:1: refunds: must be a group",
		"reply: a\nreply: b":                     `policy.yaml:2: "reply" is already set on line 1`,
		"reply: a\n---\nreply: b":                "policy.yaml:3: a second document",
		"reply: [a":                              "policy.yaml:1: did not find expected",
		"rules:\n  refund_amont: {}":             `policy.yaml:2: rules.refund_amont: unknown rule; did you mean "refund_amount"?`,
		"rules:\n  promise: {action: off}":       "set it under judge.kinds",
		"agents:\n  a:\n    rules:\n      x: {}": "policy.yaml:4: agents.a.rules.x: unknown rule",
		"judge:\n  kinds:\n    promis: {}":       `policy.yaml:3: judge.kinds.promis: is not a bundled kind, so it needs a "question"; did you mean "promise"?`,
		"judge: {sample: 50}":                    "judge.sample: \"50\" is not a number above 0 and at most 1",
		"limits:\n  - {name: a, tool: b}":        "policy.yaml:2: limits.0.window: is required",
	}
	for file, cases := range map[string]map[string]string{"mine.rego": rego, "policy.yaml": yaml} {
		for content, want := range cases {
			_, err := rules.Load(testkit.WriteFiles(t, t.TempDir(), file, content))
			if assert.Error(t, err, content) {
				assert.Contains(t, err.Error(), want)
			}
		}
	}
}

func TestARuleThatErrorsOrRunsAwayIsAFault(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]string{
		`deny if contains(input.call.args.list, "x")`: "must be string",
		`deny if { input.call; some a in numbers.range(1, 9999); some b in numbers.range(1, 9999); some c in numbers.range(1, 9999); a + b + c < 0 }`: "ran for more than",
	} {
		report := load(t, "mine.rego", header+body).For("").Check(t.Context(), &turn.Turn{Outputs: []turn.Output{calls("get_a", `{"list":[]}`, "get_b", `{"list":[]}`)}})
		require.Len(t, report.Errors, 1)
		assert.ErrorContains(t, report.Errors[0].Err, want)
	}
}

func capOf(s *settings.Settings) string {
	amount, _ := s.Refunds.Cap.In("")
	return amount.String()
}
