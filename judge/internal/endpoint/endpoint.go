// Package endpoint is what the model clients share: sending a request with a caller's
// credentials, keeping those out of errors, retrying, and adapting to a server's quirks.
package endpoint

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/judge"
)

const maxResponseBytes = 4 << 20

// An Endpoint is the HTTP client through which a model is asked.
type Endpoint struct {
	// Client is http.DefaultClient when nil.
	Client *http.Client
	// URL, if set, replaces the request's own.
	URL string
	// Header is laid over the request's, except for fields that describe one request.
	Header http.Header
	// Key is a credential that the request already carries, named so that errors can hide it.
	Key string
	// Routing is laid over the request's body, as [judge.Caller] describes.
	Routing map[string]json.RawMessage
	// Prompt is laid over the body too. It is for a member that an SDK would be slow to encode.
	Prompt []jsondoc.Member
}

// As returns the endpoint through which a caller's model is asked.
func As(caller judge.Caller, client *http.Client) Endpoint {
	return Endpoint{Client: client, URL: caller.URL, Header: caller.Header, Routing: caller.Routing}
}

// perRequest are the fields of a caller's request that would be wrong on the judge's.
var perRequest = map[string]bool{
	"Accept": true, "Accept-Encoding": true, "Connection": true, "Expect": true, "Host": true,
	"Idempotency-Key": true, "Keep-Alive": true, "Te": true, "Trailer": true,
	"Transfer-Encoding": true, "Upgrade": true,
}

// Do posts a JSON request, and again after a passing failure while the deadline has room.
func (e Endpoint) Do(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if e.URL != "" {
		target, err := url.Parse(e.URL)
		if err != nil {
			return nil, fmt.Errorf("model URL: %w", err)
		}
		request.URL, request.Host = target, target.Host
	}
	for name, values := range e.Header {
		name = http.CanonicalHeaderKey(name)
		if !perRequest[name] && !strings.HasPrefix(name, "Content-") && !strings.HasPrefix(name, "X-Backstop-") {
			request.Header[name] = values
		}
	}

	body, err := e.routed(request.Body)
	if err != nil {
		return nil, err
	}

	for retries := 0; ; retries++ {
		response, err := e.exchange(request, body)
		if err == nil && response.StatusCode/100 == 3 {
			return nil, fmt.Errorf("HTTP %d: redirects are not followed, so give the final URL", response.StatusCode)
		}
		if retries == maxRetries || !transient(response, err) || !waited(request.Context(), pause(response, retries)) {
			return response, err
		}
	}
}

func (e Endpoint) routed(original io.Reader) ([]byte, error) {
	var body bytes.Buffer
	if _, err := io.Copy(&body, original); err != nil || len(e.Routing)+len(e.Prompt) == 0 {
		return body.Bytes(), err
	}
	changes := slices.Clip(e.Prompt)
	for _, name := range slices.Sorted(maps.Keys(e.Routing)) {
		if value := e.Routing[name]; value != nil && !json.Valid(value) {
			return nil, fmt.Errorf("the caller's routing: %s is not JSON", name)
		}
		changes = append(changes, jsondoc.Set(name, e.Routing[name]))
	}
	root, err := jsondoc.Parse(body.Bytes())
	return root.With(changes...), err
}

// exchange returns a response that has been read whole. It follows no redirect,
// because net/http would carry fields such as Api-Key to another host.
func (e Endpoint) exchange(request *http.Request, body []byte) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.GetBody = func() (io.ReadCloser, error) { return inMemory(body), nil }
	request.Body, request.ContentLength = inMemory(body), int64(len(body))
	var client http.Client
	if e.Client != nil {
		client = *e.Client
	}
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	received, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxResponseBytes))
	if err != nil {
		return nil, err
	}
	response.Body = inMemory(received)

	if response.StatusCode == http.StatusOK {
		response.StatusCode = lateStatus(received)
	}
	return response, nil
}

// lateStatus is the status of a failure that came after 200 was sent, as at OpenRouter or in a failed Response.
func lateStatus(body []byte) int {
	type failure struct {
		Error struct{ Code json.RawMessage }
	}
	var late struct {
		failure
		Choices []failure
	}
	if json.Unmarshal(body, &late) != nil {
		return http.StatusOK
	}
	for _, f := range append(late.Choices, late.failure) {
		code := string(f.Error.Code)
		switch status, _ := strconv.Atoi(code); {
		case status >= http.StatusBadRequest:
			return status
		case code == `"rate_limit_exceeded"`:
			return http.StatusTooManyRequests
		case code == `"server_error"`:
			return http.StatusServiceUnavailable
		}
	}
	return http.StatusOK
}

func inMemory(body []byte) io.ReadCloser { return io.NopCloser(bytes.NewReader(body)) }
