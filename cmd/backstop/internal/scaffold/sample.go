package scaffold

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// sample is a call's result, and how it was read with no settings.
type sample struct {
	result    jsondoc.Value
	arguments string
	status    facts.Status
	fields    settings.Result
}

// at returns a field's value. The path "" is the whole result.
func (s sample) at(path string) jsondoc.Value {
	value := s.result
	for key := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		children := slices.Collect(value.Children())
		at := slices.IndexFunc(children, func(child jsondoc.Value) bool { return child.Name() == key })
		if at < 0 {
			return jsondoc.Value{}
		}
		value = children[at]
	}
	return value
}

// textOf is a scalar as an outcome compares it.
func textOf(value jsondoc.Value) string {
	if value.Kind() == jsondoc.String {
		return strings.TrimSpace(value.Text())
	}
	return string(value.Raw())
}

// fieldName is a key of a schema, where others are data: an id, an email or someone's name.
var fieldName = regexp.MustCompile(`^[\p{L}_]{1,40}$`)

// scalarPaths lists where a result could have its verdict, the shallowest first.
func scalarPaths(value jsondoc.Value) (paths []string) {
	if value.Kind() < jsondoc.Array {
		return []string{""}
	}
	for child := range value.Children() {
		if fieldName.MatchString(child.Name()) && child.Exists() {
			for _, rest := range scalarPaths(child) {
				paths = append(paths, strings.TrimSuffix(child.Name()+"."+rest, "."))
			}
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int { return strings.Count(a, ".") - strings.Count(b, ".") })
	return paths
}

const hidden, anyName = "…", "Xyzzy"

// sketch shows a result's keys and flags. Every other value is hidden, but for shown at path.
func sketch(value jsondoc.Value, path, shown string) string { return sketchAt(value, "", path, shown) }

func sketchAt(value jsondoc.Value, at, path, shown string) string {
	const mostFields = 6
	switch kind := value.Kind(); {
	case kind == jsondoc.Bool, kind == jsondoc.Null:
		return string(value.Raw())
	case value.Empty():
		return strings.Join(strings.Fields(string(value.Raw())), "")
	case kind == jsondoc.Array:
		return "[" + hidden + "]"
	case kind == jsondoc.String && at == path && shown != "":
		return strconv.Quote(shown)
	case kind == jsondoc.String:
		return strconv.Quote(hidden)
	case kind == jsondoc.Number:
		return hidden
	case at != "" && !leadsTo(at, path) && (path != "" || strings.Contains(at, ".")):
		return "{" + hidden + "}"
	}
	var fields []string
	for child := range value.Children() {
		inner := strings.TrimPrefix(at+"."+child.Name(), ".")
		if fieldName.MatchString(child.Name()) && (len(fields) < mostFields || leadsTo(inner, path)) {
			fields = append(fields, child.Name()+": "+sketchAt(child, inner, path, shown))
		}
	}
	if len(fields) < len(slices.Collect(value.Children())) {
		fields = append(fields, hidden)
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func leadsTo(at, path string) bool { return strings.HasPrefix(path+".", at+".") }

var plainWord = regexp.MustCompile(`^[\p{L}_'-]+[.,:;!]?$`)

// wording hides each word of a notice that may be about someone: one with a digit or a symbol, one
// that the call supplied, and a name. needed says whether the notice reads otherwise with a name in a word's place.
func wording(text, arguments, tool string, needed func(changed string) bool) string {
	const mostWords = 16
	words := strings.Fields(text)
	if len(words) > mostWords {
		return hidden
	}
	supplied := suppliedWords(arguments)
	for i, word := range words {
		bare := strings.ToLower(strings.TrimRightFunc(word, unicode.IsPunct))
		echoes := slices.ContainsFunc(supplied, func(given string) bool {
			return given == bare || !hasCase(given) && strings.Contains(bare, given)
		})
		mayBeName := word != strings.ToLower(word) && !slices.Contains(names.Words(tool), bare) && bare != "error" || !hasCase(word)
		changed := strings.Fields(text)
		changed[i] = anyName + strings.TrimLeftFunc(word, func(r rune) bool { return !strings.ContainsRune(".,:;!", r) })
		if !plainWord.MatchString(word) || echoes || mayBeName && !needed(strings.Join(changed, " ")) {
			words[i] = hidden
		}
	}
	return strings.Join(words, " ")
}

func hasCase(word string) bool { return strings.ToLower(word) != strings.ToUpper(word) }

func suppliedWords(arguments string) (words []string) {
	var walk func(jsondoc.Value)
	walk = func(value jsondoc.Value) {
		// A sentence, such as a reason, shares its words with any other.
		if own := strings.Fields(strings.ToLower(value.Scalar())); len(own) <= 3 {
			words = append(words, own...)
		}
		for child := range value.Children() {
			walk(child)
		}
	}
	parsed, _ := jsondoc.ParseString(arguments) // broken arguments supply nothing
	walk(parsed)
	return words
}
