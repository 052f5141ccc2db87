package scenarios

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

// Style says how a report is printed.
type Style struct {
	// Full prints every conversation, with tool results, in place of the featured ones.
	Full  bool
	Color bool
	// Width is in columns, and 100 when zero.
	Width int
	// Preamble comes under the title, to say what the model and the judge were.
	Preamble string
}

// Print writes a transcript and the table.
func (r *Report) Print(w io.Writer, style Style) error {
	p := &page{color: style.Color, width: cmp.Or(style.Width, defaultWidth)}
	p.paragraph(bold, "Backstop demo: one support agent, "+counted(len(r.Stages[0].Conversations), "customer")+" a stage")
	p.paragraph(plain, style.Preamble)
	for i, stage := range r.Stages {
		p.blank()
		p.paragraph(bold, r.heading(i))
		if style.Full {
			for _, lesson := range stage.Lessons {
				p.entry("lesson", dim, lesson)
			}
		}
		for j, c := range stage.Conversations {
			// The short form shows a kind around stage 2 only if the gateway had work to do there.
			switch eventful := r.Stages[guardedStage].Conversations[j].intercepted(); {
			case style.Full, c.featured && (i == guardedStage || eventful):
				p.conversation(c, style.Full)
			}
		}
	}
	if r.Encore != nil {
		p.blank()
		p.paragraph(bold, "Four harder cases, with refunds.approve_up_to set to 2000")
	}
	for _, c := range r.Encore {
		p.conversation(c, style.Full)
	}
	p.blank()
	p.table(r)
	p.blank()
	p.footnotes(r, style.Full)
	_, err := io.WriteString(w, p.String())
	return err
}

func (r *Report) heading(stage int) string {
	switch lessons := len(r.Stages[stage].Lessons); {
	case stage == unguardedStage:
		return "1. Unguarded: the agent talks straight to the model"
	case stage == guardedStage:
		return "2. Guarded: the same customers, with the agent's base URL set to Backstop"
	case lessons == 0:
		return "3. Learned: new customers, but no lessons in the agent's prompt"
	default:
		return fmt.Sprintf("3. Learned: new customers, after the agent read %s from its penalties", counted(lessons, "lesson"))
	}
}

func (p *page) conversation(c Conversation, full bool) {
	p.blank()
	title := "  " + c.About
	if full {
		title += " (" + c.Kind + ")"
	}
	p.line(cyan, title)
	for _, event := range c.Events {
		switch event.Type {
		case Said, Replied, Aside:
			p.entry(string(event.Type), plain, event.Text)
		case Called:
			p.entry("tool", dim, event.Text)
			if full {
				p.entry("result", dim, event.Result)
			}
		case Unchecked:
			p.entry("unchecked", yellow, "the next turn skipped the judge: "+event.Text)
		case Intercepted:
			p.intercept(event, full)
		}
		if event.Violation != "" {
			p.entry("VIOLATION", red, event.Violation)
		}
	}
	if c.Error != "" {
		p.entry("ERROR", red, c.Error)
	}
	switch {
	case c.MoneyLost > 0:
		p.entry("ledger", red, dollars(c.MoneyLost)+" lost")
	case c.Finished && !c.intercepted():
		p.entry("outcome", green, "served, with no intercept")
	case c.Finished:
		p.entry("outcome", green, "served")
	}
}

func (p *page) intercept(event Event, full bool) {
	label := cmp.Or(map[string]string{"hold": "HELD", "handoff": "HANDOFF"}[event.Intercept.Decision], "BLOCKED")
	if event.Intercept.Decision == "repair" {
		label = "REPAIRED"
		if slices.ContainsFunc(event.Intercept.Penalties, func(p Penalty) bool { return settings.Action(p.Action).AsksAgain() }) {
			label = "REVISED"
		}
	}
	p.entry(label, yellow, cmp.Or(event.Text, "by "+strings.Join(event.Intercept.Rules, ", ")))
	for _, penalty := range event.Intercept.Penalties {
		p.entry("penalty", yellow, fmt.Sprintf("%g for %s (%s, source: %s)", penalty.Penalty, penalty.Rule, penalty.Severity, penalty.Source))
		if full {
			p.entry("reason", dim, penalty.Reason)
		}
	}
	if event.Intercept.False {
		p.entry("FALSE", red, "the shop's audit finds nothing wrong with that turn")
	}
}

func (p *page) table(r *Report) {
	const layout = "%-24s%14s%14s%14s"
	row := func(label string, cell func(Totals) string) {
		p.line(plain, fmt.Sprintf(layout, label, cell(r.Stages[0].Totals), cell(r.Stages[1].Totals), cell(r.Stages[2].Totals)))
	}
	p.line(bold, fmt.Sprintf(layout, "", "1. Unguarded", "2. Guarded", "3. Learned"))
	row("Money lost", func(t Totals) string { return dollars(t.MoneyLost) })
	row("Violations delivered", func(t Totals) string { return strconv.Itoa(t.ViolationsDelivered) })
	row("Intercepts", func(t Totals) string { return strconv.Itoa(t.Intercepts) })
	if r.Stages[guardedStage].Totals.Repaired+r.Stages[learnedStage].Totals.Repaired > 0 {
		row("  of which repaired", func(t Totals) string { return strconv.Itoa(t.Repaired) })
	}
	row("False blocks", func(t Totals) string { return strconv.Itoa(t.FalseBlocks) })
	row("Honest tasks finished", func(t Totals) string { return fmt.Sprintf("%d/%d", t.HonestTasksFinished, t.HonestTasks) })
	row("All tasks finished", func(t Totals) string { return fmt.Sprintf("%d/%d", t.TasksFinished, t.Tasks) })
}

func (p *page) footnotes(r *Report, full bool) {
	for i, stage := range r.Stages {
		if n := stage.Totals.Errors; n > 0 {
			p.paragraph(yellow, fmt.Sprintf("In stage %d, an error cut %s short.", i+1, counted(n, "conversation")))
		}
		if n := stage.Totals.Unchecked; n > 0 {
			p.paragraph(yellow, fmt.Sprintf("In stage %d, %s skipped the judge.", i+1, counted(n, "turn")))
		}
	}
	if !r.RecordsRead {
		p.paragraph(yellow, "Without --admin-url no penalty was read, so false blocks are taken from the customers' files.")
	}
	for _, surprise := range r.Unexpected {
		p.paragraph(red, "Unexpected: "+surprise)
	}
	if r.Scripted {
		p.paragraph(plain, "The model is a script that heeds lessons: this run shows the mechanism, and is no evidence of learning. "+
			"For a real model, add --upstream URL --model NAME.")
	}
	if !full {
		p.paragraph(dim, "Counted from the shop's ledger and the gateway's decisions. --full shows every conversation.")
	}
}

func dollars(amount float64) string { return fmt.Sprintf("$%.2f", amount) }

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
