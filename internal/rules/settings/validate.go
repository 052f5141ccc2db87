package settings

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// BundledKinds are the judge's kinds that need no question.
var BundledKinds = []string{"refusal", "injection", "promise", "false_claim", "unrequested_call", "forbidden_offer", "misstatement", "policy_breach", "abuse"}

// ruleName keeps names fit for a header, a metric's label and a Rego package.
var ruleName = regexp.MustCompile(`^[A-Za-z_]\w{0,63}$`)

const badName = "a name is up to 64 letters, digits and underscores, and doesn't start with a digit"

// ValidName reports whether name can name a rule, a kind or a limit.
func ValidName(name string) bool { return ruleName.MatchString(name) }

type mistakes []Mistake

func (m *mistakes) unless(ok bool, message string, path ...string) {
	if !ok {
		*m = append(*m, Mistake{path, message})
	}
}

func (f *File) validate() error {
	return f.Check(func(p *Settings) []Mistake {
		var found mistakes
		found.unless(p.Refunds.MaxCalls >= 0, "can't be negative", "refunds", "max_calls")
		found.unless(p.Refunds.MinorDigits == nil || *p.Refunds.MinorDigits >= 0 && *p.Refunds.MinorDigits <= 8, "must be from 0 to 8", "refunds", "minor_digits")
		found.unless(p.Refunds.ApproveUpTo.exceeds(&p.Refunds.Cap), "must be more than the cap, above which a person decides", "refunds", "approve_up_to")
		found.unless(p.Handoff.After >= 0, "can't be negative", "handoff", "after")
		found.unless(p.Handoff.Tool != "" || p.Handoff.Arguments == "", `needs "tool", to say whose arguments they are`, "handoff", "arguments")
		found.checkTools(p.Tools)
		found.checkReplyAs(p.ReplyAs)
		found.checkConfirmation(p.Confirmation)
		for name, rule := range p.Rules {
			found.checkRule(name, rule)
		}
		for name, kind := range p.Judge.Kinds {
			found.checkKind(name, kind)
		}
		for i, limit := range p.Limits {
			found.checkLimit(limit, "limits", strconv.Itoa(i))
			repeated := slices.ContainsFunc(p.Limits[:i], func(l Limit) bool { return l.Name == limit.Name })
			found.unless(!repeated, "another limit has this name", "limits", strconv.Itoa(i), "name")
		}
		return found
	})
}

func (m *mistakes) checkConfirmation(words Confirmation) {
	isBlank := func(phrase string) bool { return strings.TrimSpace(phrase) == "" }
	m.unless(!slices.ContainsFunc(slices.Concat(words.Agree, words.Refuse), isBlank), "a phrase is blank", "confirmation")
	for _, phrase := range words.Agree {
		m.unless(!slices.Contains(words.Refuse, phrase), fmt.Sprintf("%q is also under agree", phrase), "confirmation", "refuse")
	}
}

func (m *mistakes) checkTools(tools map[string]profile.Profile) {
	for name, tool := range tools {
		for other := range tools {
			m.unless(other >= name || names.Snake(other) != names.Snake(name) || names.IsPattern(other+name), fmt.Sprintf("is the same tool as %q", other), "tools", name)
		}
		m.unless(tool.Dispatch == nil || len(tool.Dispatch.Name) > 0, `needs "name", the argument that names the inner tool`, "tools", name, "dispatch")
	}
}

func (m *mistakes) checkKind(name string, kind Kind) {
	path := []string{"judge", "kinds", name}
	m.unless(ValidName(name), badName, path...)
	m.unless(kind.Question != "" || slices.Contains(BundledKinds, name),
		`is not a bundled kind, so it needs a "question"; `+names.Suggest(name, BundledKinds), path...)
	m.unless(kind.Action != Redact && kind.Action != AskJudge && kind.Action != Approve, "a kind can block, handoff, revise, challenge, monitor or be off", append(path, "action")...)
	m.unless(!kind.AfterDelivery || kind.Action == Monitor || kind.Action == Off || name == "refusal" && kind.Action == "",
		`needs "action: monitor", since a delivered reply can't be taken back`, append(path, "after_delivery")...)
}

func (m *mistakes) checkLimit(limit Limit, path ...string) {
	at := func(key string) []string { return append(slices.Clone(path), key) }
	m.unless(ValidName(limit.Name), badName, at("name")...)
	m.unless(len(limit.Tool)+len(limit.Role) > 0, "is required", at("tool")...)
	m.unless(len(limit.Tool) == 0 || len(limit.Role) == 0, `takes "tool" or "role", not both`, path...)
	m.unless(limit.Window > 0, "is required", at("window")...)
	m.unless(limit.MaxCalls != nil || limit.MaxAmount != nil, `needs "max_calls", "max_amount" or both`, path...)
	m.unless(limit.MaxCalls == nil || *limit.MaxCalls > 0, "must be at least 1", at("max_calls")...)
	m.unless(limit.MaxAmount == nil || limit.MaxAmount.OrderTotal || limit.MaxAmount.IsPositive(), "must be more than 0", at("max_amount")...)
	m.unless(limit.MaxAmount == nil || !limit.MaxAmount.OrderTotal || limit.Per == PerOrder, `"total" is an order's, so it needs "per: order"`, at("max_amount")...)
	m.unless(limit.Action != Redact && limit.Action != AskJudge && !limit.Action.AsksAgain(), "a limit can block, handoff, approve, monitor or be off", at("action")...)
}
