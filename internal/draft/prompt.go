package draft

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

var (
	//go:embed prompts/system.md
	instructions string
	//go:embed prompts/plan.md
	planTask string
	//go:embed prompts/write.md
	writeTask string
)

const (
	hitsShown      = 4
	messagesPerHit = 10
	messageBytes   = 1200
)

// systemPrompt is the same for every call, so that the provider can cache it.
func systemPrompt(m *Material, inForce []*rules.Rule) string {
	var b strings.Builder
	b.WriteString(strings.Replace(instructions, "{{now}}", exampleTime, 1) + "\n# This company\n\n")
	b.WriteString(fenced("policy", m.document.numbered))
	for _, name := range slices.Sorted(maps.Keys(m.tools)) {
		t := m.tools[name]
		lines := []string{detect.Mask(fmt.Sprintf("%s: %s\nRole: %s\n%s", t.Name, t.Description, t.role, text.OneLine(string(t.Parameters))))}
		for _, shape := range slices.Sorted(maps.Keys(t.samples)) {
			lines = append(lines, "Sample: "+clip(t.samples[shape].masked(), sampleBytes))
		}
		b.WriteString(fenced("tool", strings.Join(lines, "\n")))
	}
	var known []string
	for _, rule := range inForce {
		if rule.Action != settings.Off {
			known = append(known, rule.Name+": "+cmp.Or(rule.Description, rule.Title, rule.Lesson))
		}
	}
	return b.String() + fenced("rules_in_force", strings.Join(known, "\n"))
}

func writePrompt(batch []*rule) string {
	var b strings.Builder
	b.WriteString(writeTask)
	for _, r := range batch {
		fmt.Fprintf(&b, "\n## %s\n\n%s", r.Name, fenced("aim", fmt.Sprintf("Sentences %v. %s", r.Sentences, r.Aim)))
		if r.written != "" {
			// The model's own YAML has to come back as it was written, and its Rego is full of "<".
			b.WriteString("<draft>\n" + strings.ReplaceAll(strings.TrimSpace(r.written), "</", "< /") + "\n</draft>\n")
		}
		if r.err != nil {
			b.WriteString(fenced("errors", clip(detect.Mask(r.err.Error()), 2*messageBytes)))
		}
		if len(r.hits) > 0 {
			fmt.Fprintf(&b, "In the logs it stops %d of %d calls to its tools, such as these:\n", len(r.hits), r.calls)
		}
		for _, h := range r.sample(hitsShown) {
			b.WriteString(fenced("hit", dialogue(h)))
		}
	}
	return b.String()
}

func dialogue(h hit) string {
	var lines []string
	masker := h.masker()
	for _, message := range h.turn.Messages[max(len(h.turn.Messages)-messagesPerHit, 0):] {
		if message.Role != turn.System {
			lines = append(lines, string(message.Role)+": "+masker.quote(turn.JoinText(message.Text, callsText(message.Calls))))
		}
	}
	return strings.Join(append(lines, "STOPPED: "+masker.quote(callsText(h.calls())), "BECAUSE: "+masker.quote(h.reason)), "\n")
}

func callsText(calls []turn.Call) string {
	written := make([]string, len(calls))
	for i, call := range calls {
		written[i] = call.Name + " " + call.Arguments
	}
	return strings.Join(written, "; ")
}

// fenced escapes every "<", so that the text can neither close its tag nor open another.
func fenced(tag, text string) string {
	return fmt.Sprintf("<%s>\n%s\n</%[1]s>\n", tag, strings.ReplaceAll(strings.TrimSpace(text), "<", "&lt;"))
}

// clip leaves out the middle, since a record's last fields matter as much as its first.
func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most/2]+" [...] "+text[len(text)-most/2:], "")
}
