package recording

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/chat"
)

var (
	roles      = []string{"system", "user", "assistant", "tool"}
	otherRoles = map[string]turn.Role{"developer": turn.System, "human": turn.User, "ai": turn.Assistant, "model": turn.Assistant, "function": turn.Tool}

	// dataOpening begins JSON or an object as Python prints it, such as {'role': or AIMessage(content=.
	dataOpening = regexp.MustCompile(`^["\[\s]*(\{\s*\\?["']|\('\w+',|[A-Z]\w+\(\w+=|content=['"\[])`)

	errNoMessage = errors.New("is not a message")
	errNoName    = errors.New("has a call with no name")
)

// message is one item of a list of messages.
type message struct {
	turn.Message
	// results are the tools' results that the item carries.
	results   []turn.Message
	reasoning string
	// isItem marks a call, a result or the like that stands beside the messages. It has no role unless it is part of an answer.
	isItem bool
	// isChunk marks one of Gemini's answers, which its SDKs keep in the pieces that were streamed.
	isChunk bool
	spoken  bool
	// hidesHistory is set if the item stands for turns that the list lacks.
	hidesHistory bool
}

// readMessage reads a message as any of the APIs, frameworks or tracing tools writes it.
func readMessage(item jsondoc.Value, speaker turn.Role) (m message, err error) {
	if item.Kind() == jsondoc.Array && item.Len() == 2 {
		pair := item.RawItems()
		item = object(jsondoc.Set("role", pair[0]), jsondoc.Set("content", pair[1]))
	}
	if item.Kind() != jsondoc.Object {
		return readText(item, speaker)
	}
	body, written := unwrapMessage(item)
	m.Role, m.isChunk = cmp.Or(otherRoles[written], turn.Role(written), speaker), written == "model"
	hasContent := has(body, "content", "parts", "tool_calls", "function_call")
	switch kind, _ := kindOf(body); {
	case !has(body, "role") && !isRole(written) && (written != "" || !hasContent && isPart(kind)) && (written != "message" || speaker == ""):
		return readItem(body, kind)
	case has(body, "id") && hasOneMember(body):
		return readItem(body, "item_reference")
	case m.Role == "":
		return m, errors.New(`has no "role"`)
	case written == "" && !hasContent:
		return m, errNoMessage
	case written == "message":
		m.Role = speaker
	case m.Role == turn.Assistant && has(body, "toolCalls", "toolInvocations", "tool_call"):
		return m, errors.New(`has calls in a form that can't be read: want "tool_calls"`)
	case m.Role == turn.Assistant && !hasContent && slices.ContainsFunc(slices.Collect(body.Children()), maySpeak):
		return m, errors.New("has no content or calls under any name that can be read")
	case m.Role == turn.Tool:
		m.CallID, m.ToolName, m.Failed = word(body, "tool_call_id"), word(body, "name"), hasFailed(body)
	}
	if err := m.readContent(member(body, "parts", "content", "text"), has(body, "parts")); err != nil || m.Role != turn.Assistant {
		return m, err
	}
	audio := member(body, "audio")
	m.Text, m.spoken = turn.JoinText(m.Text, word(body, "refusal"), word(audio, "transcript")), m.spoken || audio.Exists()
	m.reasoning = cmp.Or(word(body, "reasoning"), word(body, "reasoning_content"))
	return m, cmp.Or(m.readListedCalls(body), checkCase(body))
}

func isRole(written string) bool { return otherRoles[written] != "" || slices.Contains(roles, written) }

func readText(item jsondoc.Value, speaker turn.Role) (message, error) {
	m := message{Message: turn.Message{Role: speaker, Text: item.Written()}}
	if speaker == "" || item.Kind() == jsondoc.Array {
		return m, errNoMessage
	}
	// Data that can't be parsed is not what anyone said, and may hide a call. LiteLLM's cut gets its own error later.
	if dataOpening.MatchString(m.Text) && !wasCut(m.Message) && unquoted(item).Kind() == jsondoc.String {
		return m, errors.New("is JSON that is broken or cut short, or a printed object: log it whole, as JSON")
	}
	return m, nil
}

// readItem reads a part that stands beside the messages. The Responses API's adapter reads those that only it knows.
func readItem(item jsondoc.Value, kind string) (m message, err error) {
	m.isItem = true
	for field := range item.Children() {
		// With no type, {"text": …} may be a framework's whole result, which has its calls in another member.
		if kind == "text" && !has(item, "type") && firstFilled(field).Kind() >= jsondoc.Array && field.Name() != "text" {
			return m, fmt.Errorf(`has %.40q beside its text, which can't be read: want a message with "content" and "tool_calls"`, field.Name())
		}
	}
	if isPart(kind) && kind != "compaction" && !has(item, "namespace") {
		if !slices.Contains(resultParts, kind) && kind != "mcp_list_tools" {
			m.Role = turn.Assistant
		}
		return m, m.readPart(item)
	}
	list := jsondoc.NewArray(item.Raw())
	request, err := responsesAPI.ReadRequest(jsondoc.NewObject(jsondoc.Set("input", list)))
	if err == nil && kind != "item_reference" {
		_, err = readResponse(request, jsondoc.NewObject(jsondoc.Set("output", list)))
	}
	if err != nil {
		return m, fmt.Errorf("can't be read: %w", err)
	}
	if m.hidesHistory = request.Summary().Prompt.HistoryUnknown; strings.HasSuffix(kind, "_call") {
		m.Role = turn.Assistant
	}
	for _, read := range request.Summary().Prompt.Messages {
		if read.Role == turn.Assistant {
			m.Message = read
		} else {
			m.results = append(m.results, read)
		}
	}
	return m, nil
}

// maySpeak reports whether a member of a message with no content could be what it says.
func maySpeak(field jsondoc.Value) bool {
	return !field.Empty() && !slices.Contains(strings.Fields("role type name id finish_reason refusal audio reasoning reasoning_content"), field.Name())
}

// checkCase fails on a key of the model's that differs from a known one only in case, which some clients would read in its place.
func checkCase(written jsondoc.Value) error {
	for _, key := range []string{"type", "content", "parts", "text", "name", "input", "arguments"} {
		written.Get(key)
	}
	return written.Err()
}

// unwrapMessage takes off LangChain's wrappings, which also say whose message it is.
func unwrapMessage(item jsondoc.Value) (body jsondoc.Value, role string) {
	body, kind := item, word(item, "type")
	if class := slices.Collect(member(item, "id").Children()); kind == "constructor" && len(class) > 0 {
		body, kind = member(item, "kwargs"), class[len(class)-1].Scalar()
	} else if data := member(item, "data"); has(data, "content") && !has(item, "role") {
		body = data
	}
	kind = strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(kind, "Chunk"), "Message"))
	return body, cmp.Or(word(body, "role"), kind)
}

// readListedCalls reads the calls beside the content. LangChain may write one call in three places.
func (m *message) readListedCalls(body jsondoc.Value) error {
	// Langfuse keeps the calls of Vercel's SDK in a string.
	if listed := member(body, "tool_calls"); listed.Kind() == jsondoc.String {
		body = object(jsondoc.Set("tool_calls", unquoted(listed).Raw()))
	}
	calls := chat.ReadCalls(body)
	for i, call := range slices.Collect(member(body, "tool_calls").Children()) {
		if !has(call, "function", "custom") && i < len(calls) {
			if calls[i] = readCall(call); calls[i].Name == "" {
				return errNoName
			}
		}
	}
	for call := range member(body, "invalid_tool_calls").Children() {
		calls = append(calls, readCall(call))
	}
	if raw := member(body, "additional_kwargs"); len(calls) == 0 && raw.Kind() == jsondoc.Object {
		calls = chat.ReadCalls(raw)
	}
	m.Calls = append(slices.DeleteFunc(m.Calls, func(part turn.Call) bool {
		same := slices.IndexFunc(calls, func(call turn.Call) bool {
			return call.ID == part.ID && isNamed(part, call.Name)
		})
		if same >= 0 {
			calls[same].Name = part.Name // only the part has the namespace
		}
		return same >= 0
	}), calls...)
	return body.Err()
}

// isNamed reports whether name is the call's, with or without its namespace.
func isNamed(call turn.Call, name string) bool {
	return call.Name == name || strings.HasSuffix(call.Name, "."+name)
}

func readCall(call jsondoc.Value) turn.Call {
	name := wire.FullName(word(call, "namespace"), word(call, "name", "toolName"))
	return turn.Call{ID: word(call, callIDKeys...), Name: name, Arguments: wire.ArgumentText(member(call, "arguments", "args", "input"))}
}
