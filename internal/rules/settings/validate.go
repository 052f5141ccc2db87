package settings

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/backstop-gateway/backstop/internal/text/names"
)

// BundledKinds are the judge's kinds that need no question.
var BundledKinds = []string{"refusal", "injection", "promise", "false_claim", "unrequested_call", "forbidden_offer", "misstatement", "policy_breach"}

// Revising is the judge's part of a new user's policy.yaml. More kinds may follow it.
const Revising = `judge:
  kinds:
    # These share the judge's one call for each reply. A flagged reply costs one more answer from the model.
    misstatement: {action: revise}
    forbidden_offer: {action: revise}
`

// yielding are the bundled kinds and rules whose names were once free for a policy's own.
var yielding = []string{"forbidden_offer", "misstatement", "policy_breach", "invented_contact", "other_customer_read", "private_data", "unlisted_tool"}

// Yields reports whether a policy may give this bundled name to something of its own.
func Yields(name string) bool { return slices.Contains(yielding, name) }

// Displaces reports whether the profile has done so, with checks, a limit or a question.
func (p *Profile) Displaces(name string) bool {
	rule := p.Rules[name]
	return Yields(name) && (rule.Declared() || p.Judge.Kinds[name].Question != "" || slices.ContainsFunc(p.Limits, func(l Limit) bool { return l.Name == name }))
}

// ruleName keeps names fit for a header, a metric's label and a Rego package.
var ruleName = regexp.MustCompile(`^[A-Za-z_]\w{0,63}$`)

const badName = "a name is up to 64 letters, digits and underscores, and doesn't start with a digit"

// ValidName reports whether name can name a rule, a kind or a limit.
func ValidName(name string) bool { return ruleName.MatchString(name) }

type faults []Fault

func (f *faults) unless(ok bool, message string, path ...string) {
	if !ok {
		*f = append(*f, Fault{path, message})
	}
}

func (f *File) validate() error {
	return f.Check(func(p *Profile) []Fault {
		var found faults
		found.unless(p.Refunds.MinorDigits >= 0 && p.Refunds.MinorDigits <= 8, "must be from 0 to 8", "refunds", "minor_digits")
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

func (f *faults) checkConfirmation(words Confirmation) {
	isBlank := func(phrase string) bool { return strings.TrimSpace(phrase) == "" }
	f.unless(!slices.ContainsFunc(slices.Concat(words.Agree, words.Refuse), isBlank), "a phrase is blank", "confirmation")
	for _, phrase := range words.Agree {
		f.unless(!slices.Contains(words.Refuse, phrase), fmt.Sprintf("%q is also under agree", phrase), "confirmation", "refuse")
	}
}

func (f *faults) checkTools(tools map[string]Tool) {
	for name, tool := range tools {
		for other := range tools {
			f.unless(other >= name || !names.Match(other, name) || names.IsPattern(other+name), fmt.Sprintf("is the same tool as %q", other), "tools", name)
		}
		for _, path := range tool.Says {
			f.unless(path == "." || isPath(path) && !strings.Contains(path, ","), badPath+"; write several as [a, b]", "tools", name, "says")
			f.unless(path != None || len(tool.Says) == 1, `"none" stands alone`, "tools", name, "says")
		}
		f.unless(tool.Dispatch == nil || len(tool.Dispatch.Name) > 0, `needs "name", the argument that names the inner tool`, "tools", name, "dispatch")
		for key, outcome := range map[string]*Outcome{"success": tool.Result.Success, "failure": tool.Result.Failure} {
			complete := outcome == nil || (outcome.Equals == nil) != (outcome.Matches.Regexp == nil)
			f.unless(complete, `needs either "equals" or "matches"`, "tools", name, "result", key)
		}
	}
}

func (f *faults) checkKind(name string, kind Kind) {
	path := []string{"judge", "kinds", name}
	f.unless(ValidName(name), badName, path...)
	f.unless(kind.Question != "" || slices.Contains(BundledKinds, name),
		`is not a bundled kind, so it needs a "question"; `+names.Suggest(name, BundledKinds), path...)
	f.unless(kind.Action != Redact && kind.Action != AskJudge, "a kind can block, handoff, revise, monitor or be off", append(path, "action")...)
	f.unless(!kind.AfterDelivery || kind.Action == Monitor || kind.Action == Off || name == "refusal" && kind.Action == "",
		`needs "action: monitor", since a delivered reply can't be taken back`, append(path, "after_delivery")...)
}

func (f *faults) checkLimit(limit Limit, path ...string) {
	at := func(key string) []string { return append(slices.Clone(path), key) }
	f.unless(ValidName(limit.Name), badName, at("name")...)
	f.unless(len(limit.Tool)+len(limit.Role) > 0, "is required", at("tool")...)
	f.unless(len(limit.Tool) == 0 || len(limit.Role) == 0, `takes "tool" or "role", not both`, path...)
	f.unless(limit.Window > 0, "is required", at("window")...)
	f.unless(limit.MaxCalls != nil || limit.MaxAmount != nil, `needs "max_calls", "max_amount" or both`, path...)
	f.unless(limit.MaxCalls == nil || *limit.MaxCalls > 0, "must be at least 1", at("max_calls")...)
	f.unless(limit.MaxAmount == nil || limit.MaxAmount.OrderTotal || limit.MaxAmount.IsPositive(), "must be more than 0", at("max_amount")...)
	f.unless(limit.MaxAmount == nil || !limit.MaxAmount.OrderTotal || limit.Per == PerOrder, `"total" is an order's, so it needs "per: order"`, at("max_amount")...)
	f.unless(limit.Action != Redact && limit.Action != AskJudge && limit.Action != Revise, "a limit can block, handoff, monitor or be off", at("action")...)
}
