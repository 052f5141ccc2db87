package messages

import (
	"fmt"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// Anthropic's own tools have dated types, such as bash_20250124.
var (
	clientTools  = []string{"custom", "bash", "text_editor", "computer", "browser_toolset", "memory", "wait"}
	readingTools = []string{"web_search", "web_fetch", "tool_search"}
	codeTools    = []string{"code_execution", "bash_code_execution", "text_editor_code_execution"}
)

func isOneOf(kind string, families []string) bool {
	return slices.ContainsFunc(families, func(family string) bool { return strings.HasPrefix(kind, family) })
}

// filtersInCode reports whether a web tool is offered that runs code of its own, in a sandbox, to filter what it finds.
func (r *request) filtersInCode() bool {
	const firstVersion = "20260209"
	tools, _ := jsondoc.Parse(r.root.Get("tools").Raw()) // absent if there are none
	for _, tool := range slices.AppendSeq(slices.Clone(r.added), tools.Items()) {
		for _, family := range []string{"web_search_", "web_fetch_"} {
			if version, ok := strings.CutPrefix(tool.Get("type").Text(), family); ok && version >= firstVersion {
				return true
			}
		}
	}
	return false
}

func readTool(tool jsondoc.Value, gaps *wire.Gaps) []turn.ToolSpec {
	switch kind := tool.Get("type").Text(); {
	case kind == "" || isOneOf(kind, clientTools):
		return []turn.ToolSpec{{Name: tool.Get("name").Text(), Description: tool.Get("description").Text(), Parameters: tool.Get("input_schema").Raw()}}
	case !isOneOf(kind, readingTools):
		gaps.Add(wire.HostedTools, fmt.Sprintf("the %.40q tool would act before it is checked", kind))
	}
	return nil
}

// addTool reads a change to the tools. One that only refers to a tool needs nothing, since that was read where it was defined.
func (r *request) addTool(change jsondoc.Value) {
	if definition := change.Get("tool").Get("definition"); definition.Exists() {
		r.added = append(r.added, definition)
		r.summary.AddedTools = append(r.summary.AddedTools, readTool(definition, &r.summary.Gaps)...)
	}
}
