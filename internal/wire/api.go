package wire

import (
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire/sse"
)

// Adapter is what sets one wire format apart.
type Adapter struct {
	// Name labels metrics and records.
	Name string
	// Request decodes all of a request but its tools, whose list it returns. Faults are left for root.Err.
	Request func(root jsondoc.Value) (_ Request, tools jsondoc.Value)
	// Tool decodes one entry of that list.
	Tool func(tool jsondoc.Value, gaps *Gaps) []turn.ToolSpec
	// ErrorBody and ErrorEvent word a failure as this API's clients expect.
	ErrorBody  func(Problem) []byte
	ErrorEvent func(Problem) sse.Event
}

// API is an adapter, ready for traffic.
type API struct {
	Adapter
	recent *lru.Cache[string, *knownTools]
	latest atomic.Pointer[knownTools]
	prompt jsondoc.StringCache
}

// NewAPI returns an API that is safe for concurrent use.
func NewAPI(adapter Adapter) *API {
	api := &API{Adapter: adapter}
	api.recent, _ = lru.New[string, *knownTools](keptToolLists) // fails only for a size below 1
	api.latest.Store(new(knownTools))
	return api
}

// ReadRequest keeps body, which must outlive the Request.
func (a *API) ReadRequest(body []byte) (Request, error) {
	root, err := jsondoc.Skip{Name: "tools", Known: a.latest.Load().text, Cache: &a.prompt}.Parse(body)
	if err != nil {
		return nil, err
	}
	request, list := a.Request(root)
	summary := request.Summary()
	if list.Exists() {
		known, err := a.recall(list.Raw())
		if err != nil {
			return nil, err
		}
		summary.Prompt.Tools, summary.Gaps = known.tools, append(summary.Gaps, known.gaps...)
	}
	// Anthropic's field, which routers pass on from any API.
	if !root.Get("mcp_servers").Empty() {
		summary.Gaps.Add(HostedTools, "an MCP server's tools would run before they are checked; call them from the agent")
	}
	if len(summary.AddedTools) > 0 {
		summary.Prompt.Tools = withAdded(summary.Prompt.Tools, summary.AddedTools)
	}
	if summary.FullNames = FullNamesOf(summary.Prompt.Tools.All()); summary.FullNames != nil {
		if meant := summary.FullNames[summary.Prompt.ForcedTool]; len(meant) == 1 {
			summary.Prompt.ForcedTool = meant[0].Name
		}
		for _, message := range summary.Prompt.Messages {
			summary.FullNames.restoreEarlier(message.Calls)
		}
	}
	if err := root.Err(); err != nil {
		return nil, err
	}
	summary.Routing = RoutingOf(root)
	return request, nil
}
