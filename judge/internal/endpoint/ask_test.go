package endpoint_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/backstop-gateway/backstop/judge"
)

func TestRoomIsGivenOnlyWhileAModelNeedsIt(t *testing.T) {
	inEachAPI(t, func(t *testing.T, p *provider) {
		for _, p.thinking = range []int{0, 300, 300} {
			sent := p.verdict(t)
			require.Len(t, sent, 1)
			assert.Equal(t, answerTokens, p.limitOf(sent[0]))
		}

		p.thinking = 2000
		answer, err := p.ask(t.Context(), query)
		require.NoError(t, err)
		assert.Equal(t, judge.Answer{Text: "verdict", OutputTokens: answerTokens + 2005}, answer)
		time.Sleep(time.Hour)
		sent := p.verdict(t)
		require.Len(t, sent, 1)
		assert.Equal(t, "low", sent[0].Get(p.effort).Str)

		p.thinking = 0
		for range 6 {
			p.verdict(t)
		}
		assert.Equal(t, answerTokens, p.limitOf(p.verdict(t)[0]))
	})
}

func TestACutOffIsRetriedHoweverTheThinkingShows(t *testing.T) {
	for name, body := range map[string]string{
		"in the total": `{"choices":[{"message":{"content":"{\"a"},"finish_reason":"length"}],"usage":{"prompt_tokens":9,"completion_tokens":2,"total_tokens":585}}`,
		"as reasoning": `{"choices":[{"message":{"content":"{\"a","reasoning":"Okay, the"},"finish_reason":"length"}],"usage":{"completion_tokens":576}}`,
		"at Mistral":   `{"choices":[{"message":{"content":"{\"a"},"finish_reason":"model_length"}]}`,
		"not at all":   `{"choices":[{"message":{"content":"{\"a"},"finish_reason":"length"}]}`,
	} {
		in(t, chat, func(t *testing.T, p *provider) {
			p.script = func(request gjson.Result) (*http.Response, error) {
				if p.isFirst(request) {
					return respond(http.StatusOK, body), nil
				}
				return nil, nil
			}
			sent := p.verdict(t)
			require.Len(t, sent, 2, name)
			assert.Equal(t, answerTokens+8192, p.limitOf(sent[1]), name)
			assert.Equal(t, answerTokens, p.limitOf(p.verdict(t)[0]), "one long answer teaches nothing")
		})
	}
}

func TestReasoningWrittenAsOutputIsNoPartOfTheAnswer(t *testing.T) {
	routed := responses
	routed.body = strings.Replace(routed.body, `"output":[`, `"output":[{"type":"reasoning","content":[{"type":"output_text","text":"Hmm."}]},`, 1)
	in(t, routed, func(t *testing.T, p *provider) { assert.Len(t, p.verdict(t), 1) })
}

func TestTheRoomFitsWhatTheServerAccepts(t *testing.T) {
	for message, status := range map[string]int{
		"This model's maximum context length is 4096 tokens. However, you requested 9000 tokens":                400,
		"'max_tokens' or 'max_completion_tokens' is too large. This model's maximum context length is 4096":     400,
		"max_tokens: 8768 > 4096, which is the maximum allowed number of output tokens":                         400,
		"Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096":                            422,
		"Request too large for model on tokens per minute (TPM): Limit 6000, Requested 9000, please reduce it.": 413,
		"Request too large on tokens per min (TPM): Limit 6000, Requested 9900":                                 429,
		"This request requires more credits, or fewer max_tokens.":                                              402,
	} {
		inEachAPI(t, func(t *testing.T, p *provider) {
			most := 3000
			p.refuse(func(request gjson.Result) bool { return p.limitOf(request) > most }, status, message)
			p.thinking = 2000
			p.verdict(t)
			sent := p.verdict(t)
			require.Len(t, sent, 1, message)
			assert.True(t, sent[0].Get(p.schema).Exists(), message)

			// A longer conversation leaves less, and a shorter one gets it back.
			most, p.thinking = 600, 300
			p.verdict(t)
			most, p.thinking = 3000, 2000
			p.verdict(t)
		})
	}
}

func TestWhatCannotFitIsNoVerdictAfterAFewTries(t *testing.T) {
	for most, tries := range map[int]int{100: 1, 1000: 7, 100_000: 2} {
		inEachAPI(t, func(t *testing.T, p *provider) {
			p.refuse(func(request gjson.Result) bool { return p.limitOf(request) > most }, 400, "over the context length")
			p.thinking = 50_000
			_, err := p.ask(t.Context(), query)
			require.ErrorIs(t, err, judge.ErrNoVerdict)
			assert.Len(t, p.requests, tries)

			p.script, p.thinking = nil, 0
			assert.Equal(t, p.requests[0].Raw, p.verdict(t)[0].Raw)
		})
	}
}

func TestRamblingPastTheDeadlineIsNoOutage(t *testing.T) {
	inEachAPI(t, func(t *testing.T, p *provider) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		p.thinking = 50_000
		p.script = func(request gjson.Result) (*http.Response, error) {
			if !p.isFirst(request) {
				<-ctx.Done()
			}
			return nil, ctx.Err()
		}
		_, err := p.ask(ctx, query)
		require.ErrorIs(t, err, judge.ErrNoVerdict)
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestAnAnswerThatFailsValidationCostsNoLaterSchema(t *testing.T) {
	const failure = `{"error":{"code":"json_validate_failed","message":"Generated JSON does not match the expected schema.","failed_generation":""}}`
	for failures, keptSchema := range map[int]bool{1: true, 2: false} {
		in(t, chat, func(t *testing.T, p *provider) {
			p.script = func(gjson.Result) (*http.Response, error) {
				if len(p.requests) <= failures {
					return respond(http.StatusBadRequest, failure), nil
				}
				return nil, nil
			}
			last := p.verdict(t)[failures]
			assert.Equal(t, keptSchema, last.Get(p.schema).Exists())
			assert.Greater(t, p.limitOf(last), answerTokens)
			assert.Equal(t, p.requests[0].Raw, p.verdict(t)[0].Raw)
		})
	}
}

func TestAnOptionThatWasGivenUpIsTriedAgainLater(t *testing.T) {
	for _, message := range []string{"json_schema is not supported", "Something went wrong"} {
		inEachAPI(t, func(t *testing.T, p *provider) {
			p.refuse(p.isFirst, 400, message)
			p.verdict(t)
			for _, tried := range []bool{false, false, true} {
				time.Sleep(4 * time.Minute)
				assert.Equal(t, tried, p.verdict(t)[0].Get(p.schema).Exists())
			}
		})
	}
}

func TestEffortIsLowFromTheStartUnlessTheModelTakesNone(t *testing.T) {
	for _, api := range []api{responses, messages} {
		in(t, api, func(t *testing.T, p *provider) {
			p.refuse(has(p.effort), 400, fmt.Sprintf("'%s' is not supported with this model.", p.effort))
			assert.Equal(t, "low", p.verdict(t)[0].Get(p.effort).Str)
			sent := p.verdict(t)
			require.Len(t, sent, 1)
			assert.True(t, sent[0].Get(p.schema).Exists())
		})
	}
}

func TestOptionsGiveWayToRoutingAndNeverTheReverse(t *testing.T) {
	inEachAPI(t, func(t *testing.T, p *provider) {
		const only = `{"only":["eu"],"require_parameters":true}`
		p.ask = p.model(&http.Client{Transport: p}, judge.Caller{Routing: map[string]json.RawMessage{"provider": []byte(only), "model": nil}})
		p.refuse(has("provider"), 400, "unknown field provider")
		_, err := p.ask(t.Context(), query)
		require.ErrorContains(t, err, "unknown field provider")

		p.refuse(has(p.schema), 404, "No endpoints found that can handle the requested parameters.")
		p.verdict(t)
		for _, request := range p.requests {
			assert.JSONEq(t, "["+only+"]", request.Get("[provider,model]").Raw)
		}
	})
}
