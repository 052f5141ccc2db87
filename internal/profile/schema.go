package profile

import (
	"bytes"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// InputsOf returns a document that is shaped like the arguments of a JSON Schema, with each argument's description as its value.
// So a path can be tried on a tool before any call. It is absent if the schema lists no arguments.
func InputsOf(parameters []byte) jsondoc.Value {
	schema, _ := jsondoc.Parse(parameters) // one that doesn't parse lists none
	// A schema may refer to itself.
	budget := 2000
	inputs, _ := jsondoc.Parse(shapeOf(schema, schema, 0, &budget))
	if inputs.Kind() != jsondoc.Object {
		return jsondoc.Value{}
	}
	return inputs
}

func shapeOf(root, schema jsondoc.Value, depth int, budget *int) []byte {
	const deepest = 8
	if *budget--; *budget > 0 && depth < deepest {
		var members []jsondoc.Member
		seen := map[string]bool{}
		for _, option := range optionsOf(root, schema) {
			if items := option.Get("items"); items.Kind() == jsondoc.Object {
				return jsondoc.NewArray(shapeOf(root, items, depth+1, budget))
			}
			for property := range option.Get("properties").Children() {
				if !seen[property.Name()] {
					seen[property.Name()] = true
					members = append(members, jsondoc.Set(property.Name(), shapeOf(root, property, depth+1, budget)))
				}
			}
		}
		if members != nil {
			return jsondoc.NewObject(members...)
		}
	}
	return jsondoc.Quote(schema.Get("description").Scalar())
}

// optionsOf returns a schema and its alternatives, with references followed.
func optionsOf(root, schema jsondoc.Value) []jsondoc.Value {
	options := []jsondoc.Value{schema}
	for _, key := range []string{"anyOf", "oneOf", "allOf"} {
		options = slices.AppendSeq(options, schema.Get(key).Children())
	}
	for i, option := range options {
		if ref, ok := strings.CutPrefix(option.Get("$ref").Scalar(), "#/"); ok {
			options[i] = root
			for key := range strings.SplitSeq(ref, "/") {
				options[i] = options[i].Get(key)
			}
		}
	}
	return options
}

// Takes reports whether a JSON Schema allows a value of the given JSON type.
func Takes(schema jsondoc.Value, kind string) bool {
	for option := range schema.Get("anyOf").Children() {
		if Takes(option, kind) {
			return true
		}
	}
	return bytes.Contains(schema.Get("type").Raw(), jsondoc.Quote(kind)) || kind == "null" && string(schema.Get("nullable").Raw()) == "true"
}
