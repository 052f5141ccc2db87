package wire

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
	Why      string
	approval approval
}

// Gaps collects the first use of each Feature.
type Gaps []Gap

// Add notes a use.
func (g *Gaps) Add(feature Feature, why string) { g.add(Gap{Feature: feature, Why: why}) }

func (g *Gaps) add(use Gap) {
	for _, gap := range *g {
		if gap.Feature == use.Feature && gap.approval == use.approval {
			return
		}
	}
	*g = append(*g, use)
}
