package recording

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/chat"
	"github.com/backstop-gateway/backstop/internal/wire/messages"
	"github.com/backstop-gateway/backstop/internal/wire/responses"
)

var (
	chatAPI, responsesAPI, messagesAPI = chat.New(), responses.New(), messages.New()

	openAIConversation = regexp.MustCompile(`^conv_[0-9a-f]{32,}$`)
	geminiType         = regexp.MustCompile(`"type"\s*:\s*"[A-Z]+"`)
)

// request is what a model was asked, in the form of any API. A tracing tool may keep the parts apart from the body.
type request struct {
	body, tools, system jsondoc.Value
	list                messageList
}

// requestOf finds the parts of a request's body.
func requestOf(body jsondoc.Value) request {
	list := member(body, "messages", "input", "contents")
	r := request{
		body: body, list: messageList{Value: list, name: list.Name(), joined: list.Name() == "input"},
		tools:  firstFilled(member(setting(body, "tool_config", "toolConfig"), "tools"), setting(body, "tools", "functions")),
		system: setting(body, "system_instruction", "systemInstruction", "system"),
	}
	if r.list.joined {
		r.system = firstFilled(r.system, member(body, "instructions"))
		if list.Kind() == jsondoc.String {
			r.list.speaker = turn.User
		}
	}
	return r
}

// setting also looks where Gemini's SDKs keep all but the messages.
func setting(body jsondoc.Value, names ...string) jsondoc.Value {
	return cmp.Or(member(body, names...), member(member(body, "config"), names...))
}

// read returns the request's conversation, and the adapter's view of the request, which can read the response.
func (r request) read(response jsondoc.Value) (*Conversation, wire.Request, error) {
	api := chatAPI
	switch first := firstItem(r.tools); {
	case has(response, "choices"):
	case has(response, "content"), !response.Exists() && bytes.Contains(r.tools.Raw(), []byte(`"input_schema"`)):
		api = messagesAPI
	case has(response, "output"), has(first, "type") && !has(first, "function", "custom", "inputSchema", "toolSpec"):
		api = responsesAPI
	}
	asked, err := api.ReadRequest(jsondoc.NewObject(
		jsondoc.Set("messages", []byte("[]")), jsondoc.SetText("model", word(r.body, "model")),
		jsondoc.Set("tools", declaredTools(r.tools)), jsondoc.Set("tool_choice", toolChoice(r.body)),
	))
	if err != nil {
		return nil, nil, err
	}
	c := &Conversation{fullNames: asked.Summary().FullNames}
	c.Whole.Prompt = asked.Summary().Prompt
	// In the Responses API, "conversation" is history that OpenAI keeps, unless it is the agent's own id.
	kept := member(r.body, "conversation")
	c.Whole.HistoryUnknown = member(r.body, "previous_response_id", "previous_message_id", "resumption").Exists() ||
		api == messagesAPI && member(r.body, "thread").Exists() ||
		r.list.joined && (kept.Kind() == jsondoc.Object || openAIConversation.MatchString(kept.Scalar()))

	system, content := message{Message: turn.Message{Role: turn.System}}, cmp.Or(member(r.system, "parts"), r.system)
	if err := system.readContent(content, content.Kind() == jsondoc.Array); err == nil && system.Text != "" {
		c.addHistory(system.Message)
	}
	return c, asked, c.read(r.list)
}

// declaredTools writes the tools of Bedrock, Gemini and Vercel's SDK in chat's form. It returns any other list as it was written.
func declaredTools(list jsondoc.Value) []byte {
	var specs [][]byte
	declare := func(spec jsondoc.Value) {
		schema := member(spec, "inputSchema", "parameters_json_schema", "parametersJsonSchema", "parameters")
		specs = append(specs, jsondoc.NewObject(
			jsondoc.SetText("name", word(spec, "name")), jsondoc.SetText("description", word(spec, "description")),
			jsondoc.Set("parameters", geminiType.ReplaceAllFunc(cmp.Or(member(schema, "json"), schema).Raw(), bytes.ToLower)),
		))
	}
	for tool := range list.Children() {
		if spec := cmp.Or(member(tool, "toolSpec"), unquoted(tool)); has(spec, "inputSchema") || spec != tool {
			declare(spec)
		}
		for spec := range member(tool, "function_declarations", "functionDeclarations").Children() {
			declare(spec)
		}
	}
	if specs == nil {
		return list.Raw()
	}
	return jsondoc.NewArray(specs...)
}

// toolChoice also reads Bedrock's and Gemini's.
func toolChoice(body jsondoc.Value) []byte {
	config := setting(body, "tool_config", "toolConfig")
	if mode := word(member(config, "function_calling_config", "functionCallingConfig"), "mode"); mode != "" {
		return jsondoc.Quote(strings.ToLower(mode))
	} else if has(member(config, "toolChoice"), "any") {
		return jsondoc.Quote("any")
	}
	return cmp.Or(member(member(config, "toolChoice"), "tool"), member(body, "tool_choice", "function_call")).Raw()
}

// readResponse reads a response as the proxy's routes do, and fails on output of an unknown kind.
func readResponse(asked wire.Request, response []byte) ([]turn.Output, error) {
	completion, err := asked.ReadCompletion(response)
	if err != nil {
		return nil, err
	}
	for _, gap := range completion.Content().Gaps {
		if gap.Feature == wire.UnknownOutput {
			return nil, errors.New(gap.Why)
		}
	}
	return completion.Content().Outputs, nil
}
