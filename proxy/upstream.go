package proxy

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/textproto"
	"net/url"
	"strings"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/backstop-gateway/backstop/internal/spans"
)

// longestGeneration ends a reply that trickles for ever, which no idle time-out would.
const longestGeneration = 30 * time.Minute

// upstream is the client for the model's server. It uses net/http for its cancellation, HTTP/2 and proxy support.
type upstream struct {
	base   *url.URL
	client *http.Client
	idle   time.Duration
}

// outwardRequest is a request as it goes upstream.
type outwardRequest struct {
	method string
	url    *url.URL
	header http.Header
	body   []byte
}

// withBody drops the headers that described the body as the agent wrote it.
func (r outwardRequest) withBody(body []byte) outwardRequest {
	r.body, r.header = body, r.header.Clone()
	for _, name := range []string{"Content-Encoding", "Content-Md5", "Content-Digest", "Idempotency-Key"} {
		delete(r.header, name)
	}
	return r
}

func newUpstream(base *url.URL, config Config) *upstream {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 1024, 1024
	transport.IdleConnTimeout = 30 * time.Second
	transport.DisableCompression = true
	// A request of the usual size then takes one write.
	transport.WriteBufferSize = 32 << 10
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second}
	client := &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	if config.Traces != nil {
		client.Transport = propagating{transport, config.Propagator}
	}
	return &upstream{base: base, idle: config.UpstreamTimeout, client: client}
}

// url puts a route under the operator's base URL.
func (u *upstream) url(r route, query []byte) *url.URL {
	target := *u.base
	prefix := strings.TrimRight(target.Path, "/")
	switch {
	case r.azure != "":
		if at := strings.Index(prefix+"/", "/openai/"); at >= 0 {
			prefix = prefix[:at]
		}
		prefix = strings.TrimSuffix(prefix, "/v1") + r.azure
	// Anthropic's base URLs stop short of the version, and a bare host is taken to as well.
	case prefix == "", strings.HasPrefix(r.path, "/messages"):
		prefix = strings.TrimSuffix(prefix, "/v1") + "/v1"
	}
	target.Path, target.RawPath = prefix+r.path, ""
	if target.RawQuery != "" && len(query) > 0 {
		target.RawQuery += "&"
	}
	target.RawQuery += string(query)
	return &target
}

// response is the upstream's answer, still to be read. It must be closed.
type response struct {
	status int
	header http.Header
	length int64
	// ctx ends when the upstream has been silent for too long, or the exchange ends.
	ctx context.Context

	span     trace.Span
	body     io.ReadCloser
	cancel   context.CancelCauseFunc
	watchdog *time.Timer
	idle     time.Duration
	deadline time.Time
}

func (u *upstream) send(ctx context.Context, outward outwardRequest) (*response, error) {
	r := &response{idle: u.idle, deadline: time.Now().Add(max(longestGeneration, u.idle))}
	ctx, r.span = u.startSpan(ctx, outward)
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	r.watchdog = time.AfterFunc(u.idle, func() { r.cancel(errUpstreamTimeout) })

	request := (&http.Request{Method: outward.method, URL: outward.url, Header: outward.header}).WithContext(r.ctx)
	if len(outward.body) > 0 {
		// GetBody lets net/http send again on a fresh connection when a pooled one turns out to be dead.
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(outward.body)), nil }
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(outward.body)), int64(len(outward.body))
	}
	received, err := u.client.Transport.RoundTrip(request) //nolint:bodyclose // response.Close does
	if err != nil {
		defer r.Close()
		err = upstreamFailure(r.ctx, err, unreachable)
		spans.Fail(r.span, problemOf(err).Code)
		return nil, err
	}
	traceStatus(r.span, received.StatusCode)
	r.status, r.header, r.length, r.body = received.StatusCode, received.Header, received.ContentLength, received.Body
	keepEndToEnd(r.header)

	// A client that followed a redirect would be talking to the model unguarded.
	if r.status >= http.StatusMultipleChoices && r.status < http.StatusBadRequest && r.status != http.StatusNotModified {
		r.Close()
		return nil, failure(http.StatusBadGateway, "upstream_redirect", "the upstream answered with a redirect (%d); give --upstream the final address", r.status)
	}
	return r, nil
}

func (r *response) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	if err == nil {
		r.watchdog.Reset(min(r.idle, time.Until(r.deadline)))
	} else if !errors.Is(err, io.EOF) {
		err = brokenOffError{err}
	}
	return n, err
}

// drain reads the little that follows a stream's last event, so that its connection can be used again.
func (r *response) drain() {
	const patience, most = 100 * time.Millisecond, 4 << 10
	r.watchdog.Reset(patience)
	_, _ = io.CopyN(io.Discard, r.body, most) // a failure only costs the connection
}

func (r *response) Close() {
	r.watchdog.Stop()
	if r.body != nil {
		_ = r.body.Close() // everything wanted has been read
	}
	r.cancel(nil)
	r.span.End()
}

func (r *response) succeeded() bool { return r.status < http.StatusMultipleChoices }

// connectionHeaders describe one hop, and not the message. Accept-Encoding is
// among them, because the gateway has to read what comes back.
var connectionHeaders = []string{
	"Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authenticate", "Proxy-Authorization", "Te", "Trailer",
	"Transfer-Encoding", "Upgrade", "Host", "Content-Length", "Expect", "Accept-Encoding", "Alt-Svc",
}

func keepEndToEnd(header http.Header) {
	for _, listed := range header["Connection"] {
		for name := range strings.SplitSeq(listed, ",") {
			header.Del(textproto.TrimString(name))
		}
	}
	for _, name := range connectionHeaders {
		delete(header, name)
	}
	for name := range header {
		if strings.HasPrefix(name, headerPrefix) {
			delete(header, name)
		}
	}
}
