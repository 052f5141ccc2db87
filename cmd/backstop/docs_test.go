package main

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// manual returns the README and every page, by path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		pages[path] = string(content)
	}
	return pages
}

// Each block of YAML stands alone, as a whole policy or as example conversations. Those run under the policy before them in their section.
func TestTheManualsPoliciesLoadAndTheirExamplesPass(t *testing.T) {
	heading, anchor := regexp.MustCompile(`(?m)^##+ `), regexp.MustCompile(`[ \[]&\w`)
	for path, page := range manual(t) {
		if filepath.Base(path) == "scenario.md" { // its YAML is a customer for the demo
			continue
		}
		for _, section := range heading.Split(page, -1) {
			policy := "{}"
			for _, sample := range blocks("yaml", section) {
				assert.NotRegexp(t, anchor, sample, path)
				if !strings.Contains(sample, "conversation:") {
					policy = sample
					_, err := rules.Load(policyFolder(t, "policy.yaml", policy))
					require.NoError(t, err, "%s\n%s", path, policy)
					continue
				}
				printed, _, err := runCommand(t.Context(), "", "test", policyFolder(t, "policy.yaml", policy, "tests.yaml", sample))
				require.NoError(t, err, "%s\n%s", path, printed)
				assert.Contains(t, printed, fmt.Sprintf("%d passed, 0 failed", strings.Count(sample, "conversation:")), path)
			}
		}
		for _, sample := range blocks("rego", page) {
			_, err := rules.Load(policyFolder(t, "rule.rego", sample))
			require.NoError(t, err, "%s\n%s", path, sample)
		}
	}
}

func TestEachBundledRulesEntryShowsWhatItStopsAndPasses(t *testing.T) {
	bundled, err := rules.Load("")
	require.NoError(t, err)
	for _, rule := range bundled.For("").Rules {
		assert.Regexp(t, "```yaml\n- expect: \\["+rule.Name+"]\n[^`]*- expect: \\[]\n", manualPage(t, "rules.md"))
	}
}

func TestTheManualsRolesAndResultsNeedNoModel(t *testing.T) {
	bundled, err := rules.Load("")
	require.NoError(t, err)
	read := func(tool, result string) *facts.Step {
		return bundled.For("").Read(&turn.Turn{Prompt: turn.Prompt{Messages: []turn.Message{
			{Role: turn.Assistant, Calls: []turn.Call{{ID: "1", Name: tool}}}, {Role: turn.Tool, CallID: "1", Text: result},
		}}}).Steps()[0]
	}
	tables, _, _ := strings.Cut(manualPage(t, "profiles.md"), "## Paths")
	row := regexp.MustCompile("(?m)^\\| `(verify|read|refund|handoff|open|write)` \\| (?:`(\\w+)` \\| )?[^|]+\\| (.*)$")
	rows := row.FindAllStringSubmatch(tables, -1)
	require.Len(t, rows, 10)
	for _, cells := range rows {
		role, status := cells[1], cells[2]
		for _, example := range captures("`([^`]+)`", cells[3]) {
			if status == "" {
				assert.EqualValues(t, role, read(example, "").Tool.Role, example)
			} else {
				assert.EqualValues(t, status, read(map[string]string{"verify": "verify_identity", "refund": "issue_refund"}[role], example).Status(), example)
			}
		}
	}
}

func TestTheReadmesCommandsRunInAClone(t *testing.T) {
	commands := regexp.MustCompile(`(?m)^(?:backstop|go run ./cmd/backstop) ([^#\n]*)`).FindAllStringSubmatch(manual(t)["../../README.md"], -1)
	require.Len(t, commands, 4)
	clone := t.TempDir()
	for _, folder := range []string{"examples", "policy"} {
		require.NoError(t, os.CopyFS(filepath.Join(clone, folder), os.DirFS("../../"+folder)))
	}
	t.Chdir(clone)
	model := httptest.NewServer(testkit.Model(testkit.Calls("issue_refund", "{}")))
	defer model.Close()

	for _, command := range commands {
		if args := strings.Fields(strings.ReplaceAll(command[1], "https://api.openai.com", model.URL)); args[0] == "serve" {
			require.Contains(t, args, model.URL+"/v1")
			answer, _ := serveOnce(t, args)
			assert.NotContains(t, answer, "issue_refund")
		} else {
			_, stderr, err := runCommand(t.Context(), "", args...)
			require.NoError(t, err, "%s\n%s", command[0], stderr)
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	link, notInAnchor := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`[^\w -]`)
	changelog, err := os.ReadFile("../../CHANGELOG.md")
	require.NoError(t, err)
	pages := manual(t)
	pages["../../CHANGELOG.md"] = string(changelog)
	for path, page := range pages {
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			_, err := os.Stat(target)
			require.NoError(t, err, path)
			anchors := []string{""}
			for line := range strings.Lines(pages[target]) {
				if strings.HasPrefix(line, "#") {
					anchors = append(anchors, strings.ReplaceAll(strings.TrimSpace(notInAnchor.ReplaceAllString(strings.ToLower(line), "")), " ", "-"))
				}
			}
			assert.Contains(t, anchors, match[2], "%s links to %s", path, match[0])
		}
	}
}
