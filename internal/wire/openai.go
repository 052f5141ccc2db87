package wire

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// OpenAIError words a problem in the shape that all of OpenAI's APIs share.
func OpenAIError(problem Problem) []byte {
	kind := "invalid_request_error"
	if problem.Status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return jsondoc.NewObject(jsondoc.Set("error", jsondoc.NewObject(
		jsondoc.SetText("message", problem.Message),
		jsondoc.SetText("type", kind),
		jsondoc.SetNull("param"),
		jsondoc.SetText("code", problem.Code),
	)))
}

// Format is the form of output that a request asks for, in OpenAI's words.
type Format string

// The formats other than plain text.
const (
	JSONObject Format = "json_object"
	JSONSchema Format = "json_schema"
)

// Structured reports whether the client will parse the reply's text as JSON.
func (f Format) Structured() bool { return f == JSONObject || f == JSONSchema }

// Fit returns a reply's text as a client that asked for f can take it. Prose
// would make the SDKs' parsers throw, so under a schema it goes as a refusal.
func (f Format) Fit(text string, prose bool) (fitted string, refusal bool) {
	if prose && f == JSONObject && text != "" {
		return string(jsondoc.NewObject(jsondoc.SetText("message", text))), false
	}
	return text, prose && f == JSONSchema && text != ""
}

// ReadRole reads a message's role.
func ReadRole(message jsondoc.Value) turn.Role {
	switch role := message.Get("role").Text(); role {
	case "developer":
		return turn.System
	case "function":
		return turn.Tool
	case "":
		message.Failf(`has no "role"`)
		return ""
	default:
		return turn.Role(role)
	}
}

// NoteHostedTool adds a gap for a tool that the upstream would run itself, before the gateway saw the call.
func NoteHostedTool(tool jsondoc.Value, gaps *Gaps) {
	const unapproved = `an MCP server's tools would run before they are checked; set its require_approval to "always"`
	switch kind := tool.Get("type").Text(); {
	case slices.Contains(clientTools, kind), kind == "shell" && !strings.HasPrefix(tool.Get("environment").Get("type").Text(), "container"):
	// These only read.
	case strings.Contains(kind, "search"), kind == "clock", kind == "video_read":
	// The gateway doesn't write "always" where it was left out, since a provider with no approval step would ignore it and run the tool.
	case kind == "mcp" && !tool.Get("require_approval").Exists():
		gaps.add(Gap{Feature: HostedTools, Why: unapproved, domains: []string{"api.openai.com", "openai.azure.com"}, except: true})
	case kind == "mcp" && tool.Get("require_approval").Scalar() == "always":
		gaps.add(Gap{Feature: HostedTools, Why: "this provider runs an MCP server's tools with no approval step; call them from the agent", domains: []string{"x.ai"}})
	case kind == "mcp":
		gaps.Add(HostedTools, unapproved)
	default:
		gaps.Add(HostedTools, fmt.Sprintf("the %.40q tool would act before it is checked", kind))
	}
}

var clientTools = []string{"", "function", "custom", "namespace", "computer", "computer_use_preview", "local_shell", "apply_patch"}
