// Package penaltyexport writes penalty records for people and for trainers.
package penaltyexport

import (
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

// Lister is a store, or the client of a gateway that holds one.
type Lister interface {
	List(ctx context.Context, query feedback.Query) (feedback.Page, error)
}

// Records is a run of records that ends at its first error.
type Records = iter.Seq2[feedback.Penalty, error]

// All pages through every record that the query picks.
func All(ctx context.Context, source Lister, query feedback.Query) Records {
	return func(yield func(feedback.Penalty, error) bool) {
		for query := query; ; {
			page, err := source.List(ctx, query)
			if err != nil {
				yield(feedback.Penalty{}, err)
				return
			}
			for _, penalty := range page.Data {
				if !yield(penalty, nil) {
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
func Latest(ctx context.Context, source Lister, filter feedback.Filter, n int) ([]feedback.Penalty, error) {
	var latest []feedback.Penalty
	for penalty, err := range All(ctx, source, feedback.Query{Filter: filter, Limit: n, NewestFirst: true}) {
		if err != nil {
			return nil, err
		}
		if latest = append(latest, penalty); len(latest) == n {
			break
		}
	}
	slices.Reverse(latest)
	return latest, nil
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
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TIME (UTC)\tID\tAGENT\tRULE\tSEVERITY\tOUTCOME\tREASON")
	for _, p := range penalties {
		cells := []string{p.Time.UTC().Format(time.DateTime), p.ID, p.Agent, p.Rule, string(p.Severity), outcome(p), p.Reason}
		for i, cell := range cells {
			cells[i] = text.Shorten(text.OneLine(cell), maxCell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

func outcome(p feedback.Penalty) string {
	switch {
	case p.Label != "":
		return string(p.Label)
	case p.Repaired:
		return "repaired"
	case !p.Enforced:
		return "delivered"
	default:
		return p.Action
	}
}
