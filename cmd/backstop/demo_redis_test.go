//go:build integration

package main

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/testkit/redistest"
)

func TestDemoRunsItsThreeStagesOnRedis(t *testing.T) {
	redis, embedded := redistest.Start(t), demoReport(t)
	for range 2 {
		report := demoReport(t, "--redis", redis.URL)
		assert.Equal(t, embedded.Stages, report.Stages)

		stored, err := redis.Client().XLen(t.Context(), "backstop:{"+report.Agent+"}:penalties").Result()
		require.NoError(t, err)
		assert.EqualValues(t, 12, stored)
	}
}

func TestDemoFailsWhenItsRedisIsDown(t *testing.T) {
	redis := redistest.Start(t)
	redis.Kill()
	_, err := runDemo(t.Context(), io.Discard, "--redis", redis.URL)
	assert.ErrorContains(t, err, "reading penalties")
}
