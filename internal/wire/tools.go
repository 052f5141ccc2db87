package wire

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// toolReader decodes a request's list of tools. An agent sends the same list
// with every request, and it is half of the JSON, so recent lists are kept.
type toolReader struct {
	read   func(tool jsondoc.Value, gaps *Gaps) []turn.ToolSpec
	seed   maphash.Seed
	recent *lru.Cache[uint64, *knownTools]
	latest atomic.Pointer[knownTools]
}

type knownTools struct {
	text  string
	tools *turn.Toolset
	gaps  Gaps
}

const (
	keptToolLists   = 64
	maxKeptToolList = 256 << 10
)

func newToolReader(read func(tool jsondoc.Value, gaps *Gaps) []turn.ToolSpec) *toolReader {
	r := &toolReader{read: read, seed: maphash.MakeSeed()}
	r.recent, _ = lru.New[uint64, *knownTools](keptToolLists) // fails only for a size below 1
	r.latest.Store(new(knownTools))
	return r
}

func (r *toolReader) recall(list []byte) (known *knownTools, err error) {
	if known = r.latest.Load(); known.text == string(list) {
		return known, nil
	}
	key := maphash.Bytes(r.seed, list)
	if known, _ = r.recent.Get(key); known == nil || known.text != string(list) {
		known, err = r.decode(list)
	}
	if err == nil && len(list) <= maxKeptToolList {
		r.recent.Add(key, known)
		r.latest.Store(known)
	}
	return known, err
}

func (r *toolReader) decode(list []byte) (*knownTools, error) {
	// A copy keeps the cache from holding on to the whole request. Its wrapper gives errors their path.
	root, err := jsondoc.Parse(jsondoc.NewObject(jsondoc.Set("tools", list)))
	if err != nil {
		return nil, fmt.Errorf("tools: %w", err)
	}
	known := &knownTools{text: string(list), tools: new(turn.Toolset)}
	for tool := range root.Get("tools").Items() {
		known.tools.Tools = append(known.tools.Tools, r.read(tool, &known.gaps)...)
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
