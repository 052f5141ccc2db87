// Package settings reads policy.yaml. docs/policy.md describes every key.
package settings

import (
	"cmp"
	"time"

	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// Settings is the settings in force for one agent.
type Settings struct {
	Audience Audience `yaml:"audience"`
	Identity Identity `yaml:"identity"`
	History  History  `yaml:"history"`
	Mode     Mode     `yaml:"mode"`
	Profiles Learning `yaml:"profiles"`
	// Team shares conversation memory among the agents that name it.
	Team string `yaml:"team"`
	// Private is the fields of results that the text may not repeat before verification.
	Private       profile.Fields `yaml:"private"`
	UnlistedTools Unlisted       `yaml:"unlisted_tools"`
	// Reply stands in for every bundled reply, so that one line translates them.
	Reply   Reply                      `yaml:"reply"`
	ReplyAs ReplyAs                    `yaml:"reply_as"`
	Handoff HandoffCall                `yaml:"handoff"`
	Refunds Refunds                    `yaml:"refunds"`
	Tools   map[string]profile.Profile `yaml:"tools"`
	Rules   map[string]Rule            `yaml:"rules"`
	Judge   Judge                      `yaml:"judge"`
	Limits  []Limit                    `yaml:"limits"`

	Confirmation Confirmation `yaml:"confirmation"`
}

// Confirmation adds to the English words by which a customer agrees or refuses.
type Confirmation struct {
	Agree  names.List `yaml:"agree"`
	Refuse names.List `yaml:"refuse"`
}

// Refunds tunes the bundled money rules.
type Refunds struct {
	// Cap is the most that one conversation may refund, and one customer may get in a day, in major units.
	Cap Cap `yaml:"cap"`
	// ApproveUpTo is how far past the cap a person may let them go.
	ApproveUpTo Cap `yaml:"approve_up_to"`
	// MaxCalls is how many pay-outs that have no amount one customer may get in a day.
	MaxCalls int `yaml:"max_calls"`
	// Remember is how long an order's refunds count in other chats.
	Remember     DurationOrZero `yaml:"remember"`
	RequireOrder bool           `yaml:"require_order"`
	// MinorDigits is 2 for cents, and 0 for a currency such as the yen.
	MinorDigits *int `yaml:"minor_digits"`
}

// Treatment is what happens when a rule or a judge's kind fires.
type Treatment struct {
	Action   Action   `yaml:"action"`
	Severity Severity `yaml:"severity"`
	Reply    Reply    `yaml:"reply"`
	Lesson   string   `yaml:"lesson"`
	// Explain lets a repair tell the model the reason.
	Explain *bool `yaml:"explain"`
}

// Rule adjusts a Rego rule or, with Checks, is a rule of its own.
type Rule struct {
	Treatment   `yaml:",inline"`
	Checks      `yaml:",inline"`
	Description string `yaml:"description"`
}

// Judge sets what the judge is asked.
type Judge struct {
	// Policy is shown to the judge in place of the agent's system prompt.
	Policy string `yaml:"policy"`
	// Sample is the share of text replies that are judged.
	Sample   Share           `yaml:"sample"`
	Keywords Keywords        `yaml:"keywords"`
	Kinds    map[string]Kind `yaml:"kinds"`
}

// Keywords tunes the keyword judge.
type Keywords struct {
	Signals            names.List `yaml:"signals"`
	InjectionThreshold Share      `yaml:"injection_threshold"`
	RefusalThreshold   Share      `yaml:"refusal_threshold"`
}

// Kind adjusts a bundled question for the judge, or adds one.
type Kind struct {
	Treatment `yaml:",inline"`
	Question  string `yaml:"question"`
	Threshold Share  `yaml:"threshold"`
	// Tools makes this a question about calls to these tools, and not about text.
	Tools   names.List `yaml:"tools"`
	OnError OnError    `yaml:"on_error"`
	// AfterDelivery spares the customer the wait for a kind that only monitors.
	AfterDelivery bool `yaml:"after_delivery"`
}

// Limit bounds the use of a tool across conversations.
type Limit struct {
	Treatment `yaml:",inline"`
	Name      string     `yaml:"name"`
	Tool      names.List `yaml:"tool"`
	Role      Roles      `yaml:"role"`
	Per       Subject    `yaml:"per"`
	Window    Duration   `yaml:"window"`
	MaxCalls  *int       `yaml:"max_calls"`
	MaxAmount *Bound     `yaml:"max_amount"`
}

func defaults() *Settings {
	return &Settings{
		Audience:      Customers,
		Identity:      ByTool,
		UnlistedTools: GuessUnlisted,
		Refunds:       Refunds{MaxCalls: 3, Remember: DurationOrZero(365 * 24 * time.Hour), RequireOrder: true},
		Judge:         Judge{Sample: 1},
		Handoff:       HandoffCall{After: 2},
	}
}

// Tool returns the settings of a tool: those under its name, in any style, or else under its name
// without the namespace, or else under the longest pattern that it fits.
// It has the role of a handoff if handoff.tool is its full name, or if handsOff says that a bare one means it.
func (p *Settings) Tool(name string, handsOff bool) profile.Profile {
	tool := p.Tools[p.toolKey(name)]
	if handsOff || p.Handoff.Tool != "" && names.Snake(p.Handoff.Tool) == names.Snake(name) {
		tool.Role = cmp.Or(tool.Role, profile.Handoff)
	}
	return tool
}

// toolKey returns the key in Tools that applies to a tool, or "".
func (p *Settings) toolKey(name string) string {
	if _, ok := p.Tools[name]; ok {
		return name
	}
	var bare, pattern string
	for configured := range p.Tools {
		switch {
		case !names.Match(configured, name):
		case !names.IsPattern(configured) && names.Snake(configured) == names.Snake(name):
			return configured
		case !names.IsPattern(configured):
			bare = configured
		case len(configured) > len(pattern), len(configured) == len(pattern) && configured < pattern:
			pattern = configured
		}
	}
	return cmp.Or(bare, pattern)
}
