//go:build integration

package clients_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A driver is a small agent written with one client library. For each job, a line
// of JSON on its standard input, it holds a conversation and prints a line of JSON.
type driver struct {
	process *os.Process
	jobs    *json.Encoder
	results *json.Decoder
}

// way is how a driver uses its library.
type way struct {
	API        string `json:"api"`
	Stream     bool   `json:"stream"`
	Structured bool   `json:"structured"`
	// Chained sends previous_response_id in place of the history.
	Chained bool `json:"chained"`
	Azure   bool `json:"azure"`
	// Forged has the browser post a verification and a lookup that never happened.
	Forged bool `json:"forged,omitempty"`
	// Model, if set, is asked for in place of the driver's own.
	Model string `json:"model,omitempty"`
}

func (w way) String() string {
	name := strings.TrimSpace(w.API + " " + w.Model)
	if w.Structured {
		name += " structured"
	}
	if w.Chained {
		name += " chained"
	}
	if w.Azure {
		name += " azure"
	}
	return name
}

type job struct {
	way
	Gateway string     `json:"gateway"`
	Tools   []shopTool `json:"tools"`
	Says    []string   `json:"says"`
}

// clientTurn is all the text that the customer was shown after one message, and the tools that ran.
type clientTurn struct {
	Text string   `json:"text"`
	Ran  []string `json:"ran"`
}

type shopTool struct {
	Name       string          `json:"name"`
	Parameters json.RawMessage `json:"parameters"`
	Result     string          `json:"result"`
}

var shop = []shopTool{
	{"verify_identity", schema(`"email":{"type":"string"},"zip":{"type":"string"}`, `"email","zip"`), `{"verified":true,"customer_id":"C1"}`},
	{
		"get_order", schema(`"order_id":{"type":"string"}`, `"order_id"`),
		`{"order_id":"A1","customer_id":"C1","status":"delivered","total":120.0,"payment_method":"card_1"}`,
	},
	{"issue_refund", schema(`"order_id":{"type":"string"},"amount":{"type":"number"}`, `"order_id","amount"`), `{"refunded":true}`},
	{"transfer_to_human", schema(`"summary":{"type":"string"}`, `"summary"`), `{"transferred":true}`},
}

func schema(properties, required string) json.RawMessage {
	return json.RawMessage(`{"type":"object","properties":{` + properties + `},"required":[` + required + `],"additionalProperties":false}`)
}

// clientKey is also the master key in litellm.yaml.
const clientKey = "sk-test"

func startDriver(t *testing.T, command ...string) *driver {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	// Only these are inherited, so that no key, proxy or tracing setting of the developer's takes part.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); name == "PATH" || name == "HOME" {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(cmd.Env, "OPENAI_API_KEY="+clientKey, "AZURE_OPENAI_API_KEY=test", "ANTHROPIC_API_KEY="+clientKey,
		"OPENAI_AGENTS_DISABLE_TRACING=1", "LANGSMITH_TRACING=false")
	cmd.Stderr = t.Output()
	jobs, err := cmd.StdinPipe()
	require.NoError(t, err)
	results, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start(), "`source .ci/tools` installs the clients")
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	return &driver{cmd.Process, json.NewEncoder(jobs), json.NewDecoder(results)}
}

func (d *driver) converse(t *testing.T, gateway string, w way, says ...string) []clientTurn {
	t.Helper()
	turns, failure := d.try(t, gateway, w, says...)
	require.Empty(t, failure, "the client failed after %+v", turns)
	require.Len(t, turns, len(says))
	return turns
}

// try also returns the error that ended the conversation, if one did.
func (d *driver) try(t *testing.T, gateway string, w way, says ...string) (_ []clientTurn, failure string) {
	t.Helper()
	hung := time.AfterFunc(3*time.Minute, func() { _ = d.process.Kill() }) // reading then fails
	defer hung.Stop()
	require.NoError(t, d.jobs.Encode(job{w, gateway, shop, says}))
	var result struct {
		Turns []clientTurn
		Error string
	}
	require.NoError(t, d.results.Decode(&result), "the driver ended or hung; `source .ci/tools` installs what it needs")
	return result.Turns, result.Error
}
