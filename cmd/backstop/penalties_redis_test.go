//go:build integration

package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/testkit/redistest"
)

func TestPenaltiesReadRedisBesideARunningGateway(t *testing.T) {
	server := redistest.Start(t, "--requirepass", "secret")
	t.Setenv("BACKSTOP_REDIS_PASSWORD", "secret")
	flags := storeFlags{dir: t.TempDir(), redisURL: server.URL}
	holdPenalties(t, flags)
	exercisePenalties(t, "--redis", server.URL, "--data", flags.dir)

	server.Kill()
	_, err := runPenalties(t, "list", "--redis", server.URL)
	require.ErrorContains(t, err, server.Addr)
}
