package endpoint

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	cachedModels = 256
	// A refusal may have been a fluke, and servers are upgraded, so what was given up is tried again.
	quirksLast = 10 * time.Minute
)

// HabitCache keeps what a client has learnt about each model. Callers choose the
// names, so both their number and their size are bounded.
type HabitCache[Q Quirks[Q]] struct {
	models *lru.Cache[modelKey, habits[Q]]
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

// NewHabitCache returns an empty HabitCache, safe for concurrent use.
func NewHabitCache[Q Quirks[Q]]() HabitCache[Q] {
	models, _ := lru.New[modelKey, habits[Q]](cachedModels) // Fails only for a size below 1.
	return HabitCache[Q]{models}
}

func (c HabitCache[Q]) get(key modelKey) habits[Q] {
	known, _ := c.models.Get(key)
	if time.Since(known.learnt) > quirksLast {
		// The room stays, since every answer renews or reduces it.
		return habits[Q]{thinks: known.thinks && known.room > 0, room: known.room}
	}
	return known
}

func (c HabitCache[Q]) put(key modelKey, known habits[Q]) { c.models.Add(key, known) }

// keyOf includes the URL, because Azure names the model there. It leaves out the end user, so that all users share what is learnt.
func keyOf(e Endpoint, model string) modelKey {
	routing := maps.Clone(e.Routing)
	delete(routing, "user")
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q", e.URL, model, routing))
}
