package facts

import (
	"bytes"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// parsedResult is a tool's result, without the wrappings that its framework put around it.
type parsedResult struct {
	// result is a JSON string if the tool answered in prose.
	result jsondoc.Value
	// summary is text that came with it: a caption, or what MCP sends beside structuredContent.
	summary jsondoc.Value
	// flagged is set by MCP's isError, or the API's own flag.
	flagged bool
}

// Summary returns the text that came beside the result, if any did.
func (s *Step) Summary() jsondoc.Value {
	s.Result()
	return s.summary
}

// Flagged reports whether the API or MCP marked the result as an error.
func (s *Step) Flagged() bool {
	s.Result()
	return s.flagged
}

// requestCache has what one request would otherwise read several times: its long results, and its conversation.
type requestCache struct {
	mu     sync.Mutex
	parsed map[resultKey]parsedResult
	// last is the conversation that was read last.
	last *Conversation
}

// conversation reads a turn once for all the stages that decide on it. Only one goroutine has any one turn, and none changes its messages.
func (l *requestCache) conversation(t *turn.Turn, learnt profile.Learnt, read func() *Conversation) *Conversation {
	if l == nil {
		return read()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == nil || l.last.turn != t || l.last.learnt != learnt {
		l.last = read()
	}
	return l.last
}

// resultKey is all that parseResult goes by.
type resultKey struct {
	written, encoded string
	label            profile.Pattern
}

// parse keeps nothing if l is nil.
func (l *requestCache) parse(written string, form *profile.Result) parsedResult {
	const long = 32 << 10
	if l == nil || len(written) < long {
		return parseResult(written, form)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	key := resultKey{written, form.Encoded.String(), form.Label}
	p, known := l.parsed[key]
	if !known {
		if l.parsed == nil {
			l.parsed = map[resultKey]parsedResult{}
		}
		p = parseResult(written, form)
		l.parsed[key] = p
	}
	return parsedResult{p.result.Fork(), p.summary.Fork(), p.flagged}
}

func parseResult(written string, form *profile.Result) (p parsedResult) {
	const mostWrappings = 6
	p.read(written, form)
	for range mostWrappings {
		if !p.unwrap(form) {
			break
		}
	}
	return p
}

// read takes a text as data if it can, and otherwise as prose.
func (p *parsedResult) read(written string, form *profile.Result) {
	trimmed := strings.TrimSpace(strings.TrimPrefix(written, "\ufeff"))
	if p.result = parseData(trimmed, form.Label); p.result.Kind() != jsondoc.Absent {
		return
	}
	const longestCaption = 60
	caption, rest, _ := strings.Cut(trimmed, ":")
	switch rest = strings.TrimSpace(rest); {
	case len(caption) > longestCaption || rest == "":
	case form.Label.Finds(caption):
		if p.result = parseData(strings.TrimSuffix(rest, "."), form.Label); p.result.Kind() == jsondoc.Absent {
			p.result = jsondoc.NewString(strings.TrimSuffix(rest, "."))
		}
		return
	case rest[0] == '{' || rest[0] == '[':
		// The caption may be the verdict, as in "Verification failed: {…}".
		if p.result = parseData(rest, form.Label); p.result.Exists() {
			p.summary = jsondoc.NewString(trimmed)
			return
		}
	}
	p.result = jsondoc.NewString(written)
}

// parseData reads JSON or a Python literal, and is absent for anything else.
func parseData(trimmed string, label profile.Pattern) jsondoc.Value {
	if fenced, ok := strings.CutPrefix(trimmed, "```"); ok {
		trimmed = strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(fenced, "json"), "```"))
	}
	if value, err := jsondoc.ParseLong(trimmed); err == nil {
		return value
	}
	converted, ok := pythonToJSON(trimmed)
	if !ok {
		converted = joinDocuments(trimmed, label)
	}
	value, err := jsondoc.ParseLong(string(converted))
	if err != nil {
		return jsondoc.Value{}
	}
	return value
}

// joinDocuments reads JSON documents that follow one another, with only spaces, a full stop or a label between them.
// Copies of one document are that document, and different ones are a list. Anything else gives nil.
func joinDocuments(rest string, label profile.Pattern) []byte {
	var documents [][]byte
	for rest != "" {
		if before, after, _ := strings.Cut(rest, ":"); rest[0] != '{' && rest[0] != '[' && label.Finds(before) {
			rest = strings.TrimSpace(after)
		}
		if !strings.HasPrefix(rest, "{") && !strings.HasPrefix(rest, "[") {
			return nil
		}
		decoder := jsontext.NewDecoder(strings.NewReader(rest))
		document, err := decoder.ReadValue()
		if err != nil {
			return nil
		}
		rest = strings.TrimLeft(rest[decoder.InputOffset():], ". \t\r\n")
		if document.Compact() == nil && (documents == nil || !bytes.Equal(documents[len(documents)-1], document)) {
			documents = append(documents, document)
		}
	}
	if len(documents) == 1 {
		return documents[0]
	} else if documents == nil {
		return nil
	}
	return jsondoc.NewArray(documents...)
}

// unwrap takes one wrapping off the result, and reports whether there was one.
func (p *parsedResult) unwrap(form *profile.Result) bool {
	value := p.result
	if value.Kind() == jsondoc.String {
		// An id such as "12345" or "1e5" stays the string that it was.
		inner := parseData(strings.TrimSpace(value.Text()), form.Label)
		if inner.Kind() == jsondoc.Number || inner.Kind() == jsondoc.Absent {
			return false
		}
		p.result = inner
		return true
	}
	blocks, structured := value, jsondoc.Value{}
	for key, member := range jsonpath.Children(value) {
		switch key {
		case "is_error":
			p.flagged = p.flagged || string(member.Raw()) == "true"
		case "content":
			blocks = member
		case "structured_content":
			structured = member
		case "jsonrpc":
			if inner := value.Get("result"); inner.Exists() {
				p.result = inner
				return true
			}
		}
	}
	joined, hasText := blockText(blocks, form)
	if hasText {
		p.read(joined, form)
	}
	if structured.Kind() == jsondoc.Object && !structured.Empty() && (hasText || onlyMCP(value)) {
		p.preferStructured(structured, hasText)
		return true
	}
	return hasText || p.decodeMember(form)
}

// onlyMCP reports whether an object has nothing but what MCP's results have, so that unwrapping it loses no verdict.
func onlyMCP(value jsondoc.Value) bool {
	for key, member := range jsonpath.Children(value) {
		isBlocks := key == "content" && member.Kind() == jsondoc.Array
		if member.Exists() && !isBlocks && key != "structured_content" && key != "is_error" && key != "meta" {
			return false
		}
	}
	return true
}

// decodeMember reads JSON that an envelope holds in a string, as in {"statusCode": 200, "body": "{…}"}.
func (p *parsedResult) decodeMember(form *profile.Result) bool {
	for key, member := range jsonpath.Children(p.result) {
		if member.Kind() != jsondoc.String || !form.Encoded.Has(key) {
			continue
		}
		if inner := parseData(strings.TrimSpace(member.Text()), form.Label); inner.Kind() >= jsondoc.Array {
			if decoded, err := jsondoc.ParseLong(string(p.result.With(jsondoc.Set(member.Name(), inner.Raw())))); err == nil {
				p.result = decoded
				return true
			}
		}
	}
	return false
}

func (p *parsedResult) preferStructured(structured jsondoc.Value, hasText bool) {
	// MCP servers wrap what isn't an object in one.
	if only := onlyMember(structured); only.Name() == "result" && only.Kind() != jsondoc.Object {
		structured = only
	}
	if hasText && string(structured.Raw()) != string(p.result.Raw()) {
		p.summary = p.result
	}
	p.result = structured
}

// blockText joins the texts of a list of blocks, and reports whether that is what blocks holds.
// A block is MCP's, with or without its type, or an object that holds nothing but an encoded result.
func blockText(blocks jsondoc.Value, form *profile.Result) (string, bool) {
	if blocks.Kind() == jsondoc.Object {
		block := blocks.Get("text")
		return block.Scalar(), block.Kind() == jsondoc.String && blocks.Get("type").Scalar() == "text"
	}
	var texts []string
	for block := range blocks.Children() {
		only := onlyMember(block)
		if typed, ok := blockText(block, form); block.Kind() != jsondoc.Object {
			return "", false
		} else if ok {
			texts = append(texts, typed)
		} else if only.Kind() == jsondoc.String && (only.Name() == "text" || form.Encoded.Has(jsonpath.Key(only.Name()))) {
			texts = append(texts, only.Text())
		}
	}
	return strings.Join(texts, "\n"), len(texts) > 0
}

// onlyMember returns an object's one member that isn't null, or else is absent.
func onlyMember(object jsondoc.Value) (only jsondoc.Value) {
	for member := range object.Children() {
		if member.Exists() && only.Exists() {
			return jsondoc.Value{}
		} else if member.Exists() {
			only = member
		}
	}
	return only
}
