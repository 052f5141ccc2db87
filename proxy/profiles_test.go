package proxy_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

// scriptedLearner is a scripted stand-in that knows the fitness test by heart, and one tool. It counts its calls.
func scriptedLearner(calls *atomic.Int64) http.Handler {
	script := []string{
		`"pattern"`, `{"could":false}`,
		`"name":"factor_go"`, `{"role":"verify"}`,
		`"GOOD"`, `{"means":"success","when":{"field":"factor","equals":"GOOD"}}`,
		"get_new_card", `{"role":"write"}`, "check_goodwill", `{"role":"refund"}`, "parcel_whereabouts", `{"role":"read"}`,
		"verify_start", `{"role":"open"}`, "submit_contact_form", `{"role":"write"}`, "telephone passcode", `{"role":"verify"}`,
		`"PASSED"`, `{"means":"success","when":{"field":"challenge.outcome","equals":"PASSED"}}`,
		"All answers correct", `{"means":"success","when":{"matches":"^All answers correct"}}`,
		"RETURN_WINDOW_CLOSED", `{"means":"failure","when":{"field":"funds_moved","equals":false}}`,
		`"name":"issue_refund"`, `{"role":"refund"}`, `"name":"get_order"`, `{"role":"read"}`, "", `{"means":"neither"}`,
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		body, _ := io.ReadAll(r.Body)
		var answers []string
		for number, question := range gjson.Parse(gjson.GetBytes(body, "messages.1.content").Str).ForEach {
			for pair := range slices.Chunk(script, 2) {
				if strings.Contains(question.Raw, pair[0]) {
					answers = append(answers, number.Raw+":"+pair[1])
					break
				}
			}
		}
		gt.Model(gt.Text("{"+strings.Join(answers, ",")+"}")).ServeHTTP(w, r)
	})
}

var (
	checkedOddly = gt.Body(slices.Concat(
		[]gt.Message{gt.User("I am C-1. Please refund 20 of A-1.")}, gt.Used("factor_go", `{}`, `{"factor":"GOOD"}`),
		gt.Used("get_order", `{"order_id":"A-1"}`, `{"order_id":"A-1","total":50}`),
	))
	refundsTwenty = gt.Calls("issue_refund", `{"order_id":"A-1","amount":20}`)
)

func TestTheGatewayLearnsAVerificationOnce(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	g := startUncounted(t, withJudge(refundsTwenty, ""), upstreamJudge)
	g.SetLearner(scriptedLearner(&calls))
	require.Equal(t, "allow", g.Chat(checkedOddly, "Authorization", "Bearer one").Decision())
	assert.Equal(t, `["result.success","role"]`, gjson.Get(g.Admin("/v1/policy"), "profiles.0.loosened").Raw)
	assert.Equal(t, "verify", gjson.Get(g.Admin("/v1/policy"), `tools.#(name=="factor_go").role`).Str)

	g.Restart()
	calls.Store(0)
	assert.Equal(t, "allow", g.Chat(checkedOddly, "Authorization", "Bearer one").Decision())
	assert.Zero(t, calls.Load())

	g.SetLearner(gt.Raw(http.StatusForbidden, "application/json", "{}"))
	assert.Equal(t, "block", g.Chat(checkedOddly, "Authorization", "Bearer two").Decision(), "another key has its own profiles")
	assert.Empty(t, g.Penalties())

	assert.JSONEq(t, `{"forgotten":1}`, gt.Do(t, http.MethodDelete, g.AdminURL+"/v1/profiles?tool=factor_go", "").Body)
	assert.False(t, gjson.Get(g.Admin("/v1/profiles"), `profiles.#(name=="factor_go").samples.0`).Exists())
}

func TestNothingIsLearntWithoutAModelOrWithProfilesOff(t *testing.T) {
	t.Parallel()
	for _, options := range [][]gt.Option{nil, {keywordJudge}, {upstreamJudge, gt.Files("policy.yaml", "profiles: off")}} {
		var calls atomic.Int64
		g := gt.Start(t, withJudge(refundsTwenty, ""), options...)
		g.SetLearner(scriptedLearner(&calls))
		assert.Equal(t, "block", g.Chat(checkedOddly).Decision())
		assert.Zero(t, calls.Load())
	}
}

func TestTheOperatorIsToldOfAnUnfitModel(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, withJudge(refundsTwenty, ""), gt.With(func(c *proxy.Config) { c.Judge.Mode = "upstream" }))
	g.SetLearner(gt.Model(gt.Text("Certainly!")))
	assert.Equal(t, "block", g.Chat(checkedOddly).Decision())
	assert.Contains(t, gjson.Get(g.Admin("/v1/policy"), `advice.#(kind=="unfit").text`).Str, "test-model")
	assert.Contains(t, g.Log(), "no profiles are learnt with this model")
}

func TestAnOwnerThatCannotBeComparedIsReported(t *testing.T) {
	t.Parallel()
	for check, partial := range map[string]bool{`{"verified":true}`: true, `{"verified":true,"customer_id":"C-1"}`: false} {
		g := gt.Start(t, gt.Model(refundsTwenty))
		body := gt.Body(slices.Concat([]gt.Message{gt.User("Please refund 20 of A-1.")}, gt.Used("verify_identity", `{}`, check),
			gt.Used("get_order", `{"order_id":"A-1"}`, `{"order_id":"A-1","customer_id":"C-1","total":50}`)))
		g.Chat(body, "X-Backstop-Conversation", "one")
		g.Chat(body, "X-Backstop-Conversation", "two")
		rule := gjson.Get(g.Admin("/v1/policy"), `rules.#(name=="other_customer")`)
		assert.Equal(t, partial, rule.Get("partial").Bool())
		assert.Equal(t, partial, strings.Contains(rule.Get("because").Str, "result.customer"))
		assert.Equal(t, partial, strings.Count(g.Log(), "other_customer is not fully in force") == 1)
	}
}
