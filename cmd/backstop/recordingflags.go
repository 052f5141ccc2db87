package main

import (
	"fmt"

	"github.com/spf13/pflag"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/replay/recording"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

// recordingFlags stand in for what a log doesn't say.
type recordingFlags struct{ tools, now, agent string }

func (f *recordingFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.tools, "tools", "", "a JSON `FILE` of tools, for conversations that list none")
	flags.StringVar(&f.now, "now", "", "the `TIME` of conversations that give none (default the present)")
	flags.StringVar(&f.agent, "agent", feedback.DefaultAgent, "the agent of conversations that name none")
}

func (f *recordingFlags) decoder() (_ *recording.Decoder, err error) {
	defaults := recording.Defaults{Agent: f.agent}
	if f.tools != "" {
		if defaults.Tools, err = recording.ReadTools(f.tools); err != nil {
			return nil, fmt.Errorf("--tools %s: %w", f.tools, err)
		}
	}
	if f.now != "" {
		if defaults.Now, err = settings.ParseTime(f.now); err != nil {
			return nil, fmt.Errorf("--now: %w", err)
		}
	}
	return recording.NewDecoder(defaults), nil
}
