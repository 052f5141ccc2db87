package settings_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

func TestASlipOfOneSpaceIsReportedOnItsOwnLine(t *testing.T) {
	content, err := os.ReadFile("../../../policy/examples/retail/policy.yaml")
	require.NoError(t, err)
	lines, reported := strings.Split(string(content), "\n"), 0
	for i, line := range lines {
		for _, slip := range []string{strings.TrimPrefix(line, " "), " " + line, strings.Replace(line, ": ", ":", 1)} {
			_, err := settings.ParseYAML("policy.yaml", []byte(strings.Join(slices.Concat(lines[:i], []string{slip}, lines[i+1:]), "\n")))
			if err != nil {
				reported++
				assert.Regexp(t, fmt.Sprintf(`^policy.yaml:%d: .*\n +%[1]d \| %s`, i+1, regexp.QuoteMeta(slip[:min(len(slip), 20)])), err.Error())
			}
		}
	}
	assert.Greater(t, reported, len(lines))
}

func TestOtherSlipsShowTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"refunds: cap: 200":                                  "policy.yaml:1: a line takes one",
		"identity: tool\nreply: 'Sorry\nmode: x\n":           "policy.yaml:2: ",
		"identity: tool\nrefunds: {cap: 1\nmode: x":          "policy.yaml:2: ",
		"refunds\n  cap: 1":                                  "policy.yaml:1: a colon is missing",
		"rules:\n  r:\n    role verify\n    max_attempts: 5": "policy.yaml:3: a colon is missing",
		"identity: tool\nrefunds: *missing":                  "policy.yaml:2: ",
	} {
		_, err := settings.Parse("policy.yaml", []byte(text))
		require.ErrorContains(t, err, want)
	}
}
