package history

import (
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

// Session is one request's use of a Keeper. It implements guard.History.
type Session struct {
	// Request is the one that goes upstream, which Rerouted may have changed.
	Request wire.Request

	keeper      *Keeper
	id          string
	caller      turn.Caller
	credentials func() string
	// previous is the response that the request continues.
	previous Entry
	outage   error
}

// Session begins the request with the given id. Memory is found only with the credentials that it was made with.
func (k *Keeper) Session(id string, caller turn.Caller, credentials func() string, request wire.Request) *Session {
	return &Session{Request: request, keeper: k, id: id, caller: caller, credentials: credentials}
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
	if s.caller.Conversation != "" && s.keeper.TTL > 0 {
		entry, found, err := s.read(ctx, s.conversationKey())
		if found {
			prompt.Messages, prompt.HistoryUnknown = Merge(entry.Messages, prompt.Messages), entry.Partial
		}
		s.outage = cmp.Or(s.outage, err)
		prompt.HistoryUnknown = prompt.HistoryUnknown || s.outage != nil
	}
	return guard.Recalled{Prompt: prompt, Outage: s.outage}, nil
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
	if s.keeper.TTL == 0 || s.caller.Conversation == "" && !stored {
		return nil
	}
	final := outcome.Final()
	delivered := outcome.Sent()
	if chained {
		// A Responses stream may tell its one output in several ways.
		delivered = delivered[:1]
	}
	entry := Entry{Messages: Continue(final.Turn.Messages[s.Request.Summary().Instructions:], delivered), Partial: final.Turn.HistoryUnknown}

	// After a failed read, a write would replace what the store knows with less.
	if s.caller.Conversation != "" && s.outage == nil {
		// The older entry would pass for the whole history, and a refund that is later trimmed would go uncounted.
		if !s.write(ctx, s.conversationKey(), entry, final) && final.DeliversChange() && !outcome.Shadow {
			// A write that timed out may land all the same, and the retry would then look like a second refund.
			entry.Messages = entry.Messages[:len(entry.Messages)-len(delivered)]
			s.write(ctx, s.conversationKey(), entry, final)
			return ErrNotRemembered
		}
	}
	if stored {
		s.rememberResponse(ctx, chain, entry, outcome)
	}
	return nil
}

// rememberResponse keeps the entry under the id that the client gets, and marks the ids that it doesn't.
func (s *Session) rememberResponse(ctx context.Context, chain wire.Chained, entry Entry, outcome *guard.Outcome) {
	final, sent := outcome.Final(), outcome.Sent()[:1]
	id, withheld := final.Completion.ID, outcome.Attempts[:len(outcome.Attempts)-1]
	if outcome.Replaced() {
		entry.Continuation, withheld = chain.Continuation(sent[0]), outcome.Attempts
		if final.Completion.Released != "" {
			s.write(ctx, s.responseKey(final.Completion.TextID), Entry{Messages: Continue(nil, sent)}, final)
		} else {
			id = chain.OwnID(s.Token())
		}
	}
	s.write(ctx, s.responseKey(id), entry, final)
	for _, attempt := range withheld {
		s.write(ctx, withheldKey(attempt.Completion.ID), Entry{}, final)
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

// write logs a failure. A response that isn't remembered is later unknown, which fails closed.
func (s *Session) write(ctx context.Context, key string, entry Entry, decision *guard.Decision) (kept bool) {
	data, err := entry.Encode()
	if err == nil {
		err = s.keeper.Store.Remember(context.WithoutCancel(ctx), store.Memory{
			Key: key, Conversation: s.caller.Conversation, Customer: decision.Customer(), Data: data, TTL: s.keeper.TTL,
		})
	}
	if err != nil {
		s.keeper.Logger.Warn("a turn can't be remembered", "id", s.id, "error", err.Error())
	}
	return err == nil
}

func (s *Session) responseKey(id string) string { return key("response", s.credentials(), id) }

func (s *Session) conversationKey() string {
	return key("conversation", s.credentials(), s.caller.Agent, s.caller.Conversation)
}
