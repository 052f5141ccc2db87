package facts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Handoff returns the call that passes the customer to a person, or why there is none: "" if no offered tool reaches one.
func (b *Toolbox) Handoff(how settings.HandoffCall, reason string) (_ *turn.Call, problem string) {
	tools := b.Offered
	named, why := b.Named(how.Tool)
	if named != nil {
		tools = []*Tool{named}
	} else if how.Tool != "" && len(tools) > 0 {
		problem = fmt.Sprintf("handoff.tool names %s, %s", how.Tool, why)
	}
	for _, tool := range tools {
		var given jsondoc.Value
		if tool == named {
			given = how.Arguments.Fill(reason)
		} else if tool.Role != profile.Handoff || !*cmp.Or(tool.ToPerson, new(!tool.Guessed())) {
			continue // A transfer to another model agent won't do, unless the settings gave that tool its role.
		}
		arguments, lacking := tool.handoffArguments(given, reason)
		if lacking == "" {
			return &turn.Call{Name: tool.Name, Arguments: arguments}, ""
		}
		problem = cmp.Or(problem, fmt.Sprintf("%s needs a valid %q, which the gateway won't invent: set handoff.tool and handoff.arguments in policy.yaml", tool.Name, lacking))
	}
	return nil, problem
}

// handoffArguments adds the other required arguments to those given. It gives up on one that it would have to invent, such as an id or a priority.
func (t *Tool) handoffArguments(given jsondoc.Value, reason string) (_, lacking string) {
	schema, _ := jsondoc.Parse(t.Spec.Parameters) // a tool with no schema takes no arguments
	var arguments []jsondoc.Member
	for name, value := range given.Members() {
		options := slices.Collect(schema.Get("properties").Get(name).Get("enum").Items())
		if options != nil && !slices.ContainsFunc(options, func(option jsondoc.Value) bool { return option.Scalar() == value.Scalar() }) {
			return "", name
		}
		arguments = append(arguments, jsondoc.Set(name, value.Raw()))
	}
	for _, name := range requiredBy(schema) {
		property := schema.Get("properties").Get(name)
		switch options := property.Get("enum").RawItems(); {
		case given.Get(name).Raw() != nil:
		case property.Get("default").Exists():
			arguments = append(arguments, jsondoc.Set(name, property.Get("default").Raw()))
		case property.Get("const").Exists():
			arguments = append(arguments, jsondoc.Set(name, property.Get("const").Raw()))
		case len(options) == 1:
			arguments = append(arguments, jsondoc.Set(name, options[0]))
		case isFreeText(property) && !t.CheckedAsID(name):
			arguments = append(arguments, jsondoc.SetText(name, reason))
		case profile.Takes(property, "null"):
			arguments = append(arguments, jsondoc.SetNull(name))
		case property.Get("type").Scalar() == "boolean":
			arguments = append(arguments, jsondoc.Set(name, []byte("false")))
		default:
			return "", name
		}
	}
	return string(jsondoc.NewObject(arguments...)), ""
}

// isFreeText reports whether a property takes any string. A reference may hide an enum, so it doesn't count.
func isFreeText(property jsondoc.Value) bool {
	if slices.ContainsFunc([]string{"enum", "$ref", "allOf", "oneOf"}, func(key string) bool { return property.Get(key).Exists() }) {
		return false
	}
	if options := property.Get("anyOf"); options.Exists() {
		return slices.ContainsFunc(slices.Collect(options.Items()), isFreeText)
	}
	kind := string(property.Get("type").Raw())
	return kind == "" || strings.Contains(kind, `"string"`)
}
