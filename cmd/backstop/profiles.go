package main

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/profile/learn"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/text"
)

func newProfilesCommand() *cobra.Command {
	var (
		location         penaltyLocation
		agent, policyDir string
		asYAML           bool
	)
	cmd := &cobra.Command{
		Use:   "profiles [TOOL...]",
		Short: "Show each tool's profile with its sources, keep it as YAML, or forget it",
		Long: "Shows the profiles in which the model loosened something first. It finds the store as `backstop penalties` does.\n" +
			"A store alone has only the tools that a model was asked about; a gateway also lists the others that it has seen.",
		Example: "  backstop profiles\n  backstop profiles --yaml issue_credit\n  backstop profiles forget issue_credit",
		Args:    cobra.ArbitraryArgs,
		RunE: location.run(func(cmd *cobra.Command, names []string, source penaltySource) error {
			overview, err := readProfiles(cmd, source, policyDir)
			if err != nil {
				return err
			}
			for _, verdict := range overview.Models {
				if err := verdict.Err(); err != nil {
					fmt.Fprintln(cmd.ErrOrStderr(), "note:", err)
				}
			}
			reports := slices.DeleteFunc(overview.Profiles, func(r learn.Report) bool {
				return agent != "" && r.Agent != agent && r.Agent != "" || len(names) > 0 && !slices.Contains(names, r.Name) || asYAML && r.Learnt == ""
			})
			for _, name := range names {
				if !slices.ContainsFunc(reports, func(r learn.Report) bool { return r.Name == name }) {
					return fmt.Errorf("nothing has been learnt of %q", name)
				}
			}
			if len(reports) == 0 {
				fmt.Fprintln(cmd.ErrOrStderr(), "No profiles found.")
				return nil
			} else if asYAML {
				return writeProfilesAsYAML(cmd.OutOrStdout(), reports)
			}
			return writeProfiles(cmd.OutOrStdout(), reports)
		}),
	}
	location.registerLocation(cmd.PersistentFlags())
	cmd.PersistentFlags().StringVar(&location.adminURL, "admin-url", "", "ask the gateway whose admin port is at `URL`")
	cmd.PersistentFlags().StringVar(&agent, "agent", "", "only this agent's profiles")
	cmd.Flags().StringVar(&policyDir, "policy", "", "the policy folder `DIR`, when the store is read without a gateway")
	cmd.Flags().BoolVar(&asYAML, "yaml", false, "print what the model wrote, to keep in policy.yaml")
	cmd.AddCommand(newForgetCommand(&location, &agent))
	return cmd
}

func newForgetCommand(location *penaltyLocation, agent *string) *cobra.Command {
	var isModel bool
	cmd := &cobra.Command{
		Use:   "forget TOOL | --test MODEL",
		Short: "Forget what was learnt of a tool, or how a model did in the fitness test",
		Args:  cobra.ExactArgs(1),
		RunE: location.run(func(cmd *cobra.Command, args []string, source penaltySource) (err error) {
			what := learn.Forgetting{Agent: *agent, Tool: args[0]}
			if isModel {
				what = learn.Forgetting{Model: args[0]}
			}
			type counted struct{ Forgotten int }
			var answer counted
			if opened, ok := source.(*store.Store); ok {
				answer.Forgotten, err = learn.Forget(cmd.Context(), opened, what)
			} else {
				query := url.Values{"agent": {what.Agent}, "tool": {what.Tool}, "model": {what.Model}}
				answer, err = feedback.Call[counted](cmd.Context(), source.(*feedback.Client), http.MethodDelete, "/v1/profiles?"+query.Encode(), nil)
			}
			if err == nil && answer.Forgotten == 0 {
				return fmt.Errorf("nothing is stored about %q", args[0])
			} else if err == nil {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "Forgot %s. Gateways will ask again when they next need it.\n", args[0])
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&isModel, "test", false, "the name is a model's, which is to take the fitness test again")
	return cmd
}

// readProfiles reads what a gateway has learnt, from its store or its admin port. policyDir serves only for a store.
func readProfiles(cmd *cobra.Command, source penaltySource, policyDir string) (overview learn.Overview, err error) {
	opened, ok := source.(*store.Store)
	if !ok {
		return feedback.Call[learn.Overview](cmd.Context(), source.(*feedback.Client), http.MethodGet, "/v1/profiles", nil)
	}
	policy, err := rules.Load(policyDir)
	if err != nil {
		return overview, err
	}
	tools, models, err := learn.Stored(cmd.Context(), opened)
	return learn.NewOverview(policy, tools, models), err
}

func writeProfiles(out io.Writer, reports []learn.Report) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, report := range reports {
		fmt.Fprint(table, text.OneLine(report.Name))
		if report.Key != "" {
			fmt.Fprintf(table, " (agent %s, key %.8s, version %.8s)", report.Agent, report.Key, cmp.Or(report.Version, "none"))
		}
		if len(report.Loosened) > 0 {
			fmt.Fprint(table, ": the model loosened ", strings.Join(report.Loosened, ", "))
		}
		var plain []string
		for _, setting := range report.Settings {
			if setting.Source == profile.Convention && setting.Key != "role" {
				plain = append(plain, setting.Key)
			} else {
				fmt.Fprintf(table, "\n  %s\t%s\t%s", setting.Key, cmp.Or(setting.Source, "default"), setting.Value)
			}
		}
		fmt.Fprintf(table, "\n  by convention: %s\n", strings.Join(plain, ", "))
		for _, sample := range report.Samples {
			fmt.Fprintf(table, "  %s, read by %s on %s: %s\n", strings.TrimSpace(sample.Of+" "+sample.Means), text.OneLine(sample.Model),
				sample.Time.Format(time.DateOnly), text.Shorten(text.OneLine(cmp.Or(sample.Shown, "no usable answer")), 400))
			for _, dropped := range sample.Dropped {
				fmt.Fprintln(table, "    dropped", text.OneLine(dropped))
			}
		}
		fmt.Fprintln(table)
	}
	return table.Flush()
}

// writeProfilesAsYAML takes the latest version of each tool.
func writeProfilesAsYAML(out io.Writer, reports []learn.Report) error {
	slices.SortStableFunc(reports, func(a, b learn.Report) int { return a.Samples[0].Time.Compare(b.Samples[0].Time) })
	tools, agents := map[string]profile.Profile{}, map[string]string{}
	for _, report := range reports {
		if other, seen := agents[report.Name]; seen && other != report.Agent {
			return fmt.Errorf("the agents %s and %s each have a profile of %q: choose one with --agent", other, report.Agent, report.Name)
		}
		var learnt profile.Profile
		if err := yaml.Unmarshal([]byte(report.Learnt), &learnt); err != nil {
			return err
		}
		tools[report.Name], agents[report.Name] = learnt, report.Agent
	}
	_, err := io.WriteString(out, learn.YAML(map[string]map[string]profile.Profile{"tools": tools}))
	return err
}
