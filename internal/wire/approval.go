package wire

import (
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// approval is what a request says of asking before a remote MCP call, where the effect depends on the upstream.
type approval int

const (
	approvalRequired approval = iota + 1
	approvalLeftOut
)

// The gateway doesn't write "always" where it was left out, since a provider with no approval step would ignore it and run the tool.
var (
	asksByDefault = []string{"api.openai.com", "openai.azure.com"}
	neverAsks     = []string{"x.ai"}
)

func noteMCPServer(requirement jsondoc.Value, gaps *Gaps) {
	const why = `an MCP server's tools would run before they are checked; set its require_approval to "always"`
	switch {
	case !requirement.Exists():
		gaps.add(Gap{HostedTools, why, approvalLeftOut})
	case requirement.Scalar() == "always":
		gaps.add(Gap{HostedTools, "this provider runs an MCP server's tools with no approval step; call them from the agent", approvalRequired})
	default:
		gaps.Add(HostedTools, why)
	}
}

// OpenAt reports whether the gap is there when the upstream is the given host.
func (g Gap) OpenAt(host string) bool {
	within := func(domain string) bool { return strings.HasSuffix("."+strings.ToLower(host), "."+domain) }
	switch g.approval {
	case approvalRequired:
		return slices.ContainsFunc(neverAsks, within)
	case approvalLeftOut:
		return !slices.ContainsFunc(asksByDefault, within)
	}
	return true
}
