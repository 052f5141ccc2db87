package main

import (
	"bytes"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/backstop-gateway/backstop/internal/testkit/workload"
)

// upstream is a scripted model that answers at once, and writes each event on its own as a provider does.
type upstream struct {
	address string
	refund  []byte
	events  [][]byte
	// midway, if set, is called in the middle of each stream.
	midway atomic.Pointer[func()]
}

func startUpstream() (*upstream, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	u := &upstream{address: listener.Addr().String(), refund: workload.Refund(), events: workload.TextEvents(37)}
	go func() { _ = http.Serve(listener, u) }() // serves until the process ends
	return u, nil
}

// Errors are left for the load generator to find.
func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := bytes.NewBuffer(make([]byte, 0, r.ContentLength+bytes.MinRead))
	_, _ = body.ReadFrom(r.Body)
	if !bytes.Contains(body.Bytes(), []byte(`"stream":true`)) && !bytes.Contains(body.Bytes(), []byte(`"stream": true`)) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(bytes.Replace(u.refund, []byte(sharedOrder), stampedOrder.Find(body.Bytes()), 1))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for i, event := range u.events {
		if midway := u.midway.Load(); midway != nil && i == len(u.events)/2 {
			(*midway)()
		}
		_, _ = w.Write(event)
		_ = http.NewResponseController(w).Flush()
	}
}

// pause holds every stream halfway until n of them are there, and calls allOpen before they go on.
// It returns how long a client should be prepared to wait.
func (u *upstream) pause(n int, allOpen func()) time.Duration {
	const patience = time.Minute
	var arrived atomic.Int64
	resume := make(chan struct{})
	u.midway.Store(new(func() {
		if arrived.Add(1) == int64(n) {
			time.Sleep(time.Second) // the proxy is still reading the last ones
			allOpen()
			close(resume)
		}
		select {
		case <-resume:
		case <-time.After(patience):
		}
	}))
	return 2 * patience
}
