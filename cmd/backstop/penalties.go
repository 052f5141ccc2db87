package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/backstop-gateway/backstop/cmd/backstop/internal/penaltyexport"
	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/store/boltstore"
)

// command returns the parent of the commands that read the store at this location.
func (l *penaltyLocation) command(name, short string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name,
		Short: short,
		Long: "Reads the store that --data or --redis names. While a gateway holds the embedded store,\n" +
			"it is reached through that gateway's admin port, with BACKSTOP_ADMIN_TOKEN if one is set.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	l.registerLocation(cmd.PersistentFlags())
	cmd.PersistentFlags().StringVar(&l.adminURL, "admin-url", "", "ask the gateway whose admin port is at `URL`")
	return cmd
}

func newPenaltiesCommand() *cobra.Command {
	var location penaltyLocation
	cmd := location.command("penalties", "List, export, label and erase penalty records")
	cmd.AddCommand(
		newListCommand(&location, "penalties", penaltySource.List, penaltyexport.Table, registerPenaltyFilter),
		newPenaltiesExportCommand(&location),
		newPenaltiesLabelCommand(&location),
		newPenaltiesEraseCommand(&location),
	)
	return cmd
}

func newListCommand[Record any](
	location *penaltyLocation, noun string,
	list func(penaltySource, context.Context, feedback.Query) (feedback.PageOf[Record], error),
	table func(io.Writer, []Record) error,
	registerFilter func(*pflag.FlagSet, *feedback.Filter),
) *cobra.Command {
	var (
		filter feedback.Filter
		limit  int
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Show the latest " + noun + ", oldest first",
		Args:  cobra.NoArgs,
		RunE: location.run(func(cmd *cobra.Command, _ []string, source penaltySource) error {
			if limit < 1 {
				return fmt.Errorf("--limit must be at least 1; `backstop %s export` gives every record", noun)
			}
			pages := func(ctx context.Context, query feedback.Query) (feedback.PageOf[Record], error) {
				return list(source, ctx, query)
			}
			latest, err := penaltyexport.Latest(cmd.Context(), pages, filter, limit)
			switch {
			case err != nil:
				return err
			case len(latest) == 0:
				fmt.Fprintf(cmd.ErrOrStderr(), "No %s found.\n", noun)
				return nil
			case !asJSON:
				return table(cmd.OutOrStdout(), latest)
			}
			for _, record := range latest {
				if err := json.NewEncoder(cmd.OutOrStdout()).Encode(record); err != nil {
					return err
				}
			}
			return nil
		}),
	}
	registerFilter(cmd.Flags(), &filter)
	cmd.Flags().IntVar(&limit, "limit", 50, "show the last `N`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each whole record as a line of JSON")
	return cmd
}

func newPenaltiesExportCommand(location *penaltyLocation) *cobra.Command {
	var (
		filter feedback.Filter
		format string
	)
	cmd := &cobra.Command{
		Use:     "export",
		Short:   "Write penalties as JSON lines, or as preference pairs for training",
		Example: "  backstop penalties export --agent support --format dpo > pairs.jsonl",
		Args:    cobra.NoArgs,
		RunE: location.run(func(cmd *cobra.Command, _ []string, source penaltySource) error {
			write, known := map[string]func(io.Writer, penaltyexport.Records) (penaltyexport.Tally, error){
				"jsonl": penaltyexport.JSONL, "dpo": penaltyexport.DPO,
			}[format]
			if !known {
				return fmt.Errorf("--format must be jsonl or dpo, not %q", format)
			}
			tally, err := write(cmd.OutOrStdout(), penaltyexport.All(cmd.Context(), source.List, feedback.Query{Filter: filter}))
			if err != nil {
				return fmt.Errorf("the export is not complete: %w", err)
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Records read: %d. False blocks left out: %d. Lines written: %d.\n", tally.Records, tally.FalseBlocks, tally.Lines)
			if format == "dpo" && tally.Lines == 0 {
				fmt.Fprintln(cmd.ErrOrStderr(), "Only repaired turns give pairs: see `backstop serve --repair`.")
			}
			return nil
		}),
	}
	registerPenaltyFilter(cmd.Flags(), &filter)
	cmd.Flags().StringVar(&format, "format", "jsonl", "jsonl for whole records, or dpo for TRL's preference pairs")
	return cmd
}

func newPenaltiesLabelCommand(location *penaltyLocation) *cobra.Command {
	return &cobra.Command{
		Use:   "label ID false_block|none",
		Short: "Mark a penalty as a false block, which keeps it out of lessons, samples and exports",
		Args:  cobra.ExactArgs(2),
		RunE: location.run(func(cmd *cobra.Command, args []string, source penaltySource) error {
			label, known := map[string]feedback.Label{"false_block": feedback.FalseBlock, "none": ""}[args[1]]
			if !known {
				return fmt.Errorf("the label must be false_block or none, not %q", args[1])
			}
			return source.Label(cmd.Context(), args[0], label)
		}),
	}
}

func newPenaltiesEraseCommand(location *penaltyLocation) *cobra.Command {
	var subject feedback.Erasure
	cmd := &cobra.Command{
		Use:   "erase --conversation ID | --customer ID | --id ID",
		Short: "Remove all that the store keeps about a conversation or a customer, or one record",
		Args:  cobra.NoArgs,
		RunE: location.run(func(cmd *cobra.Command, _ []string, source penaltySource) error {
			erased, err := source.Erase(cmd.Context(), subject)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Erased penalties: %d, memories: %d, limit holds: %d, actions: %d.\n", erased.Penalties, erased.Memories, erased.Holds, erased.Actions)
			return err
		}),
	}
	cmd.Flags().StringVar(&subject.Conversation, "conversation", "", "the conversation's `ID`")
	cmd.Flags().StringVar(&subject.Customer, "customer", "", "the customer's `ID`")
	cmd.Flags().StringVar(&subject.ID, "id", "", "the `ID` of one penalty, fault or action")
	cmd.MarkFlagsOneRequired("conversation", "customer", "id")
	cmd.MarkFlagsMutuallyExclusive("conversation", "customer", "id")
	return cmd
}

func registerPenaltyFilter(flags *pflag.FlagSet, filter *feedback.Filter) {
	registerFilter(flags, filter)
	flags.StringVar(&filter.Rule, "rule", "", "only this rule's records")
}

func registerFilter(flags *pflag.FlagSet, filter *feedback.Filter) {
	flags.StringVar(&filter.Agent, "agent", "", "only this agent's records")
	flags.StringVar(&filter.DecisionID, "decision", "", "only the records of this X-Backstop-Id")
	flags.StringVar(&filter.Conversation, "conversation", "", "only this conversation's records")
	flags.StringVar(&filter.Customer, "customer", "", "only this customer's records")
}

// penaltySource is a store, or the client of a gateway that holds one.
type penaltySource interface {
	List(ctx context.Context, query feedback.Query) (feedback.Page, error)
	Actions(ctx context.Context, query feedback.Query) (feedback.PageOf[feedback.Action], error)
	ReleaseAction(ctx context.Context, id string) (feedback.Action, error)
	Resume(ctx context.Context) error
	Label(ctx context.Context, id string, label feedback.Label) error
	Erase(ctx context.Context, subject feedback.Erasure) (feedback.Erased, error)
}

type penaltyLocation struct {
	storeFlags
	adminURL string
}

func (l *penaltyLocation) run(work func(*cobra.Command, []string, penaltySource) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		source, err := l.reach(cmd.Context(), slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
		if err != nil {
			return err
		}
		err = work(cmd, args, source)
		if opened, ok := source.(*store.Store); ok {
			err = errors.Join(err, opened.Close(cmd.Context()))
		}
		return err
	}
}

func (l *penaltyLocation) reach(ctx context.Context, logger *slog.Logger) (penaltySource, error) {
	if l.adminURL != "" {
		return penaltyClient(l.adminURL)
	}
	if l.redisURL != "" {
		return l.openIn(ctx, "", logger)
	}
	dir, err := l.dataDir()
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(dir, boltstore.FileName)); errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("there is no store in %s: give the gateway's --data or --redis, or its --admin-url", dir)
	}
	opened, err := l.openIn(ctx, dir, logger)
	if !errors.Is(err, store.ErrLocked) {
		return opened, err
	}
	client, unreached := announcedClient(dir)
	if unreached != nil {
		return nil, fmt.Errorf("%w (%w): reach it with --admin-url", err, unreached)
	}
	client.Token, err = secret("BACKSTOP_ADMIN_TOKEN")
	return client, err
}

func penaltyClient(url string) (*feedback.Client, error) {
	token, err := secret("BACKSTOP_ADMIN_TOKEN")
	return &feedback.Client{URL: url, Token: token}, err
}
