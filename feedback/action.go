package feedback

import (
	"encoding/json"
	"time"
)

// Status is what is known of whether an action ran, or how an approval stands.
type Status string

// An action is delivered until the gateway sees its result, and then done, failed or unknown.
const (
	StatusDelivered Status = "delivered"
	StatusDone      Status = "done"
	StatusFailed    Status = "failed"
	StatusUnknown   Status = "unknown"
	// StatusReleased is an action that never ran, and so no longer counts against its order or any limit.
	StatusReleased Status = "released"
)

// Statuses lists every status of an action.
func Statuses() []Status {
	return []Status{StatusDelivered, StatusDone, StatusFailed, StatusUnknown, StatusReleased}
}

// Action records a write or a pay-out that the gateway delivered to an agent.
type Action struct {
	ID           string    `json:"id"`
	DecisionID   string    `json:"decision_id"`
	Time         time.Time `json:"time"`
	Agent        string    `json:"agent"`
	Conversation string    `json:"conversation"`
	Customer     string    `json:"customer"`
	// Verified is nil if nobody had been verified.
	Verified *Verification `json:"verified"`

	Tool   string `json:"tool"`
	CallID string `json:"call_id"`
	// Arguments is the model's own text, which is usually JSON, with secrets masked.
	Arguments string `json:"arguments"`
	Order     string `json:"order"`
	// Amount is in whole units of Currency, as in 12.50. Only a pay-out has one.
	Amount   json.Number `json:"amount,omitempty"`
	Currency string      `json:"currency"`

	// ApprovalID and ApprovedBy are set for a call that was held for a person.
	ApprovalID string `json:"approval_id,omitempty"`
	ApprovedBy string `json:"approved_by,omitempty"`

	// Status and Cursor are kept beside the record and filled in when it is read.
	Status Status `json:"status,omitempty"`
	Cursor string `json:"cursor,omitempty"`
}

// Verification says who was verified before an action, and how.
type Verification struct {
	Customer string `json:"customer"`
	// Method is "tool" for a call in the conversation, and "header" when the agent vouched for the customer.
	Method string `json:"method"`
	// Tool names the call that verified the customer, if one did.
	Tool string `json:"tool,omitempty"`
}
