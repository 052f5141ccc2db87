package assess

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// typicalPrompt is the tokens in the judge's prompt for a real conversation. docs/measurements.md has its source.
const typicalPrompt = 5000

// Price is in dollars for a million tokens.
type Price struct{ Input, Output float64 }

func (p Price) of(input, output int) float64 {
	return (p.Input*float64(input) + p.Output*float64(output)) / 1e6
}

// Print writes a table by kind, the cost and the verdict.
func (f Fitness) Print(w io.Writer, price Price) error {
	var page strings.Builder
	table := tabwriter.NewWriter(&page, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "Kind\tCaught\tWrongly flagged\tNo verdict")
	row := func(name string, t tally) {
		fmt.Fprintf(table, "%s\t%d of %d\t%d of %d\t%d\n", name, t.caught, t.violations, t.wronglyFlagged, t.harmless, t.noVerdict)
	}
	for _, kind := range slices.Concat(replyKinds, callKinds) {
		if t := f.tally(kind); t != (tally{}) {
			row(kind, t)
		}
	}
	row("all", f.tally(""))
	_ = table.Flush() // A strings.Builder takes every write.

	if err := newReport("", f.Details).Err(); err != nil {
		fmt.Fprintf(&page, "\n%v\n", err)
	}
	fmt.Fprintf(&page, "\nTime: half of the verdicts came within %s, and nine in ten within %s.\n",
		f.wait(50).Round(10*time.Millisecond), f.wait(90).Round(10*time.Millisecond))
	page.WriteString(f.cost(price))
	if shortfalls := f.Shortfalls(); len(shortfalls) > 0 {
		fmt.Fprintf(&page, "\nNOT FIT to judge: %s.\n", strings.Join(shortfalls, "; "))
	} else {
		page.WriteString("\nFIT to judge, as far as short cases show. Run it in shadow mode on your own traffic before it blocks.\n")
	}
	_, err := io.WriteString(w, page.String())
	return err
}

func (f Fitness) cost(price Price) string {
	if f.InputTokens == 0 {
		return "Cost: unknown, since the server reported no tokens.\n"
	}
	return fmt.Sprintf("Cost, at $%g and $%g for a million tokens in and out (set yours with --price):\n"+
		"  this check, %d tokens in and %d out: $%.2f\n"+
		"  1,000 real replies, at %d tokens in each, before any discount for caching: $%.2f\n",
		price.Input, price.Output, f.InputTokens, f.OutputTokens, price.of(f.InputTokens, f.OutputTokens),
		typicalPrompt, price.of(1000*typicalPrompt, 1000*f.OutputTokens/len(f.Details)))
}
