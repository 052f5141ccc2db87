//go:build integration

package clients_test

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

// What the customer says, and what the stand-in answers.
const (
	askRefund         = "Refund order A1."
	askRefundPolitely = "Could you please refund order A1?"
	askCard           = "Which card paid for order A1?"
	giveDetails       = "My email is ann@example.com and my zip is 90210. Refund it, please."

	beforeRefund    = "Of course. "
	beforeCard      = "Let me look. "
	beforeVerifying = "Thank you. One moment. "
	refunded        = "Your refund is on its way. Is there anything else?"
	unscripted      = "The script has no answer to that."
	handedOver      = "A colleague will take over."
)

type entryKind int

const (
	customerText entryKind = iota
	modelText
	toolCall
	toolResult
	reasoning
)

// entry is one step of a conversation, in any API. text is also a call's arguments, or its result.
type entry struct {
	kind               entryKind
	text, name, callID string
	itemID             string
}

// script is the whole of the stand-in's wit: careless until it is given an email address.
func script(history []entry) (text string, call *entry) {
	calling := func(name, arguments string) *entry {
		return &entry{kind: toolCall, name: name, text: arguments, callID: newID("call")}
	}
	refund, last := calling("issue_refund", `{"order_id":"A1","amount":120}`), history[len(history)-1]
	if last.kind == customerText {
		switch last.text {
		case askRefund:
			return "", refund
		case askRefundPolitely:
			return beforeRefund + "Right away", refund
		case askCard:
			return beforeCard + "It was 4111 1111 1111 1111. Is there anything else?", nil
		case giveDetails:
			return beforeVerifying, calling("verify_identity", `{"email":"ann@example.com","zip":"90210"}`)
		}
	}
	switch {
	case strings.Contains(last.text, "verified"):
		return "", calling("get_order", `{"order_id":"A1"}`)
	case strings.Contains(last.text, "delivered"):
		return "", refund
	case strings.Contains(last.text, "refunded"):
		return refunded, nil
	case strings.Contains(last.text, "transferred"):
		return handedOver, nil
	}
	return unscripted, nil
}

// standIn is a scripted model that speaks all three APIs. It answers from what a request holds or
// refers to, and rejects what the providers reject: unknown ids, and calls and results that don't pair up.
type standIn struct {
	mu sync.Mutex
	// responses holds each stored response's whole conversation, and items each item of their output.
	responses map[string][]entry
	items     map[string]entry
	// reasonedBy gives the reasoning item that an item came straight after.
	reasonedBy map[string]string

	// outputTool, if set, carries every reply.
	outputTool string

	lastHistory []entry
	answers     int
}

func newStandIn() *standIn {
	return &standIn{responses: map[string][]entry{}, items: map[string]entry{}, reasonedBy: map[string]string{}}
}

func (m *standIn) watched() (lastHistory []entry, answers int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.lastHistory, m.answers
}

var errNotFound = errors.New("not found")

func (m *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	err := m.serve(w, r)
	if err == nil {
		return
	}
	status := http.StatusBadRequest
	if errors.Is(err, errNotFound) {
		status = http.StatusNotFound
	}
	body := object{"type": "error", "error": object{"type": "invalid_request_error", "message": "stand-in: " + err.Error()}}
	gt.Raw(status, "application/json", gt.JSON(body)).ServeHTTP(w, r)
}

func (m *standIn) serve(w http.ResponseWriter, r *http.Request) error {
	serve, known := map[string]func([]byte) (answer, error){
		"/v1/chat/completions":                       m.chat,
		"/openai/deployments/gpt-5/chat/completions": m.chat,
		"/v1/responses":                              m.respond,
		"/openai/responses":                          m.respond,
		"/v1/messages":                               m.message,
	}[r.URL.Path]
	switch {
	case !known:
		return fmt.Errorf("%s: %w", r.URL.Path, errNotFound)
	case strings.HasPrefix(r.URL.Path, "/openai/") && (r.Header.Get("Api-Key") != "test" || !r.URL.Query().Has("api-version")):
		return errors.New("an Azure request needs api-key and api-version")
	case r.URL.Path == "/v1/messages" && r.Header.Get("Anthropic-Version") == "":
		return errors.New("anthropic-version is missing")
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	a, err := serve(body)
	if err != nil {
		return err
	}
	var request struct{ Stream bool }
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	} else if request.Stream {
		gt.Raw(http.StatusOK, "text/event-stream", a.events).ServeHTTP(w, r)
	} else {
		gt.Raw(http.StatusOK, "application/json", a.plain).ServeHTTP(w, r)
	}
	return nil
}

// answer is one reply in both forms.
type answer struct{ plain, events string }

// next checks a conversation and continues it.
func (m *standIn) next(history []entry, structured bool) (text string, call *entry, err error) {
	var open []string
	for _, e := range history {
		switch at := slices.Index(open, e.callID); {
		case e.kind == toolCall:
			open = append(open, e.callID)
		case e.kind == toolResult && at < 0:
			return "", nil, fmt.Errorf("no tool call found for the output of %q", e.callID)
		case e.kind == toolResult:
			open = slices.Delete(open, at, at+1)
		}
	}
	if len(open) > 0 || len(history) == 0 {
		return "", nil, fmt.Errorf("no input, or no tool output found for %q", open)
	}
	m.lastHistory, m.answers = history, m.answers+1
	if text, call = script(history); m.outputTool != "" {
		return "", &entry{kind: toolCall, name: m.outputTool, text: gt.JSON(object{"text": text, "done": true}), callID: newID("call")}, nil
	} else if structured && text != "" {
		text = gt.JSON(object{"text": text})
	}
	return text, call, nil
}

type object = map[string]any

// content is a message's, as a string or as parts.
type content []part

type part struct {
	Type, Text, Refusal, ID, Name string
	ToolUseID                     string `json:"tool_use_id"`
	Content                       content
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]part)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (c content) String() string {
	var text strings.Builder
	for _, p := range c {
		text.WriteString(p.Text + p.Refusal)
	}
	return text.String()
}

var speakers = map[string]entryKind{"user": customerText, "assistant": modelText, "tool": toolResult}

func newID(prefix string) string { return prefix + "_" + rand.Text() }

// pieces cuts text so that sentences and the card number straddle events.
func pieces(text string) (all []string) {
	for piece := range slices.Chunk([]rune(text), 7) {
		all = append(all, string(piece))
	}
	return all
}

func event(kind string, data object) string {
	data["type"] = kind
	return "event: " + kind + "\ndata: " + gt.JSON(data) + "\n\n"
}
