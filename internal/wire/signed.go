package wire

import (
	"regexp"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// LiteLLM carries Anthropic's thinking in OpenAI's APIs: as thinking_blocks, or as a list of them in encrypted_content.
var signedThinking = regexp.MustCompile(`"thinking_blocks"\s*:\s*\[\s*\{|"encrypted_content"\s*:\s*"\[\s*\{`)

// HasSignedThinking reports whether JSON, or a stream of it, holds such thinking. It is signed together with
// all that came before it, so a history that has some can't be given another system prompt.
func HasSignedThinking(text []byte) bool { return signedThinking.Match(text) }

// Instruction is set once a request has gone with an added note. Each completion keeps a copy from when it was asked for.
type Instruction bool

// Taints reports whether an answer, or an event of one, has thinking that was signed under the note.
func (given Instruction) Taints(answer []byte) bool { return bool(given) && HasSignedThinking(answer) }

// Cleared returns an answer without such thinking, which would fail the next request.
func (given Instruction) Cleared(body []byte, streamed bool) []byte {
	if !given.Taints(body) {
		return body
	} else if streamed {
		return EditEvents(body, unsigned)
	}
	root, _ := jsondoc.Parse(body) // read before
	return unsigned(root)
}

func unsigned(value jsondoc.Value) []byte {
	if !HasSignedThinking(value.Raw()) {
		return value.Raw()
	}
	return EditChildren(value, func(child jsondoc.Value) []byte {
		if name := child.Name(); name == "thinking_blocks" || name == "encrypted_content" {
			return nil
		}
		return unsigned(child)
	})
}
