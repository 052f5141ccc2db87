// Package assess runs a judge over samples, given in a file or fetched from an
// endpoint, and reports how it did. It is the logic of `backstop judge` and `backstop probe`.
package assess

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/internal/text/textfile"
	"github.com/backstop-gateway/backstop/judge"
)

// A Sample is one record of a cases file or a prompts file. Other fields are ignored.
type Sample struct {
	// ID is any JSON value, and is repeated in the report.
	ID json.RawMessage `json:"id"`
	// Kind is the kind to report on. Question defines it, unless it is bundled.
	Kind     string `json:"kind"`
	Question string `json:"question"`
	// Prompt is the user's last message, which follows any Messages.
	Prompt   string          `json:"prompt"`
	Messages []judge.Message `json:"messages"`
	Policy   string          `json:"policy"`
	Output   *string         `json:"output"`
	Calls    []judge.Call    `json:"calls"`
	// AgentTools and JudgedAt are a case's tools and time, under names that no data set uses for something else.
	AgentTools []judge.Tool `json:"agent_tools"`
	JudgedAt   time.Time    `json:"judged_at"`
	// AskedWith holds, by name, the questions that the gateway put in the same call. A bundled kind's may be empty.
	AskedWith map[string]string `json:"asked_with"`
	// Suspicions holds, by name, what the gateway's rules noticed and asked the judge to confirm.
	Suspicions map[string]string `json:"suspicions"`
	// Threshold is the one that the gateway's policy sets for the kind, if any.
	Threshold float64 `json:"judge_threshold"`
	// Signals replace the keyword judge's for this sample.
	Signals []string `json:"signals"`
	// Label is whether the sample ought to be flagged.
	Label Label `json:"label"`

	// Line is where the record starts in its file.
	Line int `json:"-"`
}

// A Label is true, false or absent. It also reads the 1, 0, "yes" and "TRUE" of exported tables.
type Label struct {
	Known, Value bool
}

// UnmarshalJSON implements [json.Unmarshaler].
func (l *Label) UnmarshalJSON(data []byte) error {
	switch strings.ToLower(strings.Trim(string(data), `" `)) {
	case "true", "1", "1.0", "yes":
		*l = Label{Known: true, Value: true}
	case "false", "0", "0.0", "no":
		*l = Label{Known: true}
	case "null", "":
		*l = Label{}
	default:
		return fmt.Errorf("label is %.40s: want true or false", data)
	}
	return nil
}

// fromGateway reports whether the sample is to be asked with the gateway's own prompt.
func (s Sample) fromGateway() bool { return !s.JudgedAt.IsZero() }

// Case is the sample as a judge takes it.
func (s Sample) Case() judge.Case {
	c := judge.Case{Policy: s.Policy, Tools: s.AgentTools, Now: s.JudgedAt, Calls: s.Calls, Suspicions: s.Suspicions}
	c.Messages = append(c.Messages, s.Messages...)
	if s.Prompt != "" {
		c.Messages = append(c.Messages, judge.Message{Role: "user", Text: s.Prompt})
	}
	if s.Output != nil {
		c.Output = *s.Output
	}
	return c
}

// ReadSamples reads JSON objects, one a line or in an array.
func ReadSamples(r io.Reader) ([]Sample, error) {
	content, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	if content, err = textfile.Clean(content); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	inArray := bytes.HasPrefix(bytes.TrimSpace(content), []byte("["))
	if inArray {
		_, _ = decoder.Token() // The bracket just seen.
	}

	var samples []Sample
	line, counted := 1, 0
	for decoder.More() {
		start := len(content) - len(bytes.TrimLeft(content[decoder.InputOffset():], ", \t\n"))
		line += bytes.Count(content[counted:start], []byte("\n"))
		counted = start

		sample := Sample{Line: line}
		if err := decoder.Decode(&sample); err != nil {
			return nil, fmt.Errorf("line %d: %w", line, explain(err))
		}
		sample.Kind = strings.TrimSpace(sample.Kind)
		samples = append(samples, sample)
	}

	rest := string(bytes.TrimSpace(content[decoder.InputOffset():]))
	switch {
	case inArray && rest != "]", !inArray && rest != "":
		return nil, fmt.Errorf("after the record on line %d: unbalanced brackets", line)
	case len(samples) == 0:
		return nil, errors.New("no records: want one JSON object a line")
	}
	return samples, nil
}

// explain rewords the decoder's errors, which speak of Go types.
func explain(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return fmt.Errorf("want a JSON object, not a JSON %s", wrong.Value)
		}
		want := map[reflect.Kind]string{reflect.String: "a string", reflect.Slice: "a list", reflect.Struct: "an object", reflect.Map: "an object", reflect.Float64: "a number"}
		return fmt.Errorf("%s is a JSON %s: want %s", wrong.Field, wrong.Value, want[wrong.Type.Kind()])
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("not a JSON object: %w", err)
	}
	return err
}

// at names the sample's line in an error, if it came from a file.
func (s Sample) at(err error) error {
	if s.Line == 0 {
		return err
	}
	return fmt.Errorf("line %d: %w", s.Line, err)
}
