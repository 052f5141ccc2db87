package proxy

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/replay/recording"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// checkReader reads the bodies of POST /backstop/check. It takes messages in the same forms as replay does.
// But the agent will deliver whatever is allowed, so any part of its answer or its caller that can't be read is an error.
type checkReader struct{ forms *recording.Decoder }

func newCheckReader() checkReader { return checkReader{recording.NewDecoder(recording.Defaults{})} }

// read returns the answer that a body ends with, and what came before it.
func (r checkReader) read(body []byte) (*turn.Turn, error) {
	root, err := parseCheckBody(body)
	if err != nil {
		return nil, err
	}
	request := requestIn(root)
	conversation, parsed, err := r.forms.ReadRequest(request)
	if err != nil {
		return nil, err
	}
	asked := &conversation.Whole
	for _, message := range asked.Messages {
		if !slices.Contains([]turn.Role{turn.System, turn.User, turn.Assistant, turn.Tool}, message.Role) {
			return nil, fmt.Errorf("a message has the unknown role %.40q", message.Role)
		}
	}
	switch response := root.Get("response"); {
	case root.Get("other_choices").Exists():
		err = errors.New(`"other_choices" would go unchecked: give the API's whole response as "response"`)
	case !response.Exists():
		asked.Messages, asked.Outputs, err = finalAnswer(conversation, parsed, recording.MessageList(request))
	case response.Kind() != jsondoc.Object:
		err = errors.New(`"response" must be the API's whole response: put the model's words last in "messages"`)
	default:
		if asked.Outputs, err = readWhole(parsed, response.Raw()); err != nil {
			err = fmt.Errorf("response: %w", err)
		}
	}
	if err != nil {
		return nil, err
	}
	asked.HistoryUnknown = asked.HistoryUnknown || root.Get("history_unknown").Bool()
	asked.Caller, err = callerIn(root)
	return asked, cmp.Or(err, root.Err(), request.Err())
}

// parseCheckBody gives an array of messages as an object that holds them.
func parseCheckBody(body []byte) (jsondoc.Value, error) {
	if !utf8.Valid(body) {
		return jsondoc.Value{}, errors.New("it is not UTF-8")
	}
	root, err := jsondoc.Skip{Name: "tools"}.Parse(bytes.TrimSpace(body))
	switch {
	case err != nil, root.Kind() == jsondoc.Object:
		return root, err
	case root.Kind() == jsondoc.Array:
		return jsondoc.Parse(jsondoc.NewObject(jsondoc.Set("messages", root.Raw())))
	}
	return root, errors.New(`want a JSON object with "messages", or an array of messages`)
}

var openAIConversation = regexp.MustCompile(`^conv_[0-9a-f]{32,}$`)

// requestIn returns the model's request. In the Responses API, "conversation" means history that OpenAI
// keeps, so the agent's own id for the conversation is taken out.
func requestIn(root jsondoc.Value) jsondoc.Value {
	if inner := root.Get("request"); inner.Kind() == jsondoc.Object {
		return inner
	}
	if id := root.Get("conversation").Scalar(); id != "" && root.Get("input").Exists() && !openAIConversation.MatchString(id) {
		root, _ = jsondoc.Skip{Name: "tools"}.Parse(root.With(jsondoc.Set("conversation", nil))) // it parsed before
	}
	return root
}

func callerIn(root jsondoc.Value) (caller turn.Caller, err error) {
	id := func(name string) string {
		value := root.Get(name)
		if value.Kind() == jsondoc.Number {
			return value.Scalar()
		}
		return value.Text()
	}
	caller.Agent, caller.Customer = id("agent"), id("customer")
	// An object is the Responses API's own field.
	if root.Get("conversation").Kind() != jsondoc.Object || !root.Get("input").Exists() {
		caller.Conversation = id("conversation")
	}
	if context := root.Get("context"); context.Exists() {
		if caller.Context, err = turn.ReadContext(context.Raw()); err != nil {
			return caller, fmt.Errorf(`"context" %w`, err)
		}
	}
	return caller, nil
}

// readWhole reads a response as the proxy's routes do.
func readWhole(request wire.Request, response []byte) ([]turn.Output, error) {
	completion, err := request.ReadCompletion(response)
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

// finalAnswer splits a conversation before the answer that its list ends with.
func finalAnswer(c *recording.Conversation, request wire.Request, list jsondoc.Value) (before []turn.Message, _ []turn.Output, _ error) {
	items := slices.Collect(list.Children())
	start := len(items)
	// An answer with only reasoning in it makes no turn, and is decided as an empty one.
	answer := recording.Turn{Index: -1}
	if len(c.Turns) > 0 {
		answer = c.Turns[len(c.Turns)-1]
	}
	for start > max(answer.Index, 0) && (start-1 == answer.Index || recording.IsModels(items[start-1])) {
		start--
	}
	if start == len(items) {
		return nil, nil, errors.New("it has no assistant message to check at its end")
	} else if start != answer.Index {
		answer.Messages, answer.Outputs = c.Whole.Messages, []turn.Output{{}}
	}

	untranscribed := false
	for i := start; i < len(items); i++ {
		text, spoken, err := readAnswerItem(request, items[i])
		if err != nil {
			return nil, nil, fmt.Errorf("%s[%d] %w", list.Name(), i, err)
		}
		// A stream may give the transcript after the audio.
		untranscribed = text == "" && (untranscribed || spoken)
	}
	if untranscribed {
		return nil, nil, errors.New("the answer has audio with no transcript")
	}
	return answer.Messages, answer.Outputs, nil
}

// readAnswerItem fails on whatever an item may say or do that can't be read.
func readAnswerItem(request wire.Request, item jsondoc.Value) (text string, spoken bool, err error) {
	if item.Kind() != jsondoc.Object {
		return recording.ReadWords(item)
	}
	// Get reports a key that differs only in case, which some clients would read in its place.
	for _, parts := range []jsondoc.Value{item.Get("content"), item.Get("parts")} {
		for part := range parts.Children() {
			if part.Kind() == jsondoc.Object {
				part.Get("text")
			}
		}
	}
	if _, isResponses := request.(wire.Chained); isResponses && !item.Get("role").Exists() {
		if _, err := readWhole(request, jsondoc.NewObject(jsondoc.Set("output", jsondoc.NewArray(item.Raw())))); err != nil {
			return "", false, fmt.Errorf("can't be checked: %w", err)
		}
		return "", false, nil
	}
	return recording.ReadWords(item)
}
