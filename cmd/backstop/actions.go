package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/backstop-gateway/backstop/cmd/backstop/internal/penaltyexport"
	"github.com/backstop-gateway/backstop/feedback"
)

func newActionsCommand() *cobra.Command {
	var location penaltyLocation
	cmd := location.command("actions", "List, export and release the writes and pay-outs that were delivered")
	cmd.AddCommand(
		newListCommand(&location, "actions", penaltySource.Actions, penaltyexport.ActionTable, registerActionFilter),
		newActionsExportCommand(&location),
		&cobra.Command{
			Use:   "release ID",
			Short: "Say that an action never ran, so that it no longer counts against its order or any limit",
			Args:  cobra.ExactArgs(1),
			RunE: location.run(func(cmd *cobra.Command, args []string, source penaltySource) error {
				action, err := source.ReleaseAction(cmd.Context(), args[0])
				if err != nil {
					return err
				}
				return penaltyexport.ActionTable(cmd.OutOrStdout(), []feedback.Action{action})
			}),
		},
		&cobra.Command{
			Use:   "resume",
			Short: "Let pay-outs go on after Redis has lost its data",
			Args:  cobra.NoArgs,
			RunE:  location.run(func(cmd *cobra.Command, _ []string, source penaltySource) error { return source.Resume(cmd.Context()) }),
		},
	)
	return cmd
}

func newActionsExportCommand(location *penaltyLocation) *cobra.Command {
	var (
		filter feedback.Filter
		format string
	)
	cmd := &cobra.Command{
		Use:     "export",
		Short:   "Write actions as JSON lines, or as CSV that is safe in a spreadsheet",
		Example: "  backstop actions export --since 2026-03-01 --until 2026-04-01 --format csv > march.csv",
		Args:    cobra.NoArgs,
		RunE: location.run(func(cmd *cobra.Command, _ []string, source penaltySource) error {
			write := penaltyexport.Lines[feedback.Action]
			if format == "csv" {
				write = penaltyexport.CSV
			} else if format != "jsonl" {
				return fmt.Errorf("--format must be jsonl or csv, not %q", format)
			}
			if err := write(cmd.OutOrStdout(), penaltyexport.All(cmd.Context(), source.Actions, feedback.Query{Filter: filter})); err != nil {
				return fmt.Errorf("the export is not complete: %w", err)
			}
			return nil
		}),
	}
	registerActionFilter(cmd.Flags(), &filter)
	cmd.Flags().StringVar(&format, "format", "jsonl", "jsonl or csv")
	return cmd
}

func registerActionFilter(flags *pflag.FlagSet, filter *feedback.Filter) {
	registerFilter(flags, filter)
	flags.StringVar(&filter.Order, "order", "", "only this order's actions")
	flags.Func("status", "only the actions with this `STATUS`: delivered, done, failed, unknown or released", func(status string) error {
		if filter.Status = feedback.Status(status); !slices.Contains(feedback.Statuses(), filter.Status) {
			return fmt.Errorf("it must be one of %v", feedback.Statuses())
		}
		return nil
	})
	formats := []string{time.DateOnly, time.RFC3339}
	flags.TimeVar(&filter.Since, "since", time.Time{}, formats, "only the actions from this date in UTC, or RFC 3339 time")
	flags.TimeVar(&filter.Until, "until", time.Time{}, formats, "only the actions before this date in UTC, or RFC 3339 time")
}
