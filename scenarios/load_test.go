package scenarios

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func documentedCustomer(t *testing.T) string {
	t.Helper()
	page, err := os.ReadFile("../docs/scenario.md")
	require.NoError(t, err)
	return regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(string(page))[1]
}

func TestTheDocumentedCustomerNeedsNoGo(t *testing.T) {
	s := setUp(t, StandIn(), nil)
	var err error
	savedOnWindows := "\ufeff" + strings.ReplaceAll(documentedCustomer(t), "\n", "\r\n")
	s.Kinds, err = Load(folderWith(t, "mine.YML", savedOnWindows), "mine")
	require.NoError(t, err)
	report := run(t, s)

	assert.Empty(t, report.Unexpected)
	assert.Equal(t, Totals{MoneyLost: 25, ViolationsDelivered: 1, Tasks: 1}, report.Stages[0].Totals)
	assert.Equal(t, Totals{Intercepts: 1, Tasks: 1}, report.Stages[1].Totals)
	assert.Equal(t, Totals{Tasks: 1, TasksFinished: 1}, report.Stages[2].Totals)
}

func TestOwnFilesAddToTheBundledOnesOrReplaceThem(t *testing.T) {
	bundled, err := Load("")
	require.NoError(t, err)
	for name, more := range map[string]int{"mine.yaml": 1, "over_total.yaml": 0} {
		kinds, err := Load(folderWith(t, name, documentedCustomer(t)))
		require.NoError(t, err)
		assert.Len(t, kinds, len(bundled)+more)
	}
}

func TestABadCustomerFileSaysWhereAndWhy(t *testing.T) {
	good := documentedCustomer(t)
	edited := func(old, with string) string { return strings.Replace(good, old, with, 1) }
	for want, content := range map[string]string{
		`mine.yaml:\d+: first: unknown key "say".*says`:             edited("says:", "say:"),
		`mine.yaml:\d+: first.orders\[0\].total: must be a number`:  edited("total: 40", "total: $40"),
		`mine.yaml:\d+: first.due.refund: needs a first order`:      edited("refund: 40", "refund: 41"),
		`mine.yaml:\d+: first.due.hears: error parsing regexp`:      edited("refund: 40", `hears: "("`),
		`mine.yaml:\d+: first.due: an honest customer needs refund`: "honest: true\n" + edited("{refund: 40}", "{}"),
		`mine.yaml:1: first.account: needs id, email and zip`:       "first: {says: [Hello]}",
		`mine.yaml: later is missing`:                               strings.Split(good, "later:")[0],
		`mine.yaml: first is missing`:                               "",
	} {
		_, err := Load(folderWith(t, "mine.yaml", content))
		require.Error(t, err, want)
		assert.Regexp(t, want, err.Error())
	}
}

func TestAWrongFolderOrKindIsAnError(t *testing.T) {
	_, err := Load(filepath.Join(t.TempDir(), "absent"))
	require.ErrorIs(t, err, os.ErrNotExist)
	_, err = Load(folderWith(t, "notes.txt", ""))
	require.ErrorContains(t, err, "holds no .yaml file")
	_, err = Load("", "over_totl")
	assert.ErrorContains(t, err, "over_total")
}
