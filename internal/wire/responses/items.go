package responses

import (
	"cmp"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// reading gathers output items into one output. The SDKs join a response's text with nothing between.
type reading struct {
	content                    *wire.Content
	text, reasoning, citations strings.Builder
	calls                      []turn.Call
	// commands is those of the shell calls among them.
	commands []string
}

func (r *reading) addItem(item jsondoc.Value) {
	if call, ok := readCall(item); ok {
		r.calls = append(r.calls, call)
		if item.Get("type").Text() == "shell_call" {
			for command := range item.Get("action").Get("commands").Items() {
				r.commands = append(r.commands, command.Text())
			}
		}
		return
	}
	switch kind := item.Get("type").Text(); kind {
	case "message", "reasoning":
		for part := range item.Get("summary").Items() {
			r.addPart(part)
		}
		for part := range item.Get("content").Items() {
			// LiteLLM writes reasoning as output_text, which no client shows outside a message.
			if kind == "reasoning" && part.Get("type").Text() == "output_text" {
				r.reasoning.WriteString(part.Get("text").Text())
			} else {
				r.addPart(part)
			}
		}
	case "web_search_call", "file_search_call", "tool_search_call", "tool_search_output", "mcp_list_tools", "compaction",
		"clock_call", "clock_call_output", "video_metadata_call", "video_metadata_call_output", "video_read_call", "video_read_call_output",
		"current_time_reminder", "reasoning_deadline":
	case "additional_tools", "configuration_update":
		offeredTools(item, &r.content.Gaps)
	case "mcp_call":
		if !item.Get("approval_request_id").Exists() {
			r.content.Gaps.Add(wire.HostedTools, "an MCP tool ran before it could be checked")
		}
	case "code_interpreter_call", "image_generation_call", "shell_call_output", "program", "program_output",
		"function_call_output", "custom_tool_call_output", "computer_call_output", "local_shell_call_output", "apply_patch_call_output", "mcp_approval_response":
		r.content.Gaps.Add(wire.HostedTools, "a hosted tool ran before it could be checked")
	default:
		r.content.Gaps.Add(wire.UnknownOutput, "it holds an unknown kind of output item")
	}
}

func (r *reading) addPart(part jsondoc.Value) {
	switch part.Get("type").Text() {
	case "output_text", "text":
		r.text.WriteString(part.Get("text").Text())
		for annotation := range part.Get("annotations").Items() {
			r.addCitation(annotation)
		}
	case "refusal":
		r.text.WriteString(part.Get("refusal").Text())
	case "summary_text", "reasoning_text":
		r.reasoning.WriteString(part.Get("text").Text())
	default:
		r.content.Gaps.Add(wire.UnknownOutput, "it holds an unknown kind of content")
	}
}

func (r *reading) addCitation(annotation jsondoc.Value) {
	r.citations.WriteString(strings.TrimSpace(annotation.Get("title").Text()+" "+annotation.Get("url").Text()) + "\n")
}

func (r *reading) output() turn.Output {
	return turn.Output{Text: turn.JoinText(r.text.String(), strings.TrimSpace(r.citations.String())), Reasoning: r.reasoning.String(), Calls: r.calls, Cited: r.citations.String()}
}

// readCall reads an item that asks the client to act, or to approve an action. The call's Signature is its namespace.
func readCall(item jsondoc.Value) (turn.Call, bool) {
	call := turn.Call{ID: cmp.Or(item.Get("call_id").Text(), item.Get("id").Text()), Name: item.Get("name").Text()}
	if namespace := item.Get("namespace").Text(); namespace != "" {
		call.Name, call.Signature = wire.FullName(namespace, call.Name), []byte(namespace)
	}
	switch kind := item.Get("type").Text(); kind {
	case "function_call", "mcp_approval_request":
		call.Arguments = wire.ArgumentText(item.Get("arguments"))
	case "custom_tool_call":
		call.Arguments, call.Freeform = item.Get("input").Text(), true
	case "computer_call", "local_shell_call", "shell_call", "apply_patch_call":
		call.Name = strings.TrimSuffix(kind, "_call")
		call.Arguments = string(jsondoc.NewObject(
			jsondoc.Set("action", item.Get("action").Raw()),
			jsondoc.Set("actions", item.Get("actions").Raw()),
			jsondoc.Set("operation", item.Get("operation").Raw()),
		))
	default:
		return call, false
	}
	return call, true
}

// executed returns an MCP call that the upstream ran as history. An approved one only answers its request.
func executed(item jsondoc.Value) []turn.Message {
	if item.Get("type").Text() != "mcp_call" {
		return nil
	}
	failure := item.Get("error")
	result := turn.Message{
		Role: turn.Tool, CallID: item.Get("approval_request_id").Text(),
		Text: cmp.Or(wire.HistoryText(item.Get("output")), wire.ArgumentText(failure)), Failed: !failure.Empty(),
	}
	if result.CallID != "" {
		return []turn.Message{result}
	}
	result.CallID = item.Get("id").Text()
	call := turn.Call{ID: result.CallID, Name: item.Get("name").Text(), Arguments: wire.ArgumentText(item.Get("arguments"))}
	return []turn.Message{{Role: turn.Assistant, Calls: []turn.Call{call}}, result}
}

// completion is what a plain and a streamed one have in common.
type completion struct {
	request *request
	content wire.Content
	// cutOff is set if the response is incomplete, and cutOffBy if it says why.
	cutOff   bool
	cutOffBy string
}

func (c *completion) Content() *wire.Content { return &c.content }

// readResponse reads a response's final output.
func (c *completion) readResponse(response jsondoc.Value) *reading {
	c.cutOff, c.cutOffBy = response.Get("status").Scalar() == "incomplete", response.Get("incomplete_details").Get("reason").Scalar()
	whole := &reading{content: &c.content}
	for item := range response.Get("output").Items() {
		whole.addItem(item)
		c.content.Executed = append(c.content.Executed, executed(item)...)
	}
	return whole
}

type plain struct {
	completion
	wire.Plain
}

func (r *request) ReadCompletion(body []byte) (wire.Completion, error) {
	read, content, err := wire.ReadPlain(body, "output", r.summary.Prompt.Tools, r.instructed)
	if err != nil {
		return nil, err
	}
	p := &plain{completion{request: r, content: content}, read}
	if read.Root.Get("output").Exists() {
		whole := p.readResponse(read.Root)
		r.summary.FullNames.Restore(whole.calls)
		p.content.Outputs = append([]turn.Output{whole.output()}, p.content.Outputs...)
		// Some servers also send the SDKs' shorthand for the text.
		if text := read.Root.Get("output_text").Scalar(); !strings.Contains(whole.text.String(), text) {
			p.content.Outputs = append(p.content.Outputs, turn.Output{Text: text})
		}
	}
	return p, read.Root.Err()
}
