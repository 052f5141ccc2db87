// Package redistest starts real Redis servers on loopback for integration
// tests. It finds the programs on PATH and fails the test when one is missing.
package redistest

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

const (
	patience = 30 * time.Second
	poll     = 10 * time.Millisecond
)

// Server is one process. It is killed when the test ends.
type Server struct {
	// Addr is its host and port, and URL what --redis takes.
	Addr string
	URL  string

	t       testing.TB
	program string
	args    []string
	log     string
	process *exec.Cmd
	exited  chan struct{}
}

// Start runs redis-server with an append-only file, so that it keeps its data
// across Kill and Restart. Arguments such as "--appendonly", "no" override that.
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	return StartProgram(t, "redis-server", args...)
}

// StartProgram is Start for another server, such as valkey-server.
func StartProgram(t testing.TB, program string, args ...string) *Server {
	t.Helper()
	port := freePort(t)
	return launch(t, program, port, "", append([]string{"--port", port, "--appendonly", "yes", "--save", ""}, args...))
}

func launch(t testing.TB, program, port, config string, args []string) *Server {
	t.Helper()
	dir := t.TempDir()
	// Sentinel rewrites its configuration, so it has to come from a file.
	configPath := filepath.Join(dir, "redis.conf")
	require.NoError(t, os.WriteFile(configPath, []byte(config), 0o600))
	s := &Server{t: t, program: program, Addr: "127.0.0.1:" + port, log: filepath.Join(dir, "redis.log")}
	s.URL = "redis://" + s.Addr
	s.args = append([]string{configPath, "--bind", "127.0.0.1", "--dir", dir, "--logfile", s.log}, args...)
	t.Cleanup(s.Kill)
	s.Restart()
	return s
}

// Kill ends the process as a crash would.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		<-s.exited
		s.process = nil
	}
}

// Restart starts the server again on the same port and data, killing it first if needed.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	require.NoError(s.t, os.WriteFile(s.log, nil, 0o600))
	var output bytes.Buffer
	process, exited := exec.Command(s.program, s.args...), make(chan struct{})
	process.Stdout, process.Stderr = &output, &output
	require.NoError(s.t, process.Start(), "integration tests need %s on PATH", s.program)
	s.process, s.exited = process, exited
	go func() {
		_ = process.Wait()
		close(exited)
	}()

	for deadline := time.Now().Add(patience); ; {
		log, _ := os.ReadFile(s.log)
		if text := string(log); strings.Contains(text, "Ready to accept connections") || strings.Contains(text, "+monitor") {
			return
		}
		require.True(s.t, time.Now().Before(deadline), "%s did not get ready:\n%s", s.program, log)
		select {
		case <-exited:
			log, _ = os.ReadFile(s.log)
			require.FailNow(s.t, s.program+" did not start", "%s%s", output.Bytes(), log)
		case <-time.After(poll):
		}
	}
}

// Client connects without a password or TLS, and is closed when the test ends.
func (s *Server) Client() *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: s.Addr})
	s.t.Cleanup(func() { _ = client.Close() })
	return client
}

// freePort asks the system, because Redis takes port 0 to mean no TCP at all.
func freePort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func (s *Server) port() string { return s.Addr[strings.LastIndex(s.Addr, ":")+1:] }
