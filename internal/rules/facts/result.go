package facts

import (
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// parseResult reads a tool's result, whichever way its framework wrapped it.
// Prose comes back as a JSON string. flagged reports MCP's isError.
func parseResult(text string) (result jsondoc.Value, flagged bool) {
	const mostWrappings = 4
	result = parseText(text)
	for range mostWrappings {
		inner, isError, wrapped := unwrap(result)
		flagged = flagged || isError
		if !wrapped {
			break
		}
		result = inner
	}
	return result, flagged
}

func parseText(text string) jsondoc.Value {
	trimmed := strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	if fenced, ok := strings.CutPrefix(trimmed, "```"); ok {
		trimmed = strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(fenced, "json"), "```"))
	}
	if value, err := jsondoc.ParseString(trimmed); err == nil {
		return value
	}
	if converted, ok := pythonToJSON(trimmed); ok {
		if value, err := jsondoc.Parse(converted); err == nil {
			return value
		}
	}
	// A list that MCP sent as one text block for each item.
	if strings.HasPrefix(trimmed, "{") {
		if value, err := jsondoc.Parse([]byte("[" + strings.ReplaceAll(trimmed, "}\n{", "},{") + "]")); err == nil {
			return value
		}
	}
	// A caption such as "Order details:" adds nothing, unless it is the verdict.
	if caption, rest, ok := strings.Cut(trimmed, ":"); ok && len(caption) < 60 {
		words := names.Words(caption)
		neutral := !deniedWords.hasAny(words) && !waitingWords.hasAny(words) && !verifiedWords.hasAny(words)
		if value, err := jsondoc.ParseString(rest); err == nil && neutral && value.Kind() >= jsondoc.Array {
			return value
		}
	}
	return jsondoc.NewString(text)
}

func unwrap(value jsondoc.Value) (inner jsondoc.Value, isError, wrapped bool) {
	if value.Kind() == jsondoc.String {
		inner = parseText(value.Text())
		// An id such as "12345" or "1e5" stays the string that it was.
		return inner, false, inner.Kind() != jsondoc.Number && string(inner.Raw()) != string(jsondoc.Quote(value.Text()))
	}
	blocks := value
	for key, field := range fields(value) {
		switch key {
		case "is_error":
			isError = string(field.Raw()) == "true"
		case "content":
			blocks = field
		}
	}
	text, ok := blockText(blocks)
	if ok {
		return parseText(text), isError, true
	}
	// Lambda and some MCP servers put the result's JSON in a string, inside an envelope.
	for name, field := range fields(value) {
		if !wrappers.has(name) || field.Kind() != jsondoc.String {
			continue
		}
		if held := parseText(field.Text()); held.Kind() >= jsondoc.Array {
			inner, err := jsondoc.Parse(value.With(jsondoc.Set(name, held.Raw())))
			return inner, isError, err == nil
		}
	}
	return value, isError, false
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
