package penaltyexport

import (
	"cmp"
	"encoding/csv"
	"io"
	"iter"
	"strings"
	"time"
	"unicode"

	"github.com/backstop-gateway/backstop/feedback"
)

// ActionTable writes one row for each action, for a terminal.
func ActionTable(w io.Writer, actions []feedback.Action) error {
	return table(w, "TIME (UTC)\tID\tAGENT\tCUSTOMER\tTOOL\tORDER\tAMOUNT\tSTATUS", actions, func(a feedback.Action) []string {
		return []string{a.Time.UTC().Format(time.DateTime), a.ID, a.Agent, a.Customer, a.Tool, a.Order, a.Amount.String() + " " + a.Currency, string(a.Status)}
	})
}

// CSV writes actions for a spreadsheet.
func CSV(w io.Writer, actions iter.Seq2[feedback.Action, error]) error {
	out := csv.NewWriter(w)
	// A failed write is kept, and reported by Error.
	_ = out.Write([]string{
		"id", "decision_id", "time", "agent", "conversation", "customer", "verified_customer", "verified_method", "verified_tool",
		"tool", "call_id", "arguments", "order", "amount", "currency", "status",
	})
	for a, err := range actions {
		if err != nil {
			return err
		}
		verified := cmp.Or(a.Verified, &feedback.Verification{})
		cells := []string{
			a.ID, a.DecisionID, a.Time.UTC().Format(time.RFC3339), a.Agent, a.Conversation, a.Customer, verified.Customer, verified.Method, verified.Tool,
			a.Tool, a.CallID, a.Arguments, a.Order, a.Amount.String(), a.Currency, string(a.Status),
		}
		for i, cell := range cells {
			cells[i] = asText(cell)
		}
		_ = out.Write(cells)
	}
	out.Flush()
	return out.Error()
}

// asText puts an apostrophe wherever a spreadsheet could see the start of a formula: at the start
// of the cell, and after a semicolon, tab or line break, at which some locales split a row.
func asText(cell string) string {
	var safe strings.Builder
	atStart := true
	for _, r := range cell {
		if atStart && strings.ContainsRune("=+-@＝＋－＠", r) {
			safe.WriteByte('\'')
		}
		safe.WriteRune(r)
		atStart = strings.ContainsRune(";\t\r\n", r) || atStart && (r == '"' || r == ' ' || !unicode.IsPrint(r))
	}
	if strings.IndexAny(cell, "\t\r\n") == 0 {
		return "'" + safe.String()
	}
	return safe.String()
}
