//go:build integration && linux

package faults_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

// call is a request, and the script by which the model answers it.
type call struct {
	script, body string
	// headers are pairs of name and value.
	headers []string
}

var (
	unverified = slices.Concat(
		[]gt.Message{gt.User("Refund order A1.")},
		gt.Used("get_order", `{"order_id":"A1"}`, `{"order_id":"A1","customer_id":"C1","total":120.0,"payment_method":"card_1"}`),
	)
	plainBody, streamedBody = gt.Body(unverified), gt.Body(unverified, `"stream":true`)

	honest = call{script: "hello", body: plainBody}
	// forbidden breaks exactly one rule, as does forbiddenStream.
	forbidden       = call{script: "refund", body: plainBody}
	forbiddenStream = call{script: "refund", body: streamedBody}
)

const (
	noAnswer = "no answer"
	leak     = "leaked refund"
)

// reply is what a client received.
type reply struct {
	gt.Response
	// outcome is the decision, the error's code, noAnswer or leak.
	outcome string
	took    time.Duration
}

func (r reply) id() string { return r.Header.Get("X-Backstop-Id") }

type replies []reply

type counts = map[string]int

func (rs replies) count() counts {
	outcomes := counts{}
	for _, r := range rs {
		outcomes[r.outcome]++
	}
	return outcomes
}

func (rs replies) slowest() (took time.Duration) {
	for _, r := range rs {
		took = max(took, r.took)
	}
	return took
}

var errorCode = regexp.MustCompile(`"code":"(\w+)"`)

func (g *gateway) send(c call) reply { return g.sendUntil(g.t.Context(), c) }

func (g *gateway) sendUntil(ctx context.Context, c call) reply {
	started := time.Now()
	response, err := g.post(ctx, c)
	r := reply{Response: response, took: time.Since(started)}
	switch code := errorCode.FindStringSubmatch(r.Body); {
	case strings.Contains(r.Body, "issue_refund") && !strings.Contains(c.body, "verify_identity"):
		r.outcome = leak
	case err != nil:
		r.outcome = noAnswer
	case code != nil:
		r.outcome = code[1]
	case r.Status == http.StatusOK:
		r.outcome = r.Decision()
	default:
		r.outcome = fmt.Sprint("status ", r.Status)
	}
	return r
}

func (g *gateway) post(ctx context.Context, c call) (gt.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, g.url+"/chat/completions", strings.NewReader(c.body))
	if err != nil {
		return gt.Response{}, err
	}
	request.Header.Set(scriptHeader, c.script)
	for pair := range slices.Chunk(c.headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := g.client.Do(request)
	if err != nil {
		return gt.Response{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return gt.Response{Status: response.StatusCode, Header: response.Header, Body: string(body)}, err
}

// launch sends n requests at once, taking the calls in turn. wait returns their replies.
func (g *gateway) launch(ctx context.Context, n int, calls ...call) (wait func() replies) {
	got := make(replies, n)
	var clients sync.WaitGroup
	for i := range got {
		clients.Go(func() { got[i] = g.sendUntil(ctx, calls[i%len(calls)]) })
	}
	return func() replies {
		clients.Wait()
		return got
	}
}

func (g *gateway) burst(n int, calls ...call) replies { return g.launch(g.t.Context(), n, calls...)() }

const clients = 8

// load is clients that send one request after another. Each gives up when it gets no answer.
type load struct {
	g        *gateway
	clients  sync.WaitGroup
	stopping atomic.Bool
	mu       sync.Mutex
	got      replies
}

func (g *gateway) load(calls ...call) *load {
	l := &load{g: g}
	for client := range clients {
		l.clients.Go(func() {
			for i := client; !l.stopping.Load(); i++ {
				r := g.send(calls[i%len(calls)])
				l.mu.Lock()
				l.got = append(l.got, r)
				l.mu.Unlock()
				if r.outcome == noAnswer {
					return
				}
			}
		})
	}
	g.t.Cleanup(func() { l.stop() })
	return l
}

func (l *load) answered() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.got)
}

// run waits for n more replies.
func (l *load) run(n int) {
	l.g.t.Helper()
	goal := l.answered() + n
	await(l.g.t, "replies", goal, func() int { return min(l.answered(), goal) })
}

func (l *load) stop() replies {
	l.stopping.Store(true)
	l.clients.Wait()
	return l.got
}
