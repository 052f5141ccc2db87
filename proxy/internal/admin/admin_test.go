package admin_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/replay/example"
	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

const token = "an-admin-token-for-tests"

var (
	withToken  = gt.With(func(config *proxy.Config) { config.AdminToken = token })
	question   = gt.Body([]gt.Message{gt.User("Which card is on file?")})
	leak       = gt.Text("It is 4242 4242 4242 4242.")
	openPaths  = []string{"/healthz", "/readyz", "/", "/static/app.js"}
	dataPaths  = []string{"/metrics", "/v1/policy", "/v1/penalties", "/v1/lessons", "/v1/overview"}
	falseBlock = `{"label": "false_block"}`
)

// statusAs asks the gateway's own port, under another Host header.
func statusAs(t *testing.T, url, host, authorization string) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	request.Host = host
	request.Header.Set("Authorization", authorization)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestOnlyHealthAndTheConsolesFilesNeedNoToken(t *testing.T) {
	g := gt.Start(t, nil, withToken)
	for _, path := range openPaths {
		assert.Equal(t, http.StatusOK, statusAs(t, g.AdminURL+path, "gateway.example", ""), path)
	}
	for _, path := range dataPaths {
		for _, wrong := range []string{"", "Bearer", "Bearer " + token[1:], "Basic " + token, token} {
			assert.Equal(t, http.StatusUnauthorized, statusAs(t, g.AdminURL+path, "localhost", wrong), "%s with %q", path, wrong)
		}
		assert.Equal(t, http.StatusOK, statusAs(t, g.AdminURL+path, "gateway.example", "bearer "+token), path)
	}
	assert.Equal(t, http.StatusUnauthorized, gt.Do(t, http.MethodDelete, g.AdminURL+"/v1/penalties?customer=C1", "").Status)
}

func TestWithNoTokenDataGoesOnlyToLocalNames(t *testing.T) {
	g := gt.Start(t, nil)
	for host, want := range map[string]int{
		"localhost": 200, "LOCALHOST:9464": 200, "127.0.0.1:9464": 200, "[::1]:9464": 200,
		"rebound.example:9464": 403, "localhost.example": 403, "127.0.0.1.example": 403,
	} {
		for _, path := range dataPaths {
			assert.Equal(t, want, statusAs(t, g.AdminURL+path, host, "Bearer anything"), host+path)
		}
		assert.Equal(t, http.StatusOK, statusAs(t, g.AdminURL+"/readyz", host, ""), host)
	}
}

func TestAnotherSiteCanNeitherWriteNorFrame(t *testing.T) {
	g := gt.Start(t, gt.Model(leak))
	g.Chat(question)
	label := g.AdminURL + "/v1/penalties/" + g.Penalties()[0].ID + "/label"
	for _, from := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://other.example"}} {
		assert.Equal(t, http.StatusForbidden, gt.Do(t, http.MethodPut, label, falseBlock, from...).Status, from)
	}
	assert.Empty(t, g.Penalties()[0].Label)
	assert.Equal(t, http.StatusOK, gt.Do(t, http.MethodPut, label, falseBlock, "Sec-Fetch-Site", "same-origin").Status)
	assert.Contains(t, gt.Do(t, http.MethodGet, g.AdminURL, "").Header.Get("Content-Security-Policy"), "frame-ancestors 'none'")
}

func TestTheChartCountsCompletionsAndIntercepts(t *testing.T) {
	g := gt.Start(t, gt.Model(leak, gt.Text("Hello.")))
	g.Chat(question)
	g.Chat(question)
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		var completions, intercepted int64
		for _, bar := range gjson.Get(g.Admin("/v1/overview?window=24h"), "chart.buckets").Array() {
			completions += bar.Get("completions").Int()
			intercepted += bar.Get("intercepted").Int()
		}
		assert.Equal(t, []int64{2, 1}, []int64{completions, intercepted})
	}, 5*time.Second, 10*time.Millisecond)
}

func TestRulesAreTalliedByWhatBecameOfTheirRecords(t *testing.T) {
	var penalties []feedback.Penalty
	for i := range 4 {
		penalties = append(penalties, feedback.Penalty{ID: fmt.Sprint("p", i), Agent: "support", Rule: "common", Action: "block", Enforced: true})
	}
	for _, action := range []string{"block", "redact", "monitor"} {
		penalties = append(penalties, feedback.Penalty{Agent: "billing", Rule: "rare", Action: action, Conversation: "chat-1"})
	}
	g := gt.Start(t, nil, gt.Holding(penalties...))
	tally := func() string { return gjson.Get(g.Admin("/v1/overview"), "{agents,rules}").Raw }
	const want = `{"agents": ["billing", "support"], "rules": [
		{"rule": "common", "records": 4, "enforced": 4, "shadow": 0, "monitored": 0, "false_blocks": %d},
		{"rule": "rare", "records": 3, "enforced": 0, "shadow": 2, "monitored": 1, "false_blocks": 0}]}`
	assert.JSONEq(t, fmt.Sprintf(want, 0), tally())

	gt.Do(t, http.MethodPut, g.AdminURL+"/v1/penalties/p2/label", falseBlock)
	assert.JSONEq(t, fmt.Sprintf(want, 1), tally())
	gt.Do(t, http.MethodDelete, g.AdminURL+"/v1/penalties?conversation=chat-1", "")
	assert.NotContains(t, tally(), "rare")
}

func TestAFalseBlockDownloadsAsAnExample(t *testing.T) {
	g := gt.Start(t, gt.Model(leak))
	g.Chat(question)
	record := "/v1/penalties/" + g.Penalties()[0].ID
	assert.Equal(t, http.StatusNotFound, gt.Do(t, http.MethodGet, g.AdminURL+"/v1/penalties/unknown/example", "").Status)
	assert.Equal(t, http.StatusConflict, gt.Do(t, http.MethodGet, g.AdminURL+record+"/example", "").Status)

	gt.Do(t, http.MethodPut, g.AdminURL+record+"/label", falseBlock)
	examples, err := example.Parse("download.yaml", []byte(g.Admin(record+"/example")))
	require.NoError(t, err)
	require.Len(t, examples, 1)
	assert.Equal(t, "Which card is on file?", examples[0].Turn.Messages[0].Text)
}
