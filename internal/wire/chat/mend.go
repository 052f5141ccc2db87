package chat

import (
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// Mended gives an earlier refusal as content. A safe reply under a schema is one, and outside
// OpenAI a turn with no content is rejected or, as by LiteLLM, dropped.
func (r *request) Mended() []byte {
	if r.format != wire.JSONSchema {
		return nil
	}
	var encoded [][]byte
	mended := false
	for message := range r.root.Get("messages").Items() {
		raw := message.Raw()
		if refusal := message.Get("refusal"); !refusal.Empty() && message.Get("content").Empty() {
			raw, mended = message.With(jsondoc.Set("content", refusal.Raw()), jsondoc.Set("refusal", nil)), true
		}
		encoded = append(encoded, raw)
	}
	if !mended {
		return nil
	}
	return r.root.With(jsondoc.Set("messages", jsondoc.NewArray(encoded...)))
}
