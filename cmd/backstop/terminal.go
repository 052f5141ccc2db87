package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/backstop-gateway/backstop/internal/text"
)

// guardOutput keeps a customer's or a model's text from steering the terminal, whatever the command prints.
// It guards a pipe too, which often ends at one.
func guardOutput(cmd *cobra.Command) {
	cmd.SetOut(&text.Terminal{Raw: cmd.OutOrStdout()})
	cmd.SetErr(&text.Terminal{Raw: cmd.ErrOrStderr()})
}

// unguarded is for colours and progress bars, which steer the terminal on purpose.
func unguarded(out io.Writer) io.Writer {
	if guarded, ok := out.(*text.Terminal); ok {
		return guarded.Raw
	}
	return out
}

func printFailure(out io.Writer, err error) {
	fmt.Fprintln(out, "backstop:", text.Printable(err.Error()))
}

func isTerminalStream[T any](stream T) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func printJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
