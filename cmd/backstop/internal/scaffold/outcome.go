package scaffold

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Pin is one setting under "result", with the example that it went by.
type Pin struct{ Key, Value, Example string }

// outcome is a candidate for result.success or result.failure. It has equals or matches.
type outcome struct {
	field   string
	equals  []string
	matches *regexp.Regexp
	// shown is the first example's value, as it may be printed.
	shown string
}

func (o outcome) holdsFor(s sample) bool {
	value := s.at(o.field)
	if o.matches != nil {
		return value.Kind() != jsondoc.Absent && o.matches.MatchString(textOf(value))
	}
	return slices.ContainsFunc(o.equals, func(want string) bool { return strings.EqualFold(want, textOf(value)) })
}

func (o outcome) String() string {
	test := "equals: [" + listed(o.equals) + "]"
	switch {
	case o.matches != nil:
		test = "matches: '" + strings.ReplaceAll(o.matches.String(), "'", "''") + "'"
	case len(o.equals) > 1:
	case o.equals[0] == "true" || o.equals[0] == "false":
		test = "equals: " + o.equals[0]
	default:
		test = "equals: " + scalar(o.equals[0])
	}
	if o.field == "" {
		return "{" + test + "}"
	}
	return "{field: " + scalar(o.field) + ", " + test + "}"
}

// pins settles what every result in the log agrees on. A pin never changes how one of those is read.
func (s *Survey) pins(t *tool) (pins []Pin) {
	if t.role == profile.Handoff {
		return nil
	}
	for _, key := range []string{"success", "failure"} {
		status := map[string]facts.Status{"success": facts.OK, "failure": facts.Failed}[key]
		if o, found := s.outcomeOf(t, status); found {
			own := t.samplesWith(status)
			pins = append(pins, Pin{key, o.String(), fmt.Sprintf("%d like %s", len(own), sketch(own[0].result, o.field, o.shown))})
		}
	}
	for _, field := range []struct {
		key string
		of  func(settings.Result) string
	}{
		{"customer", func(r settings.Result) string { return r.Customer }},
		{"total", func(r settings.Result) string { return r.Total }},
		{"refunded", func(r settings.Result) string { return r.Refunded }},
		{"payment_method", func(r settings.Result) string { return r.PaymentMethod }},
	} {
		if worked := t.samplesWith(facts.OK); len(worked) > 0 {
			path := field.of(worked[0].fields)
			if path != "" && !slices.ContainsFunc(worked, func(other sample) bool { return field.of(other.fields) != path }) {
				pins = append(pins, Pin{field.key, scalar(path), fmt.Sprintf("%d like %s", len(worked), sketch(worked[0].result, path, hidden))})
			}
		}
	}
	return pins
}

func (t *tool) samplesWith(status facts.Status) []sample {
	return slices.DeleteFunc(slices.Clone(t.samples), func(s sample) bool { return s.status != status })
}

// outcomeOf finds a test that passes every result with this status, and no other.
func (s *Survey) outcomeOf(t *tool, status facts.Status) (outcome, bool) {
	own := t.samplesWith(status)
	if len(own) == 0 {
		return outcome{}, false
	}
	var candidates, weaker []outcome
	for _, path := range scalarPaths(own[0].result) {
		if status == facts.Failed && path == "" {
			candidates = append(candidates, s.byOpening(t.role, own[0])...)
		}
		switch {
		case all(own, func(one sample) bool { return s.decides(t.role, status, path, one.at(path)) }):
			candidates = append(candidates, s.byValues(t, status, path, own)...)
		// A verifier's plain "success", or a bare id, is its verdict only if the log shows it saying no in the same place.
		case t.role != profile.Verify || status != facts.OK || !slices.ContainsFunc(t.samplesWith(facts.Failed), func(no sample) bool { return no.at(path).Exists() }):
		case own[0].at(path).Kind() == jsondoc.Bool && s.guess(t.role, alone(path, own[0].at(path).Raw())) == facts.OK:
			weaker = append(weaker, s.byValues(t, status, path, own)...)
		case path == "":
			weaker = append(weaker, byShape(own)...)
		}
	}
	for _, o := range append(candidates, weaker...) {
		if all(t.samples, func(one sample) bool { return o.holdsFor(one) == (one.status == status) }) {
			return o, true
		}
	}
	return outcome{}, false
}

func all(samples []sample, holds func(sample) bool) bool {
	return !slices.ContainsFunc(samples, func(s sample) bool { return !holds(s) })
}

// noise is a reason that means nothing. A value that keeps its reading beside it is a verdict by itself.
const noise = "xyzzy plugh"

// decides reports whether a value settles the status whatever else a result says. A refund's
// "success": false doesn't: it may come with a timeout, and pinning it would free money that has gone.
func (s *Survey) decides(role profile.Role, status facts.Status, path string, value jsondoc.Value) bool {
	switch kind := value.Kind(); {
	case kind != jsondoc.Bool && kind != jsondoc.String:
		return false
	case status == facts.OK && role != profile.Verify:
		// Nearly anything reads as success here, so the field must be one that could say otherwise.
		if kind == jsondoc.Bool {
			return value.Bool() && s.guess(role, alone(path, []byte("false"))) != facts.OK
		}
		return role == profile.Refund && strings.HasSuffix(path, "status")
	case path == "":
		return kind == jsondoc.Bool || strings.ContainsRune(textOf(value), ' ') || !strings.ContainsAny(textOf(value), "0123456789@")
	}
	probe, _ := jsondoc.Parse(alone(path, value.Raw())) // just built
	return s.guess(role, probe.With(jsondoc.SetText("reason", noise))) == status
}

// alone is a result with one field.
func alone(path string, value []byte) []byte {
	for _, key := range slices.Backward(strings.FieldsFunc(path, func(r rune) bool { return r == '.' })) {
		value = jsondoc.NewObject(jsondoc.Set(key, value))
	}
	return value
}

// guess reads a made-up result as the rules would read one from a tool with this role.
func (s *Survey) guess(role profile.Role, result []byte) facts.Status {
	name := map[profile.Role]string{profile.Verify: "verify_identity", profile.Refund: "issue_refund", profile.Write: "update_record", profile.Read: "get_record"}[role]
	return s.step(name, string(result)).Status()
}

func (s *Survey) step(name, result string) *facts.Step {
	var t turn.Turn
	t.Messages = []turn.Message{{Role: turn.Assistant, Calls: []turn.Call{{ID: "1", Name: name, Arguments: "{}"}}}, {Role: turn.Tool, CallID: "1", Text: result}}
	return s.reader.Read(&t).Scopes(&turn.Output{})[0].History[0]
}

// byOpening is for a lookup or a verification whose failures all begin "Error".
func (s *Survey) byOpening(role profile.Role, example sample) []outcome {
	opening, _, more := strings.Cut(textOf(example.result), " ")
	if !more || role != profile.Read && role != profile.Verify || !plainWord.MatchString(opening) || s.guess(role, jsondoc.Quote(opening+" "+noise)) != facts.Failed {
		return nil
	}
	return []outcome{{matches: regexp.MustCompile("^" + regexp.QuoteMeta(opening)), shown: opening + " " + hidden}}
}

// byValues lists the values seen at path, as a pattern if some of their words are hidden.
func (s *Survey) byValues(t *tool, status facts.Status, path string, own []sample) []outcome {
	const mostValues = 6
	var values []string
	counts := map[string]int{}
	for _, one := range own {
		value := textOf(one.at(path))
		if one.at(path).Kind() == jsondoc.String {
			value = wording(value, one.arguments, t.name, func(changed string) bool {
				return changed == anyName && strings.HasSuffix(path, "status") || s.guess(t.role, alone(path, jsondoc.Quote(changed))) != status
			})
		}
		if counts[value]++; counts[value] == 1 {
			values = append(values, value)
		}
		if len(values) > mostValues || strings.Trim(value, hidden+" ") == "" {
			return nil
		}
	}
	// A sentence seen once is a sign of others to come. Unlisted, those would count as done, and block an honest retry.
	if t.role == profile.Write && slices.ContainsFunc(values, func(value string) bool { return counts[value] == 1 && strings.Contains(value, " ") }) {
		return nil
	}
	if !strings.Contains(strings.Join(values, ""), hidden) {
		return []outcome{{field: path, equals: values, shown: values[0]}}
	}
	patterns := make([]string, len(values))
	for i, value := range values {
		patterns[i] = strings.ReplaceAll(regexp.QuoteMeta(value), hidden, `\S+`)
	}
	return []outcome{{field: path, matches: anyOf(patterns), shown: values[0]}}
}

var idRuns = regexp.MustCompile(`[a-z]+|[A-Z]+|\d+|.`)

// byShape matches ids such as the log's, and copies none of their letters or digits.
func byShape(own []sample) []outcome {
	const mostShapes = 3
	var shapes []string
	for _, one := range own {
		shape := idRuns.ReplaceAllStringFunc(textOf(one.result), func(run string) string {
			switch first := run[0]; {
			case first >= 'a' && first <= 'z':
				return "[a-z]+"
			case first >= 'A' && first <= 'Z':
				return "[A-Z]+"
			case first >= '0' && first <= '9':
				return fmt.Sprintf(`\d{%d}`, len(run))
			}
			return regexp.QuoteMeta(run)
		})
		if !slices.Contains(shapes, shape) {
			shapes = append(shapes, shape)
		}
		if len(shapes) > mostShapes || !plainID.MatchString(textOf(one.result)) {
			return nil
		}
	}
	return []outcome{{matches: anyOf(shapes)}}
}

var plainID = regexp.MustCompile(`^[\w#-]+$`)

func anyOf(patterns []string) *regexp.Regexp {
	if len(patterns) == 1 {
		return regexp.MustCompile("^" + patterns[0] + "$")
	}
	return regexp.MustCompile("^(?:" + strings.Join(patterns, "|") + ")$")
}
