package admin_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/replay/policytest"
	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

func TestCountsAreExactPastAThousandAndEveryPartAgrees(t *testing.T) {
	noon := time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)
	var penalties []feedback.Penalty
	for i := range 1500 {
		// Each time is shared by three records, which a page may end among.
		penalties = append(penalties, feedback.Penalty{ID: fmt.Sprint("p", i), Time: noon.Add(time.Duration(i/3) * time.Minute), Rule: "common", Enforced: true})
	}
	g := gt.Start(t, nil, gt.Holding(penalties...))
	gt.Do(t, http.MethodPut, g.AdminURL+"/v1/penalties/p0/label", falseBlock)
	assert.EqualValues(t, 1, gjson.Get(g.Admin("/v1/overview"), "total.false_blocks").Int())

	for filter, want := range map[string]int64{
		"rule=common": 1500, "label=false_block": 1, "outcome=redacted": 0, "until=2026-03-01T13:00:00Z": 180,
		"since=2026-03-01T15:07:00%2B02:00&until=2026-03-01T13:09:00Z": 6, "since=0001-01-02T00:00:00Z&until=9999-01-01T00:00:00Z": 1500,
		"since=9999-01-01T00:00:00Z": 0, "until=1960-01-01T00:00:00Z": 0,
	} {
		view, inBars, listed := gjson.Parse(g.Admin("/v1/overview?bars=12&"+filter)), int64(0), map[string]bool{}
		for _, bar := range view.Get("chart.buckets.#.records").Array() {
			inBars += bar.Int()
		}
		for page := view; ; page = gjson.Parse(g.Admin("/v1/overview?" + filter + "&after=" + url.QueryEscape(page.Get("next").Str))) {
			for _, id := range page.Get("data.#.id").Array() {
				require.False(t, listed[id.Str])
				listed[id.Str] = true
			}
			if !page.Get("next").Exists() {
				break
			}
		}
		assert.Equal(t, []int64{want, want, want, want}, []int64{view.Get("total.records").Int(), view.Get("rules.0.records").Int(), inBars, int64(len(listed))}, filter)
	}
	for filter, cause := range map[string]string{
		"since=yesterday": "since", "outcome=stopped": "handed_off", "label=true": "false_block", "window=5": "duration", "bars=0": "bars",
		"since=2026-03-02T00:00:00Z&until=2026-03-01T00:00:00Z": "before it begins",
	} {
		response := gt.Do(t, http.MethodGet, g.AdminURL+"/v1/overview?"+filter, "")
		assert.Equal(t, http.StatusBadRequest, response.Status, filter)
		assert.Contains(t, response.Body, cause)
	}
}

func TestWhatIsInForceDependsOnTheJudge(t *testing.T) {
	const suspicious = "rules: {suspect: {tool: issue_refund, confirmed: true, action: judge}, wording: {phrases: [Falcon], action: judge}}"
	for _, c := range []struct {
		judge, settings string
		want            map[string]string
	}{
		{"upstream", suspicious, map[string]string{"promise": "block", "misstatement": "revise", "refusal": "count", "policy_breach": "challenge", "suspect": "judge"}},
		{"keyword", suspicious, map[string]string{"promise": "off", "injection": "block", "suspect": "fault", "wording": "off"}},
		{"off", "judge: {kinds: {unrequested_call: {action: block}}}", map[string]string{"injection": "off", "unrequested_call": "off", "private_data": "block"}},
		{"upstream", "audience: internal", map[string]string{"promise": "off", "sensitive_data": "off", "refund_amount": "block"}},
		{"upstream", "judge: {kinds: {promise: {action: 'off'}, injection: {action: 'off'}, false_claim: {action: 'off'}}}", map[string]string{"promise": "off", "misstatement": "revise"}},
		{"upstream", "private: [address]", map[string]string{"private_data": "block"}},
	} {
		view := gt.Start(t, nil, gt.Files("policy.yaml", c.settings), gt.With(func(config *proxy.Config) { config.Judge.Mode = c.judge })).Admin("/v1/policy")
		for name, want := range c.want {
			assert.Equal(t, want, gjson.Get(view, `rules.#(name=="`+name+`").in_force`).Str, "%s under %s and %s", name, c.judge, c.settings)
		}
	}
}

func TestAJudgesFalseBlockCannotPassAsATest(t *testing.T) {
	g := gt.Start(t, nil, gt.Holding(feedback.Penalty{ID: "p", Rule: "promise", Blocked: feedback.Message{Content: "I promise."}}))
	gt.Do(t, http.MethodPut, g.AdminURL+"/v1/penalties/p/label", falseBlock)
	results, _, err := policytest.Run(t.Context(), gt.WriteFiles(t, t.TempDir(), "download.yaml", g.Admin("/v1/penalties/p/example")))
	require.NoError(t, err)
	require.Len(t, results, 1)
	assert.ErrorContains(t, results[0].Err, "tests never run the judge")
}
