package wire

import (
	"bytes"
	"slices"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// EditChildren returns an array or object with each child replaced by what edit makes of it. Nil drops
// the child. If nothing changes, it returns the value as it was written.
func EditChildren(value jsondoc.Value, edit func(child jsondoc.Value) []byte) []byte {
	var items [][]byte
	var members []jsondoc.Member
	at := 0
	for child := range value.Children() {
		switch edited := edit(child); {
		case bytes.Equal(edited, child.Raw()):
		case value.Kind() == jsondoc.Object:
			members = append(members, jsondoc.Set(child.Name(), edited))
		case items == nil:
			items = value.RawItems()
			fallthrough
		default:
			items[at] = edited
		}
		at++
	}
	if items != nil {
		return jsondoc.NewArray(slices.DeleteFunc(items, func(item []byte) bool { return item == nil })...)
	} else if members != nil {
		return value.With(members...)
	}
	return value.Raw()
}

// EditMessages returns a request's body with each of its messages edited, or nil if none changes.
func EditMessages(root jsondoc.Value, edit func(message jsondoc.Value) []byte) []byte {
	if edited := EditChildren(root.Get("messages"), edit); !bytes.Equal(edited, root.Get("messages").Raw()) {
		return root.With(jsondoc.Set("messages", edited))
	}
	return nil
}

// Correction is a withheld answer, and what the model is told about it.
type Correction struct{ Draft, Note string }

// Messages gives the correction as one more exchange, which every API and chat template takes after any history.
// The agent's message also has the given members.
func (c Correction) Messages(more ...jsondoc.Member) [][]byte {
	return [][]byte{PlainMessage("assistant", c.Draft, more...), PlainMessage("user", c.Note)}
}

// PlainMessage encodes a message of text alone, which every API writes the same way.
func PlainMessage(role, text string, more ...jsondoc.Member) []byte {
	return jsondoc.NewObject(append(more, jsondoc.SetText("role", role), jsondoc.SetText("content", text))...)
}

// Extended returns a request with items at the end of its messages. That is r's own body, root, with any lessons that it can take.
func Extended(r Request, root jsondoc.Value, lessons string, items [][]byte) []byte {
	if lessons != "" {
		if instructed := r.Instructed(lessons); instructed != nil {
			root, _ = jsondoc.Parse(instructed) // just built
		}
	}
	return root.With(jsondoc.Set("messages", jsondoc.NewArray(append(root.Get("messages").RawItems(), items...)...)))
}
