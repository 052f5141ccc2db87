package rules_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/testkit"
)

func requireTestsPass(t *testing.T, files ...string) {
	t.Helper()
	dir := testkit.WriteFiles(t, t.TempDir(), files...)
	_, err := rules.Load(dir)
	require.NoError(t, err)
	results, err := rules.RunTests(t.Context(), dir)
	require.NoError(t, err)
	require.NotEmpty(t, results)
	for _, result := range results {
		assert.NoError(t, result.Err, result.Name)
	}
}

func TestAPolicyKeepsANameThatTheLibraryHasSinceGained(t *testing.T) {
	for own, use := range map[string]string{
		"package backstop.lib\n\nlatest_state(tools, about) := number(about)": `lib.latest_state("*", "7")`,
		"package backstop.lib\n\nlatest_state := 7":                           "lib.latest_state",
		"package backstop.lib.latest_state\n\ndays := 7":                      "lib.latest_state.days",
	} {
		requireTestsPass(t, "own.rego", own, "own_test.rego", "package own_test\n\nimport data.backstop.lib\n\ntest_own if "+use+" == 7")
	}
}

func TestTheLibraryKeepsItsMeaningWhicheverOfItsHelpersAPolicyNames(t *testing.T) {
	const library = "../../policy/bundled/lib/"
	files, err := filepath.Glob(library + "*.rego")
	require.NoError(t, err)
	var helpers []string
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		helpers = append(helpers, regexp.MustCompile(`(?m)^_\w+`).FindAllString(string(source), -1)...)
	}
	require.NotEmpty(t, helpers)
	var own strings.Builder
	for _, name := range slices.Compact(slices.Sorted(slices.Values(helpers))) {
		fmt.Fprintf(&own, "%s := 7\n\n", name)
	}
	tests, err := os.ReadFile(library + "tests/lib_test.rego")
	require.NoError(t, err)
	requireTestsPass(t, "own.rego", "package backstop.lib\n\n"+own.String(), "lib_test.rego", string(tests))
}
