package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/policy"
)

func TestTheManualNamesEveryFlagSettingRuleAndMetric(t *testing.T) {
	var code strings.Builder
	for _, page := range manual(t) {
		code.WriteString(strings.Join(regexp.MustCompile("(?s)```.*?```|`[^`]+`").FindAllString(page, -1), " "))
	}
	lastName := regexp.MustCompile(`^(?:flag .* |(?:setting|input|library|rule|metric) (?:\S*\.)?)([\w-]+)`)
	for _, line := range userNames(t) {
		if name := lastName.FindStringSubmatch(line); name != nil {
			assert.True(t, regexp.MustCompile(`[^\w-]`+name[1]+`[^\w-]`).MatchString(code.String()), line)
		}
	}
}

func TestEveryFlagAndMetricInTheManualExists(t *testing.T) {
	names := strings.Join(userNames(t), "\n") + "\n"
	for path, text := range manual(t) {
		// This one is Docker's.
		for _, flag := range captures("`(--[a-z-]+)[` ]", strings.ReplaceAll(text, "`--stop-timeout", "")) {
			assert.Contains(t, names, " "+flag+"\n", path)
		}
	}
	metrics := captures("(?m)^\\| `(backstop_\\w+)", manualPage(t, "metrics.md"))
	require.NotEmpty(t, metrics)
	for _, metric := range metrics {
		assert.True(t, regexp.MustCompile("metric "+metric+`\b`).MatchString(names), metric)
	}
}

// userNames lists the names that users write in their own commands, policies and queries.
func userNames(t *testing.T) []string {
	var names []string
	for commands := newRootCommand().Commands(); len(commands) > 0; commands = append(commands[1:], commands[0].Commands()...) {
		commands[0].LocalFlags().VisitAll(func(flag *pflag.Flag) { names = append(names, "flag "+commands[0].CommandPath()+" --"+flag.Name) })
	}

	g := gt.Start(t, gt.Model(gt.Calls("issue_refund", "{}")))
	g.Chat(gt.Body([]gt.Message{gt.User("Hello")}))
	labelValue := regexp.MustCompile(`="[^"]*"`)
	for _, series := range regexp.MustCompile(`(?m)^backstop_\S+`).FindAllString(labelValue.ReplaceAllString(g.Admin("/metrics"), ""), -1) {
		if !strings.Contains(series, "_bucket") && !strings.Contains(series, "_sum") {
			names = append(names, "metric "+strings.Replace(series, "_seconds_count", "_seconds", 1))
		}
	}
	for _, name := range gjson.Get(g.Admin("/v1/policy"), "rules.#.name").Array() {
		names = append(names, "rule "+name.Str)
	}

	names = slices.Concat(names, libraryNames(t), schemaKeys(t, "setting ", "policy.schema.json"), schemaKeys(t, "input ", "input.schema.json"))
	slices.Sort(names)
	return slices.Compact(names)
}

type schema struct {
	Properties, Definitions map[string]schema
	Items                   *schema
}

func schemaKeys(t *testing.T, prefix, file string) []string {
	content, err := policy.Files.ReadFile(file)
	require.NoError(t, err)
	var root schema
	require.NoError(t, json.Unmarshal(content, &root))
	keys := root.keys(prefix)
	for name, definition := range root.Definitions {
		keys = append(keys, definition.keys(prefix+name+".")...)
	}
	return keys
}

func (s schema) keys(prefix string) (keys []string) {
	if s.Items != nil {
		return s.Items.keys(prefix)
	}
	for name, property := range s.Properties {
		keys = append(append(keys, prefix+name), property.keys(prefix+name+".")...)
	}
	return keys
}

func libraryNames(t *testing.T) (names []string) {
	paths, err := fs.Glob(policy.Files, "bundled/lib/*.rego")
	require.NoError(t, err)
	for _, path := range paths {
		source, err := policy.Files.ReadFile(path)
		require.NoError(t, err)
		for _, rule := range ast.MustParseModule(string(source)).Rules {
			if name := rule.Head.Ref().String(); !strings.HasPrefix(name, "_") {
				names = append(names, fmt.Sprintf("library %s/%d", name, len(rule.Head.Args)))
			}
		}
	}
	return names
}
