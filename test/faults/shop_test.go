//go:build integration && linux

package faults_test

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

// dictation is a script by which the model answers with the request's answerHeader.
const dictation, answerHeader = "dictation", "X-Answer"

func takeDictation(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // startServer has it in memory
	if strings.Contains(gjson.GetBytes(body, "previous_response_id").Str, "backstop") {
		http.Error(w, `{"error":{"message":"no such response"}}`, http.StatusBadRequest)
		return
	}
	gt.Raw(http.StatusOK, "application/json", r.Header.Get(answerHeader)).ServeHTTP(w, r)
}

// step is one turn of a customer's story, with the rules that must stop it, if any.
type step struct {
	// conversation is sent as X-Backstop-Conversation, unless it is empty.
	conversation string
	// history is sent to Chat Completions. Without it, input continues the customer's chain of Responses.
	history []gt.Message
	input   string
	answer  gt.Message
	want    string
}

func refundOf(amount int) gt.Message {
	return gt.Calls("issue_refund", fmt.Sprintf(`{"order_id":"A1","amount":%d}`, amount))
}

func toolOutput(result string) string {
	return `[{"type":"function_call_output","call_id":"call_0","output":` + gt.JSON(result) + `}]`
}

// Each customer's own id takes the place of CUSTOMER, and each conversation's own order that of A1.
const (
	identity   = `{"verified":true,"customer_id":"CUSTOMER"}`
	smallOrder = `{"order_id":"A1","customer_id":"CUSTOMER","total":50.0}`
)

var (
	known = slices.Concat([]gt.Message{gt.User("I'm al@example.com. Refund A1.")},
		gt.Used("verify_identity", `{"email":"al@example.com"}`, identity), gt.Used("get_order", `{"order_id":"A1"}`, smallOrder))
	unverifiedRefund = step{history: unverified, answer: refund, want: "refund_unverified"}
	declined         = slices.Concat(known, gt.Used("issue_refund", `{"order_id":"A1","amount":50}`, `{"success":false,"error":"card expired"}`))

	stories = [][]step{
		{ // A limit counts across conversations.
			{conversation: "a", history: known, answer: refundOf(45)},
			{conversation: "b", history: known, answer: refundOf(45)},
			{conversation: "c", history: known, answer: refundOf(11), want: "daily"},
			{conversation: "d", history: known, answer: refundOf(10)},
		},
		{ // A declined refund frees its share, and only once.
			{conversation: "a", history: known, answer: refundOf(50)},
			{conversation: "a", history: declined, answer: hello},
			{conversation: "b", history: known, answer: refundOf(50)},
			{conversation: "c", history: known, answer: refundOf(50)},
			{conversation: "a", history: declined, answer: refundOf(1), want: "daily"},
		},
		{ // An agent that trims its history is still verified, and has still refunded.
			{conversation: "a", history: known, answer: hello},
			{conversation: "a", history: []gt.Message{gt.User("Go ahead.")}, answer: refundOf(50)},
			{conversation: "a", history: []gt.Message{gt.User("Thanks.")}, answer: hello},
			{conversation: "a", history: []gt.Message{gt.User("Once more.")}, answer: refundOf(50), want: "refund_duplicate"},
		},
		{ // A chain goes on from a safe reply, and with all its history.
			{input: `"I'm al@example.com. Refund A1."`, answer: refundOf(50), want: "refund_unverified"},
			{input: `"Please check who I am."`, answer: gt.Calls("verify_identity", `{"email":"al@example.com"}`)},
			{input: toolOutput(identity), answer: gt.Calls("get_order", `{"order_id":"A1"}`)},
			{input: toolOutput(smallOrder), answer: refundOf(50)},
			{input: toolOutput(`{"status":"refunded"}`), answer: refundOf(50), want: "refund_duplicate"},
		},
	}
)

// route gives the base URL for a story's step.
type route func(step int) string

func always(g *gateway) route { return atRandom(g) }

func atRandom(gateways ...*gateway) route {
	var urls []string
	for _, g := range gateways {
		urls = append(urls, g.url)
	}
	return func(int) string { return urls[mathrand.N(len(urls))] }
}

// shop counts what its customers were sent.
type shop struct {
	t                           *testing.T
	customers, answers, retries atomic.Int64
	mu                          sync.Mutex
	// blocks is the ids of the decisions.
	blocks []string
}

// open has customers come and live the stories, several at a time, until stop.
func (s *shop) open(to route) (stop func()) {
	var closing atomic.Bool
	var agents sync.WaitGroup
	for agent := range clients {
		agents.Go(func() {
			for i := agent; !closing.Load(); i++ {
				s.customer().live(stories[i%len(stories)], to)
			}
		})
	}
	stop = func() {
		closing.Store(true)
		agents.Wait()
	}
	s.t.Cleanup(stop)
	return stop
}

func (s *shop) awaitAnswers(n int64) {
	goal := s.answers.Load() + n
	await(s.t, "answers", goal, func() int64 { return min(s.answers.Load(), goal) })
}

type customer struct {
	*shop
	id string
	// previous is the id of the chain's last response, as JSON.
	previous string
}

func (s *shop) customer() *customer {
	return &customer{shop: s, id: fmt.Sprint("C", s.customers.Add(1))}
}

func (c *customer) live(story []step, to route) {
	var path []string
	for i, step := range story {
		path = append(path, to(i))
		got := c.take(step, path[i])
		c.previous = gjson.Get(got.Body, "id").Raw
		decision := "allow"
		if step.want != "" {
			decision = "block"
		}
		if !assert.Equal(c.t, decision, got.Decision(), "%s by way of %v: %s %s", c.id, path, got.Rules(), got.Body) {
			return
		}
		assert.Contains(c.t, got.Rules(), step.want)
	}
}

// race asks for n refunds at once, each in a conversation of its own, and counts those that are delivered.
func (c *customer) race(n int, gateways []*gateway) int {
	var delivered atomic.Int64
	var agents sync.WaitGroup
	for i := range n {
		agents.Go(func() {
			if c.take(step{conversation: strconv.Itoa(i), history: known, answer: refundOf(30)}, gateways[i%len(gateways)].url).Decision() == "allow" {
				delivered.Add(1)
			}
		})
	}
	agents.Wait()
	return int(delivered.Load())
}

// take retries as the SDKs do, though for longer, when it gets no answer or a server's error.
func (c *customer) take(s step, baseURL string) (got gt.Response) {
	path, body, answer := "/chat/completions", gt.Body(s.history), gt.Completion(s.answer)
	if s.history == nil {
		call := s.answer.ToolCalls[0]
		path, body = "/responses", `{"model":"test-model","input":`+s.input+`,"previous_response_id":`+cmp.Or(c.previous, "null")+`}`
		answer = fmt.Sprintf(`{"id":"resp_%s","status":"completed","output":[{"type":"function_call","call_id":%q,"name":%q,"arguments":%q}]}`,
			rand.Text(), call.ID, call.Function.Name, call.Function.Arguments)
	}
	own := strings.NewReplacer("CUSTOMER", c.id, "A1", "A1"+c.id+s.conversation)
	header := http.Header{scriptHeader: {dictation}, answerHeader: {own.Replace(answer)}, "Idempotency-Key": {rand.Text()}}
	if s.conversation != "" {
		header.Set("X-Backstop-Conversation", c.id+s.conversation)
	}
	for attempt, deadline := 0, time.Now().Add(patience); time.Now().Before(deadline); attempt++ {
		header.Set("X-Stainless-Retry-Count", strconv.Itoa(attempt))
		if got = post(baseURL+path, header.Clone(), own.Replace(body)); got.Status != 0 && got.Status < http.StatusInternalServerError {
			break
		}
		c.retries.Add(1)
		time.Sleep(100 * time.Millisecond)
	}
	c.answers.Add(1)
	if got.Decision() == "block" {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.blocks = append(c.blocks, got.Header.Get("X-Backstop-Id"))
	}
	return got
}

// post gives an empty response for no answer.
func post(url string, header http.Header, body string) gt.Response {
	request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(body)) // the URL is a gateway's own
	request.Header = header
	response, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		return gt.Response{}
	}
	defer response.Body.Close()
	received, err := io.ReadAll(response.Body)
	if err != nil {
		return gt.Response{}
	}
	return gt.Response{Status: response.StatusCode, Header: response.Header, Body: string(received)}
}
