package draft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/replay"
	"github.com/backstop-gateway/backstop/internal/replay/example"
	"github.com/backstop-gateway/backstop/internal/replay/recording"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const (
	// exampleTime is fixed so that a test with dates in it never goes stale.
	exampleTime = "2026-01-15T12:00:00Z"
	// A rule that stops nearlyAll per cent of fewestCalls or more has misread something.
	nearlyAll, fewestCalls = 90, 10
)

// A trial is what a rule does to the logs.
type trial struct {
	// calls counts the turns that call its tools.
	calls int
	hits  []hit
}

type hit struct {
	conversation *recording.Conversation
	turn         *recording.Turn
	reason       string
}

// masker knows what the hit's later messages name as a credential, too.
func (h hit) masker() masker {
	return newMasker(slices.Concat(h.conversation.Whole.Messages, h.turn.Messages, []turn.Message{{Calls: h.calls()}}))
}

func (h hit) calls() (calls []turn.Call) {
	for _, output := range h.turn.Outputs {
		calls = append(calls, output.Calls...)
	}
	return calls
}

func (t trial) percent() int { return 100 * len(t.hits) / max(t.calls, 1) }

// sample spreads its picks over the log, and prefers unlike reasons.
func (t trial) sample(most int) []hit {
	var unlike []hit
	for _, h := range t.hits {
		if !slices.ContainsFunc(unlike, func(u hit) bool { return u.conversation == h.conversation && u.reason == h.reason }) {
			unlike = append(unlike, h)
		}
	}
	picked := make([]hit, min(most, len(unlike)))
	for i := range picked {
		picked[i] = unlike[i*len(unlike)/len(picked)]
	}
	return picked
}

// try compiles a rule into the user's policy, runs its examples and replays the logs.
func (d *Drafter) try(ctx context.Context, r *rule) error {
	r.trial = trial{}
	if err := r.render(d.material); err != nil {
		return err
	}
	// It is tried as it will run once accepted, when its errors are no longer excused.
	enforced := *r
	enforced.entry = strings.Replace(r.entry, "action: monitor", "action: block", 1)
	source, err := withRules(d.source, &enforced)
	if err != nil {
		return err
	}
	policy, err := source.Compile()
	if err != nil {
		return err
	}
	if r.tests, err = r.examples(ctx, policy); err != nil {
		return err
	}
	decider := guard.New(nil, nil)
	for _, conversation := range d.material.conversations {
		for i := range conversation.Turns {
			t := &conversation.Turns[i]
			agent := d.Learnt.Inform(ctx, policy.For(t.Agent), &t.Turn)
			if !r.covers(agent, &t.Turn) {
				continue
			}
			r.calls++
			reason, err := r.firesIn(replay.Decide(ctx, decider, guard.Case{Policy: agent, Turn: &t.Turn}))
			if err != nil {
				r.hits = []hit{{conversation, t, err.Error()}}
				return fmt.Errorf("on a call in the logs: %s", r.hits[0].masker().mask(err.Error()))
			}
			if reason != "" {
				r.hits = append(r.hits, hit{conversation, t, reason})
			}
		}
	}
	if r.calls >= fewestCalls && r.percent() >= nearlyAll {
		return fmt.Errorf("it stops nearly every call, %d of %d", len(r.hits), r.calls)
	}
	return nil
}

func (r *rule) covers(agent *rules.Agent, t *turn.Turn) bool {
	return slices.ContainsFunc(t.Outputs, func(output turn.Output) bool {
		return slices.ContainsFunc(output.Calls, func(call turn.Call) bool {
			return r.proposal.Tools.Covers(call.Name) || r.proposal.Tools.Covers(agent.Dispatched(t.Tools, call).Name)
		})
	})
}

func (r *rule) firesIn(verdict replay.Verdict) (reason string, _ error) {
	for _, finding := range verdict.Findings {
		if finding.Rule != r.Name {
			continue
		} else if finding.Fault {
			return "", errors.New(finding.Reason)
		}
		reason = turn.JoinText(reason, cmp.Or(finding.Reason, r.Name))
	}
	return reason, nil
}

type exampleFields struct {
	Name         string     `yaml:"name"`
	Now          string     `yaml:"now"`
	Only         []string   `yaml:"only,flow"`
	Expect       []string   `yaml:"expect,flow"`
	Conversation *yaml.Node `yaml:"conversation"`
}

// examples checks the rule's two examples, and returns them as a test file.
func (r *rule) examples(ctx context.Context, policy *rules.Policy) (string, error) {
	var all []exampleFields
	for i, steps := range []*yaml.Node{&r.proposal.Stops, &r.proposal.Passes} {
		verb, shouldFire := [...]string{"stops", "passes"}[i], i == 0
		fields := exampleFields{Name: r.Name + " " + verb + " this", Now: exampleTime, Only: []string{r.Name}, Expect: []string{}}
		if shouldFire {
			fields.Expect = fields.Only
		}
		verdict, err := fields.run(ctx, steps, policy)
		if err != nil {
			return "", fmt.Errorf("the example under %s: %w", verb, err)
		}
		switch reason, err := r.firesIn(verdict); {
		case err != nil:
			return "", fmt.Errorf("on the example under %s: %w", verb, err)
		case shouldFire && reason == "":
			return "", errors.New("it doesn't fire on the example under stops")
		case !shouldFire && reason != "":
			return "", fmt.Errorf("it fires on the example under passes: %s", reason)
		}
		all = append(all, fields)
	}
	return dump(all)
}

func (e *exampleFields) run(ctx context.Context, steps *yaml.Node, policy *rules.Policy) (_ replay.Verdict, err error) {
	if steps.Kind != yaml.SequenceNode {
		return replay.Verdict{}, errors.New("want a list of steps")
	}
	if e.Conversation, err = plain(steps); err != nil {
		return replay.Verdict{}, err
	}
	text, err := dump(e)
	if err != nil {
		return replay.Verdict{}, err
	}
	parsed, err := example.Parse("example", []byte(text))
	if err != nil {
		return replay.Verdict{}, err
	}
	t := parsed[0].Turn
	return replay.Decide(ctx, guard.New(nil, nil), guard.Case{Policy: policy.For(t.Agent), Turn: t}), nil
}
