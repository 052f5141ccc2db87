package main

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/backstop-gateway/backstop/internal/testkit/workload"
)

const (
	connections = 16
	steadyRate  = 1000
)

// work is a pool of conversations, each at several stages of its growth.
type work struct {
	name   string
	bodies [][]byte
	// proof is in every good response, so that a quick error or a block can't pass for speed.
	proof []byte
}

func newWork(name string, stream bool) work {
	w := work{name: name, proof: []byte("issue_refund")}
	if stream {
		w.proof = []byte("[DONE]")
	}
	for seed := range uint64(200) {
		for orders := 3; orders <= 9; orders++ {
			w.bodies = append(w.bodies, workload.Request(seed, orders, stream))
		}
	}
	return w
}

func (w work) averageSize() float64 {
	total := 0
	for _, body := range w.bodies {
		total += len(body)
	}
	return float64(total) / float64(len(w.bodies))
}

// target is where requests go, and the headers that they need there.
type target struct {
	address string
	headers map[string]string
}

type sender struct {
	target
	work
	client *fasthttp.HostClient

	mu        sync.Mutex
	latencies []time.Duration
	err       error
}

var requestsSent atomic.Int64

// newSender drops idle connections before the peers do.
func newSender(t target, w work) *sender {
	return &sender{target: t, work: w, client: &fasthttp.HostClient{Addr: t.address, MaxConns: 1 << 16, MaxIdemponentCallAttempts: 1, MaxIdleConnDuration: 2 * time.Second}}
}

// These are as the workload writes them: the order that every conversation ends on, and the start of a customer's id.
const (
	sharedOrder = "#W1000001"
	customerID  = `\"customer_id\": \"C`
)

// stamp gives a conversation an order and a customer of its own, since an order is paid once and a customer has a daily cap.
// The order's id is the shared one with the number added, such as #W1000001-42.
func stamp(body []byte, number int64) []byte {
	body = bytes.ReplaceAll(body, []byte(sharedOrder), fmt.Appendf(nil, "%s-%d", sharedOrder, number))
	return bytes.ReplaceAll(body, []byte(customerID), fmt.Appendf(nil, "%s%dC", customerID, number))
}

var stampedOrder = regexp.MustCompile(sharedOrder + `-\d+`)

func (s *sender) send(timeout time.Duration) {
	request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(request)
	defer fasthttp.ReleaseResponse(response)
	number := requestsSent.Add(1)
	request.Header.SetMethod(fasthttp.MethodPost)
	request.SetRequestURI("http://" + s.address + "/v1/chat/completions")
	request.Header.SetContentType("application/json")
	request.Header.Set("Authorization", "Bearer sk-bench")
	for name, value := range s.headers {
		request.Header.Set(name, value)
	}
	request.SetBodyRaw(stamp(s.bodies[number%int64(len(s.bodies))], number))

	started := time.Now()
	err := s.client.DoTimeout(request, response, timeout)
	took := time.Since(started)
	decision := string(response.Header.Peek("X-Backstop-Decision"))
	if err == nil && (response.StatusCode() != fasthttp.StatusOK || !bytes.Contains(response.Body(), s.proof) || cmp.Or(decision, "allow") != "allow") {
		err = fmt.Errorf("status %d, decision %q: %.300s", response.StatusCode(), decision, response.Body())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err = cmp.Or(s.err, err); err == nil {
		s.latencies = append(s.latencies, took)
	}
}

// take returns the latencies since the last take, and the first failure.
func (s *sender) take() (latencies []time.Duration, err error) {
	latencies, s.latencies = s.latencies, nil
	return latencies, s.err
}

type result struct {
	// latencies are sorted.
	latencies    []time.Duration
	elapsed, cpu time.Duration
}

func (r *result) add(latencies []time.Duration, elapsed, cpu time.Duration) {
	r.latencies, r.elapsed, r.cpu = append(r.latencies, latencies...), r.elapsed+elapsed, r.cpu+cpu
	slices.Sort(r.latencies)
}

func (r *result) percentile(p int) time.Duration { return r.latencies[len(r.latencies)*p/100] }
func (r *result) rate() float64                  { return float64(len(r.latencies)) / r.elapsed.Seconds() }
func (r *result) cpuEach() int64                 { return r.cpu.Microseconds() / int64(len(r.latencies)) }

// saturate keeps a fixed number of requests in flight.
func saturate(s *sender, duration time.Duration) {
	started := time.Now()
	var clients sync.WaitGroup
	for range connections {
		clients.Go(func() {
			for time.Since(started) < duration {
				s.send(time.Minute)
			}
		})
	}
	clients.Wait()
}

// paced sends at a steady rate, whether or not earlier requests have been answered.
func paced(s *sender, duration time.Duration) {
	started := time.Now()
	var clients sync.WaitGroup
	for due := time.Duration(0); due < duration; due += time.Second / steadyRate {
		time.Sleep(due - time.Since(started))
		clients.Go(func() { s.send(time.Minute) })
	}
	clients.Wait()
}

// concurrently opens n requests at the steady rate, and returns how many succeeded.
func concurrently(t target, w work, n int, timeout time.Duration) int {
	s := newSender(t, w)
	var clients sync.WaitGroup
	for range n {
		time.Sleep(time.Second / steadyRate)
		clients.Go(func() { s.send(timeout) })
	}
	clients.Wait()
	return len(s.latencies)
}
