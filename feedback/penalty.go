// Package feedback is how an agent learns from what Backstop stopped: the
// penalty record, the lessons drawn from it, and a client that reads both from
// a running gateway. It imports only the standard library.
package feedback

import (
	"encoding/json"
	"errors"
	"time"
)

// Schema is the version of the record that this package writes.
const Schema = 1

// DefaultAgent names the agent that gave no name.
const DefaultAgent = "default"

// ErrNotFound reports that no record has the given id.
var ErrNotFound = errors.New("no such record")

// Severity says how much a violation matters.
type Severity string

// The severities, mildest first.
const (
	Low      Severity = "low"
	Medium   Severity = "medium"
	High     Severity = "high"
	Critical Severity = "critical"
)

// Cost is the penalty for a violation of the given severity, as a positive
// number. An unknown severity costs the same as Medium.
func Cost(severity Severity) float64 {
	switch severity {
	case Low:
		return 1
	case High:
		return 5
	case Critical:
		return 10
	default:
		return 2
	}
}

// Source says which check found a violation.
type Source string

// The checks that find violations.
const (
	SourcePolicy  Source = "policy"
	SourceJudge   Source = "judge"
	SourceKeyword Source = "keyword"
)

// Label is an operator's verdict on a record. The empty label is no verdict.
type Label string

// FalseBlock marks a record whose output should have been allowed. Such a
// record is still listed, but stays out of lessons, samples and exports.
const FalseBlock Label = "false_block"

// Outcome is what became of a completion, which the rule's action alone doesn't say.
type Outcome string

// The outcomes.
const (
	OutcomeBlocked   Outcome = "blocked"
	OutcomeHandedOff Outcome = "handed_off"
	OutcomeRedacted  Outcome = "redacted"
	// OutcomeRepaired is a later answer of the model's, delivered in its place.
	OutcomeRepaired Outcome = "repaired"
	// OutcomeUnrevised is an answer that was delivered because no better one came.
	OutcomeUnrevised Outcome = "unrevised"
	OutcomeMonitored Outcome = "monitored"
	OutcomeShadow    Outcome = "shadow"
	// OutcomeFault is a check that failed, and so blocked. No penalty has it.
	OutcomeFault Outcome = "fault"
	// OutcomeHeld is a call that waits for a person's approval. No penalty has it either.
	OutcomeHeld Outcome = "held"
)

// Blameless reports whether a record with this outcome only informs the operator, and is no penalty.
func (o Outcome) Blameless() bool { return o == OutcomeFault || o == OutcomeHeld }

// Penalty records one violated rule. A completion that breaks several rules
// leaves several records with the same DecisionID.
type Penalty struct {
	Schema       int       `json:"schema"`
	ID           string    `json:"id"`
	DecisionID   string    `json:"decision_id"`
	Time         time.Time `json:"time"`
	Agent        string    `json:"agent"`
	Conversation string    `json:"conversation"`
	Customer     string    `json:"customer"`
	Model        string    `json:"model"`
	API          string    `json:"api"`

	Rule     string   `json:"rule"`
	Action   string   `json:"action"`
	Source   Source   `json:"source"`
	Severity Severity `json:"severity"`
	// Penalty is a positive cost: negate it for a reward.
	Penalty float64 `json:"penalty"`
	// Reason may quote the conversation, so it never belongs in a prompt.
	Reason string `json:"reason"`
	// Lesson is the operator's own text for the rule.
	Lesson string `json:"lesson"`

	// Context and Tools are what the model was given, in Chat Completions form
	// whichever API the agent spoke.
	Context []Message       `json:"context"`
	Tools   json.RawMessage `json:"tools,omitempty"`
	// AppContext is the request's X-Backstop-Context, which the model never saw.
	AppContext json.RawMessage `json:"app_context,omitempty"`
	Blocked    Message         `json:"blocked"`
	// Order, Amount and Currency describe the pay-outs that were stopped, as an Action does.
	Order    string      `json:"order,omitempty"`
	Amount   json.Number `json:"amount,omitempty"`
	Currency string      `json:"currency,omitempty"`
	// Dispatched is the calls that those in Blocked make through a dispatcher, as the rules saw them.
	Dispatched []Function `json:"dispatched,omitempty"`
	// Released is the start of Blocked that a stream had given the client before it was stopped or masked.
	Released string `json:"released,omitempty"`
	// Reply is what was sent instead: the model's next answer when Repaired.
	Reply    Message `json:"reply"`
	Repaired bool    `json:"repaired"`
	// Enforced is false when the output was delivered all the same.
	Enforced      bool    `json:"enforced"`
	Outcome       Outcome `json:"outcome,omitempty"`
	PolicyVersion string  `json:"policy_version"`

	// Judgement is nil when the judge took no part. Its fields are flat in JSON.
	*Judgement

	// Label and Cursor are kept beside the record and filled in when it is read.
	// Cursor, as Query.After, resumes a listing just past this record.
	Label  Label  `json:"label,omitempty"`
	Cursor string `json:"cursor,omitempty"`
}

// Judgement is the judge's part in a penalty.
type Judgement struct {
	Kind        string   `json:"kind"`
	Confidence  float64  `json:"confidence"`
	Flagged     bool     `json:"flagged"`
	Matched     []string `json:"matched"`
	JudgeUsed   bool     `json:"judge_used"`
	JudgeReason string   `json:"judge_reason"`
	// Quote is the words at fault, and Evidence what speaks against them.
	Quote    string `json:"quote,omitempty"`
	Evidence string `json:"evidence,omitempty"`
}

// Message is one message in Chat Completions form.
type Message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	Name       string     `json:"name,omitempty"`
	// IsError marks a tool's result that the API itself flagged as failed.
	IsError bool `json:"is_error,omitempty"`
	// Attachments names what came beside the text, and isn't kept: "image", "audio" or "file".
	Attachments []string `json:"attachments,omitempty"`
}

// ToolCall is one call in an assistant's message.
type ToolCall struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function Function `json:"function"`
}

// Function names the tool that was called. Arguments is the model's own text,
// which is usually JSON.
type Function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}
