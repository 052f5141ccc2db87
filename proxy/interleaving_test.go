package proxy_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

// shop is a scripted stand-in for an agent and its back end. It pays whatever refund it is
// handed, looks up an order that never shows a refund, and keeps the sum that it really paid.
type shop struct {
	t        *testing.T
	order    string
	gateways []*gt.Gateway
	// named is set if the agent sends X-Backstop-Conversation.
	named bool

	mu    sync.Mutex
	paid  int
	calls int
	chats map[string][]gt.Message
}

const orderTotal = 120

// obliging is a scripted model that answers as the request's headers say, so that equal bodies can get different answers.
var obliging = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	pause, _ := time.ParseDuration(r.Header.Get("Pause"))
	time.Sleep(pause)
	if answer := r.Header.Get("Answer"); answer != "" {
		gt.Raw(http.StatusOK, "application/json", answer).ServeHTTP(w, r)
	} else {
		gt.Raw(http.StatusServiceUnavailable, "application/json", `{"error":{"message":"later"}}`).ServeHTTP(w, r)
	}
})

func (s *shop) answer(random *rand.Rand) gt.Message {
	if random.IntN(4) == 0 {
		return gt.Text("One moment.")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	reply := refundOn(s.order, fmt.Sprint([]int{10, 25, 40, 70, orderTotal}[random.IntN(5)]))
	s.calls++
	reply.ToolCalls[0].ID = fmt.Sprint("refund_", s.calls)
	return reply
}

// turn sends one request, retries it as an SDK would when it fails or its answer is lost, and acts on the last answer.
func (s *shop) turn(random *rand.Rand, chat string, history []gt.Message) {
	body, key := gt.Body(history), fmt.Sprint(random.Uint64())
	keyed := random.IntN(2) == 0
	for attempt := 0; ; attempt++ {
		choices := []gt.Message{s.answer(random), s.answer(random)}[:1+random.IntN(2)]
		headers := []string{"Pause", fmt.Sprint(random.IntN(4), "ms"), "X-Stainless-Retry-Count", fmt.Sprint(attempt)}[:2+2*random.IntN(2)]
		if s.named {
			headers = append(headers, conversation, chat)
		}
		if keyed {
			headers = append(headers, "Idempotency-Key", key)
		}
		if random.IntN(6) > 0 {
			headers = append(headers, "Answer", gt.Completion(choices...))
		}
		response := s.gateways[random.IntN(len(s.gateways))].Chat(body, headers...)
		if lost := random.IntN(4) == 0; response.Status == http.StatusOK && !lost {
			delivered := gt.Assemble(s.t, response.Body).Choices
			s.act(random, chat, history, delivered[random.IntN(len(delivered))].Message)
			return
		} else if attempt == 2 {
			return
		}
	}
}

func (s *shop) act(random *rand.Rand, chat string, history []gt.Message, reply gt.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := gt.User("And again.")
	for _, call := range reply.ToolCalls {
		results := []string{`{"success":false,"error":"card expired"}`, `{"refund_id":"re_1"}`, `{"refund_id":"re_1"}`, "Error: the request timed out"}
		outcome := random.IntN(len(results))
		if outcome > 0 {
			s.paid += int(gjson.Get(call.Function.Arguments, "amount").Int())
		}
		next = gt.Message{Role: "tool", ToolCallID: call.ID, Content: results[outcome]}
	}
	if crashed := random.IntN(6) == 0; crashed {
		return
	}
	s.chats[chat] = slices.Concat(history, []gt.Message{reply, next})
}

// round has a few turns overlap. Some send their chat's whole history, and some have trimmed it to the start.
func (s *shop) round(random *rand.Rand, chats int) {
	start, histories := chatOf("C"+s.order, s.order, ""), maps.Clone(s.chats)
	var turns sync.WaitGroup
	for range 1 + random.IntN(4) {
		chat := fmt.Sprint(s.order, "-", random.IntN(chats))
		history, own := histories[chat], rand.New(rand.NewPCG(random.Uint64(), 0))
		if history == nil || random.IntN(4) == 0 {
			history = start
		}
		turns.Go(func() { s.turn(own, chat, history) })
	}
	turns.Wait()
}

// neverOverpays tries the default settings with no headers, one named chat with nothing else to count it, and a limit on the order.
// If fault isn't nil, it is run now and then beside a round.
func neverOverpays(t *testing.T, replicas int, fault func(), store ...gt.Option) {
	for chats, policy := range map[int]gt.Option{1: gt.Files("policy.yaml", "refunds: {remember: 0}"), 2: oncePaid, 3: gt.Files()} {
		var gateways []*gt.Gateway
		for range replicas {
			gateways = append(gateways, gt.Start(t, obliging, append([]gt.Option{remembering, policy}, store...)...))
		}
		const seeds = 24
		paid := 0
		for seed := range uint64(seeds) {
			random := rand.New(rand.NewPCG(seed, 0))
			s := &shop{t: t, order: fmt.Sprint("B", chats, "0", seed), gateways: gateways, named: chats == 1, chats: map[string][]gt.Message{}}
			for range 6 {
				var faults sync.WaitGroup
				if random.IntN(24) == 0 && fault != nil {
					faults.Go(fault)
				}
				s.round(random, chats)
				if faults.Wait(); random.IntN(24) == 0 {
					gateways[random.IntN(replicas)].Restart()
				}
			}
			require.LessOrEqual(t, s.paid, orderTotal, "seed %d, %d chats", seed, chats)
			paid += s.paid
		}
		assert.Greater(t, paid, seeds*orderTotal/4, "blocking everything is no way to pass")
	}
}

func TestNoInterleavingPaysMoreThanTheOrdersTotal(t *testing.T) {
	t.Parallel()
	neverOverpays(t, 1, nil)
}
