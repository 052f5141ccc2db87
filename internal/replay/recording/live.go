package recording

import (
	"bytes"
	"errors"
	"slices"
	"time"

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
