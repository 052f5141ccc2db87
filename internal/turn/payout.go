package turn

import (
	"time"

	"github.com/shopspring/decimal"
)

// Ledger is the pay-outs that were delivered in any chat, on a completion's orders and to its customer.
type Ledger struct {
	// ByOrder is keyed by an order's id, in normal form.
	ByOrder map[string][]Payout
	// ByCustomer covers the last Day.
	ByCustomer []Payout
}

// Day is how long a pay-out counts against its customer's cap, and can be repeated by mistake.
const Day = 24 * time.Hour

// Payout is what the ledger notes of a pay-out. It holds nothing personal, so that an order stays paid when its customer is erased.
type Payout struct {
	// Action is the id of the action's record, which is the same in each of the pay-out's accounts.
	Action string    `json:"action"`
	At     time.Time `json:"at"`
	// Call and Request are digests of the call, and of the request that it answered.
	Call    string `json:"call"`
	Request string `json:"request"`
	// Amount is nil for a pay-out that has none.
	Amount   *decimal.Decimal `json:"amount,omitempty"`
	Currency string           `json:"currency,omitempty"`
	Likeness
	// Elsewhere is what the shop was known to have refunded on the order without the gateway.
	Elsewhere decimal.Decimal `json:"elsewhere"`
	// OnOrder is false for a credit to the customer's account.
	OnOrder bool `json:"on_order,omitempty"`
	// Indirect is set under an id that other orders may share, such as a payment's, if the call didn't use that id.
	Indirect bool `json:"indirect,omitempty"`
	// InHistory is set when the turn's own messages show the call.
	InHistory bool `json:"-"`
}

// Likeness is what tells a repeat from another refund, such as one of another item at the same price.
type Likeness struct {
	OfRest bool `json:"of_rest,omitempty"`
	// Size is empty if it is unknown.
	Size  string          `json:"size,omitempty"`
	Items map[string]bool `json:"items,omitempty"`
}

// Repeats reports whether two pay-outs on one order are the same one.
func (l Likeness) Repeats(other Likeness) bool {
	if (!l.OfRest || !other.OfRest) && (l.Size == "" || l.Size != other.Size) {
		return false
	}
	for id := range l.Items {
		if other.Items[id] {
			return true
		}
	}
	return len(l.Items) == 0 || len(other.Items) == 0
}
