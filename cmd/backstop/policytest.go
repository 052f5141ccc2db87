package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/backstop-gateway/backstop/internal/replay"
	"github.com/backstop-gateway/backstop/internal/replay/policytest"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

func newTestCommand() *cobra.Command {
	var verbose bool
	cmd := &cobra.Command{
		Use:   "test DIR",
		Short: "Compile a policy folder and run its tests",
		Long:  "Compiles DIR as serve does, then runs its Rego tests (*_test.rego) and its example conversations (*.yaml).",
		Args:  oneFolder,
		RunE: func(cmd *cobra.Command, args []string) error {
			results, warnings, err := policytest.Run(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			warn(cmd.OutOrStdout(), warnings)
			report, failed := policytest.Report(results, verbose)
			if _, err := io.WriteString(cmd.OutOrStdout(), report); err != nil || failed == 0 {
				return err
			}
			return fmt.Errorf("%s failed", replay.Count(failed, "test"))
		},
	}
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "also list the tests that pass")
	return cmd
}

func oneFolder(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return errors.New("name one policy folder: " + cmd.UseLine())
	}
	return nil
}

func warn(out io.Writer, warnings []settings.Warning) {
	for _, warning := range warnings {
		fmt.Fprintln(out, "warning:", warning)
	}
}
