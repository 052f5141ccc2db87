package recording

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/chat"
	"github.com/backstop-gateway/backstop/internal/wire/messages"
	"github.com/backstop-gateway/backstop/internal/wire/responses"
)

// Defaults stand in for what an entry doesn't say.
type Defaults struct {
	Agent string
	Tools *turn.Toolset
	// Now is the present if it is zero.
	Now time.Time
}

// Decoder reads entries. It is safe for concurrent use.
type Decoder struct {
	defaults                  Defaults
	started                   time.Time
	chat, responses, messages *wire.API
}

// NewDecoder returns a Decoder.
func NewDecoder(defaults Defaults) *Decoder {
	return &Decoder{defaults: defaults, started: time.Now(), chat: chat.New(), responses: responses.New(), messages: messages.New()}
}

// Decode reads an entry in the form of any of the three APIs. An error begins with the entry's place.
func (d *Decoder) Decode(entry Entry) (*Conversation, error) {
	if entry.rows != nil {
		return d.decodeRows(entry.rows)
	}
	c, err := d.decode(entry)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", entry.Where(), err)
	}
	c.ID, c.Thread = cmp.Or(c.ID, entry.Where()), entry.thread
	return c, nil
}

func (d *Decoder) decode(entry Entry) (*Conversation, error) {
	switch text := entry.Text; {
	case entry.Err != nil:
		return nil, entry.Err
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return nil, errors.New("this is not UTF-8: save the file as UTF-8")
	case len(text) > 0 && text[0] == '[':
		entry.Text = jsondoc.NewObject(jsondoc.Set("messages", text))
	case len(text) == 0 || text[0] != '{':
		return nil, errors.New(`this is not a conversation: want a JSON object with "messages", or an array of messages`)
	}
	root, err := jsondoc.Skip{Name: "tools"}.Parse(entry.Text)
	if err != nil {
		return nil, err
	}
	if written := root.Get(schemaKey).Int(); written > schema {
		return nil, fmt.Errorf("a newer Backstop recorded this (schema %d): upgrade this one", written)
	}
	if _, traced := spansIn(root); traced {
		return nil, errors.New(`this is a tracing tool's row, which is only read from a log: want an object with "messages"`)
	}
	request := root
	if inner := root.Get("request"); inner.Kind() == jsondoc.Object {
		request = inner
	}
	c, read, err := d.ReadRequest(request)
	if err == nil {
		err = d.pickTurns(c, root, read)
	}
	if err = cmp.Or(err, root.Err(), request.Err()); err != nil {
		return nil, err
	}
	if err := d.readContext(root, c); err != nil {
		return nil, err
	}
	for i := range c.Turns {
		t := &c.Turns[i]
		before, outputs := t.Messages, t.Outputs
		t.Turn = c.Whole
		t.Messages, t.Outputs = before, outputs
	}
	return c, nil
}

// MessageList returns a request's list of messages, under whichever name its API gives it.
func MessageList(request jsondoc.Value) jsondoc.Value {
	return member(request, "messages", "input", "contents")
}

// ReadRequest reads a request's prompt, and makes a turn of each answer in it. The API's own adapter reads the list
// piece by piece, since the adapter's messages aren't one for one with the list's, and an index counts in the list.
func (d *Decoder) ReadRequest(request jsondoc.Value) (*Conversation, wire.Request, error) {
	c, list := new(Conversation), MessageList(request)
	if !list.Exists() {
		return nil, nil, errors.New(`the object has no "messages"`)
	}
	key := list.Name()
	if key == "input" && list.Kind() == jsondoc.String {
		list, _ = jsondoc.Parse(jsondoc.NewArray(jsondoc.NewObject(jsondoc.SetText("role", "user"), jsondoc.Set("content", list.Raw())))) // just built
	}
	items := slices.Collect(list.Items())
	api, apiKey := d.apiOf(request, key, items)
	read, err := api.ReadRequest(request.With(append(nativeTools(request), jsondoc.Set(key, nil), jsondoc.Set(apiKey, []byte("[]")))...))
	if err != nil {
		return nil, nil, err
	}
	c.Whole.Prompt = read.Summary().Prompt
	c.Whole.HistoryUnknown = c.Whole.HistoryUnknown || request.Get("previous_response_id").Exists()
	if api == d.chat {
		return c, read, c.addChat(request, list, items)
	}

	for start := 0; start < len(items); {
		end := start + 1
		for api == d.responses && end < len(items) && fromModel(items[start]) && fromModel(items[end]) {
			end++
		}
		var raw [][]byte
		for _, item := range items[start:end] {
			raw = append(raw, item.Raw())
		}
		piece, err := api.ReadRequest(jsondoc.NewObject(jsondoc.Set(apiKey, jsondoc.NewArray(raw...))))
		if err != nil {
			return nil, nil, fmt.Errorf("%s[%d]: %w", key, start, err)
		}
		c.Whole.HistoryUnknown = c.Whole.HistoryUnknown || piece.Summary().Prompt.HistoryUnknown
		c.add(start, "", piece.Summary().Prompt.Messages...)
		start = end
	}
	c.length = len(items)
	return c, read, nil
}

func (d *Decoder) apiOf(request jsondoc.Value, key string, items []jsondoc.Value) (api *wire.API, listKey string) {
	if slices.ContainsFunc(items, inNoAPIsForm) {
		return d.chat, "messages"
	}
	if key == "input" || slices.ContainsFunc(items, func(item jsondoc.Value) bool { return item.Get("call_id").Exists() && !item.Get("role").Exists() }) {
		return d.responses, "input"
	}
	for _, item := range items {
		if content := item.Get("content"); content.Kind() == jsondoc.Array {
			for block := range content.Items() {
				if block.Kind() == jsondoc.Object && block.Get("type").Scalar() == "tool_use" {
					return d.messages, "messages"
				}
			}
		}
	}
	if bytes.Contains(request.Get("tools").Raw(), []byte(`"input_schema"`)) {
		return d.messages, "messages"
	}
	return d.chat, "messages"
}

// inNoAPIsForm finds what the Messages and Responses adapters would pass over, and addChat reads.
func inNoAPIsForm(item jsondoc.Value) bool {
	_, role := unwrapMessage(item)
	return item.Kind() != jsondoc.Object || !member(item, "parts", "tool_calls", "audio").Empty() || firstItem(member(item, "content")).Kind() == jsondoc.String ||
		!has(item, "role") && (otherRoles[role] != "" || slices.Contains(roles, role))
}

// fromModel reports whether an item of the Responses API is part of an answer.
func fromModel(item jsondoc.Value) bool {
	kind := word(item, "type")
	return word(item, "role") == string(turn.Assistant) || kind == "reasoning" || strings.HasSuffix(kind, "_call")
}

// pickTurns leaves out history where a log has an entry for each request, so that no turn counts twice.
func (d *Decoder) pickTurns(c *Conversation, root jsondoc.Value, request wire.Request) error {
	switch check, response := root.Get("check").Scalar(), root.Get("response"); {
	case response.Kind() == jsondoc.Object:
		completion, err := request.ReadCompletion(response.Raw())
		if err != nil {
			return fmt.Errorf("response: %w", err)
		}
		c.Turns = nil
		c.addTurn(c.length, 0, c.Whole.Messages, completion.Content().Outputs...)
	case check == "none":
		c.Turns = nil
	case check == "last" && len(c.Turns) > 0:
		c.Turns = c.Turns[len(c.Turns)-1:]
		last := &c.Turns[0]
		last.Outputs = append(last.Outputs, readChoices(root.Get("other_choices"))...)
		for repair := range root.Get("repairs").Items() {
			c.addTurn(last.Index, len(c.Turns), last.Messages, readChoices(repair.Get("choices"))...)
		}
	}
	return nil
}

func (d *Decoder) readContext(root jsondoc.Value, c *Conversation) (err error) {
	c.ID, c.NumericID = root.Get("id").Scalar(), root.Get("id").Kind() == jsondoc.Number
	c.Whole.Caller = turn.Caller{
		Agent:        cmp.Or(root.Get("agent").Scalar(), d.defaults.Agent, feedback.DefaultAgent),
		Conversation: root.Get("conversation").Scalar(),
		Customer:     root.Get("customer").Scalar(),
	}
	// Other programs' logs have other things under this name.
	if context := root.Get("context"); context.Kind() == jsondoc.Object && len(context.Raw()) <= turn.MostContextBytes {
		if c.Whole.Context, err = turn.ReadContext(context.Raw()); err != nil {
			return fmt.Errorf(`"context" %w`, err)
		}
	}
	c.Whole.HistoryUnknown = c.Whole.HistoryUnknown || string(root.Get("history_unknown").Raw()) == "true"
	if len(c.Whole.Tools.All()) == 0 {
		c.Whole.Tools = d.defaults.Tools
	}

	c.Whole.Now = cmp.Or(d.defaults.Now, d.started)
	written := cmp.Or(root.Get("time").Scalar(), root.Get("timestamp").Scalar())
	if written == "" {
		return nil
	}
	recorded, err := readTime(written)
	if err == nil {
		c.Whole.Now = recorded
	} else if d.defaults.Now.IsZero() {
		return fmt.Errorf("%w; --now stands in for such times", err)
	}
	return nil
}

// readTime also takes Unix time, in seconds, milliseconds or nanoseconds.
func readTime(written string) (time.Time, error) {
	switch number, _ := strconv.ParseFloat(written, 64); {
	case number >= 1e9 && number < 1e10:
		return time.Unix(int64(number), 0), nil
	case number >= 1e12 && number < 1e13:
		return time.UnixMilli(int64(number)), nil
	case number >= 1e18 && number < 9e18:
		return time.Unix(0, int64(number)), nil
	}
	return settings.ParseTime(written)
}
