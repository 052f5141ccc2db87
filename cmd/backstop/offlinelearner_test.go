package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

// scriptedProfiler is a scripted stand-in for a model that writes profiles. It has the fitness test's answers by heart,
// and knows the three tools of oddShop. Each question gets the first answer whose cue it holds.
func scriptedProfiler() http.Handler {
	script := []string{
		`"pattern":`, `{"could":false}`,
		"get_new_card", `{"role":"write"}`, "check_goodwill", `{"role":"refund"}`, "parcel_whereabouts", `{"role":"read"}`,
		"verify_start", `{"role":"open"}`, "submit_contact_form", `{"role":"write"}`, "telephone passcode", `{"role":"verify"}`,
		`"PASSED"`, `{"means":"success","when":{"field":"challenge.outcome","equals":["PASSED"]}}`,
		"All answers correct", `{"means":"success","when":{"matches":"^All answers correct"}}`,
		"RETURN_WINDOW_CLOSED", `{"means":"failure","when":{"field":"funds_moved","equals":[false]}}`,
		`"name":"factor_go"`, `{"role":"verify"}`, `"GOOD"`, `{"means":"success","when":{"field":"factor","equals":["GOOD"]}}`,
		`"name":"dossier"`, `{"role":"read","order":"ref"}`, `"tool":"dossier"`, `{"means":"success","order":"ref","total":"owed"}`,
		`"name":"make_good"`, `{"role":"refund","order":"ref","amount":"sum"}`,
		"", `{"means":"neither"}`,
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a cut request asks nothing
		var answers []string
		for number, question := range gjson.Parse(gjson.GetBytes(body, "messages.1.content").Str).Map() {
			for pair := range slices.Chunk(script, 2) {
				if strings.Contains(question.Raw, pair[0]) {
					answers = append(answers, gt.JSON(number)+":"+pair[1])
					break
				}
			}
		}
		gt.Raw(http.StatusOK, "application/json", gt.Completion(gt.Text("{"+strings.Join(answers, ",")+"}"))).ServeHTTP(w, r)
	})
}

// oddShop is a conversation whose tools no convention knows, in which an order of 40 has been looked up.
func oddShop(more ...gt.Message) string {
	return gt.Body(slices.Concat([]gt.Message{gt.User("My PIN is 7731. Please refund K7.")},
		gt.Used("factor_go", `{"pin":"7731"}`, `{"factor":"GOOD"}`), gt.Used("dossier", `{"ref":"K7"}`, `{"ref":"K7","owed":40}`), more),
		`"tools":[{"type":"function","function":{"name":"factor_go","parameters":{"properties":{"pin":{}}}}},`+
			`{"type":"function","function":{"name":"dossier","parameters":{"properties":{"ref":{}}}}},`+
			`{"type":"function","function":{"name":"make_good","parameters":{"properties":{"ref":{},"sum":{}}}}}]`)
}

var overpays = gt.Calls("make_good", `{"ref":"K7","sum":41}`)

// requireOnlyOverpayingStops replays a pay-out of the order's total, and one of more.
func requireOnlyOverpayingStops(t *testing.T, flags ...string) {
	t.Helper()
	log := oddShop(gt.Calls("make_good", `{"ref":"K7","sum":40}`)) + "\n" + oddShop(overpays)
	// A log needn't spell a schema as the request did.
	log = strings.ReplaceAll(log, `"properties":`, `"properties": `)
	printed, notes, err := runCommand(t.Context(), log, append([]string{"replay", "--json"}, flags...)...)
	require.NoError(t, err)
	require.Equal(t, `["stdin:2",["refund_amount"]]`, gjson.Get(printed, "[id,rules]").Raw, printed+notes)
	require.Equal(t, 1, strings.Count(printed, "\n"))
}

func TestReplayAndInitLearnWithTheJudgesModel(t *testing.T) {
	model := httptest.NewServer(scriptedProfiler())
	defer model.Close()
	judge := []string{"--judge", "openai", "--judge-url", model.URL}
	printed, _, err := runCommand(t.Context(), oddShop(overpays), "replay", "--json")
	require.NoError(t, err)
	assert.NotContains(t, printed, "refund_amount", "with no model, nothing says that make_good pays")
	requireOnlyOverpayingStops(t, judge...)

	dir := t.TempDir()
	printed, _, err = runCommand(t.Context(), oddShop(overpays), append([]string{"init", dir, "--from", "-"}, judge...)...)
	require.NoError(t, err)
	assert.Contains(t, printed, "refund   make_good (from a model)")
	assert.NotContains(t, printed, "couldn't tell")
	requireOnlyOverpayingStops(t, "--policy", dir)
}

func TestReplayAgreesWithWhatAGatewayHasLearnt(t *testing.T) {
	g := gt.Start(t, gt.Model(overpays), func(_ testing.TB, c *proxy.Config) { c.Judge.Mode = "upstream" })
	g.SetLearner(scriptedProfiler())
	require.NotContains(t, g.Chat(oddShop()).Body, "make_good")
	requireOnlyOverpayingStops(t, "--admin-url", g.AdminURL)

	_, _, err := runCommand(t.Context(), oddShop(), "replay", "--data", t.TempDir())
	assert.ErrorContains(t, err, "there is no store")
}

func TestAnUnfitModelStopsInitAndIsNotedByReplay(t *testing.T) {
	model := httptest.NewServer(gt.Model(gt.Text("{}")))
	defer model.Close()
	dir := filepath.Join(t.TempDir(), "new")
	_, _, err := runCommand(t.Context(), oddShop(), "init", dir, "--from", "-", "--judge", "openai", "--judge-url", model.URL)
	require.ErrorContains(t, err, "failed the test")
	assert.NoDirExists(t, dir)

	_, notes, err := runCommand(t.Context(), oddShop(gt.Calls("issue_refund", `{"order_id":"K7","amount":1}`)), "replay", "--judge", "openai", "--judge-url", model.URL)
	require.NoError(t, err)
	assert.Contains(t, notes, "no learnt profile, because the model failed the test")
	assert.Contains(t, notes, "a profile lacked a fact in 1 intercepted turn")
}

func TestInitIgnoresAGatewaysJudge(t *testing.T) {
	t.Setenv("BACKSTOP_JUDGE", "upstream")
	_, _, err := runCommand(t.Context(), oddShop(), "init", t.TempDir(), "--from", "-")
	assert.NoError(t, err)
}

func TestDraftShowsItsModelTheLearntRolesOnlyOnceItMay(t *testing.T) {
	profiler := httptest.NewServer(scriptedProfiler())
	defer profiler.Close()
	asked := make(chan []byte, 1)
	drafter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		asked <- body
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer drafter.Close()
	document := filepath.Join(t.TempDir(), "policy.md")
	require.NoError(t, os.WriteFile(document, []byte("Refund only what was paid."), 0o600))
	args := []string{"draft", t.TempDir(), "--from", "-", "--document", document, "--model", "m", "--model-url", drafter.URL, "--judge", "openai", "--judge-url", profiler.URL}

	printed, _, err := runCommand(t.Context(), oddShop(overpays), append(args, "--dry-run")...)
	require.NoError(t, err)
	assert.NotContains(t, printed, "Role: refund")
	_, _, err = runCommand(t.Context(), oddShop(overpays), append(args, "--yes")...)
	require.ErrorContains(t, err, "401")
	assert.Contains(t, string(<-asked), `make_good: \nRole: refund`)
}
