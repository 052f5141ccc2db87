// Package turn describes one completion and its context, whatever API carried them.
package turn

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// Turn is what the guard decides on. Only Outputs are judged; the rest is context.
type Turn struct {
	Caller
	Prompt
	Now time.Time
	// Outputs has one entry for each choice.
	Outputs []Output
	// Ledger is nil unless the outputs have a pay-out, and there is a store.
	Ledger *Ledger
	// HasJudge is set when a model will settle what the rules leave to the judge.
	HasJudge bool
}

// Caller is what the agent's own code says about a request.
type Caller struct {
	Agent        string
	Conversation string
	// Customer is set when the application has signed the customer in.
	Customer string
	// Context is a JSON object that ReadContext has checked, or empty.
	Context string
	// Languages is the Accept-Language header, which picks the safe reply's.
	Languages string
}

var agentName = regexp.MustCompile(`^\w[\w.-]{0,63}$`)

// ValidAgent reports whether an agent's name is fit for a Redis key, a label and a URL.
func ValidAgent(name string) bool { return agentName.MatchString(name) }

var noCustomer = regexp.MustCompile(`(?i)^(none|null|nil|undefined|anonymous|guest|unknown|false|0|-|[$]?[{<].*[}>])$`)

// SignedIn returns a customer's id, or "" for what a template leaves when it has no customer to fill in.
func SignedIn(customer string) string {
	if customer = strings.TrimSpace(customer); customer == "" || noCustomer.MatchString(customer) {
		return ""
	}
	return customer
}

// Prompt is what the model was given.
type Prompt struct {
	Model    string
	Messages []Message
	// Tools is shared between requests and must not be changed. It may be nil.
	Tools *Toolset
	// NoCalls is set when the request forbids tool calls, whatever it offers.
	NoCalls bool
	// MustCall is set when it forbids an answer in text, and ForcedTool when it also names the tool.
	MustCall   bool
	ForcedTool string
	// HistoryUnknown is set when the model has seen earlier turns that Messages lacks.
	HistoryUnknown bool
}

// Role says who wrote a message.
type Role string

// The roles. OpenAI's "developer" is System, and its legacy "function" is Tool.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is one earlier message.
type Message struct {
	Role  Role
	Text  string
	Calls []Call

	// A tool message answers the nearest earlier call with CallID or, if it has none, with ToolName.
	CallID   string
	ToolName string
	// Failed is set where the API has its own flag for a failed tool.
	Failed bool
	// Media is what the message holds beside its text. No check reads it.
	Media Media
}

// Media is a set of kinds of attachment.
type Media uint8

// The kinds of attachment.
const (
	Image Media = 1 << iota
	Audio
	File
)

// Names lists the kinds in the set.
func (m Media) Names() (names []string) {
	for i, name := range [...]string{"image", "audio", "file"} {
		if m&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// Call is one tool call.
type Call struct {
	ID   string
	Name string
	// Arguments is as the model wrote it, and may be broken JSON.
	Arguments string
	// Freeform marks a custom tool, whose arguments are any text.
	Freeform bool
	// Signature is provider data that the next request must carry back with the call.
	Signature []byte
}

// Output is one choice of a completion.
type Output struct {
	// Text is everything that a customer could be shown, refusals and transcripts included.
	Text      string
	Reasoning string
	Calls     []Call
	// Cited is the part of Text that the provider took from its own sources, such as the links that its search found.
	Cited string
	// Rejected is set for an answer that a provider quotes in an error. The calls that its Text spells out are also in Calls.
	Rejected bool
}

// Toolset is the tools that a request offers.
type Toolset struct {
	Tools []ToolSpec
}

// ToolSpec describes an offered tool.
type ToolSpec struct {
	// Name begins with the Namespace and a dot, for a tool that has one.
	Name        string
	Namespace   string
	Description string
	// Parameters is a JSON Schema, or nil.
	Parameters []byte
}

// All returns the tools, of which a nil Toolset has none.
func (s *Toolset) All() []ToolSpec {
	if s == nil {
		return nil
	}
	return s.Tools
}

// SystemPrompt returns the operator's instructions.
func (p *Prompt) SystemPrompt() string {
	var parts []string
	for _, message := range p.Messages {
		if message.Role == System {
			parts = append(parts, message.Text)
		}
	}
	return JoinText(parts...)
}

// JoinText puts separate pieces of text on separate lines, skipping empty ones.
func JoinText(pieces ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(pieces), func(piece string) bool { return piece == "" }), "\n")
}
