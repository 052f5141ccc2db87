package facts

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// pythonToJSON converts what str() makes of a Python value: a dict, a list, or a
// dataclass or Pydantic model, with Decimal, datetime and enum values inside.
func pythonToJSON(text string) ([]byte, bool) {
	p := &python{rest: text}
	var converted []byte
	if pythonKeyword.MatchString(text) {
		converted = p.sequence(0, 0) // str() of a Pydantic model has no brackets
	} else {
		converted = p.value(0)
	}
	return converted, converted != nil && strings.TrimSpace(p.rest) == ""
}

// python's methods return nil for text that isn't a Python literal.
type python struct{ rest string }

var (
	pythonAtom    = regexp.MustCompile(`^(?:(?:None|True|False)\b|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)`)
	pythonCall    = regexp.MustCompile(`^[A-Za-z_][\w.]*\(`)
	pythonKeyword = regexp.MustCompile(`^[A-Za-z_]\w*=`)
	pythonAngles  = regexp.MustCompile(`^<[\w.]+(?:: )?([^<>]*)>`)
	pythonWords   = map[string]string{"None": "null", "True": "true", "False": "false"}
	closers       = map[byte]byte{'{': '}', '[': ']', '(': ')'}
)

func (p *python) value(depth int) []byte {
	p.rest = strings.TrimSpace(p.rest)
	if p.rest == "" || depth > jsondoc.MaxDepth {
		return nil
	}
	if first := p.rest[0]; first == '\'' || first == '"' {
		return p.quoted(first)
	} else if closer, ok := closers[first]; ok {
		p.rest = p.rest[1:]
		return p.sequence(closer, depth+1)
	}
	if atom := p.take(pythonAtom); atom != "" {
		if word, ok := pythonWords[atom]; ok {
			return []byte(word)
		}
		return []byte(atom)
	}
	if enum := pythonAngles.FindStringSubmatch(p.rest); enum != nil {
		p.rest = p.rest[len(enum[0]):]
		return jsondoc.Quote(strings.Trim(enum[1], `'" `))
	}
	return p.call(depth)
}

// call keeps the one argument of Decimal('1.50') or UUID('…'), and the fields of a model.
func (p *python) call(depth int) []byte {
	name := p.take(pythonCall)
	// ValueError('no such order') is prose that says it failed.
	if name == "" || strings.HasSuffix(name, "Error(") || strings.HasSuffix(name, "Exception(") {
		return nil
	}
	arguments := p.sequence(')', depth+1)
	if parsed, err := jsondoc.Parse(arguments); err == nil && parsed.Kind() == jsondoc.Array && parsed.Len() == 1 {
		return parsed.RawItems()[0]
	}
	return arguments
}

// sequence reads up to closer, or to the end when that is 0. It gives an object if its items have keys.
func (p *python) sequence(closer byte, depth int) []byte {
	// Each entry follows a comma, the first of which becomes the opening bracket.
	var items, members []byte
	for {
		p.rest = strings.TrimLeft(p.rest, ", \t\r\n")
		if p.rest == "" && closer == 0 || p.rest != "" && p.rest[0] == closer {
			p.rest = p.rest[min(1, len(p.rest)):]
			break
		}
		key, item := p.item(depth)
		switch {
		case item == nil:
			return nil
		case key != "":
			members = append(append(append(append(members, ','), jsondoc.Quote(key)...), ':'), item...)
		default:
			items = append(append(items, ','), item...)
		}
	}
	if len(items) == 0 && (len(members) > 0 || closer == '}') {
		return enclose('{', members)
	}
	return enclose('[', items)
}

func enclose(opener byte, entries []byte) []byte {
	if len(entries) == 0 {
		return []byte{opener, closers[opener]}
	}
	entries[0] = opener
	return append(entries, closers[opener])
}

func (p *python) item(depth int) (key string, item []byte) {
	key = strings.TrimSuffix(p.take(pythonKeyword), "=")
	item = p.value(depth)
	if rest, ok := strings.CutPrefix(strings.TrimSpace(p.rest), ":"); ok && item != nil {
		name, _ := jsondoc.Parse(item) // a key that isn't a scalar is dropped
		p.rest = rest
		return name.Scalar(), p.value(depth)
	}
	return key, item
}

func (p *python) quoted(quote byte) []byte {
	var text strings.Builder
	for p.rest = p.rest[1:]; p.rest != ""; {
		if p.rest[0] == quote {
			p.rest = p.rest[1:]
			return jsondoc.Quote(text.String())
		}
		r, _, rest, err := strconv.UnquoteChar(p.rest, quote)
		if err != nil {
			r, rest = rune(p.rest[0]), p.rest[1:]
		}
		text.WriteRune(r)
		p.rest = rest
	}
	return nil
}

func (p *python) take(pattern *regexp.Regexp) string {
	taken := pattern.FindString(p.rest)
	p.rest = p.rest[len(taken):]
	return taken
}
