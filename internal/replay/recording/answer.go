package recording

import (
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// IsModels reports whether the model wrote an item of a MessageList.
func IsModels(item jsondoc.Value) bool {
	read, _ := readMessage(item, "") // an item that can't be read is told by its type or role alone
	return fromModel(item) || len(read) > 0 && read[0].Role == turn.Assistant
}

// ReadWords returns the text of one of the model's messages, and whether it holds audio.
// Unlike an adapter that reads it as history, it fails on a part that it doesn't know.
func ReadWords(item jsondoc.Value) (text string, spoken bool, err error) {
	read, err := readMessage(item, "")
	if err != nil {
		return "", false, err
	}
	parts := slices.Collect(member(item, "parts", "content").Children())
	return read[0].Text, member(item, "audio").Exists() || slices.ContainsFunc(parts, isAudio), nil
}

func isAudio(part jsondoc.Value) bool {
	kind, body := kindOf(part)
	return strings.HasSuffix(kind, "audio") || strings.HasPrefix(spelt(body, "mime_type").Scalar(), "audio/")
}
