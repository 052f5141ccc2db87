package endpoint

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	rememberedModels = 256
	// A refusal may have been a fluke, and servers are upgraded, so what was given up is tried again.
	quirksLast = 10 * time.Minute
)

// Memory holds what a client has learnt about each model. Callers choose the
// names, so both their number and their size are bounded.
type Memory[Q Quirks[Q]] struct {
	cache *lru.Cache[modelKey, habits[Q]]
}

type modelKey [sha256.Size]byte

type habits[Q comparable] struct {
	quirks Q
	thinks bool
	// learnt is when the two above last changed.
	learnt time.Time
	room   int
}

func (h habits[Q]) updated(quirks Q, thinks bool, room int) habits[Q] {
	if quirks != h.quirks || thinks != h.thinks {
		h.quirks, h.thinks, h.learnt = quirks, thinks, time.Now()
	}
	h.room = room
	return h
}

// NewMemory returns an empty Memory, safe for concurrent use.
func NewMemory[Q Quirks[Q]]() Memory[Q] {
	cache, _ := lru.New[modelKey, habits[Q]](rememberedModels) // Fails only for a size below 1.
	return Memory[Q]{cache}
}

func (m Memory[Q]) recall(key modelKey) habits[Q] {
	known, _ := m.cache.Get(key)
	if time.Since(known.learnt) > quirksLast {
		// The room stays, since every answer renews or reduces it.
		return habits[Q]{thinks: known.thinks && known.room > 0, room: known.room}
	}
	return known
}

func (m Memory[Q]) remember(key modelKey, known habits[Q]) { m.cache.Add(key, known) }

// The URL counts because Azure names the model there. The end user doesn't, or each would start from nothing.
func memoryKey(e Endpoint, model string) modelKey {
	routing := maps.Clone(e.Routing)
	delete(routing, "user")
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q", e.URL, model, routing))
}
