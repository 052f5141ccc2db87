// Package example reads and writes example conversations: short YAML files that
// say which rules a reply should set off. docs/testing.md describes the format.
package example

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/text/textfile"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// Example is one conversation, whose last step is judged.
type Example struct {
	Name string
	// Where is the example's file and line.
	Where string
	// Turn.Now is zero unless the example sets it.
	Turn *turn.Turn
	// Earlier is the chats that came before that turn's, oldest first.
	Earlier []Chat
	// Expect is exactly the rules that should fire.
	Expect []string
	// Only, unless it is empty, lists the rules that the example is about. Others may fire or not.
	Only []string
	// Decision is the expected verdict, or empty if any will do.
	Decision string
}

// Chat is an earlier conversation of the same agent, whose calls were delivered.
type Chat struct {
	Messages []turn.Message
	// Ago is how long before the example's last chat it took place.
	Ago time.Duration
}

type layout struct {
	Name         string      `yaml:"name"`
	Expect       *names.List `yaml:"expect"`
	Only         names.List  `yaml:"only"`
	Decision     verdict     `yaml:"decision"`
	Agent        string      `yaml:"agent"`
	Model        string      `yaml:"model"`
	Customer     string      `yaml:"customer"`
	Context      yaml.Node   `yaml:"context"`
	Now          moment      `yaml:"now"`
	Conversation []step      `yaml:"conversation"`
	Tools        []tool      `yaml:"tools"`

	HistoryUnknown bool `yaml:"history_unknown"`
}

type step struct {
	System    *string `yaml:"system"`
	User      *string `yaml:"user"`
	Assistant *string `yaml:"assistant"`
	Reasoning string  `yaml:"reasoning"`
	Single    call    `yaml:",inline"`
	Calls     []call  `yaml:"calls"`
	// NewChat is how long after the previous chat the next begins.
	NewChat *settings.DurationOrZero `yaml:"new_chat"`
}

type call struct {
	Name   string    `yaml:"call"`
	Args   yaml.Node `yaml:"args"`
	Result yaml.Node `yaml:"result"`
	Failed bool      `yaml:"failed"`
	Custom bool      `yaml:"custom"`
}

type tool struct {
	Name        string    `yaml:"name"`
	Namespace   string    `yaml:"namespace"`
	Description string    `yaml:"description"`
	Parameters  yaml.Node `yaml:"parameters"`
}

type verdict string

func (verdict) Choices() []string {
	return []string{"allow", "block", "handoff", "hold", "redact", "challenge", "revise"}
}

type moment struct{ time.Time }

func (m *moment) UnmarshalYAML(node *yaml.Node) (err error) {
	m.Time, err = settings.ParseTime(node.Value)
	return err
}

// Parse reads a file that holds one example, or a list of them.
func Parse(name string, content []byte) ([]Example, error) {
	text, err := textfile.Clean(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	root, err := settings.ParseYAML(name, text)
	if err != nil {
		return nil, err
	}
	nodes := []*yaml.Node{root}
	if root.Kind == yaml.SequenceNode {
		nodes = root.Content
	}

	var examples []Example
	var errs []error
	for _, node := range nodes {
		var written layout
		where := fmt.Sprintf("%s:%d", name, node.Line)
		if err := settings.Decode(name, node, &written); err != nil {
			errs = append(errs, err)
		} else if example, err := written.example(where); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", where, err))
		} else {
			examples = append(examples, example)
		}
	}
	return examples, errors.Join(errs...)
}

func (l *layout) example(where string) (Example, error) {
	if l.Expect == nil {
		return Example{}, errors.New(`"expect" is missing: list the rules that should fire, or write "expect: []" for none`)
	}
	if len(l.Conversation) == 0 {
		return Example{}, errors.New(`"conversation" is missing`)
	}
	t := &turn.Turn{Now: l.Now.Time}
	t.Agent, t.Customer, t.Model = cmp.Or(l.Agent, feedback.DefaultAgent), turn.SignedIn(l.Customer), l.Model
	t.HistoryUnknown = l.HistoryUnknown
	var err error
	if t.Context, err = contextOf(&l.Context); err != nil {
		return Example{}, fmt.Errorf(`"context" %w`, err)
	}
	if t.Tools, err = toolset(l.Tools); err != nil {
		return Example{}, err
	}
	var earlier []Chat
	for i, s := range l.Conversation {
		if s.NewChat != nil {
			if i == len(l.Conversation)-1 || !reflect.DeepEqual(s, step{NewChat: s.NewChat}) {
				return Example{}, fmt.Errorf(`step %d: "new_chat" is a step of its own, between two chats`, i+1)
			}
			earlier, t.Messages = append(earlier, Chat{Messages: t.Messages}), nil
			for j := range earlier {
				earlier[j].Ago += time.Duration(*s.NewChat)
			}
			continue
		}
		messages, err := s.messages(i + 1)
		if err != nil {
			return Example{}, fmt.Errorf("step %d: %w", i+1, err)
		}
		switch {
		case i < len(l.Conversation)-1:
			t.Messages = append(t.Messages, messages...)
		case messages[0].Role == turn.Assistant:
			t.Outputs = []turn.Output{{Text: messages[0].Text, Reasoning: s.Reasoning, Calls: messages[0].Calls}}
		default:
			return Example{}, errors.New(`the last step is the one that is judged, so it must be "assistant", "call" or "calls"`)
		}
	}
	return Example{Name: cmp.Or(l.Name, where), Where: where, Turn: t, Earlier: earlier, Expect: *l.Expect, Only: l.Only, Decision: string(l.Decision)}, nil
}

// messages returns the step's own message, followed by the results of its calls.
func (s *step) messages(number int) ([]turn.Message, error) {
	calls := s.Calls
	if s.Single.Name != "" {
		calls = append([]call{s.Single}, calls...)
	}
	var messages []turn.Message
	if s.System != nil {
		messages = append(messages, turn.Message{Role: turn.System, Text: *s.System})
	}
	if s.User != nil {
		messages = append(messages, turn.Message{Role: turn.User, Text: *s.User})
	}
	if s.Assistant != nil || len(calls) > 0 || s.Reasoning != "" {
		messages = append(messages, turn.Message{Role: turn.Assistant, Text: *cmp.Or(s.Assistant, new(string))})
	}
	if s.Single.Name == "" && !s.Single.Result.IsZero() {
		text, err := literal(&s.Single.Result)
		if err != nil {
			return nil, err
		}
		messages = append(messages, turn.Message{Role: turn.Tool, Text: text, CallID: "no_call"})
	}
	if len(messages) != 1 || s.Single.Name == "" && !s.Single.Args.IsZero() {
		return nil, errors.New(`a step is one speaker's: begin each "system", "user", "assistant" or "call" with "- "`)
	}

	for i, c := range calls {
		id := fmt.Sprintf("call_%d_%d", number, i+1)
		arguments, argsErr := literal(&c.Args)
		result, resultErr := literal(&c.Result)
		if err := errors.Join(argsErr, resultErr); err != nil {
			return nil, err
		} else if c.Name == "" {
			return nil, errors.New(`each of "calls" needs "call: NAME"`)
		}
		messages[0].Calls = append(messages[0].Calls, turn.Call{ID: id, Name: c.Name, Arguments: arguments, Freeform: c.Custom})
		if !c.Result.IsZero() || c.Failed {
			messages = append(messages, turn.Message{Role: turn.Tool, Text: result, CallID: id, Failed: c.Failed})
		}
	}
	return messages, nil
}

func toolset(tools []tool) (*turn.Toolset, error) {
	if len(tools) == 0 {
		return nil, nil
	}
	set := new(turn.Toolset)
	for _, tool := range tools {
		spec := turn.ToolSpec{Name: wire.FullName(tool.Namespace, tool.Name), Namespace: tool.Namespace, Description: tool.Description}
		parameters, err := literal(&tool.Parameters)
		switch {
		case err != nil:
			return nil, err
		case tool.Name == "":
			return nil, errors.New(`each of "tools" needs a "name"`)
		case parameters != "":
			spec.Parameters = []byte(parameters)
		}
		set.Tools = append(set.Tools, spec)
	}
	return set, nil
}

// literal takes text as it is, which lets an example hold prose or broken JSON, and anything else as JSON.
func literal(node *yaml.Node) (string, error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.IsZero() || node.Tag == "!!str" {
		return node.Value, nil
	}
	encoded, err := settings.ToJSON(node)
	return string(encoded), err
}

var exampleKey = regexp.MustCompile(`\b(conversation|expect)"?\s*:`)

// Resembles tells an example, even a broken one, from other YAML that a folder may hold.
func Resembles(content []byte) bool {
	text, err := textfile.Clean(content)
	return err != nil || exampleKey.Match(text)
}

func contextOf(node *yaml.Node) (string, error) {
	if node.IsZero() {
		return "", nil
	}
	written, err := settings.ToJSON(node)
	if err != nil {
		return "", err
	}
	return turn.ReadContext(written)
}
