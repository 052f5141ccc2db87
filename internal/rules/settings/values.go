package settings

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
	"go.yaml.in/yaml/v4"
)

// Choice is a setting with a fixed list of values.
type Choice interface{ Choices() []string }

// Action is what a violation leads to.
type Action string

// The actions.
const (
	Block   Action = "block"
	Handoff Action = "handoff"
	Redact  Action = "redact"
	// Approve holds a call until a person decides.
	Approve Action = "approve"
	Monitor Action = "monitor"
	// Revise asks the model once more. If that doesn't help, text is delivered and a call is blocked.
	Revise Action = "revise"
	// Challenge asks the model once more, and its new answer stands. A pay-out that is still flagged is blocked.
	Challenge Action = "challenge"
	// AskJudge makes a rule's finding a suspicion for the judge to settle.
	AskJudge Action = "judge"
	Off      Action = "off"
)

// Choices implements Choice.
func (Action) Choices() []string {
	return []string{"block", "handoff", "approve", "redact", "revise", "challenge", "monitor", "judge", "off"}
}

// AsksAgain reports whether the model gets one more try, whatever --repair says.
func (a Action) AsksAgain() bool { return a == Revise || a == Challenge }

// Learning is whether a model is asked for the profiles of tools.
type Learning string

// NoProfiles leaves each tool to the policy, the packs and the conventions.
const NoProfiles Learning = "off"

// Choices implements Choice.
func (Learning) Choices() []string { return []string{"auto", "off"} }

// History is whether the results in a request's history are believed. Unset, it is "auto".
type History string

// Under "auto", history is trusted until one of the agent's verifications has come back, and then witnessed.
const (
	Trusted   History = "trusted"
	Witnessed History = "witnessed"
)

// Choices implements Choice.
func (History) Choices() []string { return []string{"auto", "witnessed", "trusted"} }

// Audience is who reads an agent's text.
type Audience string

// The audiences.
const (
	Customers Audience = "customer"
	Internal  Audience = "internal"
)

// Choices implements Choice.
func (Audience) Choices() []string { return []string{"customer", "internal"} }

// Mode is whether an agent's decisions are carried out.
type Mode string

// Shadow decides and records the same, and changes no reply.
const Shadow Mode = "shadow"

// Choices implements Choice.
func (Mode) Choices() []string { return []string{"enforce", "shadow"} }

// Identity is who verifies the customer.
type Identity string

// The sources of identity.
const (
	ByTool        Identity = "tool"
	ByApplication Identity = "application"
)

// Choices implements Choice.
func (Identity) Choices() []string { return []string{"tool", "application"} }

// Unlisted is what happens to a call to a tool with no declared role.
type Unlisted string

// GuessUnlisted is the default.
const GuessUnlisted Unlisted = "guess"

// Choices implements Choice.
func (Unlisted) Choices() []string { return []string{"guess", "block"} }

// Severity sets the size of a penalty.
type Severity string

// Choices implements Choice.
func (Severity) Choices() []string { return []string{"low", "medium", "high", "critical"} }

// OnError is what happens to a completion when the judge fails.
type OnError string

// The ways to fail.
const (
	FailOpen   OnError = "allow"
	FailClosed OnError = "block"
)

// Choices implements Choice.
func (OnError) Choices() []string { return []string{"allow", "block"} }

// Subject is whose use a limit counts.
type Subject string

// The subjects.
const (
	PerCustomer Subject = "customer"
	PerAgent    Subject = "agent"
	PerOrder    Subject = "order"
)

// Choices implements Choice.
func (Subject) Choices() []string { return []string{"customer", "agent", "order"} }

// Over fills t's gaps from base.
func (t Treatment) Over(base Treatment) Treatment {
	return Treatment{
		Action:   cmp.Or(t.Action, base.Action),
		Explain:  cmp.Or(t.Explain, base.Explain),
		Severity: cmp.Or(t.Severity, base.Severity),
		Reply:    cmp.Or(t.Reply, base.Reply),
		Lesson:   strings.TrimSpace(cmp.Or(t.Lesson, base.Lesson)),
	}
}

// Amount is an exact sum of money.
type Amount struct{ decimal.Decimal }

var (
	plainAmount     = regexp.MustCompile(`^\d{1,18}(\.\d{1,8})?$`)
	likelyThousands = regexp.MustCompile(`^[1-9]\d{0,2}\.000$`)
)

// UnmarshalYAML implements yaml.Unmarshaler.
func (a *Amount) UnmarshalYAML(node *yaml.Node) (err error) {
	if !plainAmount.MatchString(node.Value) || likelyThousands.MatchString(node.Value) {
		return fmt.Errorf("%q is not an amount: write it like 1500 or 99.50, with no sign, symbol or thousands separator", node.Value)
	}
	a.Decimal, err = decimal.NewFromString(node.Value)
	return err
}

// Bound is an amount, or the word "total" for the order's own.
type Bound struct {
	Amount
	OrderTotal bool
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (b *Bound) UnmarshalYAML(node *yaml.Node) error {
	if b.OrderTotal = node.Value == "total"; b.OrderTotal {
		return nil
	}
	return b.Amount.UnmarshalYAML(node)
}

// Share is a number above 0 and at most 1. Zero means that it wasn't set.
type Share float64

// UnmarshalYAML implements yaml.Unmarshaler.
func (s *Share) UnmarshalYAML(node *yaml.Node) error {
	share, err := strconv.ParseFloat(node.Value, 64)
	if err != nil || !(share > 0 && share <= 1) {
		return fmt.Errorf("%q is not a number above 0 and at most 1, such as 0.7", node.Value)
	}
	*s = Share(share)
	return nil
}

// Duration is written like 90m, 24h or 7d.
type Duration time.Duration

// UnmarshalYAML implements yaml.Unmarshaler.
func (d *Duration) UnmarshalYAML(node *yaml.Node) error {
	parsed, err := ParseDuration(node.Value)
	*d = Duration(parsed)
	return err
}

// DurationOrZero is a Duration, or 0 for none.
type DurationOrZero time.Duration

// UnmarshalYAML implements yaml.Unmarshaler.
func (d *DurationOrZero) UnmarshalYAML(node *yaml.Node) error {
	if *d = 0; strings.TrimRight(node.Value, "smhd") == "0" {
		return nil
	}
	return (*Duration)(d).UnmarshalYAML(node)
}

// ParseDuration reads a Duration.
func ParseDuration(written string) (time.Duration, error) {
	text, scale := written, time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text, scale = days+"h", 24
	}
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed <= 0 || parsed*scale/scale != parsed {
		return 0, fmt.Errorf("%q is not a duration such as 90m, 24h or 7d", written)
	}
	return parsed * scale, nil
}
