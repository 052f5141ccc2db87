package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/profile/learn"
	"github.com/backstop-gateway/backstop/internal/replay"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// offlineLearner has the judge's model write profiles for a command that reads logs. It keeps them only while the command runs.
type offlineLearner struct {
	*learn.Learner
	// model has no Ask if the command was given none.
	model   learn.Model
	failure atomic.Pointer[error]
}

// registerLearner adds the judge's flags to a command that has only profiles to ask it for.
func (f *judgeFlags) registerLearner(flags *pflag.FlagSet) {
	f.register(flags, judging.Off)
	flags.Lookup("judge").Usage = "whose model writes the profiles that are lacking: openai, anthropic or off"
}

// learner returns a learner for the flags, which must be closed.
func (f *judgeFlags) learner() (*offlineLearner, error) {
	if f.Mode == judging.Upstream {
		return nil, errors.New("--judge upstream needs a live request; use openai, anthropic, keyword or off")
	}
	config, err := f.build()
	if err != nil {
		return nil, err
	}
	return &offlineLearner{
		Learner: learn.New(learn.Options{Patience: config.Timeout}),
		model:   learn.Model{Name: cmp.Or(config.Model, config.Mode), Ask: config.OwnModel(nil)},
	}, nil
}

// learnt asks what a turn needs, and returns its agent's profiles. If the model fails, they are those learnt so far.
func (l *offlineLearner) learnt(ctx context.Context, agent *rules.Agent, t *turn.Turn) profile.Learnt {
	if l.model.Ask == nil {
		return nil
	}
	if _, err := l.Learn(ctx, learn.Request{Policy: agent, Turn: t, Model: l.model}); err != nil {
		l.failure.CompareAndSwap(nil, &err)
	}
	return l.Profiles(t.Agent, "")
}

// err is the model's first failure, or nil.
func (l *offlineLearner) err() error { return *cmp.Or(l.failure.Load(), new(error)) }

func (l *offlineLearner) warn(stderr io.Writer) {
	if err := l.err(); err != nil {
		fmt.Fprintln(stderr, "note: some tools were read with no learnt profile, because", err)
	}
}

// learnt reads the profiles that a gateway has learnt, which no model then adds to.
func (l *penaltyLocation) learnt(cmd *cobra.Command) (replay.Learnt, error) {
	var overview learn.Overview
	err := l.run(func(cmd *cobra.Command, _ []string, source penaltySource) (err error) {
		overview, err = readProfiles(cmd, source, "")
		return err
	})(cmd, nil)
	var tools []learn.Tool
	for _, report := range overview.Profiles {
		if len(report.Samples) > 0 {
			tools = append(tools, report.Tool)
		}
	}
	slices.SortStableFunc(tools, func(a, b learn.Tool) int { return a.Samples[0].Time.Compare(b.Samples[0].Time) })
	byAgent := map[string]profile.Learnt{}
	for _, tool := range tools {
		if byAgent[tool.Agent] == nil {
			byAgent[tool.Agent] = anyVersion{learn.ProfilesOf(tools, tool.Agent)}
		}
	}
	if err == nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "note: the gateway has learnt %s, for the agents %q\n", replay.Count(len(tools), "profile"), slices.Sorted(maps.Keys(byAgent)))
	}
	return func(_ context.Context, _ *rules.Agent, t *turn.Turn) profile.Learnt { return byAgent[t.Agent] }, err
}

// anyVersion falls back on a tool's latest version, since a log seldom spells a schema byte for byte as the request did.
type anyVersion struct{ *learn.Profiles }

func (v anyVersion) Profile(spec turn.ToolSpec, role profile.Role) (profile.Profile, bool) {
	if written, ok := v.Profiles.Profile(spec, role); ok {
		return written, true
	}
	return v.Profiles.Profile(turn.ToolSpec{Name: spec.Name}, role)
}
