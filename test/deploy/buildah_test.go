//go:build integration

package deploy_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var errors strings.Builder
	cmd.Stderr = &errors
	printed, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", cmd, printed, &errors)
	return strings.TrimSpace(string(printed))
}

// Both base images are stand-ins made from scratch, so nothing is pulled. The builder's borrows this
// machine's shell and Go, and the final one is empty, so the binary has to be static.
func TestBuildahBuildsAndRunsTheImage(t *testing.T) {
	t.Parallel()
	storage := t.TempDir()
	buildah := func(args ...string) *exec.Cmd {
		cmd := exec.Command("buildah", slices.Concat([]string{"--storage-driver", "vfs", "--root", storage + "/root", "--runroot", storage + "/run"}, args)...)
		cmd.Env = []string{"BUILDAH_ISOLATION=chroot", "BUILDAH_FORMAT=docker", "PATH=" + os.Getenv("PATH"), "HOME=" + storage}
		return cmd
	}
	standIn := func(name string, variables ...string) {
		dir := filepath.Dir(write(t, t.TempDir(), "Dockerfile", "FROM scratch\nWORKDIR /tmp\nWORKDIR /\nENV "+strings.Join(variables, " ")))
		output(t, buildah("build", "--pull-never", "--tag", name, dir))
	}
	output(t, exec.Command("go", "mod", "download", "-C", repository))
	goDirs := strings.Fields(output(t, exec.Command("go", "env", "GOROOT", "GOMODCACHE", "GOCACHE")))
	standIn("docker.io/library/"+instruction(`FROM .* (golang:\S+) .*`), "PATH=/goroot/bin:/usr/bin:/bin", "GOMODCACHE=/modules", "GOCACHE=/cache", "GOPROXY=off", "GOTOOLCHAIN=local")
	standIn(instruction(`FROM (\S+/static-debian13:nonroot)`), "PATH=/usr/local/bin")

	build := []string{
		"build", "--pull-never", "--build-arg", "VERSION=1.2.3", "--tag", "backstop",
		"--volume", goDirs[0] + ":/goroot:ro", "--volume", goDirs[1] + ":/modules", "--volume", goDirs[2] + ":/cache",
	}
	for _, dir := range []string{"/bin", "/usr", "/lib", "/lib64"} {
		if _, err := os.Stat(dir); err == nil {
			build = append(build, "--volume", dir+":"+dir+":ro")
		}
	}
	output(t, buildah(append(build, repository)...))

	container, agents := output(t, buildah("from", "--pull-never", "backstop")), freeAddress(t)
	run := func(command ...string) *exec.Cmd {
		return buildah(slices.Concat([]string{
			"run", "--env", "BACKSTOP_LISTEN=" + agents, "--env", "BACKSTOP_ADMIN_LISTEN=127.0.0.1:0",
			"--env", "BACKSTOP_UPSTREAM=http://127.0.0.1:1", "--env", "BACKSTOP_JUDGE=off", container, "--",
		}, command)...)
	}
	assert.Contains(t, output(t, run("backstop", "--version")), "1.2.3")
	health := execForm(t, `HEALTHCHECK .* CMD (.*)`)
	require.Error(t, run(health...).Run(), "nothing is serving yet")

	gateway := run(slices.Concat(execForm(t, `ENTRYPOINT (.*)`), execForm(t, `CMD (.*)`))...)
	gateway.Stderr = t.Output()
	require.NoError(t, gateway.Start())
	t.Cleanup(func() {
		assert.NoError(t, gateway.Process.Signal(syscall.SIGTERM))
		_ = gateway.Wait() // Buildah kills the container, and reports that as a failure.
	})
	await(t, "the health check", func() bool { return run(health...).Run() == nil })

	// A block is answered only once its record is in /data, which the image's user must be able to write.
	status, answer := call(t, http.MethodPost, "http://"+agents+"/backstop/check", "", `[{"role":"assistant","content":"Your card is 4242 4242 4242 4242."}]`)
	assert.Equal(t, http.StatusOK, status, answer)
	assert.Contains(t, answer, `"decision":"block"`)
}
