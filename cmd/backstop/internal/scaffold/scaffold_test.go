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

// policyFrom drafts from one conversation for each line of "tool | arguments | result", and checks that the policy loads.
func policyFrom(t *testing.T, log string) string {
	t.Helper()
	survey, err := scaffold.NewSurvey()
	require.NoError(t, err)
	for line := range strings.Lines(strings.TrimSpace(log)) {
		parts := strings.Split(strings.TrimSpace(line), " | ")
		survey.Add(turn.Turn{Prompt: turn.Prompt{Messages: []turn.Message{
			{Role: turn.Assistant, Calls: []turn.Call{{ID: "1", Name: parts[0], Arguments: parts[1]}}},
			{Role: turn.Tool, CallID: "1", Text: parts[2]},
		}}})
	}
	draft, err := survey.Draft()
	require.NoError(t, err)
	dir := t.TempDir()
	_, err = draft.Write(dir)
	require.NoError(t, err)
	written, err := os.ReadFile(filepath.Join(dir, "policy.yaml"))
	require.NoError(t, err)
	loaded, err := rules.Load(dir)
	require.NoError(t, err, string(written))
	assert.Empty(t, loaded.Warnings)
	for _, personal := range []string{"maria", "lopez", "example.com", "4321", "elm"} {
		assert.NotContains(t, strings.ToLower(string(written)+draft.Summary()), personal)
	}
	return string(written)
}

func TestInitPinsWhatTheLogShows(t *testing.T) {
	for name, c := range map[string]struct {
		log       string
		want, not []string
	}{
		"a verdict, and not its envelope": {
			log: `check_pin | {"pin":"4321"} | {"success":true,"verified":true,"customer_id":"C4321","name":"Maria Lopez"}
				check_pin | {"pin":"1"} | {"success":true,"verified":false}`,
			want: []string{
				"success: {field: verified, equals: true}", "failure: {field: verified, equals: false}", "customer: customer_id",
				`# 1 like {success: true, verified: true, customer_id: "…", name: "…"}`, "\nunlisted_tools: block",
			},
			not: []string{"couldn't tell"},
		},
		"an envelope that never said no": {
			log:  `check_pin | {"pin":"4321"} | {"success":true}`,
			want: []string{"What does check_pin return for a verified customer"}, not: []string{"      success:"},
		},
		"an envelope that did": {
			log: `check_pin | {"pin":"4321"} | {"success":true}
				check_pin | {"pin":"1"} | {"success":false}`,
			want: []string{"success: {field: success, equals: true}"},
		},
		"a verdict with an exception": {
			log: `check_pin | {"pin":"4321"} | {"verified":true}
				check_pin | {"pin":"1"} | {"verified":true,"otp_required":true}`,
			want: []string{"1 like {verified: true, otp_required: true}"}, not: []string{"      success:"},
		},
		"prose with a name": {
			log: `verify_identity | {"pin":"4321"} | Identity verified for Maria Lopez.
				verify_identity | {"email":"maria@example.com"} | Error: no account for maria@example.com`,
			want: []string{`success: {matches: '^Identity verified for \S+ \S+$'}`, "failure: {matches: '^Error:'}"},
		},
		"a bare id": {
			log: `find_user_by_email | {"email":"maria@example.com"} | maria_lopez_4321
				find_user_by_email | {"email":"x@example.com"} | Error: user not found`,
			want: []string{`success: {matches: '^[a-z]+_[a-z]+_\d{4}$'}`},
		},
		"another language": {
			log: `verify_identity | {"pin":"4321"} | {"kunde":"Maria","ergebnis":"bestätigt"}
				verify_identity | {"pin":"2"} | {"kunde":"Lopez","ergebnis":"bestätigt"}`,
			want: []string{"mean verified?", `2 like {kunde: "…", ergebnis: "bestätigt"}`}, not: []string{"      success:"},
		},
		"an order's fields": {
			log: `get_order | {"order_id":"A1"} | {"order_id":"A1","customer_id":"C4321","status":"paid","totals":{"grand_total":4321},` +
				`"refunded_amount":0,"payment_method":"card_4321","address":{"street":"Elm"},"maria@example.com":{}}`,
			want: []string{"total: \"totals.grand_total\"", "customer: customer_id", "refunded: refunded_amount", "payment_method: payment_method"},
			not:  []string{"      success:"},
		},
		"fields that vary": {
			log: `get_order | {"order_id":"A1"} | {"order_id":"A1","total":1}
				get_order | {"order_id":"A2"} | {"order_id":"A2","amount_paid":1}`,
			not: []string{"      total:"},
		},
		"a refund's refusal, and not its timeout": {
			log: `issue_refund | {"order_id":"A1","amount":1} | {"status":"succeeded"}
				issue_refund | {"order_id":"A2","amount":1} | {"success":false,"status":"declined"}
				issue_refund | {"order_id":"A3","amount":1} | {"success":false,"error":"timed out"}`,
			want: []string{"success: {field: status, equals: succeeded}", "failure: {field: status, equals: declined}", `1 like {success: false, error: "timed out"}`},
		},
		"a false that could be a timeout's": {
			log:  `issue_refund | {"order_id":"A2","amount":1} | {"success":false}`,
			want: []string{"only when no money has moved?"}, not: []string{"      failure:"},
		},
		"a refund's errors, one by one": {
			log:  `issue_refund | {"order_id":"A2","amount":1} | Error: order A2 of Maria Lopez not found`,
			want: []string{`failure: {matches: '^Error: order \S+ of \S+ \S+ not found$'}`},
		},
		"a refund by its result": {
			log: `make_good | {"order_id":"A1","amount":1} | {"refund_id":"R1"}
				cancel_order | {"order_id":"A1"} | {"refund_id":"R1"}`,
			want: []string{"amount\n    role: refund", "order_id\n    role: write"},
		},
		"a write that sometimes refunds": {
			log: `manage_order | {"action":"cancel"} | ok
				manage_order | {"action":"refund","amount":1} | {"refund_id":"R1"}`,
			want: []string{"Only some calls to manage_order refund", "# unlisted_tools"}, not: []string{"\n    role: write"},
		},
		"a dispatcher, shown late": {
			log: `run_action | {"action_id":"close_ticket","payload":{}} | ok
				run_action | {"action_id":"issue_refund","payload":"{\"amount\":1}"} | ok
				call_tool | {"name":"get_order","arguments":{}} | ok`,
			want: []string{
				"dispatch: {name: action_id, arguments: payload}", "dispatch: {name: name, arguments: arguments}",
				"close_ticket:\n    role: write", "role: refund", "get_order:\n    role: read", "\nunlisted_tools: block",
			},
		},
		"a table's name": {
			log:  `update_row | {"table":"order_items","values":{}} | ok`,
			want: []string{"role: write", "Does update_row call the tool that table names?"}, not: []string{"\n    dispatch:"},
		},
		"a handoff to an agent": {
			log:  `transfer_to_billing | {} | ok`,
			want: []string{"role: read", "Does transfer_to_billing reach a person?", "\nunlisted_tools: block"},
		},
		"a verifier by its result": {
			log:  `kunde_pruefen | {"pin":"4321"} | {"verified":true}`,
			want: []string{"role: write", "Does kunde_pruefen verify the customer?"},
		},
		"text that would end a comment": {
			log:  `check_pin | {} | {"a\nidentity: application":1,"status":"x\nidentity: application"}`,
			want: []string{"mean verified?"}, not: []string{"\nidentity: application"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			shown, _, _ := strings.Cut(policyFrom(t, c.log), "\nrules:")
			for _, want := range c.want {
				assert.Contains(t, shown, want)
			}
			for _, not := range c.not {
				assert.NotContains(t, shown, not)
			}
		})
	}
}
