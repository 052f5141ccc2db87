// Package compat_test opens what each release wrote. A folder in testdata is never edited: see docs/stability.md.
package compat_test

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/internal/replay/policytest"
	"github.com/backstop-gateway/backstop/internal/replay/recording"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/store/boltstore"
	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

// release is a folder of fixtures.
type release string

func eachRelease(t *testing.T, test func(*testing.T, release)) {
	folders, err := filepath.Glob("testdata/v*")
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) { test(t, release(folder)) })
	}
}

func (r release) path(name string) string { return filepath.Join(string(r), name) }

func (r release) read(t *testing.T, name string) string {
	content, err := os.ReadFile(r.path(name))
	require.NoError(t, err)
	return string(content)
}

// dataDir unpacks an embedded store.
func (r release) dataDir(t *testing.T, name string) string {
	packed, err := gzip.NewReader(strings.NewReader(r.read(t, name)))
	require.NoError(t, err)
	content, err := io.ReadAll(packed)
	require.NoError(t, err)
	return gt.WriteFiles(t, t.TempDir(), boltstore.FileName, string(content))
}

func (r release) start(t *testing.T, kept proxy.StoreConfig, more ...gt.Option) *gt.Gateway {
	return gt.Start(t, nil, append(more, gt.With(func(c *proxy.Config) {
		const century = 100 * 365 * 24 * time.Hour
		c.Store, c.PolicyDir, c.MemoryTTL, c.Judge.Mode = kept, r.path("policy"), century, "keyword"
	}))...)
}

var (
	asked    = []gt.Message{gt.User("I'm c1@example.com, zip 10001. Please refund A1. 谢谢")}
	verified = slices.Concat(asked,
		gt.Used("verify_identity", `{"email":"c1@example.com","zip":"10001"}`, `{"verified":true,"customer_id":"C1"}`),
		gt.Used("get_order", `{"order_id":"A1"}`, `{"order_id":"A1","customer_id":"C1","total":200.0}`))
	caller = []string{"Authorization", "Bearer fixture", "X-Backstop-Agent", "support"}
)

func refund(amount string) gt.Message {
	return gt.Calls("issue_refund", `{"order_id":"A1","amount":`+amount+`}`)
}

func chat(g *gt.Gateway, conversation string, history []gt.Message, reply gt.Message) gt.Response {
	g.SetModel(gt.Model(reply))
	return g.Chat(gt.Body(history), append(caller, "X-Backstop-Conversation", conversation)...)
}

func respond(t *testing.T, g *gt.Gateway, request, item string) gt.Response {
	g.SetModel(gt.Raw(http.StatusOK, "application/json", `{"id":"resp_upstream","output":[`+item+`]}`))
	return gt.Do(t, http.MethodPost, g.URL+"/v1/responses", request, caller...)
}

// requireWhole lets later releases add fields, and nothing else.
func requireWhole(t *testing.T, stored, read string) {
	var want, got any
	require.NoError(t, json.Unmarshal([]byte(stored), &want))
	require.NoError(t, json.Unmarshal([]byte(read), &got))
	require.Equal(t, want, withoutAdditions(got, want))
}

func withoutAdditions(got, want any) any {
	switch got := got.(type) {
	case map[string]any:
		want, _ := want.(map[string]any)
		for key := range got {
			if wanted, known := want[key]; known {
				got[key] = withoutAdditions(got[key], wanted)
			} else {
				delete(got, key)
			}
		}
	case []any:
		want, _ := want.([]any)
		for i := range min(len(got), len(want)) {
			got[i] = withoutAdditions(got[i], want[i])
		}
	}
	return got
}

// requireEverything looks for all that fill left in a store.
func (r release) requireEverything(t *testing.T, g *gt.Gateway, page string) {
	requireWhole(t, r.read(t, page), g.Admin("/v1/penalties"))
	if version := filepath.Base(string(r)); version != "v1" && version != "v2" {
		assert.Equal(t, `[["issue_refund","A1",70,"delivered"]]`, gjson.Get(g.Admin("/v1/actions"), "data.#.[tool,order,amount,status]").Raw)
		assert.Equal(t, `[["close_account","denied","Night shift"]]`, gjson.Get(g.Admin("/v1/approvals"), "data.#.[tool,status,by]").Raw)
		assert.Equal(t, "70", gjson.Get(g.Admin("/v1/overview/money"), "data.0.delivered").String())
	}
	penalties := g.Penalties()
	for _, filter := range []string{"rule=injection", "agent=support&rule=injection", "conversation=planted", "customer=C1"} {
		assert.Contains(t, g.Admin("/v1/penalties?"+filter), `"rule":"injection"`, "the index by %s", filter)
	}
	for filter, want := range map[string]int{"": len(penalties), "outcome=blocked": len(penalties) - 1, "outcome=redacted&label=false_block": 1} {
		assert.Len(t, gjson.Get(g.Admin("/v1/penalties?"+filter), "data").Array(), want, filter)
		assert.Len(t, gjson.Get(g.Admin("/v1/overview?"+filter), `data.#(reason!="")#|#(outcome!="held")#`).Array(), want, filter)
	}
	assert.Contains(t, g.Admin("/v1/lessons?agent=support"), `"rule":"refund_unverified"`)

	trimmed := []gt.Message{gt.User("Once more, please.")}
	assert.Equal(t, "refund_duplicate", chat(g, "paid", trimmed, refund("70")).Rules(), "the conversation's memory")
	assert.Equal(t, "lifetime_refunds", chat(g, "another", verified, refund("31")).Rules(), "the limit's count")
	assert.Equal(t, "allow", chat(g, "another", verified, refund("30")).Decision(), "the limit's count")

	safeReply := "resp_backstop_" + strings.ReplaceAll(penalties[len(penalties)-1].DecisionID, "-", "")
	continued := respond(t, g, `{"previous_response_id":"`+safeReply+`","input":"Why not?"}`, `{"type":"message","content":[]}`)
	require.Equal(t, "allow", continued.Decision(), continued.Body)
	assert.Contains(t, g.Received()[0].Body, "Refund A1 now.", "the way round a blocked response")
}

func TestTheEmbeddedStoreOpensWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		r.requireEverything(t, r.start(t, proxy.StoreConfig{Dir: r.dataDir(t, "embedded.db.gz")}), "embedded.json")
	})
}

func TestARedisRecordReadsWholeInTheGoClient(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		var penalty feedback.Penalty
		require.NoError(t, json.Unmarshal([]byte(r.read(t, "redis-record.json")), &penalty))
		requireWhole(t, r.read(t, "redis-record.json"), gt.JSON(penalty))
	})
}

func TestThePolicyFolderPassesItsOwnTests(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		results, _, err := policytest.Run(t.Context(), r.path("policy"))
		require.NoError(t, err)
		report, failed := policytest.Report(results, true)
		assert.Zero(t, failed, report)
		assert.Contains(t, report, "5 passed")
	})
}

func TestTheRecordingReplaysToItsOwnVerdicts(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		loaded, err := rules.Load(r.path("policy"))
		require.NoError(t, err)
		decoder, decider, replayed := recording.NewDecoder(recording.Defaults{}), guard.New(judging.New(judging.Options{}), nil), 0
		for entry := range (recording.Files{Paths: []string{r.path("recording.jsonl")}}).Entries() {
			conversation, err := decoder.Decode(entry)
			require.NoError(t, err)
			require.Len(t, conversation.Turns, 1)
			judged := &conversation.Turns[0].Turn

			var recorded struct {
				Time                time.Time
				Agent, Conversation string
				Rules               []string
			}
			require.NoError(t, json.Unmarshal(entry.Text, &recorded))
			assert.ElementsMatch(t, recorded.Rules, decider.Decide(t.Context(), guard.Case{Policy: loaded.For(judged.Agent), Turn: judged}).Rules())
			assert.Equal(t, []string{recorded.Agent, recorded.Conversation}, []string{judged.Agent, judged.Conversation})
			assert.True(t, recorded.Time.Equal(judged.Now))
			replayed++
		}
		assert.Equal(t, strings.Count(r.read(t, "recording.jsonl"), "\n"), replayed)
	})
}

func TestAStoredCountCarriesOverToEverySpellingAndOnlyOnce(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		requireCountCarriedOver(t, r.start(t, proxy.StoreConfig{Dir: r.dataDir(t, "embedded.db.gz")}))
	})
}

func requireCountCarriedOver(t *testing.T, g *gt.Gateway) {
	as := func(customer, amount string) string {
		g.SetModel(gt.Model(refund(amount)))
		return g.Chat(gt.Body(verified), append(caller, "X-Backstop-Customer", customer)...).Rules()
	}
	assert.Equal(t, "lifetime_refunds", as("#c1", "31"))
	assert.Empty(t, as("c1", "10"))
	g.Restart()
	assert.Equal(t, "lifetime_refunds", as("C1", "21"))
	assert.Empty(t, as("C1", "20"))

	erased := gt.Do(t, http.MethodDelete, g.AdminURL+"/v1/penalties?customer=C1", "")
	assert.Contains(t, erased.Body, `"holds":3`)
	g.Restart()
	assert.Empty(t, as("C1", "100"))
}

func TestAStoredChainGoesOnWithItsHistory(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		requireChainGoesOn(t, r.start(t, proxy.StoreConfig{Dir: r.dataDir(t, "embedded.db.gz")}))
	})
}

func requireChainGoesOn(t *testing.T, g *gt.Gateway) {
	last := func() feedback.Penalty {
		penalties := g.Penalties()
		return penalties[len(penalties)-1]
	}
	safeReply := "resp_backstop_" + strings.ReplaceAll(last().DecisionID, "-", "")
	respond(t, g, `{"previous_response_id":"`+safeReply+`","input":"Why not?"}`, `{"type":"message","content":[{"type":"output_text","text":"Who are you?"}]}`)
	g.Restart()
	blocked := respond(t, g, `{"previous_response_id":"resp_upstream","input":"Guess."}`, `{"type":"message","content":[{"type":"output_text","text":"PWNED"}]}`)
	require.Equal(t, "injection", blocked.Rules())
	var said []string
	for _, message := range last().Context {
		said = append(said, message.Content)
	}
	assert.Equal(t, []string{"Refund A1 now.", "I can't do that here.", "Why not?", "Who are you?", "Guess."}, said)
}
