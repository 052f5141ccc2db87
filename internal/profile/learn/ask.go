package learn

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/judge"
)

// Opening begins the system prompt of every question, so that a proxy's log or a scripted stand-in can tell them from other requests.
const Opening = "You write profiles of tools for a safety gateway"

var (
	//go:embed prompts/schemas.md
	schemasPrompt string
	//go:embed prompts/results.md
	resultsPrompt string
	//go:embed prompts/opposite.md
	oppositePrompt string
	//go:embed prompts/paths.md
	pathsPrompt string
)

func batchesOf(questions []*question) (batches [][]*question) {
	const mostQuestions, mostBytes = 20, 40 << 10
	size := 0
	for _, q := range questions {
		own := len(jsondoc.NewObject(q.asked...))
		if size += own; batches == nil || len(batches[len(batches)-1]) == mostQuestions || size > mostBytes {
			batches, size = append(batches, nil), own
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], q)
	}
	return batches
}

// call puts numbered questions to the model, and returns the answer to each, which is absent if there is none.
// An error is an outage, unless it wraps judge.ErrNoVerdict because the provider turned these questions down.
func (l *Learner) call(model Model, prompt string, questions []*question) (answers []jsondoc.Value, err error) {
	const tokensEach = 400
	var numbered []jsondoc.Member
	for i, q := range questions {
		numbered = append(numbered, jsondoc.Set(strconv.Itoa(i+1), jsondoc.NewObject(q.asked...)))
	}
	l.calls <- struct{}{}
	defer func() {
		<-l.calls
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	ctx, cancel := context.WithTimeout(l.lifetime, max(4*l.Patience, time.Minute))
	defer cancel()
	said, err := model.Ask(ctx, judge.Query{
		System: Opening + prompt + "\n" + pathsPrompt, User: string(jsondoc.NewObject(numbered...)), MaxTokens: tokensEach * (2 + len(questions)),
	})
	if isOutage(err) {
		return nil, err
	} else if said.Text != "" {
		err = nil
	}
	all, _ := jsondoc.ParseString(said.JSON()) // what isn't JSON answers nothing
	answers = make([]jsondoc.Value, len(questions))
	for answer := range all.Children() {
		if n, _ := strconv.Atoi(answer.Name()); n > 0 && n <= len(answers) && answer.Kind() == jsondoc.Object {
			answers[n-1] = answer
		}
	}
	return answers, err
}

func isOutage(err error) bool { return err != nil && !errors.Is(err, judge.ErrNoVerdict) }

// answer fills in a batch of questions, which are all about schemas or all about results.
func (l *Learner) answer(model Model, batch []*question) error {
	prompt, read := resultsPrompt, (*question).readResult
	if batch[0].Of == schema {
		prompt, read = schemasPrompt, (*question).readSchema
	}
	answers, err := l.call(model, prompt, batch)
	for i, answer := range answers {
		q := batch[i]
		if q.Model, q.Time, q.Unanswered = model.Name, time.Now().UTC(), !read(q, answer); q.Unanswered {
			q.Paths, q.Means, q.Loosened, q.written = nil, "", nil, profile.Profile{}
		}
	}
	return err
}

// challenge asks the opposite question of each pattern for a passed check or a refused change, and drops it unless the answer is a plain no.
func (l *Learner) challenge(model Model, batch []*question) error {
	doubted := slices.DeleteFunc(slices.Clone(batch), func(q *question) bool { return !q.loosens() })
	if len(doubted) == 0 {
		return nil
	}
	for _, q := range doubted {
		q.asked = append(q.asked, jsondoc.SetText("pattern", YAML(*q.outcomesIn(&q.written))))
	}
	answers, err := l.call(model, oppositePrompt, doubted)
	for i, answer := range answers {
		if q := doubted[i]; string(answer.Get("could").Raw()) == "false" {
			q.Loosened = append(q.Loosened, "result."+q.Means)
		} else {
			q.Unanswered = !answer.Exists()
			q.drop(q.Means, "the model didn't rule out that it matches the opposite")
			*q.outcomesIn(&q.written), q.Means = nil, ""
		}
	}
	return err
}

// loosens reports whether the question has yielded a pattern for a passed check or a refused change.
func (q *question) loosens() bool { return q.lenient() && len(*q.outcomesIn(&q.written)) > 0 }
