package messages

import (
	"slices"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

func isThinking(block jsondoc.Value) bool {
	kind := block.Get("type").Text()
	return kind == "thinking" || kind == "redacted_thinking"
}

// losesThinking is true of thinking that was signed under an added note, which would fail the next request.
func (c *completion) losesThinking() bool { return c.instructed && c.thought }

// thinkingFilter takes the thinking out of a message or its events, and leaves all else.
type thinkingFilter struct {
	// dropped is the indexes of the blocks taken out, in order.
	dropped []int
}

func (f *thinkingFilter) message(message jsondoc.Value) []byte {
	var kept [][]byte
	for index, block := range slices.Collect(message.Get("content").Items()) {
		if isThinking(block) {
			f.dropped = append(f.dropped, index)
		} else {
			kept = append(kept, block.Raw())
		}
	}
	return message.With(jsondoc.Set("content", jsondoc.NewArray(kept...)))
}

func (f *thinkingFilter) event(data jsondoc.Value) []byte {
	if message := data.Get("message"); message.Exists() {
		return data.With(jsondoc.Set("message", f.message(message)))
	} else if !data.Get("index").Exists() {
		return data.Raw()
	}
	index := data.Get("index").Int()
	if isThinking(data.Get("content_block")) {
		f.dropped = append(f.dropped, index)
	}
	before, dropped := slices.BinarySearch(f.dropped, index)
	if dropped {
		return nil
	}
	return data.With(jsondoc.SetInt("index", index-before))
}
