package notify

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/feedback"
)

// Event is the body of one webhook.
type Event struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	// Text is one line, which is all that a Slack incoming webhook needs.
	Text string          `json:"text"`
	Data json.RawMessage `json:"data"`

	// subject is the same for two reports of one thing, of which only the first is sent.
	subject                string
	conversation, customer string
}

// Stuck describes a conversation that needs a person, and whose agent has no tool that reaches one.
type Stuck struct {
	DecisionID   string   `json:"decision_id"`
	Agent        string   `json:"agent"`
	Conversation string   `json:"conversation"`
	Customer     string   `json:"customer"`
	Rules        []string `json:"rules"`
	// Stops counts those in a row, with the latest.
	Stops int `json:"stops"`
}

// ApprovalRequested says that a call is held.
func ApprovalRequested(a feedback.Approval) Event {
	text := fmt.Sprintf("Approval needed: %s, held by %s. Decision %s.", describe(a), a.Rule, a.DecisionID)
	return Event{"approval.requested", a.Time, text, encode(a), a.ID, a.Conversation, a.Customer}
}

// ApprovalDecided says how a person ruled.
func ApprovalDecided(a feedback.Approval) Event {
	verb := "approved"
	if a.Status == feedback.StatusDenied {
		verb = "denied"
	}
	text := fmt.Sprintf("%s %s %s.", inert(a.By), verb, describe(a))
	return Event{"approval.decided", a.Decided, text, encode(a), a.ID, a.Conversation, a.Customer}
}

// ConversationStuck is sent once for each chat.
func ConversationStuck(chat string, s Stuck) Event {
	text := fmt.Sprintf("A customer of the agent %s needs a person: stopped by %s. Decision %s.", inert(s.Agent), strings.Join(s.Rules, ", "), s.DecisionID)
	return Event{"conversation.stuck", time.Now().UTC(), text, encode(s), chat, s.Conversation, s.Customer}
}

func encode[Data feedback.Approval | Stuck](data Data) []byte {
	encoded, _ := json.Marshal(data) // plain values
	return encoded
}

// describe reads like "issue_refund of 1200 USD on order A-17 for customer C9".
func describe(a feedback.Approval) string {
	words := inert(a.Tool)
	if a.Amount != "" {
		words += strings.TrimRight(fmt.Sprintf(" of %s %s", a.Amount, inert(a.Currency)), " ")
	}
	if a.Order != "" {
		words += " on order " + inert(a.Order)
	}
	if a.Customer != "" {
		words += " for customer " + inert(a.Customer)
	}
	return words
}

var notPlain = regexp.MustCompile(`[^\pL\pM\pN_-]+`)

// inert makes a name that a customer may have chosen safe for a chat tool. Escaping isn't
// enough, since Slack links a bare example.com. So only letters, digits, _ and - are kept.
func inert(name string) string {
	return fmt.Sprintf("%.48s", strings.TrimSpace(notPlain.ReplaceAllString(name, " ")))
}
