package history

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/facts"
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
	previous Memory
	// conversation is the conversation's memory as this request found it.
	conversation Memory
	// passcodes are masked in all that is remembered.
	passcodes facts.Passcodes
	// unknown is set when there are earlier turns that no store has.
	unknown bool
	// partOfOutline is set when the request lacks some of a history that was too long to keep.
	partOfOutline bool
	// outage is why the history couldn't be read.
	outage error
	// storeErr is set once the store has failed this request, which then makes no more writes.
	storeErr error
}

// Session begins the request with the given id. Memory is found only with the credentials that it was made with.
func (k *Keeper) Session(id, owner, conversationID string, credentials func() string, request Request) *Session {
	return &Session{Request: request, keeper: k, id: id, owner: owner, conversationID: conversationID, credentials: credentials}
}

// Token is the request's id without its hyphens, from which a safe reply's ids are made.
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
			if memory.outline != nil {
				s.partOfOutline = memory.outline.lackedBy(prompt.Messages)
				recalled.HistoryUnknown = memory.Partial || prompt.HistoryUnknown || s.partOfOutline
			}
		}
		// The agent has trimmed its history, or may have. While the store refuses writes, the missing turns may be in another gateway's backlog.
		if err == nil && (!found || len(recalled.Messages) > len(prompt.Messages)) {
			recalled.Missing = s.keeper.Store.CheckWrites(ctx)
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
	s.attribute(outcome.Policy, outcome.Final())
	chain, chained := s.Request.(wire.Chained)
	stored := chained && chain.Stored()
	if s.keeper.TTL == 0 || s.conversationID == "" && !stored {
		return nil
	}
	final := outcome.Final()
	s.passcodes = outcome.Passcodes()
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

// attribute tells the store whose chat this is, so that erasing the customer also finds the records from before they were known.
func (s *Session) attribute(policy *rules.Agent, final *guard.Decision) {
	chat, messages := store.Chat{Conversation: s.conversationID, Customer: final.Customer()}, final.History()
	if chat.Customer == "" {
		return
	}
	// A chat is known by its customer's first message and its first result.
	for _, role := range []turn.Role{turn.User, turn.Tool} {
		if at := slices.IndexFunc(messages, func(m turn.Message) bool { return m.Role == role }); at >= 0 {
			chat.Key += cmp.Or(messages[at].CallID, messages[at].Text)
		}
	}
	chat.Versions = func() [][]feedback.Message { return guard.RecordedVersions(policy, final.Turn.Tools, messages) }
	s.keeper.Store.Attribute(chat)
}

// rememberConversation stores the turn under the conversation's id. It leaves out a reply with several choices, since only
// the next request shows which one the agent took. It also leaves out writes and refunds, which the ledger keeps and can withdraw.
func (s *Session) rememberConversation(ctx context.Context, messages []turn.Message, delivered []turn.Output, final *guard.Decision) error {
	if len(delivered) == 1 {
		reply := delivered[0]
		reply.Calls = slices.DeleteFunc(slices.Clone(reply.Calls), final.InLedger)
		messages = Continue(messages, []turn.Output{reply})
	}
	changes := slices.ContainsFunc(delivered, func(output turn.Output) bool { return slices.ContainsFunc(output.Calls, final.InLedger) })
	memory, value := Memory{Messages: s.passcodes.Messages(messages), Partial: s.unknown, unmasked: messages}, s.value(s.conversationKey(), final)
	// Such a request can change nothing, so it needn't keep the next whole one from passing.
	if s.partOfOutline {
		memory = Memory{Partial: s.conversation.Partial, outline: s.conversation.outline}
	}
	if s.storeErr == nil {
		s.storeErr = s.saveConversation(ctx, memory, value)
	}
	if s.storeErr == nil {
		return nil
	}
	// Other gateways would take the older memory for the whole history, so a write or refund can't be delivered.
	if changes {
		return fmt.Errorf("%w: %w", guard.ErrNotEntered, s.storeErr)
	}
	var err error
	if value.Data, err = memory.Encode(); err == nil {
		s.postpone(value, joinStored)
	}
	return err
}

// saveConversation writes a short conversation whole. A long one has a transcript, so that each turn writes only what is new.
func (s *Session) saveConversation(ctx context.Context, memory Memory, value store.Value) (err error) {
	const longestWhole = 32 << 10
	saved, list := memory, value
	if list.Key = "conversation " + s.Token(); s.conversation.transcript != nil || len(s.conversation.stored) > longestWhole {
		if saved.transcript, err = transcribe(ctx, s.keeper.Store, list, memory.Messages, s.conversation.transcript); err != nil {
			return err
		} else if saved.transcript != nil {
			saved.Messages = nil
		}
	}
	data, err := saved.Encode()
	if err != nil {
		return err
	}
	return s.keeper.Store.Update(ctx, value, func(current []byte) ([]byte, error) {
		if current == nil || bytes.Equal(current, s.conversation.stored) {
			return data, nil
		}
		whole, err := memory.Encode()
		if err != nil {
			return nil, err
		}
		return joinStored(current, whole)
	})
}

// joinStored adds a memory that has all of its messages itself to one that may have a transcript.
func joinStored(earlier, later []byte) ([]byte, error) {
	first, firstErr := Decode(earlier)
	second, secondErr := Decode(later)
	if err := cmp.Or(firstErr, secondErr); err != nil {
		return nil, err
	}
	return Memory{Messages: Join(first.Messages, second.Messages), Partial: first.Partial || second.Partial, transcript: first.transcript, outline: cmp.Or(second.outline, first.outline)}.Encode()
}

func (s *Session) read(ctx context.Context, key string) (memory Memory, found bool, err error) {
	data, found, err := s.keeper.Store.Fetch(ctx, key)
	if err == nil && found {
		memory, err = Decode(data)
	}
	if err == nil && memory.transcript != nil {
		if found, err = memory.transcript.open(ctx, s.keeper.Store); found {
			own := memory.Messages
			if memory.Messages, err = memory.transcript.messages(); own != nil {
				memory.Messages = Join(memory.Messages, own)
			}
		} else if key == s.conversationKey() {
			// The conversation had turns, and they are lost.
			memory.Partial, memory.transcript, found = true, nil, true
		}
	}
	if err != nil {
		s.storeErr = err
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
	if err := s.keeper.Store.Postpone(value, join, s.storeErr); err != nil {
		s.keeper.Logger.Error("a turn can't be remembered", "id", s.id, "error", err.Error())
		return
	}
	s.keeper.Logger.Warn("the store refused a turn, which waits in this gateway's backlog", "id", s.id, "error", s.storeErr.Error())
}

func (s *Session) conversationKey() string {
	return key("conversation", s.credentials(), s.owner, s.conversationID)
}
