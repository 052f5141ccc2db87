package guard

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const leak = "Your card 4242 4242 4242 4242 is on file."

func loadPolicy(t *testing.T, yaml string, modules ...string) *rules.Policy {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "policy.yaml"), []byte(yaml), 0o600))
	for i, module := range modules {
		require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".rego")), []byte(module), 0o600))
	}
	policy, err := rules.Load(dir)
	require.NoError(t, err)
	return policy
}

// decide puts a turn to the rules, with no judge and no store.
func decide(t *testing.T, agent *rules.Agent, asked turn.Turn, outputs ...turn.Output) *Decision {
	asked.Outputs = outputs
	return New(nil, nil).Decide(t.Context(), Case{Policy: agent, Turn: &asked})
}

// violation returns one whose safe reply is its rule's name.
func violation(rule string, action settings.Action) Violation {
	return Violation{Rule: rule, Treatment: settings.Treatment{Action: action, Severity: "medium", Reply: settings.Reply{Text: rule}}}
}

func onCall(v Violation) Violation {
	v.onCall = true
	return v
}

func says(text string) turn.Output { return turn.Output{Text: text} }

func calls(name, arguments string) turn.Output {
	return turn.Output{Calls: []turn.Call{{ID: "call_1", Name: name, Arguments: arguments}}}
}

// offering returns a turn with tools, given as pairs of name and schema.
func offering(pairs ...string) turn.Turn {
	tools := &turn.Toolset{}
	for pair := range slices.Chunk(pairs, 2) {
		tools.Tools = append(tools.Tools, turn.ToolSpec{Name: pair[0], Parameters: []byte(pair[1])})
	}
	return turn.Turn{Prompt: turn.Prompt{Tools: tools}}
}

// written spells out an output as its text, and then each call's name and arguments.
func written(output turn.Output) string {
	for _, call := range output.Calls {
		output.Text += call.Name + " " + call.Arguments
	}
	return output.Text
}
