package history

import (
	"context"
	"encoding/json"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// transcriptRef says where a response's history is in a transcript. A transcript is a list in the store that has each of a
// conversation's messages once. It only grows, and each turn renews all of it, so any history takes two reads.
type transcriptRef struct {
	ID string `json:"id"`
	// Length and Sum are the transcript's length and checksum when this response was stored.
	Length int    `json:"length"`
	Sum    uint32 `json:"sum"`
	// Spans are the ranges of the transcript that make up the history.
	Spans []span `json:"spans"`
	// Owner is a digest of the conversation's id and its customer, if either was known.
	Owner string `json:"owner,omitempty"`

	// items is what open read.
	items [][]byte
}

// span is a first index, and the one after the last.
type span [2]int

var errDamaged = errors.New("a response's place in its transcript is damaged")

func checksum(items [][]byte) (sum uint32) {
	for _, item := range items {
		sum = crc32.Update(sum, crc32.IEEETable, item)
	}
	return sum
}

// open reads the transcript. It counts as not found if it has been erased, or has lost turns in a failover.
func (r *transcriptRef) open(ctx context.Context, kept *store.Store) (found bool, err error) {
	r.items, err = kept.Items(ctx, r.ID, r.Length)
	return err == nil && len(r.items) == r.Length && checksum(r.items) == r.Sum, err
}

func (r *transcriptRef) messages() (messages []turn.Message, _ error) {
	for _, s := range r.Spans {
		if s[0] < 0 || s[0] > s[1] || s[1] > len(r.items) {
			return nil, errDamaged
		}
		for _, item := range r.items[s[0]:s[1]] {
			var stored storedMessage
			if err := json.Unmarshal(item, &stored); err != nil {
				return nil, err
			}
			messages = append(messages, stored.message())
		}
	}
	return messages, nil
}

// locate finds the history's items in a transcript, and lists those that it lacks as if they followed it.
func locate(history, transcript [][]byte) (spans []span, fresh [][]byte) {
	known := make(map[string]int, len(transcript))
	for i, item := range slices.Backward(transcript) {
		known[string(item)] = i
	}
	next := 0
	for _, item := range history {
		at, found := known[string(item)]
		switch {
		case next < len(transcript) && slices.Equal(transcript[next], item):
			at = next
		case !found:
			at, fresh = len(transcript)+len(fresh), append(fresh, item)
		}
		if last := len(spans) - 1; last >= 0 && at == next {
			spans[last][1]++
		} else {
			spans = append(spans, span{at, at + 1})
		}
		next = at + 1
	}
	return spans, fresh
}

func size(items [][]byte) (bytes int) {
	for _, item := range items {
		bytes += len(item)
	}
	return bytes
}

// transcribe stores the messages that the earlier response's transcript lacks, or all of them in the new one under value's key.
// earlier may be nil. It returns nil for a history that is too long to keep.
func transcribe(ctx context.Context, kept *store.Store, value store.Value, messages []turn.Message, earlier *transcriptRef) (*transcriptRef, error) {
	var history [][]byte
	for _, message := range masked(messages) {
		item, err := json.Marshal(message)
		if err != nil {
			return nil, err
		}
		history = append(history, item)
	}
	if size(history) > maxBytes {
		return nil, nil
	}
	if earlier != nil {
		if extended, err := earlier.extend(ctx, kept, value, history); extended != nil || err != nil {
			return extended, err
		}
	}
	return (&transcriptRef{ID: value.Key}).extend(ctx, kept, value, history)
}

// extend adds the history's new messages to the transcript. It returns nil if the history needs a transcript of its own.
//
// A second branch from one response may be another customer's, whose words must be erasable separately. So it shares
// the transcript only if it has the same owner, and only while that leaves little for a reader to skip.
func (r *transcriptRef) extend(ctx context.Context, kept *store.Store, value store.Value, history [][]byte) (*transcriptRef, error) {
	next := &transcriptRef{ID: r.ID}
	if value.Conversation != "" || value.Customer != "" {
		next.Owner = key("", value.Conversation, value.Customer)[1:17]
	}
	most := r.Length
	if next.Owner != "" && next.Owner == r.Owner {
		most = max(most, 3*len(history))
	}
	spans, fresh := locate(history, r.items)
	if size(r.items)+size(fresh) > 2*maxBytes {
		return nil, nil
	}
	value.Key = r.ID
	at, extended, err := kept.Extend(ctx, value, fresh, r.Length, most)
	if !extended {
		return nil, err
	}
	items := slices.Concat(r.items, fresh)
	if at > r.Length {
		// Other branches' messages came between.
		if items, err = kept.Items(ctx, r.ID, at+len(fresh)); err != nil {
			return nil, err
		} else if spans, fresh = locate(history, items); len(fresh) > 0 {
			return nil, nil
		}
	}
	next.Length, next.Sum, next.Spans = len(items), checksum(items), spans
	return next, nil
}
