//go:build integration && linux

// Package faults_test breaks what the real binary depends on, and counts what comes of it. See docs/measurements.md.
package faults_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// patience bounds every wait. It is long so that a busy machine fails nothing.
	patience = time.Minute
	// quick tells an answer from a hang.
	quick = 10 * time.Second
)

// binary is the gateway. .ci/run builds one for every suite.
var binary = os.Getenv("BACKSTOP_TEST_BINARY")

func TestMain(m *testing.M) {
	if binary != "" {
		m.Run()
		return
	}
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) error {
	dir, err := os.MkdirTemp("", "backstop-faults")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "backstop")
	if output, err := exec.Command("go", "build", "-o", binary, "../../cmd/backstop").CombinedOutput(); err != nil {
		return fmt.Errorf("building the gateway: %w\n%s", err, output)
	}
	m.Run()
	return nil
}

// await polls on the test's own goroutine, so that get may fail the test.
func await[T comparable](t *testing.T, what string, want T, get func() T) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for got := get(); got != want; got = get() {
		require.True(t, time.Now().Before(deadline), "%s: want %v, still %v", what, want, got)
		time.Sleep(10 * time.Millisecond)
	}
}
