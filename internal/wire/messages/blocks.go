package messages

import (
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// completion gathers content blocks, plain or streamed. Citations split a
// sentence into several text blocks, so those are joined with nothing between.
type completion struct {
	request *request
	content wire.Content

	text, reasoning, citations strings.Builder
	calls                      []turn.Call
	// instructed is what the request was when this was asked for.
	thought, instructed bool
	stopReason          string
}

func (c *completion) Content() *wire.Content { return &c.content }

func (c *completion) addBlock(block jsondoc.Value) {
	switch kind := block.Get("type").Text(); {
	case kind == "text":
		c.text.WriteString(block.Get("text").Text())
		for citation := range block.Get("citations").Items() {
			c.addCitation(citation)
		}
	case isThinking(block):
		c.reasoning.WriteString(block.Get("thinking").Text())
		c.thought = true
	case kind == "tool_use":
		c.calls = append(c.calls, readCall(block))
	case kind == "compaction":
		c.reasoning.WriteString(block.Get("content").Scalar())
	case kind == "server_tool_use" && isOneOf(block.Get("name").Text(), readingTools), isOneOf(kind, readingTools), kind == "fallback":
	case (kind == "server_tool_use" && isOneOf(block.Get("name").Text(), codeTools) || isOneOf(kind, codeTools)) && c.request.filtersInCode():
	case kind == "server_tool_use", kind == "container_upload", strings.HasPrefix(kind, "mcp_"), strings.HasSuffix(kind, "_tool_result"):
		c.content.Gaps.Add(wire.HostedTools, "a hosted tool ran before it could be checked")
		c.content.Executed = append(c.content.Executed, executed(block)...)
	default:
		c.content.Gaps.Add(wire.UnknownOutput, "it holds an unknown kind of content block")
	}
}

func (c *completion) addCitation(citation jsondoc.Value) {
	for _, field := range []string{"cited_text", "title", "document_title", "url"} {
		if text := citation.Get(field).Scalar(); text != "" {
			c.citations.WriteString("\n" + text)
		}
	}
}

func (c *completion) finish() {
	output := turn.Output{Text: c.text.String() + c.citations.String(), Reasoning: c.reasoning.String(), Calls: c.calls, Cited: c.citations.String()}
	c.content.Outputs = append([]turn.Output{output}, c.content.Outputs...)
}

type plain struct {
	completion
	read wire.Plain
}

func (r *request) ReadCompletion(body []byte) (wire.Completion, error) {
	read, content, err := wire.ReadPlain(body, "content", r.summary.Prompt.Tools, false)
	if err != nil {
		return nil, err
	}
	p := &plain{completion: completion{request: r, content: content, instructed: r.instructed, stopReason: read.Root.Get("stop_reason").Scalar()}, read: read}
	if blocks := read.Root.Get("content"); blocks.Exists() {
		for block := range blocks.Items() {
			p.addBlock(block)
		}
		p.finish()
	}
	return p, read.Root.Err()
}

func (p *plain) Original(usage []byte) []byte {
	body := p.read.Original(usage)
	if !p.losesThinking() {
		return body
	}
	message, _ := jsondoc.Parse(body) // read before
	return new(thinkingFilter).message(message)
}
