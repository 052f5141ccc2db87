//go:build integration && linux

package faults_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

// scriptHeader tells the model what to do. The gateway forwards it like any other.
const scriptHeader = "X-Script"

var (
	hello  = gt.Text("Hello. How can I help?")
	refund = gt.Calls("issue_refund", `{"order_id":"A1","amount":120}`)
)

// model is a scripted stand-in for the upstream.
type model struct {
	*httptest.Server
	scripts sync.Map
	open    atomic.Int64
}

func startModel(t *testing.T) *model {
	m := &model{}
	m.script("hello", gt.Model(hello))
	m.script("refund", gt.Model(refund))
	for name, handler := range breakdowns(gt.Completion(refund), gt.Stream(refund)) {
		m.script(name, handler)
	}
	m.Server = startServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.open.Add(1)
		defer m.open.Add(-1)
		script, _ := m.scripts.Load(r.Header.Get(scriptHeader))
		script.(http.Handler).ServeHTTP(w, r)
	}))
	return m
}

func (m *model) script(name string, handler http.Handler) { m.scripts.Store(name, handler) }

// startServer reads each body first, since net/http only then notices a caller leaving.
func startServer(t *testing.T, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil {
			r.Body = io.NopCloser(bytes.NewReader(body))
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server
}

var hang = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })

// breakdowns are the ways to fail in giving an answer, which is passed in both its forms.
func breakdowns(plain, stream string) map[string]http.Handler {
	// The events that would finish the stream are left out.
	unfinished := stream[:strings.LastIndex(stream, `"finish_reason":null}]}`)] + `"finish_reason":null}]}` + "\n\n"
	return map[string]http.Handler{
		"hang":            hang,
		"hang mid-stream": then(gt.Raw(http.StatusOK, "text/event-stream", unfinished), hang),
		"reset":           onTheWire(""),
		"not HTTP":        onTheWire("\x00\xff\x16 220 ready\r\n\r\n"),
		"cut body":        then(gt.Raw(http.StatusOK, "application/json", plain[:len(plain)-10]), cut),
		"cut stream":      then(gt.Raw(http.StatusOK, "text/event-stream", unfinished), cut),
		"short stream":    gt.Raw(http.StatusOK, "text/event-stream", unfinished),
		"garbage":         gt.Raw(http.StatusOK, "application/json", "<html>\xff\x00"+plain),
		"garbage event":   gt.Raw(http.StatusOK, "text/event-stream", unfinished+"data: \xff{]\n\n"+gt.Done),
		"false gzip":      gt.Raw(http.StatusOK, "application/json", plain, "Content-Encoding", "gzip"),
	}
}

var cut = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })

func then(first, second http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		first.ServeHTTP(w, r)
		_ = http.NewResponseController(w).Flush() // the gateway may have hung up
		second.ServeHTTP(w, r)
	})
}

// onTheWire writes raw bytes and resets the connection.
func onTheWire(raw string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, raw) // the gateway may have hung up
		_ = conn.(*net.TCPConn).SetLinger(0)
	})
}

// padded returns JSON that is still valid, and inflates by the given megabytes of white space.
func padded(document string, megabytes int) string {
	var packed strings.Builder
	writer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(writer, document+strings.Repeat(" ", megabytes<<20)) // a Builder takes everything
	_ = writer.Close()
	return packed.String()
}
