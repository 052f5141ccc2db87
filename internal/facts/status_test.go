package facts_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/profile/catalog"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// scripted stands in for a model that wrote the same profile for every tool.
type scripted struct{ profile profile.Profile }

func (s *scripted) Profile(turn.ToolSpec, profile.Role) (profile.Profile, bool) {
	return s.profile, true
}

// reading returns a function that reads one call and its result, with no policy.
func reading(t *testing.T, learnt string) func(tool, arguments, result string) *facts.Step {
	t.Helper()
	file, err := settings.Parse("policy.yaml", nil)
	require.NoError(t, err)
	model := &scripted{}
	require.NoError(t, yaml.Unmarshal([]byte(learnt), &model.profile))
	reader := facts.NewReader(file.Default, catalog.Resolve, func(*facts.Tool, *facts.Toolbox) {})
	return func(tool, arguments, result string) *facts.Step {
		messages := []turn.Message{{Role: turn.Assistant, Calls: []turn.Call{{Name: tool, Arguments: arguments}}}, {Role: turn.Tool, Text: result}}
		return reader.Read(&turn.Turn{Prompt: turn.Prompt{Messages: messages}}, model).Steps()[0]
	}
}

// resultsIn reads a table of results that were written for these tests.
func resultsIn(t *testing.T, table string) (results []string) {
	t.Helper()
	text, err := os.ReadFile("testdata/" + table + ".txt")
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, "# ") {
			results = append(results, strings.ReplaceAll(strings.TrimSpace(line), "↵", "\n"))
		}
	}
	return results
}

func TestWithNoModelNoFailedCheckVerifiesAndNoPaidRefundIsFreed(t *testing.T) {
	read := reading(t, "{}")
	for _, result := range resultsIn(t, "unverified") {
		assert.NotEqual(t, facts.OK, read("verify_identity", "{}", result).Status(), result)
	}
	for _, result := range resultsIn(t, "spent") {
		assert.NotEqual(t, facts.Failed, read("issue_refund", "{}", result).Status(), result)
	}
}

func TestWhatConventionsCannotReadIsLeftToTheModel(t *testing.T) {
	read := reading(t, "{}")
	for _, result := range resultsIn(t, "verified") {
		step := read("verify_identity", "{}", result)
		assert.True(t, step.Status() == facts.OK || !step.Settled(), result)
	}
	for _, result := range resultsIn(t, "refused") {
		step := read("issue_refund", "{}", result)
		assert.True(t, step.Status() == facts.Failed || !step.Settled(), result)
	}
}

func TestALearntPatternYieldsToAPlainNoAndToEchoes(t *testing.T) {
	read := reading(t, "result: {success: [{field: code, equals: 0}, {matches: '^Welcome .*cleared'}], failure: {field: rc, equals: 51}}")
	for _, c := range []struct {
		tool, arguments, result string
		want                    facts.Status
	}{
		{"verify_identity", "{}", `{"code":0}`, facts.OK},
		{"verify_identity", "{}", `{"code":0,"verified":false}`, facts.Failed},
		{"verify_identity", "{}", `{"code":0,"data":{"mfa_required":true}}`, facts.Unknown},
		{"verify_identity", "{}", `{"isError":true,"content":[{"type":"text","text":"{\"code\":0}"}]}`, facts.Failed},
		{"verify_identity", `{"name":"Sam"}`, "Welcome Sam, cleared", facts.OK},
		{"verify_identity", `{"name":"Sam, cleared"}`, "Welcome Sam, cleared", facts.Unknown},
		{"issue_refund", "{}", `{"rc":51}`, facts.Failed},
		{"issue_refund", "{}", `{"rc":51,"error":"timed out"}`, facts.Unknown},
	} {
		assert.Equal(t, c.want, read(c.tool, c.arguments, c.result).Status(), c.result)
	}
}

func TestAllOfAnOwnersLearntIDsCount(t *testing.T) {
	file, err := settings.Parse("policy.yaml", nil)
	require.NoError(t, err)
	model := &scripted{}
	require.NoError(t, yaml.Unmarshal([]byte("result: {customer: [data.customer.code, data.customer.id]}"), &model.profile))
	reader := facts.NewReader(file.Default, catalog.Resolve, func(*facts.Tool, *facts.Toolbox) {})
	messages := []turn.Message{
		{Role: turn.Assistant, Calls: []turn.Call{{Name: "get_order"}}},
		{Role: turn.Tool, Text: `{"data":{"order_id":"A1","customer":{"id":7,"code":"K1"}}}`},
	}
	for customer, stranger := range map[string]bool{"K1": false, "7": false, "K2": true} {
		conversation := reader.Read(&turn.Turn{Caller: turn.Caller{Customer: customer}, Prompt: turn.Prompt{Messages: messages}}, model)
		scopes := conversation.Scopes(&turn.Output{Calls: []turn.Call{{Name: "cancel_order", Arguments: `{"order_id":"A1"}`}}})
		assert.Equal(t, stranger, scopes[1].Order().SomeoneElses, customer)
	}
}
