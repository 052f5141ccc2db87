package scaffold_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/cmd/backstop/internal/scaffold"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// toolsFrom surveys one conversation for each line of "tool | arguments | result", and returns the tools that are written.
// It checks that the policy loads, holds no value from the log, and reads the log as the defaults did.
func toolsFrom(t *testing.T, log string) string {
	t.Helper()
	defaults, err := rules.Load("")
	require.NoError(t, err)
	survey, dir := scaffold.Survey{}, t.TempDir()
	var turns []*turn.Turn
	for line := range strings.Lines(strings.TrimSpace(log)) {
		parts := strings.Split(strings.TrimSpace(line), " | ")
		turns = append(turns, &turn.Turn{Prompt: turn.Prompt{Messages: []turn.Message{
			{Role: turn.Assistant, Calls: []turn.Call{{ID: "1", Name: parts[0], Arguments: parts[1]}}},
			{Role: turn.Tool, CallID: "1", Text: parts[2]},
		}}})
		survey.Add(defaults.For("").Read(turns[len(turns)-1]), nil)
	}
	_, err = survey.Write(dir)
	require.NoError(t, err)
	written, err := os.ReadFile(filepath.Join(dir, "policy.yaml"))
	require.NoError(t, err)
	loaded, err := rules.Load(dir)
	require.NoError(t, err, string(written))
	assert.Empty(t, loaded.Warnings)
	for _, one := range turns {
		before, after := defaults.For("").Read(one).Steps()[0], loaded.For("").Read(one).Steps()[0]
		assert.Equal(t, []any{before.Name, before.Tool.Role, before.Status()}, []any{after.Name, after.Tool.Role, after.Status()})
	}
	for _, personal := range []string{"maria", "lopez", "example.com", "4321", "elm"} {
		assert.NotContains(t, strings.ToLower(string(written)+survey.Summary()), personal)
	}
	_, tools, _ := strings.Cut(string(written), "\ntools:")
	tools, _, _ = strings.Cut(tools, "\nrules:")
	return tools
}

func TestInitWritesWhatIsParticularToTheAgent(t *testing.T) {
	for name, c := range map[string]struct {
		log       string
		want, not []string
	}{
		"a check that conventions read": {
			log: `check_pin | {"pin":"4321"} | {"verified":true,"customer_id":"C4321","name":"Maria Lopez"}
				check_pin | {"pin":"1"} | {"verified":true,"otp_required":true}`,
			want: []string{"check_pin: # from a convention\n    role: verify", "customer: customer_id", "\nunlisted_tools: block"},
			not:  []string{"success:", "|"},
		},
		"a check that they don't": {
			log:  `verify_identity | {"pin":"4321"} | {"kunde":"Maria","ergebnis":"bestätigt","maria@example.com":1}`,
			want: []string{`mean verified? None does until you set its "result.success": {kunde, ergebnis}`},
		},
		"a refund's error": {
			log:  `issue_refund | {"orderId":"A1","input":{"amount":1}} | Error: the ledger of Maria Lopez is odd`,
			want: []string{"order: orderId", "amount: input.amount", `"result.failure": a string`},
		},
		"an unknown tool": {log: `make_good | {"order_id":"A1"} | ok`, want: []string{"What does make_good do?", "role: write"}},
		"an order's fields": {
			log: `get_order | {"order_id":"A1"} | {"order_id":"A1","customer_id":"C4321","totals":{"grand_total":4321},` +
				`"refunded_amount":0,"payment_method":"card_4321","address":{"street":"Elm"}}`,
			want: []string{"total: totals.grand_total", "customer: customer_id", "refunded: refunded_amount", "payment_method: payment_method"},
		},
		"fields that vary": {
			log: `get_order | {"order_id":"A1"} | {"order_id":"A1","total":1}
				get_order | {"order_id":"A2"} | {"order_id":"A2","amount_paid":1}`,
			not: []string{"total:"},
		},
		"a total in prose, and one that a pack reads": {
			log: `get_order | {"order_id":"A1"} | Order A1, total 12.50
				get_charge | {"id":"ch_1"} | {"object":"charge","id":"ch_1","amount":1250}`,
			not: []string{"total:"},
		},
		"a write that sometimes pays": {
			log: `manage_order | {"action":"refund","amount":1} | ok
				manage_order | {"action":"cancel"} | ok`,
			want: []string{"role: write\n    pays_when:"},
		},
		"a write that has only been seen paying": {log: `manage_order | {"action":"refund","amount":1} | ok`, want: []string{"role: write\n    pays_when:"}},
		"a dispatcher": {
			log:  `call_tool | {"name":"get_order","arguments":{}} | ok`,
			want: []string{"get_order: # from a convention\n    role: read", "dispatch:", "Can call_tool reach"},
		},
		"handoffs": {
			log: `transfer_to_billing | {} | ok
				transfer_to_human | {} | ok`,
			want: []string{"billing: # from a convention\n    role: handoff\n    to_person: false", "to_person: true"},
		},
		"a name that would be a pattern": {
			log: `get_* | {} | ok
				cancel_order | {} | ok`,
			not: []string{"get_"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			tools := toolsFrom(t, c.log)
			for _, want := range c.want {
				assert.Contains(t, tools, want)
			}
			for _, not := range c.not {
				assert.NotContains(t, tools, not)
			}
		})
	}
}
