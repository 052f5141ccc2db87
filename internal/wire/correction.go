package wire

import "github.com/backstop-gateway/backstop/internal/jsondoc"

// Correction is a withheld answer, and what the model is told about it.
type Correction struct{ Draft, Note string }

// Messages gives the correction as one more exchange, which every API and chat template takes after any history.
// The agent's message also has the given members.
func (c Correction) Messages(more ...jsondoc.Member) [][]byte {
	return [][]byte{
		jsondoc.NewObject(append(more, jsondoc.SetText("role", "assistant"), jsondoc.SetText("content", c.Draft))...),
		jsondoc.NewObject(jsondoc.SetText("role", "user"), jsondoc.SetText("content", c.Note)),
	}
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
