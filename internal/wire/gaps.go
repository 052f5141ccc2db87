package wire

import (
	"slices"
	"strings"
)

// Feature is something that the gateway can't check. It is refused unless --allow-unchecked names it.
type Feature string

// The features.
const (
	Background    Feature = "background"
	Batches       Feature = "batches"
	Conversations Feature = "conversations"
	HostedTools   Feature = "hosted_tools"
	StoredPrompts Feature = "stored_prompts"
	UnknownOutput Feature = "unknown_output"
	WebSocket     Feature = "websocket"
)

// Features lists them all.
var Features = []Feature{Background, Batches, Conversations, HostedTools, StoredPrompts, UnknownOutput, WebSocket}

// Gap is one use of a Feature.
type Gap struct {
	Feature Feature
	// Why never quotes a model's output.
	Why string
	// domains is set for a gap that depends on the upstream. It is open at those alone or, if except is set, at all others.
	domains []string
	except  bool
}

// OpenAt reports whether the gap is there when the upstream is the given host.
func (g Gap) OpenAt(host string) bool {
	within := func(domain string) bool { return strings.HasSuffix("."+strings.ToLower(host), "."+domain) }
	return g.domains == nil || slices.ContainsFunc(g.domains, within) != g.except
}

// Gaps collects the first use of each Feature.
type Gaps []Gap

// Add notes a use.
func (g *Gaps) Add(feature Feature, why string) { g.add(Gap{Feature: feature, Why: why}) }

func (g *Gaps) add(use Gap) {
	if !slices.ContainsFunc(*g, func(gap Gap) bool { return gap.Feature == use.Feature && slices.Equal(gap.domains, use.domains) }) {
		*g = append(*g, use)
	}
}
