package guard

import (
	"strings"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const mask = "[redacted]"

// spansOf locates a finding's span in the text that the customer reads. A finding on a call has no span, because a tool
// must not run with altered arguments. Only the words that a call says to the customer are masked.
func spansOf(finding rules.Finding, read string) (spans []text.Span) {
	if finding.OnCall || finding.Span == "" {
		return nil
	}
	if at := finding.At; at >= 0 && at < len(read) && strings.HasPrefix(read[at:], finding.Span) {
		return []text.Span{{Start: at, End: at + len(finding.Span)}}
	}
	for from := 0; ; {
		at := strings.Index(read[from:], finding.Span)
		if at < 0 {
			return spans
		}
		from += at + len(finding.Span)
		spans = append(spans, text.Span{Start: from - len(finding.Span), End: from})
	}
}

// masked hides every span. It drops the reasoning, which may spell a span in other ways.
func masked(original *turn.Turn, scopes [][]*facts.Scope, violations []Violation) (_ *turn.Turn, ok bool) {
	changed := *original
	changed.Outputs = make([]turn.Output, len(original.Outputs))
	for choice := range changed.Outputs {
		var edits []text.Edit
		for _, violation := range violations {
			if violation.Action != settings.Redact || violation.choice != choice {
				continue
			}
			with := mask
			if violation.removes {
				with = ""
			}
			for _, span := range violation.spans {
				edits = append(edits, text.Edit{Span: span, With: with})
			}
		}
		if changed.Outputs[choice], ok = scopes[choice][0].Masked(edits); !ok {
			return nil, false
		}
	}
	return &changed, true
}
