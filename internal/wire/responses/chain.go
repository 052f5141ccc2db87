package responses

import (
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// A replacement has ids of the gateway's own. The upstream has never heard of
// them, and the client never learns the ids of the blocked original.
const (
	ownResponse = "resp_backstop_"
	ownMessage  = "msg_backstop_"
	ownCall     = "fc_backstop_"
)

func (r *request) PreviousID() string      { return r.previousID }
func (r *request) Stored() bool            { return r.stored }
func (*request) OwnID(token string) string { return ownResponse + token }
func (*request) IsOwnID(id string) bool    { return strings.HasPrefix(id, ownResponse) }

// Continuation goes back to the last response that the upstream has, and repeats all that followed it.
func (r *request) Continuation(reply turn.Output) []byte {
	items := r.inputItems()
	if reply.Text != "" {
		items = append(items, wire.PlainMessage("assistant", reply.Text))
	}
	for _, call := range reply.Calls {
		items = append(items, encodeCall(r.addressed(call), "", ""))
	}
	return jsondoc.NewObject(
		jsondoc.Set("previous_response_id", r.root.Get("previous_response_id").Raw()),
		jsondoc.Set("input", jsondoc.NewArray(items...)),
	)
}

func (r *request) Rerouted(continuation []byte, sentAs func(id string) string) []byte {
	items, changed := r.inputItems(), continuation != nil
	if input := r.root.Get("input"); input.Kind() == jsondoc.Array {
		items = nil
		// The upstream rejects reasoning without the item that followed it, so the two go together.
		reasoning := 0
		for item := range input.Items() {
			if plain := withoutOwnID(item, sentAs); plain != nil {
				items, changed = append(items[:len(items)-reasoning], plain), true
			} else {
				items = append(items, item.Raw())
			}
			if reasoning++; !strings.HasPrefix(item.Get("id").Scalar(), "rs_") {
				reasoning = 0
			}
		}
	}
	if !changed {
		return nil
	}
	earlier := r.root
	if continuation != nil {
		earlier, _ = jsondoc.Parse(continuation) // Continuation wrote it
		items = append(earlier.Get("input").RawItems(), items...)
	}
	return r.root.With(jsondoc.Set("previous_response_id", earlier.Get("previous_response_id").Raw()), jsondoc.Set("input", jsondoc.NewArray(items...)))
}

// withoutOwnID returns nil for an item that can go upstream as it is.
func withoutOwnID(item jsondoc.Value, sentAs func(id string) string) []byte {
	id := item.Get("id").Scalar()
	switch isReference := itemKind(item) == "item_reference"; {
	case isReference && strings.HasPrefix(id, "msg_"):
		if text := sentAs(strings.Replace(id, ownMessage, ownResponse, 1)); text != "" {
			return wire.PlainMessage("assistant", text)
		}
	case isReference:
	case strings.HasPrefix(id, ownMessage):
		return wire.PlainMessage("assistant", wire.HistoryText(item.Get("content")))
	case strings.HasPrefix(id, ownCall):
		return item.With(jsondoc.Set("id", nil))
	}
	return nil
}

func (r *request) inputItems() [][]byte {
	if input := r.root.Get("input"); input.Kind() == jsondoc.String {
		return [][]byte{wire.PlainMessage("user", input.Text())}
	}
	return r.root.Get("input").RawItems()
}
