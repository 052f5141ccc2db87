package recording

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// NewLiveDecoder returns a Decoder for conversations that are still going on. Unlike a log, such
// an entry was written for the gateway, so a context that can't be used is an error.
func NewLiveDecoder() *Decoder {
	d := NewDecoder(Defaults{Now: time.Now()})
	d.live = true
	return d
}

// LastAnswer reads one entry, and returns its last assistant message with what came before it.
// Its agent is empty unless the entry names one.
func (d *Decoder) LastAnswer(text []byte) (*turn.Turn, error) {
	c, err := d.decode(Entry{Text: bytes.TrimSpace(text)})
	if err != nil {
		return nil, err
	}
	for _, t := range slices.Backward(c.Turns) {
		if t.Repair == 0 {
			return &t.Turn, nil
		}
	}
	return nil, errors.New("it has no assistant message to check")
}

// checkReadable refuses an answer that may say more than can be read. The adapters, which take it for history, would pass over that.
func checkReadable(item jsondoc.Value) error {
	if _, role := unwrapMessage(item); cmp.Or(otherRoles[role], turn.Role(role)) != turn.Assistant {
		return nil
	}
	read, err := readMessage(item, "")
	if err != nil || read[0].Text != "" {
		return err
	}
	if member(item, "audio").Exists() || slices.ContainsFunc(slices.Collect(member(item, "parts", "content").Children()), isAudio) {
		return errors.New("is audio with no transcript")
	}
	return nil
}

func isAudio(part jsondoc.Value) bool {
	kind, body := kindOf(part)
	return strings.HasSuffix(kind, "audio") || strings.HasPrefix(spelt(body, "mime_type").Scalar(), "audio/")
}

var storedConversation = regexp.MustCompile(`^conv_[0-9a-f]{32,}$`)

// namesOwnConversation tells the agent's id for a conversation from the Responses API's, whose history OpenAI keeps.
func namesOwnConversation(root jsondoc.Value) bool {
	id := word(root, "conversation")
	return id != "" && has(root, "input") && !storedConversation.MatchString(id)
}
