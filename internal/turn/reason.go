package turn

import "strings"

// Reason is why a check fired. Its parts are for different readers.
type Reason struct {
	// Text says what is wrong with the completion, and may quote the conversation. A model may be shown it.
	Text string
	// Advice is for the operator alone: a limit's value, or the setting that would supply a missing fact.
	Advice string
	// Confidential keeps the Text from every model, because it may quote X-Backstop-Context.
	Confidential bool
}

// String is the reason as the operator reads it.
func (r Reason) String() string {
	if r.Text == "" || r.Advice == "" {
		return r.Text + r.Advice
	}
	return r.Text + "; " + r.Advice
}

// Reasons are those of one check.
type Reasons []Reason

// String is the reasons as the operator reads them.
func (rs Reasons) String() string { return rs.join(Reason.String) }

// ForModel is the part of the reasons that a model may be shown.
func (rs Reasons) ForModel() string {
	return rs.join(func(r Reason) string {
		if r.Confidential {
			return ""
		}
		return r.Text
	})
}

func (rs Reasons) join(words func(Reason) string) string {
	var parts []string
	for _, reason := range rs {
		if part := words(reason); part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, "; ")
}
