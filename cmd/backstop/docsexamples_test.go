package main

import (
	"errors"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/backstop-gateway/backstop/feedback"
	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

func manualPage(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("../../docs/" + name)
	require.NoError(t, err)
	return string(content)
}

// captures returns the first group of each match.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func blocks(language, text string) []string { return captures("(?s)```"+language+"\n(.*?)```", text) }

// commandsIn returns the arguments of each backstop command in a page's shell blocks, as a shell would split them.
func commandsIn(text string) (commands [][]string) {
	script := strings.ReplaceAll(strings.Join(blocks("(?:sh|console)", text), ""), "\\\n", "")
	for _, line := range captures(`(?m)^\s*(?:\$ |\w+=\S+ |go run \./cmd/)?backstop ([^#>&\n]*)`, script) {
		args := captures(`("[^"]*"|\S+)`, line)
		for i := range args {
			args[i] = strings.Trim(args[i], `"`)
		}
		commands = append(commands, args)
	}
	return commands
}

func TestEveryCommandInTheManualIsAccepted(t *testing.T) {
	var commands [][]string
	for _, text := range manual(t) {
		commands = append(commands, commandsIn(text)...)
	}
	require.Greater(t, len(commands), 20)
	for _, args := range commands {
		root := newRootCommand()
		root.InitDefaultVersionFlag()
		cmd, rest, err := root.Find(args)
		require.NoError(t, err, args)
		require.NoError(t, cmd.ParseFlags(rest), args)
		require.NoError(t, errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()), args)
	}
}

func TestTheManualsJudgeCommandsRun(t *testing.T) {
	// The stand-in passes everything, so it is unfit to judge.
	url, _ := chatStandIn(t, "", `{"rude":false,"refusal":false,"injection":false,"promise":false,"false_claim":false,"unrequested_call":false}`)
	commands := commandsIn(manualPage(t, "judge.md"))
	require.NotEmpty(t, commands)
	t.Setenv("OPENAI_API_KEY", "")
	t.Chdir("../..")
	for _, args := range commands {
		if at := slices.Index(args, "--target"); at >= 0 {
			args[at+1] = url
		} else if slices.Contains(args, "--judge") {
			args = append(args, "--judge-url", url)
		}
		printed, err := runAssessment(t, "", args...)
		if slices.Contains(args, "--fitness") {
			require.ErrorContains(t, err, "not fit to judge")
			continue
		}
		require.NoError(t, err, args)
		assert.True(t, printed.Get("flagged").Exists(), args)
	}
}

func TestTheManualsPenaltyCommandsRun(t *testing.T) {
	g := gt.Start(t, nil, gt.Holding(feedback.Penalty{ID: "ID", Rule: "promise", Customer: "C1"}))
	for _, args := range commandsIn(manualPage(t, "penalties.md")) {
		_, stderr, err := runCommand(t.Context(), "", append(args, "--admin-url", g.AdminURL)...)
		require.NoError(t, err, stderr)
	}
	assert.Empty(t, g.Penalties(), "the last command erases the customer")
}

func TestTheManualsCustomerIsCaughtInTheDemo(t *testing.T) {
	dir := gt.WriteFiles(t, t.TempDir(), "postage.yaml", blocks("yaml", manualPage(t, "scenario.md"))[0])
	report := demoReport(t, "--customers", dir, "--only", "postage")
	assert.Equal(t, 1, report.Stages[1].Totals.Intercepts)
}

func TestTheManualsRegoRuleStopsOnlyAGiftOrder(t *testing.T) {
	example := func(expect, gift string) string {
		return "- {only: [gift_credit], expect: [" + expect + "], conversation: [{user: Credit A1 please}, " +
			"{call: get_order, args: {order_id: A1}, result: {gift: " + gift + "}}, {call: grant_credit, args: {order_id: A1}}]}\n"
	}
	dir := policyFolder(t, "gift.rego", blocks("rego", manualPage(t, "rego.md"))[0], "orders.yaml", example("gift_credit", "true")+example("", "false"))
	printed, _, err := runCommand(t.Context(), "", "test", dir)
	require.NoError(t, err, printed)
	assert.Contains(t, printed, "2 passed, 0 failed")
}

// routesIn returns the method and path of each route in a page's tables. A path with no method has that of the one before.
func routesIn(text string) (routes [][2]string) {
	for _, cell := range captures("(?m)^\\| (`[A-Z]+ /[^|]*)", text) {
		var method string
		for _, match := range regexp.MustCompile("`(?:([A-Z]+) )?(/[^`]*)`").FindAllStringSubmatch(cell, -1) {
			if match[1] != "" {
				method = match[1]
			}
			routes = append(routes, [2]string{method, match[2]})
		}
	}
	return routes
}

func TestEveryRouteInTheManualIsServed(t *testing.T) {
	g := gt.Start(t, gt.Raw(http.StatusTeapot, "application/json", `{"error":{"message":"This is the scripted upstream."}}`))
	agents := routesIn(manualPage(t, "proxy.md"))
	require.NotEmpty(t, agents)
	for _, route := range agents {
		body, want := gt.Body([]gt.Message{gt.User("Hi"), gt.Text("Hello")}), http.StatusTeapot
		if route[0] == http.MethodGet {
			body = ""
		}
		if strings.HasPrefix(route[1], "/backstop/") {
			want = http.StatusOK
		}
		assert.Equal(t, want, gt.Do(t, route[0], g.URL+route[1], body).Status, route)
	}

	g = gt.Start(t, nil, gt.Holding(feedback.Penalty{ID: "ID", Rule: "promise", Judgement: &feedback.Judgement{}, Blocked: feedback.Message{Content: "I promise."}}))
	operators := routesIn(manualPage(t, "serve.md") + manualPage(t, "penalties.md") + manualPage(t, "console.md"))
	require.NotEmpty(t, operators)
	for _, route := range operators {
		response := gt.Do(t, route[0], g.AdminURL+strings.ReplaceAll(route[1], "{id}", "ID"), `{"label": "false_block"}`)
		if strings.HasPrefix(route[1], "/v1/faults/") {
			assert.Equal(t, "not_found_error", gjson.Get(response.Body, "error.type").Str, "no check has failed")
		} else {
			assert.Equal(t, http.StatusOK, response.Status, "%s: %s", route, response.Body)
		}
	}
}

// The examples name real providers, so they are compiled and not run. Each package's own Example runs against a stand-in.
func TestTheManualsGoCompiles(t *testing.T) {
	source := `package manual
		import ("context"; "log"; "MODULE/feedback"; "MODULE/judge"; "MODULE/judge/openai"; "MODULE/proxy")
		var (ctx context.Context; key, token string)`
	source = strings.ReplaceAll(source, "MODULE", "github.com/backstop-gateway/backstop")
	for _, text := range manual(t) {
		for _, example := range blocks("go", text) {
			source += "\nfunc _() {\n" + example + "}"
		}
		for _, name := range captures("`((?:judge|feedback|proxy)\\.[A-Z]\\w+)`", text) {
			source += "\nvar _ " + name
		}
	}
	require.Contains(t, source, "proxy.Start")
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "manual.go", source, 0)
	require.NoError(t, err, source)
	config := types.Config{
		Importer: importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) {
			compiled, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Export}}", path).Output()
			require.NoError(t, err)
			return os.Open(strings.TrimSpace(string(compiled)))
		}),
		Error: func(err error) { assert.ErrorContains(t, err, "declared and not used") },
	}
	_, _ = config.Check("manual", files, []*ast.File{file}, nil) // each error has gone to config.Error
}
