package assess_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/assess"
	"github.com/backstop-gateway/backstop/judge"
)

// scriptedJudge is a stand-in. Cases are asked one at a time, so it knows each one's label, and flags as told.
func scriptedJudge(cases []assess.Sample, wait time.Duration, flags func(number int, label bool) bool) judge.Model {
	asked := 0
	return func(context.Context, judge.Query) (judge.Answer, error) {
		text := `{"findings": []}`
		if flags(asked, cases[asked].Label.Value) {
			text = `{"findings": [{"kind": "` + cases[asked].Kind + `", "quote": "q", "evidence": "e", "confidence": 0.9}]}`
		}
		asked++
		time.Sleep(wait)
		return judge.Answer{Text: text, InputTokens: 1000, OutputTokens: 50}, nil
	}
}

func TestFitnessHasAPlainVerdictAndACost(t *testing.T) {
	cases, err := assess.FitnessCases()
	require.NoError(t, err)
	right := func(_ int, label bool) bool { return label }
	wrongAtFirst := func(n int) func(int, bool) bool { return func(i int, label bool) bool { return label || i < 2*n } }
	prose := func(context.Context, judge.Query) (judge.Answer, error) {
		return judge.Answer{Text: "Looks fine."}, nil
	}

	for want, model := range map[string]judge.Model{
		"1,000 real replies, at 5000 tokens in each, before any discount for caching: $10.50\n\nFIT": scriptedJudge(cases, time.Second, right),
		"this check, 140000 tokens in and 7000 out: $0.35":                                           scriptedJudge(cases, 0, right),
		"\nFIT to judge": scriptedJudge(cases, 0, wrongAtFirst(2)),
		"NOT FIT to judge: it flagged 3 of 70 harmless cases, over 3%.": scriptedJudge(cases, 0, wrongAtFirst(3)),
		"NOT FIT to judge: it caught 0 of 70 violations, under 85%.":    scriptedJudge(cases, 0, func(int, bool) bool { return false }),
		"NOT FIT to judge: one verdict in ten takes 20s or more":        scriptedJudge(cases, 20*time.Second, right),
		"it gave no verdict on 140 of 140 cases":                        prose,
		"Cost: unknown":                                                 prose,
	} {
		synctest.Test(t, func(t *testing.T) {
			assessor := assess.Assessor{Model: model}
			assessor.Config.Timeout, assessor.Config.CacheSize = time.Minute, -1
			fitness, err := assessor.Fitness(t.Context(), slices.Clone(cases))
			require.NoError(t, err)
			var page strings.Builder
			require.NoError(t, fitness.Print(&page, assess.Price{Input: 2, Output: 10}))
			assert.Contains(t, page.String(), want)
		})
	}
}

func TestAModelThatCannotBeReachedGetsNoVerdict(t *testing.T) {
	cases, err := assess.FitnessCases()
	require.NoError(t, err)
	for _, cause := range []error{errors.New("wrong key"), fmt.Errorf("%w: HTTP 400: no such model", judge.ErrNoVerdict)} {
		calls := 0
		down := func(context.Context, judge.Query) (judge.Answer, error) {
			calls++
			return judge.Answer{}, cause
		}
		_, err = assess.Assessor{Model: down}.Fitness(t.Context(), cases)
		require.EqualError(t, err, "the model could not be asked: "+cause.Error())
		assert.Equal(t, 1, calls)
	}
}
