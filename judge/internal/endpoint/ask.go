package endpoint

import (
	"context"
	"errors"
	"fmt"

	"github.com/backstop-gateway/backstop/judge"
)

// A token is a byte or more of text, but for the few that frame a message.
const framingTokens = 16

// Quirks is how a model differs from the request that most servers accept. The zero value differs in nothing.
type Quirks[Q any] interface {
	comparable
	// Without gives up one option that the refusal names, if there is one left.
	Without(*RefusalError) Q
	// Plain gives up all that is optional.
	Plain() Q
	// Reasons reports whether only a reasoning model has these quirks.
	Reasons() bool
}

// An Attempt is one way to put a query. Its MaxTokens includes any room to think.
type Attempt[Q any] struct {
	judge.Query
	Quirks Q
	// Thinks is set for a model that is known to reason.
	Thinks bool
}

// A Reply is a model's answer to one attempt.
type Reply struct {
	judge.Answer
	Thought, CutOff bool
	// Unfinished is any other reason why the answer is no verdict.
	Unfinished error
}

// thought also goes by tokens that the text can't account for, since servers name their reasoning in many ways, or hide it.
func (r Reply) thought() bool {
	return r.Thought || r.OutputTokens > len(r.Text)+framingTokens || r.CutOff && r.Text == ""
}

// Ask sends the query until the model has answered it in full, or nothing is left to try.
// The error of send is a [*RefusalError] if the server gave one.
func (c HabitCache[Q]) Ask(ctx context.Context, e Endpoint, model string, q judge.Query, send func(Attempt[Q]) (Reply, error)) (judge.Answer, error) {
	key := keyOf(e, model)
	known := c.get(key)
	s := search[Q]{query: q, quirks: known.quirks, thinks: known.thinks, room: newRoom(known.room)}
	var answer judge.Answer
	// Each further round gives up an option or narrows the room, so the loop ends.
	for {
		reply, err := send(s.attempt())
		if refusal, refused := errors.AsType[*RefusalError](err); refused {
			if s.adapt(refusal) {
				continue
			}
			return answer, e.statusError(refusal)
		}
		if err != nil && s.room.fellShort() && ctx.Err() != nil {
			// Not an outage, or a customer who makes the model ramble could pause the judge for others.
			return answer, fmt.Errorf("%w: the answer was cut off, and a longer one came too late: %w", judge.ErrNoVerdict, ctx.Err())
		} else if err != nil {
			return answer, e.transportError(ctx, err)
		}

		answer.Text = reply.Text
		answer.InputTokens += reply.InputTokens
		answer.OutputTokens += reply.OutputTokens
		s.thinks = s.thinks || reply.thought()
		if reply.CutOff && s.grow() {
			continue
		} else if reply.CutOff {
			return answer, fmt.Errorf("%w: the answer was cut off at the token limit", judge.ErrNoVerdict)
		}
		room := s.room.tokens
		if !reply.thought() && reply.OutputTokens <= q.MaxTokens {
			room = worthwhile(min(room, known.room) / 2)
		}
		// Only now, so that one bad prompt cannot teach the client to drop options.
		c.put(key, known.updated(s.quirks, s.thinks, room))
		return answer, reply.Unfinished
	}
}

// A search looks for the form in which a server will answer one query.
type search[Q Quirks[Q]] struct {
	query  judge.Query
	quirks Q
	thinks bool
	room   room
}

func (s *search[Q]) attempt() Attempt[Q] {
	attempt := Attempt[Q]{Query: s.query, Quirks: s.quirks, Thinks: s.thinks}
	if s.query.MaxTokens > 0 {
		attempt.MaxTokens += s.room.tokens
	}
	return attempt
}

func (s *search[Q]) grow() bool { return s.query.MaxTokens > 0 && s.room.grow() }

// adapt changes what the refusal is most likely about, and reports whether anything was left to change.
func (s *search[Q]) adapt(r *RefusalError) bool {
	switch {
	case r.faultsAnswer():
		return s.grow() || s.dropSchema()
	case r.faultsSize():
		return s.room.shrink()
	case r.faultsContent(), !r.mayFaultOption():
		return false
	case s.take(s.quirks.Without(r)):
		return true
	case !r.rejected():
		return false
	}
	return r.Mentions("token") && s.room.shrink() || s.take(s.quirks.Plain()) || s.room.shrink()
}

// dropSchema holds for this query alone.
func (s *search[Q]) dropSchema() bool {
	had := len(s.query.Schema) > 0
	s.query.Schema = nil
	return had
}

func (s *search[Q]) take(quirks Q) bool {
	if quirks.Reasons() && !s.quirks.Reasons() {
		s.thinks = true
		s.room.open()
	}
	changed := quirks != s.quirks
	s.quirks = quirks
	return changed
}
