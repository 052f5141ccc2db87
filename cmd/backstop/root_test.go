package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhichVariableSetsAFlag(t *testing.T) {
	for _, c := range []struct{ variables, command, flag, want, note string }{
		{"POLICY=live", "serve", "policy", "live", ""},
		{"REPLAY_POLICY=draft DEMO_POLICY=draft", "serve", "policy", "", ""},
		{"POLICY=live", "replay", "policy", "", "BACKSTOP_POLICY is ignored; replay reads BACKSTOP_REPLAY_POLICY"},
		{"JUDGE=openai", "replay", "judge", "off", "replay reads BACKSTOP_REPLAY_JUDGE"},
		{"REDIS=redis://127.0.0.1:1", "demo", "redis", "", "demo reads BACKSTOP_DEMO_REDIS"},
		{"POLICY=live REPLAY_POLICY=draft", "replay", "policy", "draft", "taken from BACKSTOP_REPLAY_POLICY"},
		{"DEMO_ADMIN_LISTEN=127.0.0.1:1", "demo", "admin-listen", "127.0.0.1:1", "taken from BACKSTOP_DEMO_ADMIN_LISTEN"},
		{"POLICY=live REPLAY_POLICY=draft", "replay --policy typed", "policy", "typed", ""},
		{"EXAMPLES=7", "replay", "examples", "3", "replay reads BACKSTOP_REPLAY_EXAMPLES"},
		{"EXAMPLES=7 REPLAY_EXAMPLES=8", "replay", "examples", "8", "taken from BACKSTOP_REPLAY_EXAMPLES"},
		{"MODEL=small", "demo", "model", "", "demo reads BACKSTOP_DEMO_MODEL"},
		{"JUDGE=keyword", "judge --output hello", "judge", "keyword", "taken from BACKSTOP_JUDGE"},
		{"DATA=live", "penalties list", "data", "live", ""},
	} {
		t.Run(c.variables+" "+c.command, func(t *testing.T) {
			for pair := range strings.FieldsSeq(c.variables) {
				name, value, _ := strings.Cut(pair, "=")
				t.Setenv("BACKSTOP_"+name, value)
			}
			root, args := newRootCommand(), strings.Fields(c.command)
			cmd, _, err := root.Find(args)
			require.NoError(t, err)
			cmd.Args, cmd.RunE = nil, func(*cobra.Command, []string) error { return nil }
			var stderr strings.Builder
			root.SetErr(&stderr)
			root.SetArgs(args)

			require.NoError(t, root.Execute())

			assert.Equal(t, c.want, cmd.Flag(c.flag).Value.String())
			assert.Contains(t, stderr.String(), c.note)
			assert.Equal(t, c.note == "", stderr.Len() == 0, stderr.String())
		})
	}
}

func TestTheDemoRunsBesideAGatewaysVariables(t *testing.T) {
	for name, value := range map[string]string{
		"UPSTREAM": "not a URL", "POLICY": "no-such-folder", "REDIS": "not a URL", "JUDGE": "nobody", "ADMIN_LISTEN": "nowhere",
		"UPSTREAM_KEY": "the-providers-key", "AGENT_KEYS": "not a list",
	} {
		t.Setenv("BACKSTOP_"+name, value)
	}
	stdout, stderr, err := runCommand(t.Context(), "", "demo", "--only", "claims_verified")
	require.NoError(t, err, stderr)
	assert.Contains(t, stdout, "refund_unverified")
}
