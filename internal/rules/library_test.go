package rules_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/testkit"
)

func TestBundledNamesAreReserved(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ file, content, want string }{
		{"own.rego", "package backstop.lib\n\nlatest_state := 7", "own.rego:3: the bundled library backstop.lib already defines latest_state"},
		{"own.rego", "package backstop.lib.latest_state\n\ndays := 7", "already defines latest_state"},
		{"own.rego", "package backstop.rules.misstatement\n\ndeny := false", "not the name of a judge's kind"},
		{"policy.yaml", "rules: {invented_contact: {phrases: [x]}}", "rules.invented_contact: a Rego rule has this name"},
		{"policy.yaml", "rules: {policy_breach: {phrases: [x]}}", "rules.policy_breach: one of the judge's kinds has this name"},
		{"policy.yaml", "judge: {kinds: {private_data: {question: Is it private}}}", "a rule has this name"},
		{"policy.yaml", "limits: [{name: forbidden_offer, tool: t, window: 1d, max_calls: 1}]", "a rule or a kind has this name"},
	} {
		_, err := rules.Load(testkit.WriteFiles(t, t.TempDir(), c.file, c.content))
		assert.ErrorContains(t, err, c.want)
	}
}

func TestAPolicyMayAddOtherNamesToTheLibrary(t *testing.T) {
	t.Parallel()
	results, err := rules.RunTests(t.Context(), testkit.WriteFiles(t, t.TempDir(),
		"own.rego", "package backstop.lib\n\nlatest_day := 7",
		"own_test.rego", "package own_test\n\nimport data.backstop.lib\n\ntest_own if lib.latest_day == 7"))
	require.NoError(t, err)
	require.Len(t, results, 1)
	assert.NoError(t, results[0].Err)
}
