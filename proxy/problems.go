package proxy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/proxy/internal/history"
)

// statusClientGone is nginx's status for a client that left. It is only ever logged.
const statusClientGone = 499

// statusWithheld answers for a generation that the gateway won't release. Vercel's SDK and LangChain JS ignore
// x-should-retry, and would buy more generations after any 5xx. LangChain also retries 422 and 424.
const statusWithheld = http.StatusBadRequest

// problem is an error that the gateway reports to the client in its own words.
type problem struct {
	wire.Problem
	// retry is set where trying again may help. Elsewhere the SDKs are told not
	// to, since each retry would buy another generation.
	retry bool
}

func (p *problem) Error() string { return p.Message }

func failure(status int, code, format string, args ...any) *problem {
	return &problem{Problem: wire.Problem{Status: status, Code: code, Message: "Backstop: " + detect.Mask(fmt.Sprintf(format, args...))}}
}

func transient(status int, code, format string, args ...any) *problem {
	p := failure(status, code, format, args...)
	p.retry = true
	return p
}

var (
	errNotHTTP         = failure(http.StatusBadRequest, "invalid_request", "the request is not valid HTTP, or came too slowly")
	errHeadersTooLarge = failure(http.StatusRequestHeaderFieldsTooLarge, "headers_too_large", "the request's headers are over %d KB", maxHeader>>10)
	errRequestTooLarge = failure(http.StatusRequestEntityTooLarge, "request_too_large", "the request's body is over %d MB", maxBody>>20)
	errReplyTooLarge   = failure(statusWithheld, "upstream_too_large", "the upstream's reply is over %d MB, so it can't be checked", maxBody>>20)
	errUpstreamTimeout = transient(http.StatusGatewayTimeout, "upstream_timeout", "the upstream was silent for longer than --upstream-timeout, or never finished")
	errOverloaded      = transient(http.StatusServiceUnavailable, "overloaded", "the gateway is holding as much as --max-in-flight allows")
	errJudgeFull       = transient(http.StatusServiceUnavailable, "overloaded", "the judge has as many completions as --judge-concurrency allows")
	errShuttingDown    = transient(http.StatusServiceUnavailable, "shutting_down", "the gateway is shutting down")
	errClientGone      = failure(statusClientGone, "client_gone", "the client left")
	errInternal        = failure(http.StatusInternalServerError, "internal_error", "an internal error; the log has the details")
)

// pipelineProblems maps the errors of the guard and of history, which know nothing of HTTP, to what the client is told.
var pipelineProblems = map[error]*problem{
	guard.ErrNotStored:     failure(statusWithheld, "penalty_not_stored", "the completion was withheld, and no store would take its penalty"),
	history.ErrWithheld:    failure(http.StatusBadRequest, "previous_response_not_found", "%v", history.ErrWithheld),
	history.ErrForgotten:   failure(http.StatusBadRequest, "previous_response_not_found", "%v", history.ErrForgotten),
	history.ErrUnreachable: transient(http.StatusServiceUnavailable, "memory_unavailable", "%v", history.ErrUnreachable),
	guard.ErrNotEntered:    transient(http.StatusServiceUnavailable, "memory_unavailable", "%v", guard.ErrNotEntered),
}

// problemOf turns any error into what the client is told.
func problemOf(err error) *problem {
	if theirs, fromUpstream := errors.AsType[*wire.StreamError](err); fromUpstream {
		return failure(http.StatusOK, "upstream_error", "%v", theirs)
	} else if worded, ok := errors.AsType[*problem](err); ok {
		return worded
	}
	for known, worded := range pipelineProblems {
		if errors.Is(err, known) {
			return worded
		}
	}
	return errInternal
}

func invalidRequest(cause error) error {
	if _, worded := errors.AsType[*problem](cause); worded {
		return cause
	}
	return failure(http.StatusBadRequest, "invalid_request", "the request can't be read: %v", cause)
}

// upstreamFailure turns an error from an upstream request, whose context is ctx, into a
// problem. It passes any error that it doesn't recognise to otherwise.
func upstreamFailure(ctx context.Context, err error, otherwise func(error) *problem) error {
	if _, worded := errors.AsType[*problem](err); worded {
		return err
	}
	if _, theirs := errors.AsType[*wire.StreamError](err); theirs {
		return err
	}
	if cause, ok := errors.AsType[*problem](context.Cause(ctx)); ok {
		return cause
	} else if ctx.Err() != nil {
		return errShuttingDown
	}
	// A URL's query may hold a key.
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return otherwise(err)
}

func unreachable(cause error) *problem {
	return transient(http.StatusBadGateway, "upstream_unreachable", "the upstream can't be reached: %v", cause)
}

// unreadable invites a retry only for a reply that broke off, since the next one may arrive whole.
func unreadable(cause error) *problem {
	const message = "the upstream's reply can't be checked, so none of it was released: %v"
	if _, lost := errors.AsType[brokenOffError](cause); lost || errors.Is(cause, wire.ErrIncomplete) {
		return transient(http.StatusBadGateway, "upstream_unreadable", message, cause)
	}
	return failure(statusWithheld, "upstream_unreadable", message, cause)
}

// brokenOffError is the failure of a connection in the middle of a reply.
type brokenOffError struct{ error }

func (b brokenOffError) Unwrap() error { return b.error }
