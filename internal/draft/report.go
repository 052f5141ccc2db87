package draft

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/replay"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const (
	hitsReported = 3
	// A rule that stops this many per cent of its tools' calls is the likeliest to be too strict.
	suspectShare = 20
)

func (r *rule) outcome() string {
	switch {
	case r.err != nil:
		return "left out: " + text.OneLine(clip(detect.Mask(r.err.Error()), 300))
	case !r.usable():
		return "left out: the budget of calls ran out"
	}
	outcome := fmt.Sprintf("stops %d of %s", len(r.hits), replay.Count(r.calls, "call"))
	if r.percent() >= suspectShare {
		outcome += fmt.Sprintf(" (%d%%: check that it isn't too strict)", r.percent())
	}
	return outcome
}

// ranked puts first the rules that stop the largest share, and last those that were left out.
func (d *Drafter) ranked() []*rule {
	rank := func(r *rule) int {
		if !r.usable() {
			return -1
		}
		return r.percent()
	}
	return slices.SortedStableFunc(slices.Values(d.rules), func(a, b *rule) int { return rank(b) - rank(a) })
}

func (d *Drafter) cost() string {
	if d.usage.InputTokens == 0 {
		return replay.Count(d.usage.Calls, "call") + ", whose tokens the server didn't report"
	}
	return fmt.Sprintf("%s, with %d tokens in and %d out", replay.Count(d.usage.Calls, "call"), d.usage.InputTokens, d.usage.OutputTokens)
}

const nextStep = "Drafted rules only monitor. To enforce one, change its `action: monitor` to `action: block` in policy.yaml.\n"

func (d *Drafter) summary(report string) string {
	var b strings.Builder
	for _, r := range d.ranked() {
		fmt.Fprintf(&b, "  %s: %s\n", r.Name, r.outcome())
	}
	return fmt.Sprintf("%sThat took %s. Read %s.\n%s", b.String(), d.cost(), report, nextStep)
}

func (d *Drafter) report() string {
	var b strings.Builder
	fmt.Fprintf(&b, "# Drafted rules\n\nDrafted by %s in %s, and tried on %s. The examples quote the logs, and `backstop replay --explain` takes their first line.\n\n%s",
		inert(d.ModelName), d.cost(), d.material.extent(), nextStep)
	for _, r := range d.ranked() {
		fmt.Fprintf(&b, "\n## %s\n\n> %s\n\n%s\n\n**%s**\n", r.Name, inert(d.material.document.cite(r.Sentences)), inert(r.Aim), inert(r.outcome()))
		if !r.usable() || len(r.hits) == 0 {
			continue
		}
		fmt.Fprintf(&b, "\nThe model's review: %s\n", inert(cmp.Or(r.note, "none, since the rounds or the budget ran out.")))
		for _, h := range r.sample(hitsReported) {
			masker := h.masker()
			fmt.Fprintf(&b, "\n    %s:%d\n    customer: %s\n    call:     %s\n    reason:   %s\n",
				text.OneLine(h.conversation.NameOf(h.turn)), h.turn.Index, text.OneLine(clip(masker.mask(h.lastWords()), 300)),
				text.OneLine(masker.quote(callsText(h.calls()))), text.OneLine(masker.quote(h.reason)))
		}
	}
	b.WriteString("\n# Every sentence\n\n| | Sentence | Enforced by |\n|--:|---|---|\n")
	for i, sentence := range d.material.document.sentences {
		fmt.Fprintf(&b, "| %d | %s | %s |\n", i+1, inert(sentence), d.enforcers(i+1))
	}
	return b.String()
}

func (d *Drafter) enforcers(sentence int) string {
	var found []string
	for i, r := range d.rules {
		switch cites := slices.Contains(r.Sentences, sentence); {
		case cites && r.usable():
			found = append(found, "`"+r.Name+"`")
		case cites || slices.Contains(d.plan.Rules[i].Sentences, sentence):
			found = append(found, "**not** by `"+r.Name+"` as planned")
		}
	}
	for i, sentences := range [][]int{d.plan.Existing, d.plan.Judge, d.plan.NotEnforceable} {
		if slices.Contains(sentences, sentence) {
			found = append(found, [...]string{"a rule already in force", "the judge", "not enforceable"}[i])
		}
	}
	return cmp.Or(strings.Join(found, ", "), "**nothing**: the model didn't account for it")
}

func (h hit) lastWords() string {
	for _, message := range slices.Backward(h.turn.Messages) {
		if message.Role == turn.User {
			return message.Text
		}
	}
	return ""
}

var markup = strings.NewReplacer(`\`, `\\`, "<", `\<`, "[", `\[`, "|", `\|`, "`", "\\`", "*", `\*`, "#", `\#`)

// inert keeps a text from being read as Markdown.
func inert(words string) string { return markup.Replace(text.OneLine(words)) }
