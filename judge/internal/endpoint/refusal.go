package endpoint

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// A RefusalError is a server's answer that it won't serve a request. Its message may quote a credential.
type RefusalError struct {
	Status        int
	Code, Message string
}

func (r *RefusalError) Error() string { return fmt.Sprint("HTTP ", r.Status) }

// Mentions reports whether the code or the message has any of the lower-case words.
func (r *RefusalError) Mentions(words ...string) bool {
	said := strings.ToLower(r.Code + " " + r.Message)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(said, word) })
}

// rejected reports whether the request is at fault, and not the server or the key.
func (r *RefusalError) rejected() bool {
	switch r.Status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return true
	}
	// OpenRouter, when no provider that the caller allows takes every option.
	return r.Status == http.StatusNotFound && r.Mentions("requested parameters")
}

// Some self-hosted servers report an option that they lack as their own fault.
func (r *RefusalError) mayFaultOption() bool {
	return r.rejected() || r.Status == http.StatusInternalServerError || r.Status == http.StatusNotImplemented
}

// faultsAnswer is Groq's report that the model wrote bad JSON, most often because its tokens ran out.
// It says nothing about the server's support for schemas.
func (r *RefusalError) faultsAnswer() bool {
	return r.rejected() && r.Mentions("json_validate_failed", "failed_generation")
}

// faultsSize holds whichever options the message goes on to name.
func (r *RefusalError) faultsSize() bool {
	// Rate limits and credit count the tokens that a request may use.
	overAllowance := r.Status == http.StatusTooManyRequests || r.Status == http.StatusPaymentRequired
	return r.Status == http.StatusRequestEntityTooLarge || overAllowance && r.Mentions("too large", "max_tokens") ||
		r.mayFaultOption() && r.Mentions("context length", "context_length", "context size", "context window", "context limit", "too long")
}

func (r *RefusalError) faultsContent() bool {
	return r.Mentions("content management", "content_filter")
}

// faultsModel reports whether the server has no such model or route, or none that this key may use.
func (r *RefusalError) faultsModel() bool {
	if r.rejected() {
		return r.Code == "model_not_found"
	}
	return r.Status == http.StatusNotFound || r.Status == http.StatusForbidden
}
