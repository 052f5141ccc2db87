// Package endpoint is what the model clients share: sending a request with
// a caller's credentials, keeping those out of errors, and remembering a server's quirks.
package endpoint

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// ReasoningTokens is the room added for a model that thinks before it answers.
const ReasoningTokens = 8192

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
}

// perRequest are the fields of a caller's request that would be wrong on the judge's.
var perRequest = map[string]bool{
	"Accept": true, "Accept-Encoding": true, "Connection": true, "Expect": true, "Host": true,
	"Idempotency-Key": true, "Keep-Alive": true, "Te": true, "Trailer": true,
	"Transfer-Encoding": true, "Upgrade": true,
}

// Do sends the request. It follows no redirect, because net/http would carry
// fields such as Api-Key to another host.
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

	var client http.Client
	if e.Client != nil {
		client = *e.Client
	}
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode/100 == 3 {
		response.Body.Close()
		return nil, fmt.Errorf("HTTP %d: redirects are not followed, so give the final URL", response.StatusCode)
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxResponseBytes)
	return response, nil
}
