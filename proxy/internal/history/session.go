package history

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// Request is a wire.Request, or a conversation that goes to no upstream.
type Request interface{ Summary() *wire.Summary }

// Session is one request's use of a Keeper. It implements guard.History.
type Session struct {
	// Request is the one that goes upstream, which Rerouted may have changed.
	Request Request

	keeper *Keeper
	id     string
	// owner is the agent or team whose conversation it is.
	owner, conversationID string
	credentials           func() string
	// previous is the response that the request continues.
	previous Entry
	// conversation is its memory as this request found it.
	conversation []byte
	unknown      bool
	outage       error
}

// Session begins the request with the given id. Memory is found only with the credentials that it was made with.
func (k *Keeper) Session(id, owner, conversationID string, credentials func() string, request Request) *Session {
	return &Session{Request: request, keeper: k, id: id, owner: owner, conversationID: conversationID, credentials: credentials}
}

// Token makes the ids of a replacement.
func (s *Session) Token() string { return strings.ReplaceAll(s.id, "-", "") }

// Recall completes the prompt with what the request doesn't carry.
func (s *Session) Recall(ctx context.Context, prompt turn.Prompt) (guard.Recalled, error) {
	if chain, ok := s.Request.(wire.Chained); ok && chain.PreviousID() != "" {
		if err := s.recallChain(ctx, chain, &prompt); err != nil {
			return guard.Recalled{}, err
		}
	}
	recalled := guard.Recalled{Prompt: prompt}
	if s.conversationID != "" && s.keeper.TTL > 0 {
		recalled.Thread, recalled.ThreadTTL = s.conversationKey(), s.keeper.TTL
		entry, found, err := s.read(ctx, recalled.Thread)
		if found {
			recalled.Messages, recalled.HistoryUnknown = Merge(entry.Messages, prompt.Messages), entry.Partial
		}
		s.conversation, s.outage = entry.stored, cmp.Or(s.outage, err)
		recalled.HistoryUnknown = recalled.HistoryUnknown || s.outage != nil
	}
	s.unknown, recalled.Outage = recalled.HistoryUnknown, s.outage
	return recalled, nil
}

func (s *Session) recallChain(ctx context.Context, chain wire.Chained, prompt *turn.Prompt) error {
	id, found := chain.PreviousID(), false
	switch s.previous, found, s.outage = s.read(ctx, s.responseKey(id)); {
	case !found && chain.IsOwnID(id) && s.outage != nil:
		return ErrUnreachable
	case !found && chain.IsOwnID(id):
		return ErrForgotten
	case !found && s.outage == nil && errors.Is(s.keeper.CheckNotWithheld(ctx, id), ErrWithheld):
		return ErrWithheld
	}
	own := s.Request.Summary().Instructions
	prompt.Messages = slices.Concat(prompt.Messages[:own], s.previous.Messages, prompt.Messages[own:])
	prompt.HistoryUnknown = prompt.HistoryUnknown || !found || s.previous.Partial
	return nil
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

// Remember keeps a turn for the requests that will build on it. It comes
// before delivery, because the next request may reach another replica at once.
func (s *Session) Remember(ctx context.Context, outcome *guard.Outcome) error {
	chain, chained := s.Request.(wire.Chained)
	stored := chained && chain.Stored()
	if s.keeper.TTL == 0 || s.conversationID == "" && !stored {
		return nil
	}
	final := outcome.Final()
	delivered := outcome.Sent()
	if chained {
		// A Responses stream may tell its one output in several ways.
		delivered = delivered[:1]
	}
	earlier := final.History()[s.Request.Summary().Instructions:]
	// After a failed read, a write would replace what the store knows with less.
	if s.conversationID != "" && s.outage == nil {
		if err := s.rememberConversation(ctx, earlier, delivered, final); err != nil {
			return err
		}
	}
	if stored {
		s.rememberResponse(ctx, chain, Entry{Messages: Continue(earlier, delivered), Partial: s.unknown}, outcome)
	}
	return nil
}

// rememberConversation leaves out what the agent has yet to show that it got: which
// of several choices it took, and the changes, which the ledger keeps and can take back.
func (s *Session) rememberConversation(ctx context.Context, messages []turn.Message, delivered []turn.Output, final *guard.Decision) error {
	if len(delivered) == 1 {
		reply := delivered[0]
		reply.Calls = slices.DeleteFunc(slices.Clone(reply.Calls), final.Holds)
		messages = Continue(messages, []turn.Output{reply})
	}
	err := s.keeper.Store.Revise(context.WithoutCancel(ctx), s.memory(s.conversationKey(), final), func(current []byte) ([]byte, error) {
		if current == nil || bytes.Equal(current, s.conversation) {
			return Entry{Messages: messages, Partial: s.unknown}.Encode()
		}
		latest, err := Decode(current)
		if err != nil {
			return nil, err
		}
		return Entry{Messages: Join(latest.Messages, messages), Partial: s.unknown || latest.Partial}.Encode()
	})
	s.logUnremembered(err)
	// The older entry would pass for the whole history, which a change must not be built on.
	if err != nil && slices.ContainsFunc(delivered, func(output turn.Output) bool { return slices.ContainsFunc(output.Calls, final.Holds) }) {
		return guard.ErrNotHeld
	}
	return nil
}

// rememberResponse keeps the entry under the id that the client gets, and marks the ids that it doesn't.
func (s *Session) rememberResponse(ctx context.Context, chain wire.Chained, entry Entry, outcome *guard.Outcome) {
	final, sent := outcome.Final(), outcome.Sent()[:1]
	id := final.Completion.ID
	if outcome.Replaced() {
		entry.Continuation = chain.Continuation(sent[0])
		if final.Completion.Released != "" {
			s.write(ctx, s.responseKey(final.Completion.TextID), Entry{Messages: Continue(nil, sent)}, final)
		} else {
			id = chain.OwnID(s.Token())
		}
	}
	s.write(ctx, s.responseKey(id), entry, final)
	for _, attempt := range outcome.Decisions() {
		if attempt != final || outcome.Replaced() {
			s.write(ctx, withheldKey(attempt.Completion.ID), Entry{}, final)
		}
	}
}

func (s *Session) read(ctx context.Context, key string) (entry Entry, found bool, err error) {
	data, found, err := s.keeper.Store.Recall(ctx, key)
	if err == nil && found {
		entry, err = Decode(data)
	}
	if err != nil {
		s.keeper.Logger.Warn("a conversation's memory can't be read", "id", s.id, "error", err.Error())
	}
	return entry, found && err == nil, err
}

// write only logs a failure. A response that isn't remembered is later unknown, which fails closed.
func (s *Session) write(ctx context.Context, key string, entry Entry, decision *guard.Decision) {
	memory := s.memory(key, decision)
	var err error
	if memory.Data, err = entry.Encode(); err == nil {
		err = s.keeper.Store.Remember(context.WithoutCancel(ctx), memory)
	}
	s.logUnremembered(err)
}

func (s *Session) memory(key string, decision *guard.Decision) store.Memory {
	return store.Memory{Key: key, Conversation: s.conversationID, Customer: decision.Customer(), TTL: s.keeper.TTL}
}

func (s *Session) logUnremembered(err error) {
	if err != nil {
		s.keeper.Logger.Warn("a turn can't be remembered", "id", s.id, "error", err.Error())
	}
}

func (s *Session) responseKey(id string) string { return key("response", s.credentials(), id) }

func (s *Session) conversationKey() string {
	return key("conversation", s.credentials(), s.owner, s.conversationID)
}
