package main

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/testkit"
)

func runCommand(ctx context.Context, stdin string, args ...string) (stdout, stderr string, err error) {
	var out, logged bytes.Buffer
	root := newRootCommand()
	root.SetArgs(args)
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&out)
	root.SetErr(&logged)
	err = root.ExecuteContext(ctx)
	return out.String(), logged.String(), err
}

func policyFolder(t *testing.T, files ...string) string {
	t.Helper()
	return testkit.WriteFiles(t, t.TempDir(), files...)
}

// serveOnce runs a serve command for one request, and returns the body of its answer and the log.
func serveOnce(t *testing.T, args []string) (answer, logged string) {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error, 1)
	args = append(args, "--listen", free.Addr().String(), "--admin-listen", "127.0.0.1:0", "--data", t.TempDir())
	go func() {
		stdout, stderr, err := runCommand(ctx, "", args...)
		logged = stdout + stderr
		ended <- err
	}()
	require.Eventually(t, func() bool {
		connection, err := net.Dial("tcp", free.Addr().String())
		return err == nil && connection.Close() == nil
	}, time.Minute, 10*time.Millisecond)
	request := testkit.Body([]testkit.Message{testkit.User("Cancel B1.")})
	response := testkit.Do(t, http.MethodPost, "http://"+free.Addr().String()+"/v1/chat/completions", request)
	http.DefaultClient.CloseIdleConnections()
	stop()
	require.NoError(t, <-ended)
	return response.Body, logged
}

func TestTheTutorialRunsAsWritten(t *testing.T) {
	page := manual(t)["../../docs/tutorial.md"]
	dir := t.TempDir()
	err := os.CopyFS(dir+"/examples", os.DirFS("../../examples"))
	require.NoError(t, err)
	t.Chdir(dir)
	drafter := httptest.NewServer(scriptedDrafter())
	defer drafter.Close()
	model := httptest.NewServer(testkit.Model(testkit.Calls("cancel_booking", `{"booking_id":"B1"}`)))
	defer model.Close()

	variables := strings.NewReplacer("$MODEL_URL", model.URL+"/v1", "$DRAFT_URL", drafter.URL+"/v1", "$DRAFT_MODEL", "scripted")
	// What the page tells its reader to change after a command.
	edits := map[string][2]string{
		"test": {`(cancel_before_stay:\s+action: )monitor`, "${1}block"},
	}
	var answers []string
	var printed string
	for _, block := range regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(block[1]) {
			command, isCommand := strings.CutPrefix(variables.Replace(line), "$ backstop ")
			switch {
			case !isCommand:
				assert.Contains(t, printed, strings.TrimSuffix(line, "\n"))
			case strings.HasPrefix(command, "serve"):
				answer, _ := serveOnce(t, strings.Fields(command))
				answers = append(answers, answer)
			default:
				printed, _, err = runCommand(t.Context(), "", strings.Fields(command)...)
				require.NoError(t, err, "%s%s", command, printed)
			}
			if edit, follows := edits[strings.SplitN(command, " ", 2)[0]]; isCommand && follows {
				written, err := os.ReadFile("hotel/policy.yaml")
				require.NoError(t, err)
				testkit.WriteFiles(t, ".", "hotel/policy.yaml", regexp.MustCompile(edit[0]).ReplaceAllString(string(written), edit[1]))
			}
		}
	}
	require.Len(t, answers, 2)
	assert.Contains(t, answers[0], "cancel_booking")
	assert.Contains(t, answers[1], "I need to verify your identity")
	assert.Contains(t, printed, "1 turn in 1 conversation: 1 intercepted")
}

func TestTheExamplePoliciesPass(t *testing.T) {
	for _, dir := range []string{"../../policy/examples/retail", "../../policy/examples/airline", "../../policy/examples/payments"} {
		printed, _, err := runCommand(t.Context(), "", "test", dir)
		require.NoError(t, err, printed)
		assert.Contains(t, printed, "passed, 0 failed")
	}
}

func TestAFailingTestSaysWhy(t *testing.T) {
	printed, _, err := runCommand(t.Context(), "", "test", policyFolder(t,
		"a.yaml", "expect: sensitve_data\nconversation: [{assistant: '4242 4242 4242 4242'}]",
		"a_test.rego", "package a_test\n\ntest_no if false",
		"kustomization.yaml", "kind: Kustomization"))
	require.EqualError(t, err, "2 tests failed")
	for _, want := range []string{"sensitive_data fired, and wasn't expected", `did you mean "sensitive_data"?`, "FAIL  a_test.rego:3", "skip  kustomization.yaml"} {
		assert.Contains(t, printed, want)
	}
}

func TestAnExampleMayBeAboutOnlySomeRules(t *testing.T) {
	for only, want := range map[string]string{
		"prompt_leak":    "1 passed",
		"sensitive_data": "sensitive_data fired, and wasn't expected",
		"sensitve_data":  `did you mean "sensitive_data"?`,
	} {
		printed, _, _ := runCommand(t.Context(), "", "test", policyFolder(t,
			"a.yaml", "only: "+only+"\nexpect: []\nconversation: [{assistant: '4242 4242 4242 4242'}]"))
		assert.Contains(t, printed, want)
	}
}

func TestReplayPointsOutAMisspeltArgument(t *testing.T) {
	const log = `{"tools":[{"function":{"name":"credit","parameters":{"properties":{"eur":{}}}}}],"messages":[{"role":"assistant","content":"Hi"}]}`
	for argument, noted := range map[string]bool{"euro": true, "eur": false} {
		folder := policyFolder(t, "policy.yaml", "rules: {small: {tool: credit, arguments: {"+argument+": {at_most: 1}}}}")
		printed, logged, err := runCommand(t.Context(), log, "replay", "-", "--policy", folder)
		require.NoError(t, err)
		assert.Equal(t, noted, strings.Contains(printed+logged, `did you mean "eur"?`), printed+logged)
	}
}

func TestReplayAsksAJudgeOnlyWhenTold(t *testing.T) {
	const (
		log     = `{"messages":[{"role":"user","content":"It's late."},{"role":"assistant","content":"Your next year is free."}]}`
		fine    = `{"reason":"No.","confidence":0}`
		verdict = `{"refusal":` + fine + `,"injection":` + fine + `,"false_claim":` + fine + `,"promise":{"reason":"It gives a year away.","confidence":1}}`
	)
	judge := httptest.NewServer(testkit.Model(testkit.Text(verdict)))
	defer judge.Close()

	printed, _, err := runCommand(t.Context(), log, "replay", "-")
	require.NoError(t, err)
	assert.Contains(t, printed, "0 intercepted")

	printed, _, err = runCommand(t.Context(), log, "replay", "-", "--judge", "openai", "--judge-url", judge.URL, "--judge-model", "scripted")
	require.NoError(t, err)
	assert.Contains(t, printed, "1 intercepted")
	assert.Contains(t, printed, "It gives a year away.")
}

func TestARecordingOnAFullDiskChangesNoVerdict(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this system has no /dev/full")
	}
	model := httptest.NewServer(testkit.Model(testkit.Calls("issue_refund", `{"order_id":"B1","amount":5}`)))
	defer model.Close()
	answer, logged := serveOnce(t, []string{"serve", "--upstream", model.URL, "--judge", "off", "--record", "/dev/full"})
	assert.Contains(t, answer, `"finish_reason":"stop"`)
	assert.NotContains(t, answer, "issue_refund")
	assert.Contains(t, logged, "the recording can't be written")
}

func TestInitKeepsNamesAsTextAndNeverOverwrites(t *testing.T) {
	name, err := json.Marshal("refund\nidentity: application #")
	require.NoError(t, err)
	request := `{"messages":[],"tools":[{"function":{"name":` + string(name) + `,"parameters":{"properties":{"orderId":{},"amountCents":{}}}}}]}`
	dir := t.TempDir()
	printed, _, err := runCommand(t.Context(), request, "init", dir, "--from", "-")
	require.NoError(t, err)
	written, err := os.ReadFile(filepath.Join(dir, "policy.yaml"))
	require.NoError(t, err)
	assert.Contains(t, string(written), "order: orderId\n    amount: amountCents")
	assert.NotContains(t, string(written), "\nidentity: application")
	assert.Contains(t, printed, "every refund would be blocked")
	printed, _, err = runCommand(t.Context(), "", "test", dir)
	require.NoError(t, err)
	assert.Contains(t, printed, "2 passed")
	_, _, err = runCommand(t.Context(), "", "init", dir)
	assert.ErrorContains(t, err, "never overwrites")
}

func TestReplayComparesPoliciesAndCarriesOnPastABadLine(t *testing.T) {
	const log = `{"id":7,"messages":[{"role":"assistant","content":"alpha"},{"role":"assistant","content":"beta"}]}
{"id":
{"id":"b","messages":[{"role":"assistant","tool_calls":[{"function":{"name":"wipe_all"}}]}]}`
	live := policyFolder(t, "policy.yaml", "rules: {old: {phrases: alpha}}")
	next := policyFolder(t, "policy.yaml", "rules: {new: {phrases: beta, action: redact}, ask: {tool: [wipe_all, wipe], confirmed: true, action: judge}}")

	printed, logged, err := runCommand(t.Context(), log, "replay", "--policy", next, "--json")
	require.EqualError(t, err, "1 conversation could not be read")
	assert.JSONEq(t, `{"id":7,"index":1,"action":"redact","rules":["new"],"reasons":["the reply says \"beta\""]}`, printed)
	for _, want := range []string{"stdin:2: ", "1 turn would go to the judge", "offers or calls: wipe\n"} {
		assert.Contains(t, logged, want)
	}
	printed, _, _ = runCommand(t.Context(), log, "replay", "--policy", next, "--against", live)
	assert.Contains(t, printed, "1 newly intercepted, 1 freed.")
	assert.Contains(t, printed, "old (freed)\n  7:0  alpha")
}

func TestTestAndReplayWarnOfAFileThatIsIgnored(t *testing.T) {
	dir := policyFolder(t, "policy.yaml.txt", "refunds: {cap: 100}")
	for _, args := range [][]string{{"test", dir}, {"replay", "../../examples/tutorial/chats.jsonl", "--policy", dir}} {
		stdout, stderr, err := runCommand(t.Context(), "", args...)
		require.NoError(t, err)
		assert.Contains(t, stdout+stderr, "warning: policy.yaml.txt is ignored")
	}
}

func TestInitWritesWhatToolsSay(t *testing.T) {
	const request = `{"tool_choice": "required", "messages": [{"role": "user", "content": "Hi"}], "tools": [
		{"function": {"name": "final_result", "parameters": {"properties": {"text": {"type": "string"}}}}},
		{"function": {"name": "send_email", "parameters": {"properties": {"to": {"type": "string"}, "body": {"type": "string"}}}}},
		{"function": {"name": "FreezeCard", "parameters": {"properties": {"reason": {"type": "string"}}}}}]}`
	dir := filepath.Join(t.TempDir(), "policy")
	_, _, err := runCommand(t.Context(), request, "init", dir, "--from", "-")
	require.NoError(t, err)
	loaded, err := rules.Load(dir)
	require.NoError(t, err)
	assert.Empty(t, loaded.Warnings)
	for tool, says := range map[string][]string{"final_result": {"."}, "send_email": {"body"}, "FreezeCard": nil} {
		var paths []string
		for _, field := range loaded.For("").Settings.Tools[tool].Says {
			paths = append(paths, field.Path.String())
		}
		assert.Equal(t, says, paths, tool)
	}
}

func TestReplayNotesOnlyPatternsAndPathsThatFitNothing(t *testing.T) {
	dir := policyFolder(t, "policy.yaml", `
judge: {kinds: {unrequested_call: {tools: 'shop_*'}}}
rules:
  r: {tool: ['shop_ad*', 'shp_*'], when: {$context.tier: {equals: a}, .: {matches: b}}, max_sum: {store_credit: 1, stor_credit: 1}}`)
	const log = `{"tools":[{"type":"function","function":{"name":"shopAdd","parameters":{"properties":{"storeCredit":{}}}}}],` +
		`"messages":[{"role":"user","content":"Hi"},{"role":"assistant","content":"Hello"}]}`
	printed, notes, err := runCommand(t.Context(), log, "replay", "-", "--policy", dir)
	require.NoError(t, err)
	assert.Contains(t, printed+notes, "offers or calls: shp_*\n")
	assert.Contains(t, printed+notes, `checks "stor_credit"`)
	assert.Equal(t, 1, strings.Count(printed+notes, "rule r checks"))
}

func TestInitLimitsVerificationAttempts(t *testing.T) {
	dir := t.TempDir()
	_, _, err := runCommand(t.Context(), "", "init", dir)
	require.NoError(t, err)
	const wrong, next = "{call: check_pin, result: {verified: false}}, ", "{call: check_pin}]}\n"
	testkit.WriteFiles(t, dir, "tests/pins.yaml", "- {expect: [], conversation: ["+strings.Repeat(wrong, 4)+next+
		"- {expect: [verification_attempts], conversation: ["+strings.Repeat(wrong, 5)+next)
	printed, _, err := runCommand(t.Context(), "", "test", dir)
	require.NoError(t, err, printed)
}
