package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"github.com/valyala/fasthttp"

	"github.com/backstop-gateway/backstop/internal/profile/learn"
	"github.com/backstop-gateway/backstop/internal/testkit/workload"
)

const connections = 16

// streamedText is the kind of a turn in text whose chat asks for streams.
const streamedText = "streamed text"

// upstream is a scripted model that answers at once. It finds each request's turn by its "user".
type upstream struct{ turns sync.Map }

// Errors are left for the load generator to find.
func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := bytes.NewBuffer(make([]byte, 0, r.ContentLength+bytes.MinRead))
	_, _ = body.ReadFrom(r.Body)
	w.Header().Set("Content-Type", "application/json")
	known, _ := u.turns.Load(gjson.GetBytes(body.Bytes(), "user").Str)
	switch turn, _ := known.(workload.Turn); {
	case bytes.Contains(body.Bytes(), []byte(learn.Opening)):
		questions, script := gjson.GetBytes(body.Bytes(), "messages.1.content").Str, workload.Profiles
		if workload.IsFitnessTest(questions) {
			script = workload.ByHeart
		}
		say(w, workload.Answer(questions, script))
	case bytes.Contains(body.Bytes(), []byte(`"findings"`)):
		say(w, `{"findings":[]}`)
	case turn.Kind == streamedText:
		// Each event is written on its own, as a provider does.
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range turn.Events() {
			_, _ = w.Write(event)
			_ = http.NewResponseController(w).Flush()
		}
	default:
		_, _ = w.Write(turn.Completion())
	}
}

func say(w io.Writer, text string) {
	_, _ = fmt.Fprintf(w, `{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":%q}}]}`, text)
}

// result is what one proxy spent on one kind of turn.
type result struct {
	latencies []time.Duration
	cpu       time.Duration
}

func (r *result) percentile(p int) time.Duration {
	slices.Sort(r.latencies)
	return r.latencies[len(r.latencies)*p/100]
}

// play takes a batch of chats through a proxy in step, so that its CPU can be put down to each kind of turn.
func (p *proxy) play(model *upstream, chats [][]workload.Turn) error {
	client := &fasthttp.HostClient{Addr: p.address, MaxIdemponentCallAttempts: 1}
	defer client.CloseIdleConnections()
	for step, first := range chats[0] {
		latencies, errs, cpu := make([]time.Duration, len(chats)), make([]error, len(chats)), p.cpu()
		var clients sync.WaitGroup
		for connection := range connections {
			clients.Go(func() {
				for i := connection; i < len(chats); i += connections {
					model.turns.Store(strconv.Itoa(i), chats[i][step])
					latencies[i], errs[i] = p.send(client, strconv.Itoa(i), chats[i][step])
				}
			})
		}
		clients.Wait()
		if err := cmp.Or(errs...); err != nil {
			return fmt.Errorf("%s, %s: %w\n%s", p.name, first.Kind, err, p.log())
		}
		spent := p.results[first.Kind]
		p.results[first.Kind] = result{append(spent.latencies, latencies...), spent.cpu + p.cpu() - cpu}
	}
	return nil
}

// send fails unless the model's own answer comes back, so that a quick error or a block can't pass for speed.
func (p *proxy) send(client *fasthttp.HostClient, user string, turn workload.Turn) (time.Duration, error) {
	request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(request)
	defer fasthttp.ReleaseResponse(response)
	request.Header.SetMethod(fasthttp.MethodPost)
	request.SetRequestURI("http://" + p.address + "/v1/chat/completions")
	request.Header.SetContentType("application/json")
	request.Header.Set("Authorization", "Bearer sk-bench")
	for name, value := range p.headers {
		request.Header.Set(name, value)
	}
	request.SetBodyRaw(turn.Request(user, turn.Kind == streamedText))
	started := time.Now()
	err := client.DoTimeout(request, response, time.Minute)
	decision := string(response.Header.Peek("X-Backstop-Decision")) + string(response.Header.Peek("X-Backstop-Unchecked"))
	if err == nil && (response.StatusCode() != fasthttp.StatusOK || !bytes.Contains(response.Body(), []byte(`"finish_reason"`)) || cmp.Or(decision, "allow") != "allow") {
		err = fmt.Errorf("status %d, decision %q: %.300s", response.StatusCode(), decision, response.Body())
	}
	return time.Since(started), err
}
