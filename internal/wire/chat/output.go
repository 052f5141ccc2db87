package chat

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// prose gathers the words of one choice, from a whole message or from its deltas.
// Clients join each field apart from the others, and so does prose.
type prose struct {
	gaps *wire.Gaps

	content, refusal, transcript, citations       strings.Builder
	reasoning, reasoningContent, reasoningDetails strings.Builder
	hasAudio                                      bool
	// reasons and signs are set by the presence of reasoning_content and of a thought signature.
	reasons, signs bool
	executed       []turn.Message
}

func (p *prose) add(message jsondoc.Value) {
	p.addContent(message.Get("content"), &p.content)
	p.refusal.WriteString(message.Get("refusal").Text())
	p.reasoning.WriteString(message.Get("reasoning").Text())
	p.reasoningContent.WriteString(message.Get("reasoning_content").Text())
	p.reasons = p.reasons || message.Get("reasoning_content").Kind() != jsondoc.Absent
	p.signs = p.signs || isSigned(message)
	for tool := range message.Get("executed_tools").Items() {
		p.addExecuted(tool)
	}
	for detail := range message.Get("reasoning_details").Items() {
		p.reasoningDetails.WriteString(detail.Get("text").Text() + detail.Get("summary").Scalar())
	}
	for annotation := range message.Get("annotations").Items() {
		cited := annotation.Get("url_citation")
		p.citations.WriteString(cited.Get("title").Text() + " " + cited.Get("url").Text() + "\n")
	}
	if audio := message.Get("audio"); audio.Exists() {
		p.transcript.WriteString(audio.Get("transcript").Text())
		p.hasAudio = p.hasAudio || !audio.Get("data").Empty()
	}
	if !message.Get("images").Empty() {
		p.gaps.Add(wire.UnknownOutput, "it holds generated images")
	}
	for call := range message.Get("tool_calls").Items() {
		p.signs = p.signs || isSigned(call)
		if kind := call.Get("type").Text(); kind != "" && kind != "function" && kind != "custom" {
			p.gaps.Add(wire.UnknownOutput, "it holds an unknown kind of tool call")
		}
	}
}

func isSigned(part jsondoc.Value) bool {
	return bytes.Contains(part.Get("extra_content").Raw(), []byte(`"thought_signature"`))
}

// readingTools are those of Groq's own tools that only read.
var readingTools = []string{"search", "web_search", "visit", "visit_website", "browser_search", "browser.search", "browser.open", "browser.find"}

// addExecuted reads a tool that Groq has run. A stream tells of it twice, the second time with its output.
func (p *prose) addExecuted(tool jsondoc.Value) {
	kind := tool.Get("type").Text()
	name := cmp.Or(tool.Get("name").Text(), kind)
	if kind != "mcp" && slices.Contains(readingTools, name) {
		return
	}
	p.gaps.Add(wire.HostedTools, "a hosted tool ran before it could be checked")
	if output := tool.Get("output"); output.Exists() {
		call := turn.Call{ID: "executed_" + rand.Text(), Name: name, Arguments: wire.ArgumentText(tool.Get("arguments"))}
		p.executed = append(p.executed,
			turn.Message{Role: turn.Assistant, Calls: []turn.Call{call}},
			turn.Message{Role: turn.Tool, CallID: call.ID, Text: wire.HistoryText(output)},
		)
	}
}

func (p *prose) addContent(content jsondoc.Value, into *strings.Builder) {
	if content.Kind() != jsondoc.Array {
		into.WriteString(content.Text())
		return
	}
	for part := range content.Items() {
		switch part.Get("type").Text() {
		case "text", "output_text":
			into.WriteString(part.Get("text").Text())
		case "refusal":
			p.refusal.WriteString(part.Get("refusal").Text())
		case "thinking":
			p.addContent(part.Get("thinking"), &p.reasoning)
		case "reference":
			// Mistral's citations are only numbers.
		default:
			p.gaps.Add(wire.UnknownOutput, "it holds an unknown kind of content")
		}
	}
}

func (p *prose) output(calls []turn.Call) turn.Output {
	if p.hasAudio && p.transcript.Len() == 0 {
		p.gaps.Add(wire.UnknownOutput, "it holds audio with no transcript")
	}
	// Providers send the same reasoning under two or three names.
	reasoning := p.reasoning.String()
	for _, other := range []string{p.reasoningContent.String(), p.reasoningDetails.String()} {
		if other != reasoning {
			reasoning = turn.JoinText(reasoning, other)
		}
	}
	return turn.Output{
		Text:      turn.JoinText(p.content.String(), p.refusal.String(), p.transcript.String(), strings.TrimSpace(p.citations.String())),
		Reasoning: reasoning,
		Calls:     calls,
		Cited:     p.citations.String(),
	}
}

// ReadCalls reads the calls of an assistant message.
func ReadCalls(message jsondoc.Value) []turn.Call {
	var calls []turn.Call
	for entry := range message.Get("tool_calls").Items() {
		if call := readCall(entry); entry.Kind() == jsondoc.Object {
			calls = append(calls, call)
		}
	}
	if legacy := message.Get("function_call"); !legacy.Empty() {
		calls = append(calls, readFunction(legacy))
	}
	return calls
}

// readCall reads a whole call, or a fragment of one.
func readCall(entry jsondoc.Value) turn.Call {
	function, custom := entry.Get("function"), entry.Get("custom")
	call := readFunction(function)
	switch {
	case !isBlank(custom) && !isBlank(function):
		entry.Failf("is both a function call and a custom call")
	case !isBlank(custom):
		call = turn.Call{Name: custom.Get("name").Text(), Arguments: custom.Get("input").Text(), Freeform: true}
	}
	call.ID = entry.Get("id").Scalar()
	if signature := entry.Get("extra_content"); signature.Exists() {
		call.Signature = append([]byte(nil), signature.Raw()...)
	}
	return call
}

// isBlank is true of the unused kind of call, which some servers send with every field empty.
func isBlank(body jsondoc.Value) bool {
	if body.Kind() != jsondoc.Object {
		return body.Empty()
	}
	for _, field := range body.Members() {
		if !field.Empty() {
			return false
		}
	}
	return true
}

func readFunction(function jsondoc.Value) turn.Call {
	return turn.Call{Name: function.Get("name").Text(), Arguments: wire.ArgumentText(function.Get("arguments"))}
}
