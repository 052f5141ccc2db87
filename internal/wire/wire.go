// Package wire is the contract between the proxy and the adapters beneath this
// package, one for each API. Adapters turn bytes into values and values into
// bytes; they do no I/O and make no decisions.
package wire

import "github.com/backstop-gateway/backstop/internal/turn"

// Request is a decoded request.
type Request interface {
	Summary() *Summary
	// Instructed returns the request's body with note added to its system prompt, or nil if that would break the conversation.
	Instructed(note string) []byte
	// Corrected returns the body that asks again, with any lessons added as by Instructed. The correction
	// follows the history, so that a provider's cache holds, unless the upstream would then keep it.
	Corrected(lessons string, correction Correction) []byte
	// ReadCompletion reads a plain response, which may be an error with no outputs.
	ReadCompletion(body []byte) (Completion, error)
	// NewStream starts to read a streamed response.
	NewStream() Stream
}

// Summary is what a request asks for.
type Summary struct {
	Prompt   turn.Prompt
	Streamed bool
	// Whole is set when a reply is no use in parts: it is structured, or has several choices.
	Whole bool
	// Instructions counts the leading messages that hold for this request alone, and not for one that continues it.
	Instructions int
	// AddedTools is those that the conversation defines as it goes, in order. API.ReadRequest puts them in the Prompt.
	AddedTools []turn.ToolSpec
	FullNames  FullNames
	Routing    Routing
	Gaps       Gaps
}

// Chained is a Request of an API whose upstream keeps each response for the next request to continue.
type Chained interface {
	// PreviousID is the response that the request continues, or "".
	PreviousID() string
	// Stored reports whether the upstream will keep this response.
	Stored() bool
	// OwnID returns the id of the replacement with the given Reply.Token, and IsOwnID knows such an id again.
	OwnID(token string) string
	IsOwnID(id string) bool
	// Continuation describes how to continue from a reply that the upstream never saw.
	Continuation(reply turn.Output) []byte
	// Rerouted returns the body to send so that the upstream meets neither the gateway's own ids
	// nor what it withheld, or nil if the request will do as it is. continuation may be nil. sentAs takes
	// an OwnID or a TextID, and gives the text that was sent under it, or "" if it is the upstream's own.
	Rerouted(continuation []byte, sentAs func(id string) string) []byte
}

// Mender is a Request of an API that won't take back every turn that its clients have to be given.
type Mender interface {
	// Mended returns the body with such turns made acceptable, or nil if it has none.
	Mended() []byte
}

// Completion is a whole response, held for its verdict.
type Completion interface {
	Content() *Content
	// Original returns a body that assembles to exactly the content. A usage that
	// is not nil takes the place of the completion's own.
	Original(usage []byte) []byte
	// Replacement builds a body from scratch, in the shape that the request calls for.
	Replacement(reply Reply, usage []byte) []byte
}

// Content is what a completion holds.
type Content struct {
	ID, Model string
	// TextID is the id of a stream's first text, if later requests can refer to it by one.
	TextID  string
	Outputs []turn.Output
	// Executed is the calls that the upstream has already run itself, with their results.
	Executed []turn.Message
	// Usage is the token counts as a JSON object, or nil.
	Usage []byte
	Gaps  Gaps
}

// Reply is the content of a replacement.
type Reply struct {
	// Outputs has one entry for each choice.
	Outputs []turn.Output
	// Prose marks the gateway's own words, which follow no schema that the request set.
	Prose bool
	// Redacted marks the model's own answer with parts masked. If that was cut off, so is this.
	Redacted bool
	// Token is unique to the reply, for making its ids.
	Token string
}

// Problem is a failure to tell the client about.
type Problem struct {
	Status  int
	Code    string
	Message string
}
