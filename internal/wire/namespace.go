package wire

import (
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// FullName is the name that the gateway knows a tool by, such as refunds.create. Two namespaces mean none:
// OpenAI's default one, and the tool's own name, which a tool that was loaded by a search is given.
func FullName(namespace, name string) string {
	if namespace == "" || namespace == "functions" || namespace == name || name == "" {
		return name
	}
	return namespace + "." + name
}

// ShortName is the tool's name within its namespace.
func ShortName(namespace, fullName string) string {
	return strings.TrimPrefix(fullName, namespace+".")
}

// FullNames maps a short name to the offered tools that it can mean. Some clients and servers drop a call's namespace.
type FullNames map[string][]turn.ToolSpec

// FullNamesOf returns nil unless a tool has a namespace. A name that a tool has in full means no other.
func FullNamesOf(tools []turn.ToolSpec) FullNames {
	if !slices.ContainsFunc(tools, func(tool turn.ToolSpec) bool { return tool.Namespace != "" }) {
		return nil
	}
	full := FullNames{}
	for _, tool := range tools {
		short := ShortName(tool.Namespace, tool.Name)
		full[short] = append(full[short], tool)
	}
	for _, tool := range tools {
		delete(full, tool.Name)
	}
	return full
}

// Restore gives back its namespace to each call that can mean only one tool.
func (f FullNames) Restore(calls []turn.Call) {
	for i, call := range calls {
		if meant := f[call.Name]; len(meant) == 1 {
			calls[i].Name = meant[0].Name
		}
	}
}

// restoreEarlier also tells tools apart by their arguments. That is too weak for a new call, which the client has yet to route.
func (f FullNames) restoreEarlier(calls []turn.Call) {
	f.Restore(calls)
	for i, call := range calls {
		if f[call.Name] == nil {
			continue
		}
		args, _ := jsondoc.ParseString(call.Arguments) // broken arguments tell no tools apart
		meant := slices.DeleteFunc(slices.Clone(f[call.Name]), func(tool turn.ToolSpec) bool {
			schema, _ := jsondoc.Parse(tool.Parameters) // a tool with no schema may take anything
			for name := range args.Members() {
				if properties := schema.Get("properties"); properties.Exists() && !properties.Get(name).Exists() {
					return true
				}
			}
			return false
		})
		if len(meant) == 1 {
			calls[i].Name = meant[0].Name
		}
	}
}
