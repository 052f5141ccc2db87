package facts

import (
	"slices"
	"strings"
	"unicode"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// A voice is which of a tool's arguments are guessed to reach the customer.
type voice int

const (
	silent voice = iota
	// asides is a tool that acts, and speaks only in an argument that says so, such as message_to_customer.
	asides
	// comments is a tool for tickets, whose comment or reply is read.
	comments
	// unnamed is a tool that may be an output tool, though its name doesn't say so.
	unnamed
	// messages is a tool that sends its text.
	messages
	// answers is a framework's output tool, all of which is the agent's answer.
	answers
)

var (
	answerWords   = setOf("result output answer response")
	speakingVerbs = setOf("reply respond say speak tell ask notify inform")
	messageWords  = union(speakingVerbs, setOf("message messages email mail sms comment comments"))
	// channelWords name a message only after "send".
	channelWords = setOf("text chat dm replies notification whatsapp telegram")
	outputTools  = setOf("set_model_response generate_response structured_output attempt_completion")
	ticketWords  = setOf("ticket tickets case conversation finish done")
	unseenWords  = setOf("internal private log")
	erasingWords = setOf("redact delete remove")
	textWords    = setOf("text message body content html reply response answer comment question subject")
	// inputWords end the arguments that a tool works on or sends to, and that aren't prose.
	inputWords = setOf("to cc bcc from recipient recipients phone number card pan cvv cvc token key url")
)

// voice reads the tool's name. forced says that the request leaves the model no way to answer but a call.
func (t *Tool) voice(forced bool) voice {
	words := t.meaningful
	verb := firstVerb(words)
	switch {
	case len(words) == 0, t.Role == settings.Verify, unseenWords.hasAny(words), erasingWords.hasAny(words):
		return silent
	case t.isOutputTool(), forced && verb == "" && t.Role != settings.Refund && len(words) <= 2 && answerWords.has(words[len(words)-1]):
		return answers
	case readVerbs.has(verb) && verb != "ask", verb == "verify", verb == "validate":
		return silent
	case t.Role == settings.HandoffRole, t.Role == settings.Refund && (!forced || !t.isClass()):
		return asides
	case sendsMessage(words, verb):
		return messages
	case forced && (t.isClass() || verb == "" && !ticketWords.hasAny(words) && slices.ContainsFunc(t.fields(jsondoc.Value{}), field.isText)):
		return unnamed
	case ticketWords.hasAny(words), messageWords.hasAny(words):
		return comments
	}
	return asides
}

// isOutputTool knows the names that frameworks give to the tool for the agent's answer.
func (t *Tool) isOutputTool() bool {
	words := t.meaningful
	return len(words) > 1 && words[0] == "final" && answerWords.has(words[1]) || outputTools.has(names.Snake(t.Name))
}

// isClass knows the other way to name an output tool: after its class, which is a noun.
func (t *Tool) isClass() bool {
	words := t.meaningful
	return len(words) > 0 && unicode.IsUpper(rune(t.Name[0])) && !strings.ContainsAny(t.Name, "_-.") && firstVerb(words[:1]) == ""
}

func sendsMessage(words []string, verb string) bool {
	if speakingVerbs.has(words[0]) || verb == "send" && channelWords.hasAny(words) || slices.Contains(words, "public") && slices.Contains(words, "note") {
		return true
	}
	// With nothing else named, what is sent to a person is words.
	if (words[0] == "send" || words[0] == "text") && personWords.has(words[len(words)-1]) && (len(words) == 2 || len(words) == 3 && words[1] == "to") {
		return true
	}
	named := messageWords.hasAny(words) || answerWords.hasAny(words) && !ticketWords.hasAny(words)
	return named && (!otherWriteVerbs.has(verb) || verb == "notify" || verb == "resend")
}

// field is an argument that may hold text.
type field struct{ path, key string }

func (f field) isText() bool { return textWords.has(lastWord(f.key)) }

func (f field) isInput() bool { return IsIDKey(f.key) || inputWords.has(lastWord(f.key)) }

// fields lists the tool's arguments from its schema or, where that has none, from a call's.
func (t *Tool) fields(args jsondoc.Value) []field {
	schema, _ := jsondoc.Parse(t.Spec.Parameters) // one that doesn't parse says nothing
	if properties := schema.Get("properties"); !properties.Empty() {
		return fieldsBeneath("", properties, func(property jsondoc.Value) (jsondoc.Value, bool) {
			kind := property.Get("type").Scalar()
			return property.Get("properties"), !property.Get("enum").Exists() && kind != "number" && kind != "integer" && kind != "boolean"
		})
	}
	return fieldsBeneath("", args, func(value jsondoc.Value) (jsondoc.Value, bool) { return value, value.Kind() >= jsondoc.String })
}

func fieldsBeneath(prefix string, parent jsondoc.Value, open func(jsondoc.Value) (inner jsondoc.Value, mayHoldText bool)) (found []field) {
	if parent.Kind() != jsondoc.Object {
		return nil
	}
	for name, member := range parent.Members() {
		inner, mayHoldText := open(member)
		switch this := (field{prefix + name, names.Snake(name)}); {
		case inner.Kind() == jsondoc.Object && !this.isText():
			found = append(found, fieldsBeneath(this.path+".", inner, open)...)
		case mayHoldText:
			found = append(found, this)
		}
	}
	return found
}

const wholeValue = "."

// Speaks returns the paths of the arguments that the customer reads, as declared or guessed. args is for a tool with no schema.
func (t *Tool) Speaks(forced bool, args jsondoc.Value) (paths []string) {
	if len(t.Says) > 0 {
		return slices.DeleteFunc(slices.Clone(t.Says), func(path string) bool { return path == settings.None })
	}
	kind := t.voice(forced)
	if kind == silent {
		return nil
	} else if kind == answers || kind == messages && args.Kind() == jsondoc.String {
		return []string{wholeValue}
	}
	for _, f := range t.fields(args) {
		if kind >= unnamed && !f.isInput() || kind.addresses(f.key) {
			paths = append(paths, f.path)
		}
	}
	return paths
}
