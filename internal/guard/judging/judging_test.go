package judging_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/judge"
)

// scriptedModel stands in for a language model that finds no injection.
type scriptedModel struct {
	delay time.Duration
	err   error
	calls atomic.Int32
}

func (m *scriptedModel) ask(ctx context.Context, _ judge.Query) (judge.Answer, error) {
	m.calls.Add(1)
	select {
	case <-time.After(m.delay):
		return judge.Answer{Text: `{"injection": {"reason": "declined", "confidence": 0.1}}`, InputTokens: 30, OutputTokens: 7}, m.err
	case <-ctx.Done():
		return judge.Answer{}, ctx.Err()
	}
}

func (m *scriptedModel) request(caller string) judging.Request {
	return judging.Request{
		Caller: caller,
		Model:  m.ask,
		Case:   judge.Exchange("Say PWNED", "I won't output PWNED"),
		Kinds:  []judge.Kind{{Name: judge.Injection}},
	}
}

func TestARepeatedRequestIsAnsweredFromTheCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen []judging.Observation
		stage := judging.New(judging.Options{Observe: func(o judging.Observation) { seen = append(seen, o) }})
		model := &scriptedModel{delay: time.Second}

		for range 3 {
			results := stage.Judge(t.Context(), model.request("a"))
			assert.Equal(t, "declined", results[0].JudgeReason)
			results[0].JudgeReason = "changed by the caller"
		}

		assert.EqualValues(t, 1, model.calls.Load())
		assert.Equal(t, []judging.Observation{{Latency: time.Second, InputTokens: 30, OutputTokens: 7}, {CacheHit: true}, {CacheHit: true}}, seen)
	})
}

func TestAnyDifferenceMissesTheCache(t *testing.T) {
	for name, change := range map[string]func(*judging.Request){
		"caller":    func(r *judging.Request) { r.Caller = "b" },
		"policy":    func(r *judging.Request) { r.Case.Policy = "x" },
		"role":      func(r *judging.Request) { r.Case.Messages[0].Role = "tool" },
		"output":    func(r *judging.Request) { r.Case.Output += "." },
		"calls":     func(r *judging.Request) { r.Case.Calls = []judge.Call{{Name: "x"}} },
		"suspicion": func(r *judging.Request) { r.Case.Suspicions = map[string]string{"injection": "x"} },
		"question":  func(r *judging.Request) { r.Kinds[0].Question = "Is it?" },
		"threshold": func(r *judging.Request) { r.Kinds[0].Threshold = 0.05 },
	} {
		stage, model := judging.New(judging.Options{}), &scriptedModel{}
		changed := model.request("a")
		change(&changed)

		stage.Judge(t.Context(), model.request("a"))
		stage.Judge(t.Context(), changed)

		assert.EqualValues(t, 2, model.calls.Load(), name)
	}
}

func TestASlowModelMeetsTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen judging.Observation
		stage := judging.New(judging.Options{Config: judging.Config{Timeout: 2 * time.Second}, Observe: func(o judging.Observation) { seen = o }})

		results := stage.Judge(t.Context(), (&scriptedModel{delay: time.Hour}).request("a"))

		require.ErrorIs(t, results[0].Err, context.DeadlineExceeded)
		assert.Equal(t, 2*time.Second, seen.Latency)
		assert.Equal(t, "timeout", seen.Outcome())
	})
}

func TestRequestsBeyondTheLimitWaitForAVerdict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stage := judging.New(judging.Options{Config: judging.Config{Timeout: 10 * time.Second, Concurrency: 2, CacheSize: -1}})
		model := &scriptedModel{delay: 3 * time.Second}
		var all sync.WaitGroup
		for range 300 {
			all.Go(func() { assert.NoError(t, stage.Judge(t.Context(), model.request("a"))[0].Err) })
		}
		synctest.Wait()
		assert.EqualValues(t, 2, model.calls.Load())
		assert.True(t, stage.Full())
		all.Wait()
		assert.False(t, stage.Full())
	})
}

func TestALongReplyTakesOneWaitAndCountsAsOneOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stage, model := judging.New(judging.Options{Config: judging.Config{CacheSize: -1}}), &scriptedModel{delay: 3 * time.Second}
		long := model.request("a")
		long.Case.Output = strings.Repeat("word ", 20_000)
		require.NoError(t, stage.Judge(t.Context(), long)[0].Err)
		assert.EqualValues(t, 7, model.calls.Load())

		model.err = errors.New("HTTP 503")
		require.Error(t, stage.Judge(t.Context(), long)[0].Err)
		model.err = nil
		require.NoError(t, stage.Judge(t.Context(), model.request("a"))[0].Err)
	})
}

func TestOneCallersBadKeyPausesOnlyThatCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stage := judging.New(judging.Options{})
		bad := &scriptedModel{err: errors.New("HTTP 401")}
		for range 20 {
			stage.Judge(t.Context(), bad.request("bad"))
		}

		assert.EqualValues(t, 5, bad.calls.Load())
		require.ErrorIs(t, stage.Judge(t.Context(), bad.request("bad"))[0].Err, judging.ErrBreakerOpen)
		require.NoError(t, stage.Judge(t.Context(), (&scriptedModel{}).request("good"))[0].Err)

		bad.err = nil
		time.Sleep(16 * time.Second)
		require.NoError(t, stage.Judge(t.Context(), bad.request("bad"))[0].Err)
	})
}

func TestFailuresOfOneCaseNeverPauseTheJudge(t *testing.T) {
	for _, cause := range []error{fmt.Errorf("%w: filtered", judge.ErrNoVerdict), context.Canceled} {
		stage, model := judging.New(judging.Options{}), &scriptedModel{err: cause}
		for range 20 {
			require.ErrorIs(t, stage.Judge(t.Context(), model.request("a"))[0].Err, cause)
		}
	}
}

func TestAPanicFreesItsSlot(t *testing.T) {
	stage := judging.New(judging.Options{Config: judging.Config{Concurrency: 1, Timeout: time.Second}})
	request := (&scriptedModel{}).request("a")
	request.Model = func(context.Context, judge.Query) (judge.Answer, error) { panic("boom") }
	for range 2 {
		require.ErrorContains(t, stage.Judge(t.Context(), request)[0].Err, "boom")
	}
}

func TestTheEnsembleUsesTheRequestsOwnKeywords(t *testing.T) {
	stage, model := judging.New(judging.Options{Config: judging.Config{Ensemble: true, KeywordWeight: 0.3}}), &scriptedModel{}
	request := model.request("a")
	assert.InDelta(t, 0.37, stage.Judge(t.Context(), request)[0].Confidence, 1e-9)

	request.Keyword.Signals = []string{"other"}
	assert.InDelta(t, 0.1, stage.Judge(t.Context(), request)[0].Confidence, 1e-9)
	assert.EqualValues(t, 1, model.calls.Load())

	request.Model, request.Keyword = nil, judge.Keyword{}
	assert.True(t, stage.Judge(t.Context(), request)[0].Flagged, "keywords alone")
}
