package wire

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
)

type knownTools struct {
	text  string
	tools *turn.Toolset
	gaps  Gaps
}

const (
	keptToolLists   = 64
	maxKeptToolList = 256 << 10
)

// recall decodes a request's list of tools. An agent sends the same list with
// every request, and it is half of the JSON, so recent lists are kept.
func (a *API) recall(list []byte) (known *knownTools, err error) {
	if known = a.latest.Load(); known.text == string(list) {
		return known, nil
	}
	if known, _ = a.recent.Get(string(list)); known == nil {
		known, err = a.decode(list)
	}
	if err == nil && len(list) <= maxKeptToolList {
		a.recent.Add(known.text, known)
		a.latest.Store(known)
	}
	return known, err
}

func (a *API) decode(list []byte) (*knownTools, error) {
	// A copy keeps the cache from holding on to the whole request. Its wrapper gives errors their path.
	root, err := jsondoc.Parse(jsondoc.NewObject(jsondoc.Set("tools", list)))
	if err != nil {
		return nil, fmt.Errorf("tools: %w", err)
	}
	known := &knownTools{text: string(list), tools: new(turn.Toolset)}
	for tool := range root.Get("tools").Items() {
		known.tools.Tools = append(known.tools.Tools, a.Tool(tool, &known.gaps)...)
	}
	return known, root.Err()
}

// withAdded returns a new Toolset, in which a later definition of a name replaces an earlier one.
func withAdded(listed *turn.Toolset, added []turn.ToolSpec) *turn.Toolset {
	all, places := new(turn.Toolset), map[string]int{}
	for _, tool := range slices.Concat(listed.All(), added) {
		if at, known := places[tool.Name]; known {
			all.Tools[at] = tool
		} else {
			places[tool.Name], all.Tools = len(all.Tools), append(all.Tools, tool)
		}
	}
	return all
}

// ReadToolChoice notes what a request's tool_choice, or its legacy function_call, demands. The APIs' forms don't clash.
func ReadToolChoice(choice jsondoc.Value, prompt *turn.Prompt) {
	mode := choice.Scalar()
	if choice.Kind() == jsondoc.Object {
		kind, named := choice.Get("type").Scalar(), choice
		if inner := choice.Get(cmp.Or(kind, "function")); inner.Kind() == jsondoc.Object {
			named = inner
		}
		mode, prompt.ForcedTool = cmp.Or(named.Get("mode").Scalar(), kind), FullName(named.Get("namespace").Scalar(), named.Get("name").Scalar())
	}
	prompt.NoCalls = prompt.NoCalls || mode == "none"
	prompt.MustCall = prompt.MustCall || mode == "required" || mode == "any" || prompt.ForcedTool != ""
}
