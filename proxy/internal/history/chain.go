package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
)

const (
	// maxGaps bounds the gaps that one request fills. The next one goes on from where it stopped.
	maxGaps = 256
	// resumeTTL is how long an agent that sends its whole history finds its transcript again. After that it starts another.
	resumeTTL = time.Hour
)

var errGap = errors.New("an earlier turn was made while the store took no writes, and has not reached it")

func (s *Session) recallChain(ctx context.Context, chain wire.Chained, prompt *turn.Prompt) error {
	id := chain.PreviousID()
	previous, found, err := s.read(ctx, s.responseKey(id))
	if !found && err == nil && s.keeper.TTL > 0 {
		// If the store is refusing writes, the response may be in another gateway's backlog.
		s.storeErr = s.keeper.Store.CheckWrites(ctx)
	}
	switch {
	case found:
		s.previous, s.outage = s.fillGaps(ctx, previous)
	case chain.IsOwnID(id) && s.storeErr != nil:
		return fmt.Errorf("%w: %w", ErrUnreachable, s.storeErr)
	case chain.IsOwnID(id):
		return ErrForgotten
	case err == nil && errors.Is(s.keeper.CheckNotWithheld(ctx, id), ErrWithheld):
		return ErrWithheld
	case s.storeErr != nil:
		s.previous.gap, s.outage = s.responseKey(id), s.storeErr
	default:
		s.previous.Partial = true
	}
	own := s.Request.Summary().Instructions
	prompt.Messages = slices.Concat(prompt.Messages[:own], s.previous.Messages, prompt.Messages[own:])
	prompt.HistoryUnknown = prompt.HistoryUnknown || s.previous.Partial || s.previous.outline != nil
	return nil
}

// fillGaps puts in front of a memory the turns that couldn't be read when it was made. It fails if some still can't.
func (s *Session) fillGaps(ctx context.Context, memory Memory) (Memory, error) {
	for gaps := 0; memory.gap != ""; gaps++ {
		before, found, err := s.read(ctx, memory.gap)
		if !found || gaps == maxGaps {
			return memory, cmp.Or(err, errGap)
		}
		memory.Messages, memory.Partial, memory.gap = slices.Concat(before.Messages, memory.Messages), memory.Partial || before.Partial || before.outline != nil, before.gap
	}
	return memory, nil
}

// Rerouted returns the body to send upstream, or nil if the request will do as it is; see wire.Chained.
func (s *Session) Rerouted(ctx context.Context) []byte {
	chain, ok := s.Request.(wire.Chained)
	if !ok {
		return nil
	}
	return chain.Rerouted(s.previous.Continuation, func(id string) string {
		if !chain.IsOwnID(id) && !s.keeper.EarlyRelease {
			return ""
		}
		if reply, _, _ := s.read(ctx, s.responseKey(id)); len(reply.Messages) > 0 {
			return reply.Messages[len(reply.Messages)-1].Text
		} else if chain.IsOwnID(id) {
			return rules.DefaultReply // the reply's own words have expired
		}
		return ""
	})
}

// rememberResponse keeps the turn under the id that the client gets, and marks the ids of the upstream's other responses as withheld.
func (s *Session) rememberResponse(ctx context.Context, chain wire.Chained, earlier []turn.Message, outcome *guard.Outcome) error {
	// A Responses stream may tell its one output in several ways.
	final, sent := outcome.Final(), outcome.Sent()[:1]
	memory, id := Memory{Messages: s.passcodes.Messages(Continue(earlier, sent)), Partial: s.unknown, gap: s.previous.gap}, final.Completion.ID
	if outcome.Replaced() {
		memory.Continuation = []byte(s.passcodes.Text(string(chain.Continuation(sent[0]))))
		if final.Completion.Released != "" {
			s.keep(ctx, s.responseKey(final.Completion.TextID), Memory{Messages: Continue(nil, sent)}, final)
		} else {
			id = chain.OwnID(s.Token())
		}
	}
	if before := s.earlierTranscript(ctx, chain, s.passcodes.Messages(earlier)); s.storeErr == nil {
		memory.transcript, s.storeErr = transcribe(ctx, s.keeper.Store, s.value(s.Token(), final), memory.Messages, before)
	}
	if chain.PreviousID() != "" && final.Changes() && !outcome.Shadow {
		// The backlog is lost in a restart, so a write or refund is delivered only once its turn is in the store.
		if s.write(ctx, s.responseKey(id), memory, final); s.storeErr != nil {
			return fmt.Errorf("%w: %w", guard.ErrNotEntered, s.storeErr)
		}
	} else {
		s.keep(ctx, s.responseKey(id), memory, final)
	}
	for _, attempt := range outcome.Decisions() {
		if attempt != final || outcome.Replaced() {
			s.keep(ctx, withheldKey(attempt.Completion.ID), Memory{}, final)
		}
	}
	if chain.PreviousID() == "" && memory.transcript != nil && s.storeErr == nil {
		s.noteResumption(ctx, memory, final)
	}
	return nil
}

// earlierTranscript finds the transcript that the request continues, or returns nil.
func (s *Session) earlierTranscript(ctx context.Context, chain wire.Chained, messages []turn.Message) *transcriptRef {
	// Many customers may continue from one response in which none has spoken yet, and they must not share its transcript.
	if chain.PreviousID() != "" && slices.ContainsFunc(s.previous.Messages, func(m turn.Message) bool { return m.Role == turn.User }) {
		return s.previous.transcript
	}
	if chain.PreviousID() != "" || s.storeErr != nil {
		return nil
	}
	for i, message := range slices.Backward(messages) {
		if message.Role == turn.Assistant {
			before, _, _ := s.read(ctx, s.resumptionKey(messages[:i+1])) // a failure is in s.storeErr
			return before.transcript
		}
	}
	return nil
}

// noteResumption lets the next request find the transcript by its messages, if it names no previous response.
func (s *Session) noteResumption(ctx context.Context, memory Memory, final *guard.Decision) {
	value := s.value(s.resumptionKey(memory.Messages), final)
	value.TTL = min(value.TTL, resumeTTL)
	if data, err := (Memory{transcript: memory.transcript}).Encode(); err == nil {
		value.Data = data
		_ = s.keeper.Store.Put(ctx, value) // it only saves space
	}
}

// resumptionKey digests a history by its texts and call ids, and ignores what frameworks rewrite between turns.
// A wrong match would cost only space.
func (s *Session) resumptionKey(messages []turn.Message) string {
	parts := []string{s.credentials(), s.conversationID}
	for _, message := range messages {
		if text := strings.TrimSpace(message.Text); text != "" && message.Role != turn.System {
			parts = append(parts, text)
		}
		for _, call := range message.Calls {
			parts = append(parts, call.ID)
		}
	}
	return key("resumption", parts...)
}

// write stores a memory, unless the store has failed this request already.
func (s *Session) write(ctx context.Context, key string, memory Memory, decision *guard.Decision) {
	if s.storeErr != nil {
		return
	}
	value := s.value(key, decision)
	if memory.transcript != nil {
		memory.Messages = nil
	}
	if value.Data, s.storeErr = memory.Encode(); s.storeErr == nil {
		s.storeErr = s.keeper.Store.Put(ctx, value)
	}
}

// keep writes a memory, now or once the store takes it.
func (s *Session) keep(ctx context.Context, key string, memory Memory, decision *guard.Decision) {
	if s.write(ctx, key, memory, decision); s.storeErr == nil {
		return
	}
	// A postponed memory carries its own messages, since its transcript can't be read while the store is down.
	memory.transcript = nil
	value := s.value(key, decision)
	var err error
	if value.Data, err = memory.Encode(); err != nil {
		s.keeper.Logger.Error("a turn can't be remembered", "id", s.id, "error", err.Error())
		return
	}
	s.postpone(value, nil)
}

func (s *Session) responseKey(id string) string { return key("response", s.credentials(), id) }
