// Backstop is a safety gateway between a customer-service agent and its model.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal has begun a drain, a second one ends the process at once.
	context.AfterFunc(ctx, stop)

	if err := newRootCommand().ExecuteContext(ctx); err != nil {
		printFailure(os.Stderr, err)
		os.Exit(1)
	}
}
