//go:build integration

// Package deploy_test checks what can be checked of deploy/ and the Dockerfile with no registry.
// Buildah builds and runs the image. Elsewhere, each container's command runs as a local process, with its mounts
// in temporary folders and its addresses on loopback. It is a module of its own, to keep Kubernetes out of the gateway's go.mod.
package deploy_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	repository = "../.."
	token      = "an-admin-token-for-tests"
	patience   = time.Minute
	poll       = 100 * time.Millisecond
)

// image is what the Dockerfile makes.
var image struct {
	dockerfile string
	// bin holds the binary.
	bin string
}

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "backstop-image-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	if err := buildImage(dir); err != nil {
		panic(err)
	}
	m.Run()
}

// buildImage runs the Dockerfile's own build command on the files that .dockerignore lets in.
func buildImage(dir string) error {
	dockerfile, err := os.ReadFile(filepath.Join(repository, "Dockerfile"))
	if err != nil {
		return err
	}
	image.dockerfile, image.bin = string(dockerfile), filepath.Join(dir, "out")
	build := strings.ReplaceAll(instruction(`RUN (.*go build.*)`), "/out/", image.bin+"/")
	cmd := exec.Command("sh", "-ec", `mkdir "$1"; cp -R $(sed -n 's/^!//p' .dockerignore) "$1"; cd "$1"; `+build, "sh", filepath.Join(dir, "src"))
	cmd.Dir, cmd.Env = repository, append(os.Environ(), "VERSION=1.2.3")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

func instruction(pattern string) string {
	return regexp.MustCompile("(?m)^" + pattern + "$").FindStringSubmatch(image.dockerfile)[1]
}

func execForm(t *testing.T, pattern string) (words []string) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(instruction(pattern)), &words))
	return words
}

// container is a command and its variables, with the pairs that turn its paths and addresses into local ones.
type container struct {
	command, env, local []string
	// exitCode is what it ends with after SIGTERM.
	exitCode int
}

func fromImage(t *testing.T, args, env, local []string) container {
	t.Helper()
	return container{command: slices.Concat(execForm(t, `ENTRYPOINT (.*)`), args), env: slices.Concat(strings.Fields(instruction(`ENV (.*)`)), env), local: local}
}

func (c container) cmd(t *testing.T) *exec.Cmd {
	t.Helper()
	localise := func(words []string) (local []string) {
		for _, word := range words {
			word = strings.NewReplacer(c.local...).Replace(word)
			require.NotRegexp(t, `0\.0\.0\.0|://[a-z]`, word, "every address must be replaced with one on loopback")
			local = append(local, word)
		}
		return local
	}
	program := c.command[0]
	if program == "backstop" {
		program = filepath.Join(image.bin, program)
	}
	cmd := exec.Command(program, localise(c.command[1:])...)
	cmd.Env = append(localise(c.env), "PATH="+os.Getenv("PATH"))
	return cmd
}

// start runs the container until the test ends.
func (c container) start(t *testing.T) {
	t.Helper()
	var output strings.Builder
	cmd := c.cmd(t)
	cmd.Stdout, cmd.Stderr = &output, &output
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		assert.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
		err := cmd.Wait()
		if assert.Equal(t, c.exitCode, cmd.ProcessState.ExitCode(), err); t.Failed() {
			t.Logf("%s:\n%.2000s", cmd, output.String())
		}
	})
}

// awaitHealth runs the image's HEALTHCHECK until it passes.
func (c container) awaitHealth(t *testing.T) {
	t.Helper()
	c.command = execForm(t, `HEALTHCHECK .* CMD (.*)`)
	await(t, "the health check", func() bool { return c.cmd(t).Run() == nil })
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(poll) {
		require.True(t, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}

// freeAddress is for programs that must know each other's addresses before they start.
func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// startRedis adds only a loopback address to the manifest's command.
func startRedis(t *testing.T, command []string, local ...string) (address string) {
	t.Helper()
	address = freeAddress(t)
	host, port, _ := strings.Cut(address, ":")
	container{command: append(command, "--bind", host, "--port", port), local: append(local, "/data", t.TempDir())}.start(t)
	await(t, "Redis", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return address
}

// call returns status 0 if nothing answers.
func call(t *testing.T, method, url, bearer, body string) (status int, answer string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	if bearer != "" {
		request.Header.Set("Authorization", "Bearer "+bearer)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(content)
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(repository, path))
	require.NoError(t, err)
	return string(content)
}

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestTheImageNeedsOnlyAnUpstream(t *testing.T) {
	t.Parallel()
	local := []string{"0.0.0.0:8080", "127.0.0.1:0", "/data", t.TempDir()}
	gateway := fromImage(t, execForm(t, `CMD (.*)`), []string{"BACKSTOP_UPSTREAM=http://" + freeAddress(t), "BACKSTOP_ADMIN_LISTEN=127.0.0.1:0"}, local)
	gateway.start(t)
	gateway.awaitHealth(t)

	version, err := fromImage(t, []string{"--version"}, nil, local).cmd(t).Output()
	require.NoError(t, err)
	assert.Contains(t, string(version), "1.2.3")
	assert.Regexp(t, `^[1-9]\d*:`, instruction(`USER (.*)`), "Kubernetes can tell only from a number that the user isn't root")
	assert.Contains(t, read(t, "go.mod"), "\ngo "+instruction(`FROM .*golang:(\S+) .*`))
}
