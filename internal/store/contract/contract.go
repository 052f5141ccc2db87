// Package contract is what the embedded store and Redis each provide: an
// ordered, indexed log, a few expiring values and a ledger. Paging, ranking and
// retention are written once on top of it, in package store.
package contract

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/backstop-gateway/backstop/feedback"
)

// Schema is the version of the stores' layout. Version 2 added the ledger. Since version 3,
// there is a log of actions, every summary has its brief, and a store says how long it still has counts of version 1.
const Schema = 3

// ErrNewerSchema reports a store that this build could damage by writing to it.
var ErrNewerSchema = errors.New("the store was written by a newer Backstop: upgrade this one")

// CheckSchema accepts a stored schema version that this build understands, and reports whether it needs migrating.
func CheckSchema(stored string) (older bool, _ error) {
	version, err := strconv.Atoi(stored)
	if err != nil {
		return false, fmt.Errorf("the store's schema version %q is not a number", stored)
	}
	if version > Schema {
		return false, fmt.Errorf("%w (it has schema %d, and this one knows %d)", ErrNewerSchema, version, Schema)
	}
	return version < Schema, nil
}

// Log keeps records in the order in which they arrived.
type Log interface {
	// Add stores the records whose ids are new, durably.
	Add(ctx context.Context, records []Record) error
	// Scan reads summaries from one index, at a cost set by the span's limit.
	Scan(ctx context.Context, span Span) ([]Summary, error)
	// Find returns feedback.ErrNotFound for an unknown id.
	Find(ctx context.Context, id string) (Summary, error)
	// Load fetches the summaries' records, leaving out any removed meanwhile.
	Load(ctx context.Context, summaries []Summary) ([]Record, error)
	// Label returns feedback.ErrNotFound for a summary removed meanwhile.
	Label(ctx context.Context, summary Summary, label feedback.Label) error
	// Amend stores the summaries' briefs, leaving out any removed meanwhile.
	Amend(ctx context.Context, summaries []Summary) error
	Remove(ctx context.Context, summaries []Summary) error
	// Before returns summaries whose Time is earlier than cutoff, oldest first.
	Before(ctx context.Context, cutoff time.Time, limit int) ([]Summary, error)
	Count(ctx context.Context) (int, error)
	// Revisions maps the agents whose records changed last to a number that
	// differs after every change.
	Revisions(ctx context.Context, limit int) (map[string]uint64, error)
}

// Span is a range of one index.
type Span struct {
	Term Term
	// After is the position to start past. Zero starts at the end that comes first.
	After       uint64
	Limit       int
	NewestFirst bool
}

// Values keeps data that expires.
type Values interface {
	Put(ctx context.Context, key Term, value Value) error
	Fetch(ctx context.Context, key Term) (data []byte, found bool, err error)
	// Forget removes an owner's values and counts them.
	Forget(ctx context.Context, owner Term) (int, error)
	// Update replaces a value atomically, across processes too.
	Update(ctx context.Context, key Term, change Updater) error
	// Extend adds to a list atomically, and returns the index of the first new item. A list
	// expires and is forgotten whole, by any owner that it has had, and has a key that no other value has.
	Extend(ctx context.Context, key Term, extension Extension) (at int, extended bool, err error)
	// Items returns the first n items of a list, or as many as it has. n is positive.
	Items(ctx context.Context, key Term, n int) ([][]byte, error)
}

// Extension adds items to a list whose length is from Least to Most, and renews the list.
type Extension struct {
	Items       [][]byte
	Least, Most int
	TTL         time.Duration
	Owners      []Term
}

// Value is data with a lifetime.
type Value struct {
	Data []byte
	TTL  time.Duration
	// Owners are the conversation and the customer whose erasure removes the value.
	Owners []Term
}

// Updater computes a value from the current data, which is nil when there is
// none. Returning nil leaves it alone, and a value without data deletes it. An
// Updater may be called several times; the last call is the one that counted.
type Updater func(current []byte) (*Value, error)

// Backend is a whole store.
type Backend interface {
	Log
	Values
	Ledger
	// Sweep reclaims the space of expired values.
	Sweep(ctx context.Context) error
	Ping(ctx context.Context) error
	// Outdated reports whether the store has an older schema than Schema.
	Outdated(ctx context.Context) (bool, error)
	// MarkCurrent records that the store has been migrated, which also keeps older releases out.
	MarkCurrent(ctx context.Context) error
	// LastExpiry returns when the last of the values that begin with start expires, or a time
	// that has passed if there are none. It visits every value, so it is only for a migration.
	LastExpiry(ctx context.Context, start *regexp.Regexp) (time.Time, error)
}
