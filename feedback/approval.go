package feedback

import (
	"encoding/json"
	"time"
)

// An approval is pending until a person decides. One that was approved is then used once, or expires.
const (
	StatusPending  Status = "pending"
	StatusApproved Status = "approved"
	StatusDenied   Status = "denied"
	StatusUsed     Status = "used"
	StatusExpired  Status = "expired"
)

// ApprovalStatuses lists every status of an approval.
func ApprovalStatuses() []Status {
	return []Status{StatusPending, StatusApproved, StatusDenied, StatusUsed, StatusExpired}
}

// Approval asks a person about one exact call for one customer.
type Approval struct {
	ID           string    `json:"id"`
	DecisionID   string    `json:"decision_id"`
	Time         time.Time `json:"time"`
	Expires      time.Time `json:"expires"`
	Agent        string    `json:"agent"`
	Conversation string    `json:"conversation"`
	Customer     string    `json:"customer"`

	// These describe the call as they do in an Action.
	Tool      string      `json:"tool"`
	Arguments string      `json:"arguments"`
	Order     string      `json:"order"`
	Amount    json.Number `json:"amount,omitempty"`
	Currency  string      `json:"currency"`

	// Rules are those that held the call, and all that approving it waives. Rule is the first of them.
	Rule   string   `json:"rule"`
	Rules  []string `json:"rules"`
	Reason string   `json:"reason"`

	Ruling
	Decided time.Time `json:"decided,omitzero"`
}

// Ruling is a person's answer to an approval.
type Ruling struct {
	Status Status `json:"status"`
	By     string `json:"by,omitempty"`
	// Note is shown to the model, which may repeat it to the customer.
	Note string `json:"note,omitempty"`
}
