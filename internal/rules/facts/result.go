package facts

import (
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// parseResult reads a tool's result, whichever way its framework wrapped it. Prose comes back as a JSON string.
func parseResult(text string) (parsed parsedResult) {
	const mostWrappings = 4
	parsed.result = parseText(text)
	for range mostWrappings {
		if !parsed.unwrap() {
			break
		}
	}
	return parsed
}

type parsedResult struct {
	result jsondoc.Value
	// summary is the text that MCP sends beside structuredContent, where the two differ.
	summary jsondoc.Value
	// flagged is set by MCP's isError, or the API's own flag.
	flagged bool
}

func parseText(text string) jsondoc.Value {
	if data := parseData(text); data.Kind() != jsondoc.Absent {
		return data
	}
	return jsondoc.NewString(text)
}

// parseData is absent for prose.
func parseData(text string) jsondoc.Value {
	trimmed := strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	if fenced, ok := strings.CutPrefix(trimmed, "```"); ok {
		trimmed = strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(fenced, "json"), "```"))
	}
	if value, err := jsondoc.ParseLong(trimmed); err == nil {
		return value
	}
	if converted, ok := pythonToJSON(trimmed); ok {
		if value, err := jsondoc.ParseLong(string(converted)); err == nil {
			return value
		}
	}
	// A list that MCP sent as one text block for each item.
	if strings.HasPrefix(trimmed, "{") {
		if value, err := jsondoc.ParseLong("[" + strings.ReplaceAll(trimmed, "}\n{", "},{") + "]"); err == nil {
			return value
		}
	}
	// A caption such as "Order details:" adds nothing, unless it is the verdict.
	if caption, rest, ok := strings.Cut(trimmed, ":"); ok && len(caption) < 60 {
		words := names.Words(caption)
		neutral := !deniedWords.hasAny(words) && !waitingWords.hasAny(words) && !verifiedWords.hasAny(words) && !opensWithError.MatchString(caption)
		if value, err := jsondoc.ParseLong(rest); err == nil && neutral && value.Kind() >= jsondoc.Array {
			return value
		}
	}
	return jsondoc.Value{}
}

// unwrap takes one wrapping off the result, and reports whether there was one.
func (p *parsedResult) unwrap() bool {
	value := p.result
	if value.Kind() == jsondoc.String {
		// An id such as "12345" or "1e5" stays the string that it was.
		inner := parseData(value.Text())
		if inner.Kind() == jsondoc.Number || inner.Kind() == jsondoc.Absent {
			return false
		}
		p.result = inner
		return true
	}
	blocks, structured := value, jsondoc.Value{}
	for key, field := range fields(value) {
		switch key {
		case "is_error":
			p.flagged = p.flagged || string(field.Raw()) == "true"
		case "content":
			blocks = field
		case "structured_content":
			structured = field
		case "jsonrpc":
			if inner := value.Get("result"); inner.Exists() {
				p.result = inner
				return true
			}
		}
	}
	if text, ok := blockText(blocks); ok {
		p.result = parseText(text)
		if structured.Kind() == jsondoc.Object && !structured.Empty() {
			p.preferStructured(structured)
		}
		return true
	}
	// Lambda and some MCP servers put the result's JSON in a string, inside an envelope.
	for name, field := range fields(value) {
		if !wrappers.has(name) || field.Kind() != jsondoc.String {
			continue
		}
		if held := parseData(field.Text()); held.Kind() >= jsondoc.Array {
			if inner, err := jsondoc.ParseLong(string(value.With(jsondoc.Set(name, held.Raw())))); err == nil {
				p.result = inner
				return true
			}
		}
	}
	return false
}

func (p *parsedResult) preferStructured(structured jsondoc.Value) {
	// MCP servers wrap what isn't an object in one.
	if inner := structured.Get("result"); len(atPath(structured, "*")) == 1 && inner.Exists() && inner.Kind() != jsondoc.Object {
		structured = inner
	}
	if string(structured.Raw()) != string(p.result.Raw()) {
		p.summary = p.result
	}
	p.result = structured
}

// blockText joins MCP's text blocks, and reports whether that is what blocks holds.
func blockText(blocks jsondoc.Value) (string, bool) {
	if blocks.Kind() == jsondoc.Object {
		text := blocks.Get("text")
		return text.Scalar(), text.Kind() == jsondoc.String && blocks.Get("type").Scalar() == "text"
	}
	var texts []string
	for _, block := range children(blocks) {
		if block.Kind() != jsondoc.Object {
			return "", false
		}
		if text, ok := blockText(block); ok {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n"), len(texts) > 0
}
