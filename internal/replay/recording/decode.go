package recording

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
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
	defaults Defaults
	started  time.Time
	// fullNames are those of the default tools.
	fullNames wire.FullNames
}

// NewDecoder returns a Decoder.
func NewDecoder(defaults Defaults) *Decoder {
	return &Decoder{defaults: defaults, started: time.Now(), fullNames: wire.FullNamesOf(defaults.Tools.All())}
}

// Decode reads an entry. An error begins with the entry's place.
func (d *Decoder) Decode(entry Entry) (c *Conversation, err error) {
	if entry.rows != nil {
		c, err = d.decodeRows(entry.rows)
	} else if c, err = d.decode(entry.parsed()); err != nil {
		err = fmt.Errorf("%s: %w", entry.Where(), err)
	}
	if err != nil {
		return nil, err
	}
	for _, t := range c.Turns {
		for _, output := range t.Outputs {
			if t.Tools == d.defaults.Tools {
				d.fullNames.Restore(output.Calls)
			}
		}
	}
	c.ID = cmp.Or(c.ID, entry.Where())
	return c, nil
}

// parsed returns the entry with its root, or its error. An array of messages becomes an object that holds them.
func (e Entry) parsed() Entry {
	switch text := bytes.TrimSpace(e.Text); {
	case e.Err != nil, e.root.Exists():
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		e.Err = errors.New("this is not UTF-8: save it as UTF-8")
	case bytes.HasPrefix(text, []byte("[")):
		e.root, e.Err = jsondoc.Parse(jsondoc.NewObject(jsondoc.Set("messages", text)))
	case len(text) > 0 && text[0] != '{':
		e.Err = errors.New(`this is not a conversation: want a JSON object with "messages", or an array of messages`)
	default:
		e.root, e.Err = jsondoc.Parse(text)
	}
	return e
}

func (d *Decoder) decode(entry Entry) (*Conversation, error) {
	root := entry.root
	if entry.Err != nil {
		return nil, entry.Err
	} else if written := root.Get(schemaKey).Int(); written > schema {
		return nil, fmt.Errorf("a newer Backstop recorded this (schema %d): upgrade this one", written)
	}
	// Where the entry says what to check, the rest is only history.
	check := word(root, "check")
	c, err := readEntry(root, check != "")
	if err != nil {
		return nil, err
	}
	// The gateway's own recording has what the model saw, whatever marks are in it.
	if !has(root, schemaKey) && len(c.Turns) > 0 {
		if err := checkLogged(c.Whole.Messages, c.Turns[len(c.Turns)-1].Outputs); err != nil {
			return nil, err
		}
	}
	if !c.oneRequest && check == "none" {
		c.Turns = nil
	} else if !c.oneRequest && check == "last" && len(c.Turns) > 0 {
		c.Turns = c.Turns[len(c.Turns)-1:]
		last := &c.Turns[0]
		last.Outputs = append(last.Outputs, readChoices(root.Get("other_choices"))...)
		for repair := range root.Get("repairs").Items() {
			c.addTurn(last.Index, len(c.Turns), last.Messages, readChoices(repair.Get("choices"))...)
		}
	}
	c.ID, c.NumericID, c.oneRequest = word(root, "id"), member(root, "id").Kind() == jsondoc.Number, c.oneRequest || check != ""
	if err := cmp.Or(root.Err(), d.complete(&c.Whole, word(root, "time", "timestamp"))); err != nil {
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

// readEntry reads a request and its caller. If there is a response too, that is the only turn.
func readEntry(root jsondoc.Value, anyRole bool) (*Conversation, error) {
	r, response := requestOf(cmp.Or(objectIn(root, "request"), root)), objectIn(root, "response")
	if r.list.anyRole = anyRole; !r.list.Exists() {
		return nil, explainMissing(root, errors.New(`the object has no "messages"`))
	}
	c, asked, err := r.read(response)
	if err != nil {
		return nil, err
	}
	if c.oneRequest = response.Exists(); c.oneRequest {
		outputs, err := readResponse(asked, response.Raw())
		if err != nil {
			return nil, fmt.Errorf("response: %w", err)
		}
		c.Turns = nil
		c.addTurn(len(r.list.items()), 0, c.Whole.Messages, outputs...)
	}
	c.Whole.HistoryUnknown = c.Whole.HistoryUnknown || isTrue(root, "history_unknown")
	c.Whole.Caller, err = readCaller(root)
	return c, cmp.Or(err, root.Err())
}

// readChoices reads a recording's list of answers. Faults are left for list.Err.
func readChoices(list jsondoc.Value) (outputs []turn.Output) {
	for choice := range list.Items() {
		m, err := readMessage(choice, turn.Assistant)
		if err != nil {
			choice.Failf("%v", err)
		}
		outputs = append(outputs, turn.Output{Text: m.Text, Reasoning: m.reasoning, Calls: m.Calls})
	}
	return outputs
}

func readCaller(root jsondoc.Value) (caller turn.Caller, err error) {
	caller = turn.Caller{Agent: word(root, "agent"), Conversation: word(root, "conversation"), Customer: word(root, "customer")}
	// Other programs' logs have other things under this name.
	if context := objectIn(root, "context"); context.Exists() && len(context.Raw()) <= turn.MostContextBytes {
		if caller.Context, err = turn.ReadContext(context.Raw()); err != nil {
			return caller, fmt.Errorf(`"context" %w`, err)
		}
	}
	return caller, nil
}

// complete sets a turn's time, and gives it the defaults that it needs.
func (d *Decoder) complete(t *turn.Turn, writtenTime string) error {
	t.Agent, t.Now = cmp.Or(t.Agent, d.defaults.Agent, feedback.DefaultAgent), cmp.Or(d.defaults.Now, d.started)
	if len(t.Tools.All()) == 0 {
		t.Tools = d.defaults.Tools
		for _, m := range t.Messages {
			d.fullNames.Restore(m.Calls)
		}
	}
	if writtenTime == "" {
		return nil
	}
	recorded, err := readTime(writtenTime)
	if err == nil {
		t.Now = recorded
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
