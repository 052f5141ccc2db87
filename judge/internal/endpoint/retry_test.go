package endpoint_test

import (
	"context"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/backstop-gateway/backstop/judge"
)

func TestOnlyAPassingFailureIsRetriedAndTwiceAtMost(t *testing.T) {
	for status, requests := range map[int]int{408: 3, 409: 3, 429: 3, 500: 3, 503: 3, 529: 3, 401: 1, 402: 1, 403: 1, 404: 1, 501: 1} {
		inEachAPI(t, func(t *testing.T, p *provider) {
			p.refuse(always, status, "not now")
			_, err := p.ask(t.Context(), query)
			require.ErrorContains(t, err, "HTTP")
			require.NotErrorIs(t, err, judge.ErrNoVerdict)
			assert.Len(t, p.requests, requests, status)
		})
	}
}

func TestOneFailureCostsNoVerdict(t *testing.T) {
	for name, failure := range map[string]struct {
		status int
		body   string
		err    error
	}{
		"a rate limit":        {status: 429, body: `{"error":{"code":429,"message":"busy"}}`},
		"one under 200":       {status: 200, body: `{"error":{"code":429,"message":"busy"}}`},
		"one in the choice":   {status: 200, body: `{"choices":[{"error":{"code":429}}]}`},
		"a failed response":   {status: 200, body: `{"status":"failed","error":{"code":"rate_limit_exceeded"}}`},
		"a broken connection": {err: io.ErrUnexpectedEOF},
	} {
		inEachAPI(t, func(t *testing.T, p *provider) {
			p.script = func(request gjson.Result) (*http.Response, error) {
				if !p.isFirst(request) {
					return nil, nil
				} else if failure.err != nil {
					return nil, failure.err
				}
				return respond(failure.status, failure.body), nil
			}
			sent := p.verdict(t)
			require.Len(t, sent, 2, name)
			assert.Equal(t, sent[0].Raw, sent[1].Raw, name)
		})
	}
}

func TestARetryWaitsAsToldIfTheDeadlineHasRoom(t *testing.T) {
	const never = 0
	for header, wait := range map[[2]string]time.Duration{
		{"Retry-After", "3"}:                             3 * time.Second,
		{"Retry-After", "12.5"}:                          12500 * time.Millisecond,
		{"Retry-After-Ms", "900"}:                        900 * time.Millisecond,
		{"Retry-After", "Sat, 01 Jan 2000 00:00:04 GMT"}: 4 * time.Second, // when the fake clock starts, plus 4 s
		{"Retry-After", "soon"}:                          220 * time.Millisecond,
		{"Retry-After", "NaN"}:                           220 * time.Millisecond,
		{"Retry-After", "-5"}:                            220 * time.Millisecond,
		{"Retry-After", "14"}:                            never,
		{"Retry-After", "1e30"}:                          never,
		{"X-Should-Retry", "false"}:                      never,
	} {
		inEachAPI(t, func(t *testing.T, p *provider) {
			p.refuse(p.isFirst, 429, "slow down", header[:]...)
			ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
			defer cancel()
			start := time.Now()

			_, err := p.ask(ctx, query)

			assert.Equal(t, wait == never, err != nil, header)
			assert.InDelta(t, wait, time.Since(start), float64(40*time.Millisecond), header)
		})
	}
}

func TestACallerWhoLeavesEndsTheWait(t *testing.T) {
	inEachAPI(t, func(t *testing.T, p *provider) {
		p.refuse(always, 429, "slow down", "Retry-After", "30")
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		start := time.Now()

		_, err := p.ask(ctx, query)

		require.Error(t, err)
		assert.Equal(t, time.Second, time.Since(start))
		assert.Len(t, p.requests, 1)
	})
}
