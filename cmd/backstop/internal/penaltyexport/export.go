// Package penaltyexport writes penalties and actions for people, trainers and spreadsheets.
package penaltyexport

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/text"
)

// Pager returns a page of records from a store, or from a gateway that holds one.
type Pager[Record any] = func(context.Context, feedback.Query) (feedback.PageOf[Record], error)

// Records is a run of records that ends at its first error.
type Records = iter.Seq2[feedback.Penalty, error]

// All pages through every record that the query picks.
func All[Record any](ctx context.Context, list Pager[Record], query feedback.Query) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for query := query; ; {
			page, err := list(ctx, query)
			if err != nil {
				var none Record
				yield(none, err)
				return
			}
			for _, record := range page.Data {
				if !yield(record, nil) {
					return
				}
			}
			if page.Next == nil {
				return
			}
			query.After = *page.Next
		}
	}
}

// Latest returns the last n records that the filter picks, oldest first.
func Latest[Record any](ctx context.Context, list Pager[Record], filter feedback.Filter, n int) (latest []Record, _ error) {
	for record, err := range All(ctx, list, feedback.Query{Filter: filter, Limit: n, NewestFirst: true}) {
		if err != nil {
			return nil, err
		}
		if latest = append(latest, record); len(latest) == n {
			break
		}
	}
	slices.Reverse(latest)
	return latest, nil
}

// Lines writes each record as a line of JSON.
func Lines[Record any](w io.Writer, records iter.Seq2[Record, error]) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for record, err := range records {
		if err != nil {
			return err
		}
		if err := encoder.Encode(record); err != nil {
			return err
		}
	}
	return nil
}

// Tally counts an export's input and output.
type Tally struct{ Records, FalseBlocks, Lines int }

// JSONL writes each record on a line, leaving out false blocks.
func JSONL(w io.Writer, records Records) (Tally, error) {
	return export(w, records, func(p feedback.Penalty) (feedback.Penalty, bool) { return p, true })
}

func export[Line any](w io.Writer, records Records, convert func(feedback.Penalty) (Line, bool)) (tally Tally, err error) {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for penalty, err := range records {
		if err != nil {
			return tally, err
		}
		tally.Records++
		if penalty.Label == feedback.FalseBlock {
			tally.FalseBlocks++
			continue
		}
		if line, ok := convert(penalty); ok {
			if err := encoder.Encode(line); err != nil {
				return tally, err
			}
			tally.Lines++
		}
	}
	return tally, nil
}

const maxCell = 80

// Table writes one row for each record, for a terminal.
func Table(w io.Writer, penalties []feedback.Penalty) error {
	return table(w, "TIME (UTC)\tID\tAGENT\tRULE\tSEVERITY\tOUTCOME\tREASON", penalties, func(p feedback.Penalty) []string {
		return []string{p.Time.UTC().Format(time.DateTime), p.ID, p.Agent, p.Rule, string(p.Severity), cmp.Or(string(p.Label), string(p.Outcome)), p.Reason}
	})
}

func table[Record any](w io.Writer, heading string, records []Record, row func(Record) []string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, heading)
	for _, record := range records {
		cells := row(record)
		for i, cell := range cells {
			cells[i] = text.Shorten(text.OneLine(cell), maxCell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}
