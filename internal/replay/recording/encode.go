package recording

import (
	"strconv"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// The version's key is one that no other program's log will have.
const schemaKey, schema = "backstop_schema", 1

// encoder writes Chat Completions form, with stand-ins for card numbers and keys.
type encoder struct{ disguise *disguise }

// outcome ends "messages" with the model's first answer, since that is what a policy is tried on.
func (e encoder) outcome(o *guard.Outcome) []byte {
	first := o.Attempts[0].Turn
	choices := each(first.Outputs, e.output)
	messages := append(each(first.Messages, e.message), choices[:min(1, len(choices))]...)
	repairs := each(o.Decisions()[1:], func(attempt *guard.Decision) []byte {
		return jsondoc.NewObject(jsondoc.Set("choices", jsondoc.NewArray(each(attempt.Turn.Outputs, e.output)...)))
	})
	check := "last"
	if len(choices) == 0 {
		check = "none"
	}
	return jsondoc.NewObject(
		jsondoc.SetInt(schemaKey, schema),
		jsondoc.SetText("id", o.ID),
		jsondoc.SetText("time", first.Now.UTC().Format(time.RFC3339Nano)),
		e.optional("agent", first.Agent),
		e.optional("conversation", first.Conversation),
		e.optional("customer", first.Customer),
		e.embedded("context", first.Context),
		e.optional("model", first.Model),
		jsondoc.SetText("api", o.API),
		jsondoc.SetText("policy_version", o.Policy.Version),
		jsondoc.SetText("verdict", o.Name()),
		jsondoc.Set("rules", jsondoc.NewArray(each(o.Rules(), jsondoc.Quote)...)),
		jsondoc.Set("enforced", strconv.AppendBool(nil, !o.Shadow)),
		jsondoc.SetText("check", check),
		flag("history_unknown", first.HistoryUnknown),
		jsondoc.Set("tool_choice", e.toolChoice(first.Prompt)),
		jsondoc.Set("messages", jsondoc.NewArray(messages...)),
		optionalList("other_choices", choices[min(1, len(choices)):]),
		optionalList("repairs", repairs),
		optionalList("tools", each(first.Tools.All(), e.tool)),
	)
}

func (e encoder) toolChoice(p turn.Prompt) []byte {
	switch {
	case p.ForcedTool != "":
		return jsondoc.NewObject(jsondoc.SetText("type", "function"), jsondoc.Set("function", jsondoc.NewObject(e.text("name", p.ForcedTool))))
	case p.MustCall:
		return jsondoc.Quote("required")
	case p.NoCalls:
		return jsondoc.Quote("none")
	}
	return nil
}

func (e encoder) message(m turn.Message) []byte {
	return e.said(m.Role, m.Text, m.Calls, e.optional("tool_call_id", m.CallID), e.optional("name", m.ToolName), flag("is_error", m.Failed))
}

func (e encoder) output(o turn.Output) []byte {
	return e.said(turn.Assistant, o.Text, o.Calls, e.optional("reasoning", o.Reasoning))
}

func (e encoder) said(role turn.Role, text string, calls []turn.Call, more ...jsondoc.Member) []byte {
	return jsondoc.NewObject(append([]jsondoc.Member{e.text("role", string(role)), e.text("content", text), optionalList("tool_calls", each(calls, e.call))}, more...)...)
}

func (e encoder) call(c turn.Call) []byte {
	kind, argumentsKey := "function", "arguments"
	if c.Freeform {
		kind, argumentsKey = "custom", "input"
	}
	body := jsondoc.NewObject(e.text("name", c.Name), e.text(argumentsKey, c.Arguments))
	return jsondoc.NewObject(e.text("id", c.ID), jsondoc.SetText("type", kind), jsondoc.Set(kind, body))
}

func (e encoder) tool(t turn.ToolSpec) []byte {
	function := jsondoc.NewObject(e.text("name", t.Name), e.optional("description", t.Description), e.embedded("parameters", string(t.Parameters)))
	return jsondoc.NewObject(jsondoc.SetText("type", "function"), jsondoc.Set("function", function))
}

func (e encoder) text(key, value string) jsondoc.Member {
	return jsondoc.SetText(key, e.disguise.apply(value))
}

func (e encoder) optional(key, value string) jsondoc.Member {
	return when(value != "", e.text(key, value))
}

// embedded puts a JSON text on one line. In JSON a line break can only be white space.
func (e encoder) embedded(key, written string) jsondoc.Member {
	return when(written != "", jsondoc.Set(key, []byte(lineBreaks.Replace(e.disguise.apply(written)))))
}

var lineBreaks = strings.NewReplacer("\n", "", "\r", "")

func flag(key string, set bool) jsondoc.Member { return when(set, jsondoc.Set(key, []byte("true"))) }

func optionalList(key string, items [][]byte) jsondoc.Member {
	return when(len(items) > 0, jsondoc.Set(key, jsondoc.NewArray(items...)))
}

// when leaves a member out unless it is wanted.
func when(wanted bool, member jsondoc.Member) jsondoc.Member {
	if !wanted {
		return jsondoc.Member{}
	}
	return member
}

func each[T any](items []T, encode func(T) []byte) [][]byte {
	encoded := make([][]byte, len(items))
	for i, item := range items {
		encoded[i] = encode(item)
	}
	return encoded
}
