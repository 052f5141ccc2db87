package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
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

const pinnedSurface = "../../test/compat/testdata/surface.txt"

func TestTheReleasedNamesAreKept(t *testing.T) {
	content, err := os.ReadFile(pinnedSurface)
	require.NoError(t, err)
	pinned, present := strings.Split(strings.TrimSpace(string(content)), "\n"), surface(t)
	lacking := func(from, in []string) string {
		return strings.Join(slices.DeleteFunc(slices.Clone(from), func(name string) bool { return slices.Contains(in, name) }), "\n")
	}
	if gone := lacking(pinned, present); gone != "" {
		t.Errorf("users' programs may rely on these, so bring them back:\n%s", gone)
	}
	if added := lacking(present, pinned); added != "" && os.Getenv("BACKSTOP_PIN") != "" {
		all := slices.Concat(pinned, strings.Split(added, "\n"))
		require.NoError(t, os.WriteFile(pinnedSurface, []byte(strings.Join(slices.Sorted(slices.Values(all)), "\n")+"\n"), 0o644))
	} else if added != "" {
		t.Errorf("if these are meant to last, run again with BACKSTOP_PIN=1 to add them to %s:\n%s", pinnedSurface, added)
	}
}

func TestTheManualNamesEveryFlagSettingRuleAndMetric(t *testing.T) {
	var code strings.Builder
	for _, page := range manual(t) {
		code.WriteString(strings.Join(regexp.MustCompile("(?s)```.*?```|`[^`]+`").FindAllString(page, -1), " "))
	}
	lastName := regexp.MustCompile(`^(?:flag .* |(?:setting|input|library|rule|metric) (?:\S*\.)?)([\w-]+)`)
	for _, line := range surface(t) {
		if name := lastName.FindStringSubmatch(line); name != nil {
			assert.True(t, regexp.MustCompile(`[^\w-]`+name[1]+`[^\w-]`).MatchString(code.String()), line)
		}
	}
}

// surface lists the names that users write in their own commands, policies, queries and programs.
func surface(t *testing.T) []string {
	var names []string
	for commands := newRootCommand().Commands(); len(commands) > 0; commands = append(commands[1:], commands[0].Commands()...) {
		names = append(names, "command "+commands[0].CommandPath())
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

	names = slices.Concat(names, httpNames(t), libraryNames(t), schemaKeys(t, "setting ", "policy.schema.json"), schemaKeys(t, "input ", "input.schema.json"))
	for _, pkg := range []string{"feedback", "judge", "judge/anthropic", "judge/openai", "policy", "proxy", "scenarios"} {
		names = append(names, goNames(t, pkg)...)
	}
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
