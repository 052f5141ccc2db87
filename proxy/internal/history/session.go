package history

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/guard"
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
	previous Memory
	// conversation is its memory as this request found it.
	conversation Memory
	// unknown is set when there are earlier turns that no store has.
	unknown bool
	// outage is why history can't be read, and refusal why the store needn't be asked again.
	outage, refusal error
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
	recalled := guard.Recalled{Prompt: prompt, Missing: s.outage}
	if s.conversationID != "" && s.keeper.TTL > 0 {
		recalled.ConversationKey, recalled.ConversationTTL = s.conversationKey(), s.keeper.TTL
	}
	if recalled.ConversationKey != "" && s.outage == nil {
		memory, found, err := s.read(ctx, recalled.ConversationKey)
		if found {
			recalled.Messages, recalled.HistoryUnknown = Merge(memory.Messages, prompt.Messages), memory.Partial
		}
		// An agent that trims relies on a memory whose latest turns may be waiting at another gateway.
		if len(recalled.Messages) > len(prompt.Messages) {
			recalled.Missing = s.keeper.Store.Refusal()
		}
		s.conversation, s.outage = memory, err
	}
	s.unknown = recalled.HistoryUnknown
	recalled.HistoryUnknown, recalled.Outage = s.unknown || s.outage != nil, s.outage
	return recalled, nil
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
	ctx = context.WithoutCancel(ctx)
	if s.conversationID != "" && s.previous.gap == "" {
		if err := s.rememberConversation(ctx, earlier, delivered, final); err != nil {
			return err
		}
	}
	if !stored {
		return nil
	}
	return s.rememberResponse(ctx, chain, earlier, outcome)
}

// rememberConversation leaves out what the agent has yet to show that it got: which
// of several choices it took, and the changes, which the ledger keeps and can take back.
func (s *Session) rememberConversation(ctx context.Context, messages []turn.Message, delivered []turn.Output, final *guard.Decision) error {
	if len(delivered) == 1 {
		reply := delivered[0]
		reply.Calls = slices.DeleteFunc(slices.Clone(reply.Calls), final.InLedger)
		messages = Continue(messages, []turn.Output{reply})
	}
	var held []turn.Call
	for _, output := range delivered {
		held = append(held, slices.DeleteFunc(slices.Clone(output.Calls), func(call turn.Call) bool { return !final.InLedger(call) })...)
	}
	memory, value := Memory{Messages: messages, Partial: s.unknown}, s.value(s.conversationKey(), final)
	if s.keeper.Store.Overlaps() {
		memory.held = stillHeld(s.conversation.held, held, messages)
	}
	var err error
	if value.Data, err = memory.Encode(); err != nil {
		return err
	}
	if s.refusal == nil {
		s.refusal = s.keeper.Store.Update(ctx, value, func(current []byte) ([]byte, error) {
			if current == nil || bytes.Equal(current, s.conversation.stored) {
				return value.Data, nil
			}
			return joinStored(current, value.Data)
		})
	}
	if s.refusal == nil {
		return nil
	}
	// The older memory would pass for the whole history, which a change must not be built on.
	if len(held) > 0 {
		return fmt.Errorf("%w: %w", guard.ErrNotEntered, s.refusal)
	}
	s.postpone(value, joinStored)
	return nil
}

func joinStored(earlier, later []byte) ([]byte, error) {
	first, firstErr := Decode(earlier)
	second, secondErr := Decode(later)
	if err := cmp.Or(firstErr, secondErr); err != nil {
		return nil, err
	}
	messages := Join(first.Messages, second.Messages)
	return Memory{Messages: messages, Partial: first.Partial || second.Partial, held: stillHeld(first.held, second.held, messages)}.Encode()
}

func (s *Session) read(ctx context.Context, key string) (memory Memory, found bool, err error) {
	data, found, err := s.keeper.Store.Fetch(ctx, key)
	if err == nil && found {
		memory, err = Decode(data)
	}
	if err == nil && memory.place != nil {
		if found, err = memory.place.open(ctx, s.keeper.Store); found {
			memory.Messages, err = memory.place.messages()
		}
	}
	if err != nil {
		s.refusal = err
		s.keeper.Logger.Warn("a conversation's memory can't be read", "id", s.id, "error", err.Error())
	}
	if err != nil || !found {
		return Memory{}, false, err
	}
	return memory, true, nil
}

func (s *Session) value(key string, decision *guard.Decision) store.Value {
	return store.Value{Key: key, Conversation: s.conversationID, Customer: decision.Customer(), TTL: s.keeper.TTL}
}

func (s *Session) postpone(value store.Value, join store.Join) {
	if err := s.keeper.Store.Postpone(value, join, s.refusal); err != nil {
		s.keeper.Logger.Error("a turn can't be remembered", "id", s.id, "error", err.Error())
		return
	}
	s.keeper.Logger.Warn("the store refused a turn, which waits in this gateway's memory", "id", s.id, "error", s.refusal.Error())
}

func (s *Session) conversationKey() string {
	return key("conversation", s.credentials(), s.owner, s.conversationID)
}
