package wire

import (
	"cmp"
	"slices"
	"strings"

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

// FullNames maps a short name to the only offered tool that it can mean. Some clients and servers drop a call's namespace.
type FullNames map[string]string

// fullNames returns nil unless a tool has a namespace.
func fullNames(tools []turn.ToolSpec) FullNames {
	if !slices.ContainsFunc(tools, func(tool turn.ToolSpec) bool { return tool.Namespace != "" }) {
		return nil
	}
	full := FullNames{}
	for _, tool := range tools {
		short := ShortName(tool.Namespace, tool.Name)
		if other, taken := full[short]; taken && other != tool.Name {
			full[short] = short
		} else {
			full[short] = tool.Name
		}
	}
	return full
}

// Restore gives back its namespace to each call that has lost it.
func (f FullNames) Restore(calls []turn.Call) {
	for i, call := range calls {
		calls[i].Name = cmp.Or(f[call.Name], call.Name)
	}
}
