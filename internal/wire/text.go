package wire

import (
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// AppendText encodes content with a paragraph added. Every API writes a system
// prompt as a string or as a list of text parts.
func AppendText(content jsondoc.Value, paragraph string) []byte {
	switch {
	case content.Kind() == jsondoc.Array:
		part := jsondoc.NewObject(jsondoc.SetText("type", "text"), jsondoc.SetText("text", paragraph))
		return jsondoc.NewArray(append(content.RawItems(), part)...)
	case content.Empty():
		return jsondoc.Quote(paragraph)
	}
	return jsondoc.Quote(content.Scalar() + "\n\n" + paragraph)
}

// ArgumentText returns a call's arguments, which some servers send as an object and not as a string.
func ArgumentText(arguments jsondoc.Value) string {
	if arguments.Kind() == jsondoc.String || !arguments.Exists() {
		return arguments.Text()
	}
	return string(arguments.Raw())
}

// HistoryText keeps the text of an earlier message, and passes over images and the like.
func HistoryText(content jsondoc.Value) string { return ReadMessage("", content).Text }

// HistoryMedia returns what HistoryText passes over.
func HistoryMedia(content jsondoc.Value) turn.Media { return ReadMessage("", content).Media }

// ReadMessage reads an earlier message's content.
func ReadMessage(role turn.Role, content jsondoc.Value) turn.Message {
	// Some servers take a tool's result as a bare JSON value.
	if content.Kind() != jsondoc.Array {
		return turn.Message{Role: role, Text: ArgumentText(content)}
	}
	var texts []string
	var media turn.Media
	for part := range content.Items() {
		if part.Kind() != jsondoc.Object || part.Get("type").Kind() != jsondoc.String {
			return turn.Message{Role: role, Text: string(content.Raw())}
		}
		texts = append(texts, part.Get("text").Scalar(), part.Get("refusal").Scalar(), part.Get("transcript").Scalar())
		if source := part.Get("source"); source.Kind() == jsondoc.Object && source.Get("type").Scalar() == "text" {
			texts = append(texts, source.Get("data").Scalar()) // Anthropic's plain-text document
		}
		switch part.Get("type").Text() {
		case "image", "image_url", "input_image":
			media |= turn.Image
		case "input_audio", "audio_url":
			if part.Get("transcript").Empty() {
				media |= turn.Audio
			}
		case "file", "input_file", "document", "video_url":
			media |= turn.File
		}
	}
	return turn.Message{Role: role, Text: turn.JoinText(texts...), Media: media}
}

// Compacts reports whether a block of Anthropic's stands for earlier turns. One with no summary failed, and replaced nothing.
func Compacts(block jsondoc.Value) bool {
	return block.Kind() == jsondoc.Object && block.Get("type").Scalar() == "compaction" &&
		(block.Get("content").Exists() || !block.Get("encrypted_content").Empty())
}
