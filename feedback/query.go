package feedback

import "time"

// The size of a page or a sample.
const (
	DefaultLimit = 100
	MaxLimit     = 1000
)

// Filter picks the records that match every field that is set.
type Filter struct {
	Agent        string
	Rule         string
	DecisionID   string
	Conversation string
	Customer     string
	Outcome      Outcome
	Label        Label
	// Order and Status are for actions, as Rule, Outcome and Label are for penalties.
	Order  string
	Status Status
	// Since is the earliest Time, and Until the first that is too late.
	Since, Until time.Time
}

// Query asks for one page of records, in the order in which they were stored.
type Query struct {
	Filter
	// After is Page.Next or a record's Cursor. Empty starts at the beginning.
	After string
	// Limit is DefaultLimit when zero, and is lowered to MaxLimit.
	Limit int
	// NewestFirst reverses the order, so that After leads to older records.
	NewestFirst bool
}

// Page is one page of penalties.
type Page = PageOf[Penalty]

// PageOf is one page of records. It may be short without being the last.
type PageOf[Record any] struct {
	Data []Record `json:"data"`
	// Next is nil on the last page. To wait for more, ask again from the Cursor
	// of the last record.
	Next *string `json:"next"`
}

// Erasure names one conversation, one customer or one record.
type Erasure struct {
	Conversation string
	Customer     string
	// ID is that of a penalty, a fault or an action.
	ID string
}

// Erased counts what an erasure removed.
type Erased struct {
	Penalties int `json:"penalties"`
	Actions   int `json:"actions"`
	Memories  int `json:"memories"`
	Holds     int `json:"holds"`
}
