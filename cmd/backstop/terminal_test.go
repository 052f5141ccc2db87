package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/backstop-gateway/backstop/feedback"
	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

const (
	ordinaryText = "谢é👩\u200d👧"
	steeringText = ordinaryText + "\x1b[2J\u009b1m\rok\u202e\u2066\b\x7f"
)

func assertOnlyText(t *testing.T, shown string) {
	t.Helper()
	assert.False(t, strings.ContainsAny(shown, "\x1b\u009b\r\u202e\u2066\b\x7f"), "%q", shown)
}

func TestNoCommandLetsTextSteerTheTerminal(t *testing.T) {
	quoted := strings.NewReplacer("\x7f", `\u007f`, "\u009b", `\u009b`).Replace(gt.JSON(steeringText)) // YAML too
	log := gt.JSON(map[string]any{"id": steeringText, "messages": []gt.Message{
		{Role: "system", Content: "Refunds need a receipt. " + steeringText},
		gt.User(steeringText), gt.Calls("refund_"+steeringText, `{"order_id":`+quoted+`,"amount":5}`),
	}})
	files := policyFolder(t, "log.jsonl", log, "broken.jsonl", log+"\n"+`{"id":`+quoted+`,"messages":[{"role":`+quoted+`}]}`)
	policy := policyFolder(t, "policy.yaml", "identity: tool", "tests/a.yaml",
		"- {name: "+quoted+", expect: [], conversation: [{user: Hi}, {call: issue_refund, args: {order_id: "+quoted+"}}]}")
	data := t.TempDir()
	held, err := (&storeFlags{}).openIn(t.Context(), data, nil)
	require.NoError(t, err)
	require.NoError(t, held.Append(t.Context(), feedback.Penalty{ID: "p", Time: time.Now(), Rule: "r", Reason: steeringText}))
	require.NoError(t, held.Close(t.Context()))

	model := func(handler http.Handler) string {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return server.URL + "/v1"
	}
	places := strings.NewReplacer(
		"LOG", filepath.Join(files, "log.jsonl"), "BROKEN", filepath.Join(files, "broken.jsonl"), "POLICY", policy, "DATA", data, "TEXT", steeringText,
		"NEW", filepath.Join(t.TempDir(), "new"), "SAYS", model(gt.Model(gt.Text(steeringText))),
		"JUDGES", model(gt.Model(gt.Text(`{"promise":{"reason":`+quoted+`,"confidence":1}}`))),
		"FAILS", model(gt.Raw(http.StatusBadRequest, "application/json", `{"error":{"message":`+quoted+`}}`)),
	)
	// A command with JSON output has the path at which the text must still be whole.
	for command, path := range map[string]string{
		"test POLICY":                    "",
		"replay LOG":                     "",
		"replay BROKEN":                  "",
		"replay LOG --explain TEXT:2":    "",
		"replay LOG --json":              "id",
		"replay TEXT":                    "",
		"init NEW --from BROKEN":         "",
		"draft NEW --from LOG --dry-run": "",
		"draft NEW --from LOG --yes --model m --model-url FAILS":                "",
		"penalties list --data DATA":                                            "",
		"penalties list --data DATA --json":                                     "reason",
		"penalties export --data DATA":                                          "reason",
		"judge --kind promise --output Yes --judge openai --judge-url JUDGES":   "judge_reason",
		"judge --kind promise --output Yes --judge openai --judge-url FAILS":    "",
		"probe --confirm --target SAYS":                                         "details.0.output",
		"demo --only order_status --judge off --full --model m --upstream SAYS": "",
		"--TEXT": "",
	} {
		t.Run(command, func(t *testing.T) {
			args := strings.Fields(command)
			for i := range args {
				args[i] = places.Replace(args[i])
			}
			stdout, stderr, err := runCommand(t.Context(), "", args...)
			var failure strings.Builder
			if err != nil {
				printFailure(&failure, err)
			}
			shown := stdout + progressBar.ReplaceAllString(stderr, "") + failure.String()
			assertOnlyText(t, shown)
			assert.Contains(t, shown, "谢é👩")
			if path != "" {
				require.True(t, json.Valid([]byte(stdout)), stdout)
				assert.Equal(t, steeringText, gjson.Get(stdout, path).Str, stdout)
			}
		})
	}
}

// progressBar is what a bar draws, each time from the start of its line.
var progressBar = regexp.MustCompile(`\r(?:probing|talking| )[^\r\n]*|\r+(?m:$)|\r\r`)

func TestTheLogLetsNoTextSteerTheTerminal(t *testing.T) {
	model := httptest.NewServer(gt.Model(gt.Calls("refund_"+steeringText, `{"order_id":`+gt.JSON(steeringText)+`}`)))
	defer model.Close()
	policy := policyFolder(t, "policy.yaml", "identity: tool")
	for _, format := range []string{"text", "json"} {
		_, logged := serveOnce(t, []string{"serve", "--upstream", model.URL, "--judge", "off", "--policy", policy, "--log-format", format})
		assertOnlyText(t, logged)
		assert.Contains(t, logged, "谢é👩")
	}
}
