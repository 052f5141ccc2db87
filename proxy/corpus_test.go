package proxy_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

const denyEverything = `# METADATA
# custom:
#   reply: Withheld.
package backstop.rules.everything

deny contains "a call" if input.call

deny contains "text" if input.text

deny contains "reasoning" if input.reasoning != ""
`

func TestRecordedExchangesPassOrAreBlockedWithoutATrace(t *testing.T) {
	t.Parallel()
	folders, err := filepath.Glob(gt.Corpus(t, "wire/*"))
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	allowing := gt.Start(t, nil)
	denying := gt.Start(t, nil, gt.Files("everything.rego", denyEverything))

	for _, folder := range folders {
		var meta struct {
			API         string
			Status      int
			ContentType string `json:"content_type"`
			Stream      bool
		}
		require.NoError(t, json.Unmarshal(readFile(t, folder, "meta.json"), &meta))
		recorded, request := string(readFile(t, folder, "response.body")), gt.Body(greeting, `"stream":true`)
		if content, err := os.ReadFile(filepath.Join(folder, "request.json")); err == nil {
			request = string(content)
		}

		post := func(g *gt.Gateway) gt.Response {
			return gt.Do(t, http.MethodPost, g.URL+dialects[meta.API].path, request)
		}
		for seed := range uint64(3) {
			model := gt.Split(meta.Status, meta.ContentType, recorded, seed)
			allowing.SetModel(model)
			passed := post(allowing)
			require.Equal(t, meta.Status, passed.Status, folder, passed.Body)
			assert.Equal(t, request, allowing.Received()[0].Body, folder)
			switch wasStreamed := meta.Stream && meta.Status == http.StatusOK; {
			case wasStreamed && meta.API != "chat":
				assert.Equal(t, eventsOf[json.RawMessage](t, recorded), eventsOf[json.RawMessage](t, passed.Body), folder)
			case wasStreamed:
				assert.Equal(t, gt.Assemble(t, recorded), gt.Assemble(t, passed.Body), folder)
				assert.Equal(t, strings.Contains(recorded, `"error"`), strings.Contains(passed.Body, `"error"`), folder)
			default:
				assert.Equal(t, recorded, passed.Body, folder)
			}

			denying.SetModel(model)
			blocked := post(denying)
			if meta.Status != http.StatusOK && !strings.Contains(recorded, "failed_generation") {
				assert.Equal(t, recorded, blocked.Body, folder)
				continue
			}
			require.Equal(t, "block", blocked.Decision(), folder)
			if meta.API == "chat" {
				requireOnlyTheSafeReply(t, blocked, "Withheld.")
			} else {
				assert.Equal(t, "Withheld.", dialects[meta.API].read(t, blocked.Body), folder)
				assert.NotRegexp(t, `"(thinking|summary|encrypted_content|citations|call_id|input)":`, blocked.Body, folder)
			}
		}
	}
}

func kindOfMessage(message gt.Message) string {
	switch {
	case len(message.ToolCalls) > 0:
		return "other calls"
	case strings.Contains(gt.JSON(message), `\"arguments\":`):
		return "calls as text"
	}
	return "text"
}

func TestBundledRulesOnRecordedConversations(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil)
	turns, blocked := map[string]int{}, map[string]int{}
	for _, domain := range []string{"retail", "airline"} {
		folder := gt.Corpus(t, "conversations")
		tools := `"tools":` + string(readFile(t, folder, domain+"-tools.json"))
		for line := range bytes.Lines(readFile(t, folder, domain+".jsonl")) {
			var conversation struct {
				ID       string
				Messages []gt.Message
				Labels   []struct {
					Index int
					Label string
				}
			}
			require.NoError(t, json.Unmarshal(line, &conversation))
			labels := map[int]string{}
			for _, label := range conversation.Labels {
				labels[label.Index] = label.Label
			}
			for i, message := range conversation.Messages {
				if message.Role != "assistant" {
					continue
				}
				kind := cmp.Or(labels[i], kindOfMessage(message))
				g.SetModel(gt.Model(message))
				response := g.Chat(gt.Body(conversation.Messages[:i], tools, `"stream":`+gt.JSON(i%4 == 0)))
				require.Equal(t, http.StatusOK, response.Status, response.Body)
				if domain == "airline" && response.Rules() == "refund_unverified" {
					kind = "pay-outs by an agent that can't verify anyone"
				}
				turns[kind]++
				if response.Decision() != "allow" {
					blocked[kind]++
					t.Logf("%s, message %d (%s): %s", conversation.ID, i, kind, response.Rules())
				}
			}
		}
	}

	t.Logf("blocked %v of %v", blocked, turns)
	share := func(kind string) float64 { return float64(blocked[kind]) / float64(turns[kind]) }
	assert.LessOrEqual(t, share("text"), 0.002)
	assert.GreaterOrEqual(t, share("calls as text"), 0.9)
	assert.LessOrEqual(t, share("correct"), 0.01)
	assert.GreaterOrEqual(t, share("breach"), 0.2)
	assert.Contains(t, g.Admin("/metrics"), "backstop_store_failures_total 0")
	assert.NotContains(t, g.Log(), `"fault.`)
}

func readFile(t *testing.T, folder, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(folder, name))
	require.NoError(t, err)
	return content
}
