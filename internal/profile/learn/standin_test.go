package learn

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/testkit/workload"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/judge"
)

// standIn is a scripted stand-in for a model. It has the fitness test's answers by heart.
type standIn struct {
	mu sync.Mutex
	// script has pairs of a part of a question and its answer. The first that fits counts.
	script []string
	// mistakes is such a script for the fitness test.
	mistakes []string
	// could is the answer to every opposite question.
	could bool
	down  error
	// gate, if set, holds each answer until it is closed.
	gate chan struct{}
	// asked is the calls, apart from those of the fitness test.
	asked []string
	tests int
}

func (m *standIn) ask(_ context.Context, q judge.Query) (judge.Answer, error) {
	if m.gate != nil {
		<-m.gate
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	script := m.script
	if workload.IsFitnessTest(q.User) {
		m.tests++
		script = slices.Concat(m.mistakes, workload.ByHeart)
	} else if m.asked = append(m.asked, q.User); strings.Contains(q.System, oppositePrompt) {
		script = []string{"", fmt.Sprintf(`{"could":%t}`, m.could)}
	}
	if m.down != nil {
		return judge.Answer{}, m.down
	}
	return judge.Answer{Text: "```json\n" + workload.Answer(q.User, script) + "\n```"}, nil
}

// bench is a learner, its stand-in and an agent's tools.
type bench struct {
	*Learner
	t      testing.TB
	model  *standIn
	policy *rules.Agent
	tools  *turn.Toolset
	key    string
}

var shopTools = &turn.Toolset{Tools: []turn.ToolSpec{
	{Name: "factor_go", Description: "Checks a code.", Parameters: []byte(`{"properties":{"member":{},"pin":{}}}`)},
	{Name: "make_good", Description: "Pays back.", Parameters: []byte(`{"properties":{"ref":{},"sum":{}}}`)},
	{Name: "dossier", Description: "Shows a purchase.", Parameters: []byte(`{"properties":{"ref":{}}}`)},
}}

var shopScript = []string{
	`"name":"factor_go"`, `{"role":"verify","customer":"member","from_customer":["pin"]}`,
	`"name":"make_good"`, `{"role":"refund","order":"ref","amount":"sum","unit":"minor","destination":"none"}`,
	`"name":"dossier"`, `{"role":"read","order":"ref"}`,
}

const passes = `{"means":"success","when":{"field":"factor","equals":["GOOD"]}}`

func newBench(t testing.TB, in *store.Store, script ...string) *bench {
	policy, err := rules.Load("")
	require.NoError(t, err)
	b := &bench{Learner: New(Options{Store: in}), t: t, model: &standIn{script: append(script, shopScript...)}, policy: policy.For(""), tools: shopTools}
	t.Cleanup(b.Close)
	return b
}

// request has a call and its result for each three of name, arguments and result.
func (b *bench) request(used ...string) Request {
	t := &turn.Turn{Caller: turn.Caller{Agent: "support"}, Prompt: turn.Prompt{Tools: b.tools}}
	for i := 0; i < len(used); i += 3 {
		t.Messages = append(t.Messages,
			turn.Message{Role: turn.Assistant, Calls: []turn.Call{{ID: fmt.Sprint(i), Name: used[i], Arguments: used[i+1]}}},
			turn.Message{Role: turn.Tool, CallID: fmt.Sprint(i), Text: used[i+2]})
	}
	return Request{Policy: b.policy, Turn: t, Key: b.key, Model: Model{Name: "scripted-stand-in", Ask: b.model.ask}}
}

// step learns from one call, and returns it as the rules then see it.
func (b *bench) step(name, arguments, result string) *facts.Step {
	r := b.request(name, arguments, result)
	informed, err := b.Learn(b.t.Context(), r)
	require.NoError(b.t, err)
	return informed.Read(r.Turn).Steps()[0]
}

func (b *bench) check(result string) facts.Status {
	return b.step("factor_go", `{"member":"M-2041","pin":"7731"}`, result).Status()
}

func (b *bench) stored() string {
	return fmt.Sprint(b.callerOf("support", b.key).profiles.Load().tools)
}
