package facts

import (
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

var (
	readerWords  = setOf("customer user client caller requester")
	commentWords = setOf("comment comments reply response message")
	proseWords   = union(textWords, setOf("comments note"))
)

// addresses reports whether an argument's name says that the customer reads it.
func (v voice) addresses(key string) bool {
	words := strings.Split(key, "_")
	last := len(words) - 1
	if last >= 2 && (words[last-1] == "to" || words[last-1] == "for") && readerWords.has(words[last]) {
		return proseWords.hasAny(words)
	}
	return proseWords.has(words[last]) && !unseenWords.hasAny(words) && (words[0] == "public" || v == comments && commentWords.hasAny(words))
}

// commentsIn finds the customer's part of a call that does more than speak, however deep it lies.
func (v voice) commentsIn(holder jsondoc.Value) (found []jsondoc.Value) {
	if inner := holder.Text(); holder.Kind() == jsondoc.String && strings.HasPrefix(inner, "{") {
		holder, _ = jsondoc.Parse([]byte(inner)) // other text holds no comment
	}
	public, internal := holder.Get("public").Scalar() == "true" || holder.Get("public").Bool(), isNote(holder, true)
	for key, value := range children(holder) {
		switch {
		// Zendesk's own shape, which is public unless it says otherwise.
		case key == "comment" && (value.Get("body").Exists() || value.Get("html_body").Exists()),
			v.addresses(key), public && proseWords.has(lastWord(key)):
			if !isNote(value, true) && (!internal || strings.HasPrefix(key, "public")) {
				found = append(found, slices.DeleteFunc(itemsOrSelf(value), func(item jsondoc.Value) bool { return isNote(item, true) })...)
			}
		case !unseenWords.hasAny(strings.Split(key, "_")):
			found = append(found, v.commentsIn(value)...)
		}
	}
	return found
}

func itemsOrSelf(value jsondoc.Value) []jsondoc.Value {
	if value.Kind() == jsondoc.Array {
		return slices.Collect(value.Items())
	}
	return []jsondoc.Value{value}
}

// isNote recognises a help desk's internal note. Anywhere else, a private message is one for the customer alone.
func isNote(holder jsondoc.Value, atDesk bool) bool {
	for key, value := range fields(holder) {
		switch word, is := lastWord(key), strings.Trim(string(value.Raw()), `"`); {
		case word == "public" && is == "false", word == "internal" && is == "true", word == "private" && is == "true" && atDesk,
			key == "message_type" && is == "note":
			return true
		}
	}
	return false
}
