package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/backstop-gateway/backstop/internal/text/textfile"
)

// version is stamped in by release builds.
var version string

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "backstop",
		Short: "A safety gateway between a customer-service agent and its model",
		Long: "Backstop checks every completion before the agent sees it.\n\n" +
			"Each flag is also an environment variable: --admin-listen is BACKSTOP_ADMIN_LISTEN.\n" +
			"demo, draft and replay ignore these variables, and have their own, such as BACKSTOP_REPLAY_POLICY.",
		Version:       buildVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			guardOutput(cmd)
			return applyEnvironment(cmd)
		},
	}
	root.AddCommand(
		newServeCommand(),
		newDemoCommand(),
		newInitCommand(),
		newDraftCommand(),
		newTestCommand(),
		newReplayCommand(),
		newJudgeCommand(),
		newPenaltiesCommand(),
		newActionsCommand(),
		newProfilesCommand(),
		newProbeCommand(),
		newHealthCommand(),
	)
	return root
}

// applyEnvironment fills each flag that the command line left alone from its variable.
func applyEnvironment(cmd *cobra.Command) error {
	var taken []string
	var errs []error
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed || flag.Annotations[cobra.FlagSetByCobraAnnotation] != nil {
			return
		}
		name := variable(flag.Name)
		// A live gateway's variables must not point these commands at its model and its Redis, or choose who is sent the logs.
		if slices.Contains([]string{"demo", "draft", "replay"}, cmd.Name()) || cmd.Name() == "init" && flag.Name != "from" {
			own := variable(cmd.Name() + "-" + flag.Name)
			if os.Getenv(name) != "" && os.Getenv(own) == "" {
				fmt.Fprintf(cmd.ErrOrStderr(), "note: %s is ignored; %s reads %s\n", name, cmd.Name(), own)
			}
			name = own
		}
		if value := os.Getenv(name); value != "" {
			taken = append(taken, name)
			if err := cmd.Flags().Set(flag.Name, value); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", name, err))
			}
		}
	})
	// In these commands, a variable that was exported for something else is a surprise.
	if len(taken) > 0 && slices.Contains([]string{"demo", "replay", "judge", "probe"}, cmd.Name()) {
		fmt.Fprintln(cmd.ErrOrStderr(), "note: flags were taken from", strings.Join(taken, ", "))
	}
	return errors.Join(errs...)
}

func variable(flag string) string {
	return "BACKSTOP_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// secret reads the variable name, or the file that name_FILE points to. Secrets
// are never flags, because any user of the machine can read a command line.
func secret(name string) (string, error) {
	path := os.Getenv(name + "_FILE")
	if path == "" {
		return strings.TrimSpace(os.Getenv(name)), nil
	}
	content, err := textfile.Read(path)
	if err != nil {
		return "", fmt.Errorf("%s_FILE: %w", name, err)
	}
	return strings.TrimSpace(string(content)), nil
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
