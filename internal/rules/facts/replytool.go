package facts

import (
	"bytes"
	"slices"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// ReplyTools lists the tools that could carry a safe reply in place of the scopes' output, the likeliest first: those through
// which it spoke and, if the request forces a call, the others. Where its calls were refused, only an output tool is called again.
func ReplyTools(scopes []*Scope, callsRefused bool) (tools []*Tool) {
	c := scopes[0].Conversation
	var refused []string
	for _, scope := range scopes[1:] {
		if call := scope.Call; callsRefused && call.Tool.voice(c.turn.MustCall) != answers {
			refused = append(refused, call.Name)
		} else if len(c.spokenIn(call)) > 0 && call.Name == call.Outer.Name && c.onlyAnswers(call.Tool, true) {
			tools = append(tools, call.Tool)
		}
	}
	if c.turn.MustCall {
		others := slices.DeleteFunc(slices.Clone(c.Tools.Offered), func(tool *Tool) bool { return !c.onlyAnswers(tool, false) })
		slices.SortStableFunc(others, func(a, b *Tool) int { return int(b.voice(true) - a.voice(true)) })
		tools = append(tools, others...)
	}
	return slices.DeleteFunc(tools, func(tool *Tool) bool {
		return slices.Contains(refused, tool.Name) || c.turn.ForcedTool != "" && tool.Name != c.turn.ForcedTool
	})
}

var (
	// plainSpeech is the words of a name that tells of nothing but answering the customer.
	plainSpeech = union(answerWords, readerWords, setOf("reply respond say speak tell ask message text chat question final send submit give provide format to the a"))
	replyKeys   = setOf("text message reply response answer")
)

// onlyAnswers reports whether calling the tool would do no more than answer. The gateway makes that call itself, so
// it needs evidence: that a tool speaks is none, since it may also act. spoke says that the model answered through it.
func (c *Conversation) onlyAnswers(t *Tool, spoke bool) bool {
	words := t.meaningful
	switch {
	case t.isOutputTool():
		return true
	case len(words) == 0, t.Role == settings.Verify, t.Role == settings.Refund, t.Role == settings.HandoffRole, conjunctions.hasAny(words):
		return false
	case !slices.ContainsFunc(words, func(word string) bool { return !plainSpeech.has(word) }):
		return true
	}
	verb, last := firstVerb(words), words[len(words)-1]
	namedAnswer := answerWords.has(last) || last == "reply"
	// One class among functions is the output type.
	loneClass := t.isClass() && verb == "" && !slices.ContainsFunc(c.Tools.Offered, func(other *Tool) bool { return other != t && other.isClass() })
	declared := len(t.Says) > 0 && (verb == "" || readVerbs.has(verb)) && !ticketWords.hasAny(words)
	if spoke {
		return loneClass || declared || verb == "" && namedAnswer || messageWords.has(last) && t.voice(c.turn.MustCall) == messages
	}
	return (loneClass || declared) && (len(words) == 1 || namedAnswer) && !messageWords.has(words[0]) || t.isClass() && verb == "" && last == "reply"
}

// ReplyCall returns the call in which the tool says reply, if it speaks and needs nothing but its text.
func (t *Tool) ReplyCall(forced bool, reply string) (call turn.Call, ok bool) {
	schema, _ := jsondoc.Parse(t.Spec.Parameters) // one that doesn't parse takes no text
	var required []string
	for name := range schema.Get("required").Items() {
		required = append(required, name.Scalar())
	}
	carrier := t.carrier(forced, schema.Get("properties"), required)
	// FreezeCard(reason) and tweet(text) may really act.
	if len(t.Says) == 0 && t.voice(forced) == unnamed && (!t.isClass() || !replyKeys.has(names.Snake(carrier))) {
		return call, false
	}
	arguments := []jsondoc.Member{jsondoc.SetText(carrier, reply)}
	for _, name := range required {
		switch property := schema.Get("properties").Get(name); {
		case name == carrier:
		case property.Get("default").Exists():
			arguments = append(arguments, jsondoc.Set(name, property.Get("default").Raw()))
		case takes(property, "null"):
			arguments = append(arguments, jsondoc.SetNull(name))
		default:
			return call, false
		}
	}
	return turn.Call{Name: t.Name, Arguments: string(jsondoc.NewObject(arguments...))}, carrier != ""
}

// takes reports whether a schema allows a value of the given JSON type.
func takes(schema jsondoc.Value, kind string) bool {
	for option := range schema.Get("anyOf").Children() {
		if takes(option, kind) {
			return true
		}
	}
	return bytes.Contains(schema.Get("type").Raw(), jsondoc.Quote(kind))
}

// carrier picks the argument for a reply: one that must be given before one that may, and then by its name.
func (t *Tool) carrier(forced bool, properties jsondoc.Value, required []string) (carrier string) {
	paths, best := t.Speaks(forced, jsondoc.Value{}), 0
	for _, f := range t.fields(jsondoc.Value{}) {
		property := properties.Get(f.path)
		if !takes(property, "string") || f.isInput() || !slices.Contains(paths, wholeValue) && !settings.Strings(paths).HasName(f.path) {
			continue
		}
		rank := 1
		if f.isText() && f.key != "subject" {
			rank++
		}
		if slices.Contains(required, f.path) && !takes(property, "null") {
			rank += 2
		}
		if rank > best {
			carrier, best = f.path, rank
		}
	}
	return carrier
}
