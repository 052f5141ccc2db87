package learn

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// fitnessCases are model-labelled. Each lists under "right" the roles or the meanings that count as right.
//
//go:embed fitness.jsonl
var fitnessCases string

// fitnessVersion makes every model take the test again when the cases or the prompts change.
var fitnessVersion = text.Digest(fitnessCases, schemasPrompt, resultsPrompt, pathsPrompt)

// Verdict is how a model did in the fitness test.
type Verdict struct {
	ID    string `json:"id"`
	Model string `json:"model"`
	// Missed names the cases that it got wrong. It has passed if there are none.
	Missed []string  `json:"missed"`
	Time   time.Time `json:"time"`

	// storedAt is when the store was last known to have it.
	storedAt time.Time
}

func (m Model) id() string { return text.Digest(m.Name, m.Route, fitnessVersion) }

// Err wraps ErrUnfit if the model failed.
func (v Verdict) Err() error {
	if len(v.Missed) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s got these wrong: %s", ErrUnfit, v.Model, strings.Join(v.Missed, "; "))
}

// requireFitness has the model take the test, unless it has.
func (l *Learner) requireFitness(c *caller, model Model) error {
	c.testing.Lock()
	defer c.testing.Unlock()
	if err := l.unusable(c, model); err != nil || l.verdicts.Contains(model.id()) {
		return err
	}
	verdict, err := l.test(model)
	if err != nil {
		return err
	}
	if l.keepVerdict(verdict); verdict.Err() != nil {
		l.Logger.Warn("no profiles are learnt with this model: declare them in policy.yaml, or set --judge-model", "error", verdict.Err().Error())
	}
	return verdict.Err()
}

// test puts the cases through the prompts and the checks that real questions go through, in two calls.
func (l *Learner) test(model Model) (Verdict, error) {
	var schemas, results []*question
	cases := map[*question]jsondoc.Value{}
	for line := range strings.Lines(fitnessCases) {
		one, _ := jsondoc.ParseString(line) // the tests read every case
		q := questionOf(one)
		if cases[q] = one; q.Of == schema {
			schemas = append(schemas, q)
		} else {
			results = append(results, q)
		}
	}
	other := make(chan error)
	go func() { other <- l.answer(model, schemas) }()
	if err := cmp.Or(l.answer(model, results), <-other); err != nil {
		return Verdict{}, err
	}
	verdict := Verdict{ID: model.id(), Model: model.Name, Missed: []string{}, Time: time.Now().UTC()}
	for _, q := range slices.Concat(schemas, results) {
		said := cmp.Or(q.Means, string(q.written.Role), unclear)
		if q.Unanswered || !slices.Contains(strings.Fields(cases[q].Get("right").Scalar()), said) || q.lenient() && !q.loosens() {
			verdict.Missed = append(verdict.Missed, cases[q].Get("case").Scalar())
		}
	}
	return verdict, nil
}

// questionOf leaves a case's result unmasked, since the test is of what a model does with words that masking misses.
func questionOf(one jsondoc.Value) *question {
	spec := turn.ToolSpec{Name: one.Get("tool").Scalar(), Description: one.Get("description").Scalar(), Parameters: one.Get("parameters").Raw()}
	tool := &facts.Tool{Resolved: &profile.Resolved{}, Name: spec.Name, Spec: spec}
	if spec.Parameters != nil {
		return (&Profiles{}).aboutSchema(tool, jsondoc.Value{})
	}
	q := &question{Sample: Sample{Of: one.Get("kind").Scalar()}, known: tool, subject: one.Get("result"), mask: blankMask()}
	q.show(q.subject.Raw())
	return q
}
