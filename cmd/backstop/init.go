package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/backstop-gateway/backstop/cmd/backstop/internal/scaffold"
	"github.com/backstop-gateway/backstop/internal/replay"
	"github.com/backstop-gateway/backstop/internal/replay/recording"
	"github.com/backstop-gateway/backstop/internal/rules"
)

func newInitCommand() *cobra.Command {
	var from []string
	var judge judgeFlags
	cmd := &cobra.Command{
		Use:   "init DIR",
		Short: "Write a policy folder to start from",
		Long:  "Writes a commented policy.yaml with one example rule, its tests and a JSON Schema. It never overwrites.",
		Args:  oneFolder,
		RunE: func(cmd *cobra.Command, args []string) error {
			learner, err := judge.learner()
			if err != nil {
				return err
			}
			defer learner.Close()
			survey, unreadable, err := surveyLogs(cmd, learner, recording.Files{Paths: from, Stdin: cmd.InOrStdin()})
			if err != nil {
				return err
			}
			written, err := survey.Write(args[0])
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s\n%s\nNext: backstop test %s\n", strings.Join(written, ", "), survey.Summary(), args[0])
			if unreadable > 0 {
				return fmt.Errorf("the draft leaves out %s that could not be read", replay.Count(unreadable, "conversation"))
			}
			return nil
		},
	}
	cmd.Flags().StringArrayVar(&from, "from", nil, "map the tools in this `FILE`: a request, or any log that replay reads")
	judge.registerLearner(cmd.Flags())
	return cmd
}

func surveyLogs(cmd *cobra.Command, learner *offlineLearner, files recording.Files) (survey scaffold.Survey, unreadable int, err error) {
	if err := files.Check(); err != nil {
		return nil, 0, err
	}
	bundled, err := rules.Load("")
	if err != nil {
		return nil, 0, err
	}
	survey = scaffold.Survey{}
	decoder := recording.NewDecoder(recording.Defaults{Now: time.Now()})
	for entry := range files.Entries() {
		conversation, err := decoder.Decode(entry)
		if cmd.Context().Err() != nil {
			return nil, 0, cmd.Context().Err()
		} else if err != nil {
			unreadable++
			fmt.Fprintln(cmd.ErrOrStderr(), err)
			continue
		}
		for _, history := range append(conversation.Branches, conversation.Whole) {
			learnt := learner.learnt(cmd.Context(), bundled.For(""), &history)
			if err := learner.err(); err != nil {
				return nil, 0, fmt.Errorf("%w; nothing was written, and init needs no model if you leave out --judge", err)
			}
			survey.Add(bundled.For("").With(learnt).Read(&history), learnt)
		}
	}
	if len(files.Paths) > 0 && len(survey) == 0 {
		return nil, 0, errors.New("--from: no tool is offered or called there; leave the flag out for a policy that names none")
	}
	return survey, unreadable, nil
}
