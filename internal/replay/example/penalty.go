package example

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// FromPenalty writes a false block as an example in which its own rule must not fire, whatever the others do. agent is the policy in force.
func FromPenalty(ctx context.Context, p feedback.Penalty, agent *rules.Agent) ([]byte, error) {
	if p.Blocked.Role == "" && p.Blocked.Content == "" && len(p.Blocked.ToolCalls) == 0 {
		return nil, errors.New("the record doesn't hold the blocked output")
	}
	tools, err := writeTools(p.Tools)
	if err != nil {
		return nil, err
	}
	p.Blocked.Role = string(turn.Assistant)

	root := &yaml.Node{Kind: yaml.MappingNode, HeadComment: advice}
	setText(root, "name", fmt.Sprintf("false block by %s (%s)", p.Rule, p.ID))
	set(root, "expect", &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle})
	setText(root, "only", p.Rule)
	setText(root, "agent", p.Agent)
	// JSON is YAML too.
	if appContext, err := settings.ParseYAML("context", p.AppContext); err == nil && len(appContext.Content) > 0 {
		set(root, "context", appContext)
	}
	setText(root, "model", p.Model)
	if !p.Time.IsZero() {
		setText(root, "now", p.Time.UTC().Format(time.RFC3339))
	}
	set(root, "conversation", writeSteps(append(slices.Clone(p.Context), p.Blocked)))
	if len(tools.Content) > 0 {
		set(root, "tools", tools)
	}

	// A record doesn't say how its customer was known, and one written down as signed in would skip verification.
	report, err := check(ctx, root, agent)
	if err == nil && p.Customer != "" && !strings.EqualFold(report.Scopes[0][0].Identity().Customer, p.Customer) {
		root.Content = slices.Insert(root.Content, 4, text("customer"), text(p.Customer))
		report, err = check(ctx, root, agent)
	}
	if err != nil {
		return nil, err
	}
	switch {
	case slices.ContainsFunc(report.Findings, func(f rules.Finding) bool { return f.Rule.Name == p.Rule }):
	case slices.ContainsFunc(guard.Checks(agent), func(c guard.Check) bool { return c.Name == p.Rule && c.Type != "rule" }):
		// An example that is only about what tests can't run fails, where it would otherwise pass with nothing mended.
		root.HeadComment += "\n\n" + notRun
	default:
		root.HeadComment += "\n\n" + notReproduced
	}
	return encode(root)
}

const (
	advice = "Save this in your policy folder and run `backstop test` on the folder.\n" +
		"It holds a real conversation: remove personal details before you commit it.\n" +
		"Keys were masked when the record was made, and card numbers are now a test card's."
	notReproduced = "WARNING: the rule that made this block doesn't fire on this example under the policy in force.\n" +
		"Either it is mended already, or it read lost history, another chat or a masked key, which the example lacks."
	notRun = "WARNING: `backstop test` runs neither the judge nor limits, so it refuses this example.\n" +
		"Remove `only` to keep it as a test of the other rules."
)

// withTestCards lets a rule about card numbers fire again.
var withTestCards = strings.NewReplacer("[card number]", "4242424242424242")

// check reads an example back and runs the rules on it.
func check(ctx context.Context, root *yaml.Node, agent *rules.Agent) (rules.Report, error) {
	written, err := encode(root)
	if err != nil {
		return rules.Report{}, err
	}
	examples, err := Parse("example", written)
	if err != nil {
		return rules.Report{}, err
	}
	return agent.Check(ctx, examples[0].Turn), nil
}

// writeSteps puts each result beside its call.
func writeSteps(messages []feedback.Message) *yaml.Node {
	steps := &yaml.Node{Kind: yaml.SequenceNode}
	unanswered := map[string][]*yaml.Node{}
	for _, message := range messages {
		step := &yaml.Node{Kind: yaml.MappingNode}
		message.Content = withTestCards.Replace(message.Content)
		switch role := turn.Role(message.Role); {
		case role == turn.Tool && len(unanswered[message.ToolCallID]) > 0:
			set(unanswered[message.ToolCallID][0], "result", text(message.Content))
			if message.IsError {
				set(unanswered[message.ToolCallID][0], "failed", &yaml.Node{Kind: yaml.ScalarNode, Value: "true"})
			}
			unanswered[message.ToolCallID] = unanswered[message.ToolCallID][1:]
			continue
		case role == turn.Tool:
			set(step, "result", text(message.Content))
		case role != turn.System && role != turn.Assistant:
			set(step, "user", text(message.Content))
		case message.Content != "" || len(message.ToolCalls) == 0:
			set(step, message.Role, text(message.Content))
		}
		for _, call := range message.ToolCalls {
			delete(unanswered, call.ID)
		}
		calls := &yaml.Node{Kind: yaml.SequenceNode}
		for _, call := range message.ToolCalls {
			entry := step
			if len(message.ToolCalls) > 1 {
				entry = &yaml.Node{Kind: yaml.MappingNode}
				calls.Content = append(calls.Content, entry)
			}
			if call.Function.Name == "" {
				call.Function.Name = "unnamed"
			}
			setText(entry, "call", call.Function.Name)
			setText(entry, "args", call.Function.Arguments)
			unanswered[call.ID] = append(unanswered[call.ID], entry)
		}
		if len(calls.Content) > 0 {
			set(step, "calls", calls)
		}
		steps.Content = append(steps.Content, step)
	}
	return steps
}

func writeTools(encoded []byte) (*yaml.Node, error) {
	tools := &yaml.Node{Kind: yaml.SequenceNode}
	if len(encoded) == 0 {
		return tools, nil
	}
	list, err := jsondoc.Parse(encoded)
	if err != nil {
		return nil, fmt.Errorf("the record's tools: %w", err)
	}
	for item := range list.Items() {
		function, tool := item.Get("function"), &yaml.Node{Kind: yaml.MappingNode}
		setText(tool, "name", function.Get("name").Text())
		setText(tool, "description", function.Get("description").Text())
		setText(tool, "parameters", string(function.Get("parameters").Raw()))
		tools.Content = append(tools.Content, tool)
	}
	return tools, list.Err()
}

func set(mapping *yaml.Node, key string, value *yaml.Node) {
	mapping.Content = append(mapping.Content, text(key), value)
}

func setText(mapping *yaml.Node, key, value string) {
	if value != "" {
		set(mapping, key, text(value))
	}
}

// text escapes whatever an editor, or YAML's own folding of white space, could change.
func text(value string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToValidUTF8(value, "\ufffd")}
	unprintable := strings.ContainsFunc(value, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
	if unprintable || strings.TrimSpace(value) != strings.TrimSuffix(value, "\n") || value == "\n" || value == "<<" {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

func encode(root *yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(root), encoder.Close())
	return out.Bytes(), err
}
