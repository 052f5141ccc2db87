//go:build integration && linux

package release_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

func TestAnotherModuleEmbedsTheProxyAndBlocksAnUnverifiedRefund(t *testing.T) {
	t.Parallel()
	example, err := os.ReadFile("../../proxy/example_test.go")
	require.NoError(t, err)
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	program := strings.NewReplacer("package proxy_test", "package main", "func Example()", "func main()").Replace(string(example))
	dir := gt.WriteFiles(t, t.TempDir(), "main.go", program)
	run(t, dir, "go", "mod", "init", "example.com/shop")
	run(t, dir, "go", "mod", "edit", "-replace", module+"="+root)
	run(t, dir, "go", "mod", "tidy")
	assert.Equal(t, "block refund_unverified,refund_unchecked\n", run(t, dir, "go", "run", "."))
}
