package proxy

import (
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/backstop-gateway/backstop/internal/wire/sse"
)

// client writes one response. Most are handed to fasthttp whole. One that must
// begin before its end is known is written straight to the connection instead,
// because fasthttp's own streaming can neither break off nor outlast its write time-out.
type client struct {
	request *fasthttp.RequestCtx
	timeout time.Duration
	// gone is called when the client is found to have left.
	gone     func()
	bodyRead bool
	unwatch  func()

	mu        sync.Mutex
	heartbeat *time.Timer
	// chunks is nil until the response has begun.
	chunks       io.WriteCloser
	sent, broken bool
}

// send answers with a whole body. If the response has already begun as a stream,
// only events can be added to it; send reports false for any other body.
func (c *client) send(status int, header http.Header, body []byte, events bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.chunks != nil && !events {
		return false
	}
	c.sent = true
	if c.chunks != nil {
		c.writeLocked(body)
		return true
	}
	c.setHeader(status, header)
	c.request.Response.SetBodyRaw(body)
	return true
}

func (c *client) setHeader(status int, header http.Header) {
	c.request.Response.SetStatusCode(status)
	for name, values := range header {
		for _, value := range values {
			c.request.Response.Header.Add(name, value)
		}
	}
}

// keepAlive sends a comment event at each interval after started, until the real
// response is sent, so that a buffered stream doesn't look dead.
func (c *client) keepAlive(started time.Time, interval time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.heartbeat != nil {
		return
	}
	c.heartbeat = time.AfterFunc(interval-time.Since(started), func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if !c.sent {
			c.beginLocked(http.StatusOK, http.Header{"Content-Type": {eventStream}, "Cache-Control": {"no-cache"}})
			c.writeLocked([]byte(sse.KeepAlive))
			c.heartbeat.Reset(interval)
		}
	})
}

// begin sends the headers, unless they have gone already. The body follows by Write.
func (c *client) begin(status int, header http.Header) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.beginLocked(status, header)
}

func (c *client) beginLocked(status int, header http.Header) {
	if c.chunks != nil {
		return
	}
	c.setHeader(status, header)
	c.request.Response.Header.SetContentLength(-1)
	c.request.Response.Header.SetConnectionClose()
	c.chunks = httputil.NewChunkedWriter(deadlineWriter{c})
	_, _ = deadlineWriter{c}.Write(c.request.Response.Header.Header()) // a failure calls gone
}

// Write adds to a response that has begun.
func (c *client) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.writeLocked(p); c.broken {
		return 0, errClientGone
	}
	return len(p), nil
}

func (c *client) writeLocked(p []byte) {
	_, _ = c.chunks.Write(p) // a failure calls gone
}

// abort ends a response that has begun without its last chunk, so that it can't look complete.
func (c *client) abort() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.broken = true
}

// finish ends the response, and gives the connection back to fasthttp.
func (c *client) finish() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sent = true
	if c.heartbeat != nil {
		c.heartbeat.Stop()
	}
	if c.unwatch != nil {
		c.unwatch()
	}
	if !c.bodyRead {
		c.discardBody()
	}
	if c.chunks != nil {
		if c.chunks.Close() == nil {
			_, _ = deadlineWriter{c}.Write([]byte("\r\n")) // the client has what it needs either way
		}
		c.request.HijackSetNoResponse(true)
		c.request.Hijack(func(net.Conn) {})
	}
}

// discardBody lets a client finish sending a request that was refused early.
// Closing at once would reset the connection before it had read the reason.
func (c *client) discardBody() {
	const patience, most = 2 * time.Second, 2 * maxBody
	stream := c.request.Request.BodyStream()
	if stream == nil {
		return
	}
	_ = c.request.Conn().SetReadDeadline(time.Now().Add(patience))   // without it, the server's own deadline holds
	if _, err := io.CopyN(io.Discard, stream, most); err != io.EOF { //nolint:errorlint // CopyN returns it bare
		c.request.SetConnectionClose()
	}
	_ = c.request.Conn().SetReadDeadline(time.Time{})
}

func (c *client) watchForDeparture() {
	if conn, ok := c.request.Conn().(*watchedConn); ok {
		c.unwatch = conn.watch(c.gone)
	}
}

// deadlineWriter gives each write its own deadline. A long stream can then
// go on, while a client that stops reading is cut off.
type deadlineWriter struct{ client *client }

func (w deadlineWriter) Write(p []byte) (n int, err error) {
	if w.client.broken {
		return 0, errClientGone
	}
	conn := w.client.request.Conn()
	if err = conn.SetWriteDeadline(time.Now().Add(w.client.timeout)); err == nil {
		n, err = conn.Write(p)
	}
	if err != nil {
		w.client.broken = true
		w.client.gone()
	}
	return n, err
}
