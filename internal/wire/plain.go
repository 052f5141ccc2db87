package wire

import (
	"bytes"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Plain is a response that came in one piece.
type Plain struct {
	Root       jsondoc.Value
	body       []byte
	instructed Instruction
}

// ReadPlain reads what every API's response has in common. It must have outputKey, or
// else be an error, which OpenRouter for one also sends under status 200.
func ReadPlain(body []byte, outputKey string, tools *turn.Toolset, instructed Instruction) (Plain, Content, error) {
	root, err := jsondoc.Parse(body)
	if err != nil {
		return Plain{}, Content{}, err
	}
	if !root.Get(outputKey).Exists() && !root.Get("error").Exists() {
		root.Failf("has no %q", outputKey)
	}
	generations := FailedGenerations(root.Get("error"))
	if cut := WithCheckedError(body, root, tools); !bytes.Equal(cut, body) {
		if root, err = jsondoc.Parse(cut); err != nil {
			return Plain{}, Content{}, err
		}
		body = cut
	}
	return Plain{root, body, instructed}, Content{
		ID:      root.Get("id").Scalar(),
		Model:   root.Get("model").Scalar(),
		Usage:   root.Get("usage").Raw(),
		Outputs: generations,
	}, root.Err()
}

// Original implements part of Completion.
func (p Plain) Original(usage []byte) []byte {
	if usage == nil {
		return p.instructed.Cleared(p.body, false)
	}
	return p.instructed.Cleared(p.Root.With(jsondoc.Set("usage", usage)), false)
}
