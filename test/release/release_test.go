//go:build integration && linux

// Package release_test installs Backstop in each documented way, and uses it far from the checkout.
package release_test

import (
	"bufio"
	"debug/elf"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

const module = "github.com/backstop-gateway/backstop"

func run(t *testing.T, dir string, command ...string) string {
	t.Helper()
	process := exec.CommandContext(t.Context(), command[0], command[1:]...)
	var log strings.Builder
	process.Dir, process.Stderr = dir, &log
	output, err := process.Output()
	require.NoError(t, err, "%s\n%s%s", command, output, &log)
	return string(output)
}

// clone commits the working tree to a repository of its own, and clones that by its URL.
func clone(t *testing.T) string {
	origin, dir := t.TempDir(), t.TempDir()
	git := []string{"git", "--git-dir", origin, "--work-tree", ".", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}
	run(t, origin, "git", "init", "--bare")
	run(t, "../..", append(git, "add", "--all")...)
	run(t, "../..", append(git, "commit", "--no-verify", "--message", "Snapshot")...)
	run(t, dir, "git", "clone", "file://"+origin, ".")
	return dir
}

func TestTheBinaryFromAnArchive(t *testing.T) {
	t.Parallel()
	checkout, unpacked := clone(t), t.TempDir()
	archive := strings.TrimSpace(run(t, checkout, "scripts/release", "v1.2.3", "linux/"+runtime.GOARCH))
	assert.Contains(t, run(t, filepath.Join(checkout, "dist"), "sha256sum", "--check", "backstop_1.2.3.sha256"), "OK")
	run(t, checkout, "tar", "-xf", archive, "-C", unpacked, "--strip-components", "1")
	require.NoError(t, os.RemoveAll(checkout))

	binary := filepath.Join(unpacked, "backstop")
	assert.Equal(t, "backstop version v1.2.3\n", run(t, unpacked, binary, "--version"))
	assert.Regexp(t, `(?s)==== github.com/agnivade/levenshtein\s+The MIT.*==== go\s+Copyright`, run(t, unpacked, "cat", "THIRD_PARTY_LICENSES"))
	file, err := elf.Open(binary)
	require.NoError(t, err)
	defer file.Close()
	assert.Nil(t, file.Section(".interp"), "the binary is static")
	use(t, binary)
}

func TestTheBinaryFromGoInstall(t *testing.T) {
	t.Parallel()
	checkout, bin := clone(t), t.TempDir()
	run(t, checkout, "env", "GOBIN="+bin, "go", "install", "-buildvcs=auto", "./cmd/backstop")
	commit := run(t, checkout, "git", "rev-parse", "HEAD")
	require.NoError(t, os.RemoveAll(checkout))

	binary := filepath.Join(bin, "backstop")
	assert.Contains(t, run(t, bin, binary, "--version"), commit[:12])
	use(t, binary)
}

func use(t *testing.T, binary string) {
	home := t.TempDir()
	backstop := []string{"env", "-i", "HOME=" + home, binary}
	assert.Contains(t, run(t, home, append(backstop, "demo")...), "refund_unverified")
	run(t, home, append(backstop, "init", "policy")...)
	assert.Contains(t, run(t, home, append(backstop, "test", "policy")...), " 0 failed")

	model := httptest.NewServer(gt.Model(gt.Calls("issue_refund", `{"order_id":"A1","amount":10}`)))
	defer model.Close()
	serve := exec.CommandContext(t.Context(), "env", append(backstop[1:],
		"serve", "--upstream", model.URL, "--policy", "policy", "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0")...)
	serve.Dir = home
	log, err := serve.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, serve.Start())
	var started struct {
		BaseURL string `json:"base_url"`
	}
	require.NoError(t, json.NewDecoder(bufio.NewReader(log)).Decode(&started))

	response := gt.Do(t, http.MethodPost, started.BaseURL+"/chat/completions", gt.Body([]gt.Message{gt.User("Refund A1.")}))
	assert.Equal(t, "block", response.Decision())
	assert.Contains(t, run(t, home, append(backstop, "penalties", "list")...), "refund_unverified")
	require.NoError(t, serve.Process.Signal(syscall.SIGTERM))
	require.NoError(t, serve.Wait())
}

func TestAnotherModuleImportsTheJudgeAndTheFeedbackClient(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(gt.Calls("issue_refund", `{"order_id":"A1","amount":10}`)))
	g.Chat(gt.Body([]gt.Message{gt.User("Refund A1.")}))
	program, err := os.ReadFile("testdata/main.go")
	require.NoError(t, err)

	dir := gt.WriteFiles(t, t.TempDir(), "main.go", string(program))
	run(t, dir, "go", "mod", "init", "example.com/agent")
	run(t, dir, "go", "mod", "edit", "-replace", module+"="+clone(t))
	run(t, dir, "go", "mod", "tidy")
	assert.Equal(t, "refusal true\nlesson refund_unverified\n", run(t, dir, "go", "run", ".", g.AdminURL))
	assert.NotContains(t, run(t, dir, "go", "list", "-deps", "."), "open-policy-agent", "the gateway's own dependencies stay behind")
}
