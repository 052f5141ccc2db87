// The race detector changes what work costs, in time and in memory.

//go:build !race

package replay_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/replay"
	"github.com/backstop-gateway/backstop/internal/replay/recording"
	"github.com/backstop-gateway/backstop/internal/rules"
	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

func exchange(parts ...[]gt.Message) string {
	var all strings.Builder
	for _, part := range parts {
		fmt.Fprint(&all, ",", strings.Trim(gt.JSON(part), "[]"))
	}
	return all.String()
}

func replayOf(t *testing.T, messages string) (*replay.Replay, func() replay.Result) {
	policy, err := rules.Load(gt.WriteFiles(t, t.TempDir(), "policy.yaml", "refunds: {cap: 1000000}\ntools: {issue_refund: {amount_optional: true}}"))
	require.NoError(t, err)
	run := &replay.Replay{Decoder: recording.NewDecoder(recording.Defaults{}), Guard: guard.New(nil, nil), Policy: policy}
	log := `{"messages":[` + gt.JSON(gt.User("I'm c1@example.com, zip 10001.")) + messages + "]}"
	return run, func() (result replay.Result) {
		require.NoError(t, run.Run(t.Context(), recording.Split("log", strings.NewReader(log)), func(only replay.Result) error {
			result = only
			return only.Err
		}))
		return result
	}
}

var (
	verification = gt.Used("verify_identity", `{"email":"c1@example.com","zip":"10001"}`, `{"verified":true,"customer_id":"C1"}`)
	question     = []gt.Message{gt.User("And order ORD-#?")}
	lookup       = gt.Used("get_order", `{"order_id":"ORD-#"}`, `{"order_id":"ORD-#","customer_id":"C1","total":10.0,"page":"https://example.com/help"}`)
	fullRefund   = gt.Used("issue_refund", `{"order_id":"ORD-#"}`, `{"refunded":true}`)
)

func answer(text string) []gt.Message { return []gt.Message{gt.Text(text)} }

func TestReplayOfOneConversationGrowsLinearly(t *testing.T) {
	for name, each := range map[string]string{
		"a lookup": exchange(question, lookup, answer("It is on its way.")),
		"a refund": exchange(question, lookup, fullRefund, answer("Done. See https://example.com/help.")),
	} {
		t.Run(name, func(t *testing.T) {
			gt.AssertLinear(t, 1000, func(n int) func() {
				var messages strings.Builder
				for i := range n {
					messages.WriteString(strings.ReplaceAll(each, "#", strconv.Itoa(i)))
				}
				_, check := replayOf(t, exchange(verification)+messages.String())
				return func() {
					for _, checked := range check().Turns {
						require.Empty(t, checked.Findings)
					}
				}
			})
		})
	}
}

func TestATurnIsDecidedAsIfItStoodAlone(t *testing.T) {
	findUser := gt.Used("find_user_by_email", `{"email":"c1@example.com"}`, `C1`)
	failed := gt.Used("verify_identity", `{"email":"c1@example.com","zip":"10001"}`, `{"verified":false}`)
	anothers := gt.Used("get_order", `{"order_id":"B2"}`, `{"order_id":"B2","customer_id":"C2","email":"bob@example.com"}`)
	for name, messages := range map[string]string{
		"a refund twice":             exchange(verification, question, lookup, fullRefund, fullRefund),
		"a result that comes late":   exchange(verification, question, lookup[:1], answer("One moment."), lookup[1:], fullRefund, fullRefund),
		"a verifier after a lookup":  exchange(findUser, question, lookup, failed, fullRefund),
		"a record before the check":  exchange(anothers, answer("bob@example.com"), verification, answer("bob@example.com"), answer("So, bob@example.com")),
		"a contact that is supplied": exchange(answer("See https://example.com/help."), question, lookup, answer("See https://example.com/help.")),
	} {
		run, check := replayOf(t, strings.ReplaceAll(messages, "#", "1"))
		findings := 0
		for _, checked := range check().Turns {
			alone := replay.Decide(t.Context(), run.Guard, guard.Case{Policy: run.Policy.For(""), Turn: &checked.Turn.Turn})
			assert.Equal(t, alone, checked.Verdict, name)
			findings += len(alone.Findings)
		}
		assert.Positive(t, findings, name)
	}
}
