package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/profile/learn"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

func TestProfilesAreListedWithTheLoosenedFirstAndKeptAsPolicy(t *testing.T) {
	policy, err := rules.Load("")
	require.NoError(t, err)
	reports := learn.NewOverview(policy, []learn.Tool{
		{Agent: "shop", Name: "adjust", Samples: []learn.Sample{{Of: "schema", Profile: "role: refund"}}},
		{Agent: "shop", Name: "factor_go", Samples: []learn.Sample{
			{Of: "schema", Profile: "role: verify", Loosened: []string{"role"}},
			{Of: "check", Means: "success", Shown: `{"factor":"GOOD"}`, Profile: "result: {success: {field: factor, equals: GOOD, only: factor}}"},
		}},
	}, nil).Profiles

	var listed, kept strings.Builder
	require.NoError(t, writeProfiles(&listed, reports))
	assert.Regexp(t, `(?s)^factor_go: the model loosened role\n +role +model +verify\n.*check success.*"GOOD".*\nadjust\n`, listed.String())

	require.NoError(t, writeProfilesAsYAML(&kept, reports))
	file, err := settings.Parse("policy.yaml", []byte(kept.String()))
	require.NoError(t, err)
	assert.Equal(t, profile.Refund, file.Default.Tools["adjust"].Role)
	assert.Len(t, file.Default.Tools["factor_go"].Result.Success, 1)

	reports[0].Agent, reports[0].Name = "bank", reports[1].Name
	assert.ErrorContains(t, writeProfilesAsYAML(&kept, reports), "--agent")
}
