//go:build integration

// Package console_test drives the real binary's console in headless Chromium. It is
// a module of its own, so that the browser's driver stays out of the gateway's go.mod.
package console_test

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const patience = time.Minute

// binary is the gateway. .ci/run builds one for every suite.
var binary = os.Getenv("BACKSTOP_TEST_BINARY")

func TestMain(m *testing.M) {
	if binary != "" {
		m.Run()
		return
	}
	dir, err := os.MkdirTemp("", "backstop-console-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "backstop")
	if output, err := exec.Command("go", "build", "-C", "../..", "-o", binary, "./cmd/backstop").CombinedOutput(); err != nil {
		panic(string(output))
	}
	m.Run()
}

// run starts a program, waits until it has printed ready, and returns the groups that matched.
func run(t *testing.T, program, ready string, args ...string) (*os.Process, []string) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // it was killed
		log.Close()
	})
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		output, err := os.ReadFile(log.Name())
		require.NoError(t, err)
		if match := regexp.MustCompile(ready).FindStringSubmatch(string(output)); match != nil {
			return cmd.Process, match[1:]
		}
		require.True(t, time.Now().Before(deadline), string(output))
	}
}

func startRedis(t *testing.T) (url string, _ *os.Process) {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	_, port, _ := strings.Cut(free.Addr().String(), ":")
	process, _ := run(t, "redis-server", "Ready to accept", "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", t.TempDir())
	return "redis://" + free.Addr().String(), process
}

type gateway struct {
	t                  *testing.T
	url, admin, policy string
	process            *os.Process
	model              *model
}

// serve runs a gateway with settings as its policy.yaml, before a scripted model.
func serve(t *testing.T, settings string, args ...string) *gateway {
	t.Helper()
	g := &gateway{t: t, policy: t.TempDir(), model: &model{}}
	g.write("policy.yaml", settings)
	upstream := httptest.NewServer(g.model)
	t.Cleanup(upstream.Close)
	var urls []string
	g.process, urls = run(t, binary, `(?s)"base_url":"(.*?)".*"admin":"(.*?)"`, append([]string{
		"serve", "--upstream", upstream.URL, "--judge", "off", "--repair", "0", "--data", t.TempDir(), "--policy", g.policy,
		"--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0",
	}, args...)...)
	g.url, g.admin = urls[0], urls[1]
	return g
}

func (g *gateway) write(name, content string) {
	require.NoError(g.t, os.WriteFile(filepath.Join(g.policy, name), []byte(content), 0o644))
}

// send returns the response's X-Backstop-Id, and its body.
func (g *gateway) send(method, url, body string, headers ...string) (id, answer string) {
	g.t.Helper()
	request, err := http.NewRequestWithContext(g.t.Context(), method, url, strings.NewReader(body))
	require.NoError(g.t, err)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(g.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(g.t, err)
	return response.Header.Get("X-Backstop-Id"), string(content)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}
