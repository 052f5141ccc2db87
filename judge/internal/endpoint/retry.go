package endpoint

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

const (
	maxRetries   = 2
	firstBackoff = 250 * time.Millisecond
	longestPause = time.Minute
	// A retry must leave the model this long, or half of a shorter deadline.
	timeToAnswer = 2 * time.Second
)

// transient reports whether the same request may fare better in a moment.
func transient(response *http.Response, err error) bool {
	if err != nil {
		_, tooLarge := errors.AsType[*http.MaxBytesError](err)
		return !tooLarge
	}
	status := response.StatusCode
	if status < http.StatusBadRequest || response.Header.Get("X-Should-Retry") == "false" {
		return false
	}
	return status == http.StatusRequestTimeout || status == http.StatusConflict || status == http.StatusTooManyRequests ||
		status >= http.StatusInternalServerError && status != http.StatusNotImplemented
}

// pause is how long to wait before a retry: as long as the server asks, and otherwise twice as long each time.
func pause(response *http.Response, retries int) time.Duration {
	if response != nil {
		if asked, ok := retryAfter(response.Header); ok {
			return asked
		}
	}
	backoff := firstBackoff << retries
	return backoff - rand.N(backoff/4) //nolint:gosec // Jitter needs no secrecy.
}

func retryAfter(header http.Header) (time.Duration, bool) {
	if wait, ok := duration(header.Get("Retry-After-Ms"), time.Millisecond); ok {
		return wait, true
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(0, time.Until(date)), true
	}
	return duration(header.Get("Retry-After"), time.Second)
}

func duration(number string, unit time.Duration) (time.Duration, bool) {
	count, err := strconv.ParseFloat(number, 64)
	// Capped so that it can't overflow, at a length that nobody waits for.
	return time.Duration(min(count*float64(unit), float64(2*longestPause))), err == nil && count >= 0
}

// waited sleeps and reports true, unless the deadline would then leave no time for an answer.
func waited(ctx context.Context, wait time.Duration) bool {
	affordable := longestPause
	if deadline, ok := ctx.Deadline(); ok {
		left := time.Until(deadline)
		affordable = min(affordable, left-min(timeToAnswer, left/2))
	}
	if wait > affordable {
		return false
	}
	select {
	case <-time.After(wait):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
