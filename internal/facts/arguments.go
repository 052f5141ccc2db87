package facts

import (
	"fmt"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/turn"
)

func parseArguments(call turn.Call) (args jsondoc.Value, malformed string) {
	text := call.Arguments
	if strings.TrimSpace(call.Arguments) == "" && !call.Freeform {
		text = "{}"
	}
	args, err := jsondoc.ParseString(text)
	switch {
	case call.Freeform && args.Kind() != jsondoc.Object:
		return jsondoc.NewString(call.Arguments), ""
	case err != nil:
		return args, err.Error()
	case args.Kind() == jsondoc.Null:
		return parseArguments(turn.Call{})
	case args.Kind() != jsondoc.Object:
		return jsondoc.Value{}, "they are " + args.Kind().String() + ", not an object"
	}
	// Models sometimes pack several calls into this made-up one, and some frameworks unpack it.
	if call.Name == "multi_tool_use.parallel" {
		return args, "they hold other calls"
	}
	return args, ambiguity(args)
}

// ambiguity finds what tools would read in different ways. Go's decoder, for one,
// takes {"amount": 10, "Amount": 9999} as 9999.
func ambiguity(value jsondoc.Value) string {
	switch value.Kind() {
	case jsondoc.Number:
		const longestNumber, longestExponent = 100, 3
		if _, exponent, _ := strings.Cut(strings.ToLower(value.Scalar()), "e"); len(value.Raw()) > longestNumber || len(exponent) > longestExponent {
			return "a number is too large or too small for tools to agree on"
		}
	case jsondoc.Object:
		seen := map[string]string{}
		for name := range value.Members() {
			folded := strings.ToLower(strings.ToUpper(name))
			if first, repeated := seen[folded]; repeated {
				return fmt.Sprintf("the keys %.40q and %.40q differ only in case", first, name)
			}
			seen[folded] = name
		}
	}
	for child := range value.Children() {
		if problem := ambiguity(child); problem != "" {
			return problem
		}
	}
	return ""
}

// Repeated reports whether an earlier call of the same completion is the same, apart from ids that the agent makes up.
func (s *Scope) Repeated() bool {
	return slices.ContainsFunc(s.History[s.before(s.History):], func(earlier *Step) bool { return earlier.essence() == s.Call.essence() })
}

func (s *Step) essence() string {
	if s.essential == "" {
		call := turn.Call{Name: names.Snake(s.Name), Arguments: s.Arguments}
		if s.Args().Kind() == jsondoc.Object {
			var members []jsondoc.Member
			for key, value := range jsonpath.Children(s.Args()) {
				if value.Exists() && !s.Tool.NewIDs.Covers(key) {
					members = append(members, jsondoc.Set(key, value.Raw()))
				}
			}
			call.Arguments = string(jsondoc.NewObject(members...))
		}
		s.essential = call.Key()
	}
	return s.essential
}
