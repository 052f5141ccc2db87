package main

import (
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   string
	options []string
}

// oneOf returns a choice whose default is the first option.
func oneOf(options ...string) choice { return choice{options[0], options} }

func (c *choice) is(option string) bool { return c.value == option }
func (c *choice) String() string        { return c.value }
func (c *choice) Type() string          { return strings.Join(c.options, "|") }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.options, value) {
		return fmt.Errorf("want one of %s", strings.Join(c.options, ", "))
	}
	c.value = value
	return nil
}

type logFlags struct{ format, level choice }

func (f *logFlags) register(flags *pflag.FlagSet) {
	f.format, f.level = oneOf("auto", "json", "text"), oneOf("info", "debug", "warn", "error")
	flags.Var(&f.format, "log-format", "auto is text on a terminal, and JSON elsewhere")
	flags.Var(&f.level, "log-level", "warn leaves out the line for each decision")
}

func (f *logFlags) logger(out io.Writer) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(f.level.value)) // every choice is a level's name
	options := &slog.HandlerOptions{Level: level}
	if f.format.is("text") || f.format.is("auto") && isTerminalStream(unguarded(out)) {
		return slog.New(slog.NewTextHandler(out, options))
	}
	return slog.New(slog.NewJSONHandler(out, options))
}
