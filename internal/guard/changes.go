package guard

import (
	"context"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// deliveredChanges is a conversation's account in the ledger, as one request read it. It
// lists every write and refund that was delivered, so a request sees those of overlapping
// requests, even if neither the agent nor memory kept them.
type deliveredChanges struct {
	refs []store.EntryRef
	list []change
	// err is why the account couldn't be read.
	err error
}

// change is one delivered write or refund, as the note on its entry stores it. Keys and card numbers are masked.
type change struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Freeform  bool   `json:"freeform,omitempty"`
	// Nth is 1 the first time that the conversation makes this exact call, 2 the second time, and so on.
	Nth int `json:"nth"`
	// Anonymous is set when the customer was not yet known.
	Anonymous bool `json:"anonymous,omitempty"`
	// Request is the digest of the request that it answered.
	Request string `json:"request,omitempty"`
}

func (c change) call() turn.Call {
	return turn.Call{ID: c.ID, Name: c.Name, Arguments: c.Arguments, Freeform: c.Freeform}
}

func maskedKey(call turn.Call) string { return detect.Mask(call.Key()) }

func (r *Run) conversationAccount() store.Account {
	return store.Account{Kind: store.Conversation, Subject: r.recalled.ConversationKey}
}

func (r *Run) readChanges(ctx context.Context) (c deliveredChanges) {
	if r.recalled.ConversationKey == "" || r.recalled.Outage != nil {
		return c
	}
	c.refs, c.list, c.err = readNotes[change](ctx, r.guard.store, r.conversationAccount())
	return c
}

// restore adds the changes that messages lack. If a change's result is in messages, its call goes back in front of that
// result. The others are returned as unconfirmed, since they may have run at any moment until now.
func (c deliveredChanges) restore(messages []turn.Message, steps func() []*facts.Step) (restored, unconfirmed []turn.Message) {
	if len(c.list) == 0 {
		return messages, nil
	}
	times := map[string]int{}
	for _, step := range steps() {
		times[step.MaskedKey()]++
	}
	for _, made := range c.list {
		key := maskedKey(made.call())
		if times[key] >= made.Nth {
			continue
		}
		times[key]++
		call := turn.Message{Role: turn.Assistant, Calls: []turn.Call{made.call()}}
		if at := orphanedResult(messages, made.ID); at >= 0 {
			messages = slices.Concat(messages[:at], []turn.Message{call}, messages[at:])
		} else {
			unconfirmed = append(unconfirmed, call)
		}
	}
	return messages, unconfirmed
}

// orphanedResult finds a result for the call id that answers no call, or returns -1.
func orphanedResult(messages []turn.Message, id string) int {
	answering := map[int]bool{}
	for _, at := range turn.Answers(messages) {
		answering[at] = true
	}
	for i, message := range messages {
		if message.Role == turn.Tool && message.CallID == id && !answering[i] {
			return i
		}
	}
	return -1
}

// changesReservations returns the entries for the completion's changes. The store will refuse
// them if the conversation's account has gained an entry since it was read.
func (r *Run) changesReservations(d *Decision, deliveries []*delivery) (all reservations) {
	if r.recalled.ConversationKey == "" || r.outage() != nil || len(deliveries) == 0 {
		return nil
	}
	terms := store.Reservation{
		Account: r.conversationAccount(), Allowance: keptFor(r.recalled.ConversationTTL),
		Exclusive: true, Seen: r.changes.refs, Conversation: d.Turn.Conversation, Customer: d.Customer(),
	}
	for _, c := range deliveries {
		if call := c.Call.MaskedCall(); c.Call.Tool.Changes() {
			note := change{call.ID, call.Name, detect.Mask(call.Arguments), call.Freeform, c.nth, terms.Customer == "", r.Request()}
			c.remembered = append(c.remembered, all.add(terms, c, decimal.Zero, encodeNote(note)))
		}
	}
	return all
}

// linkChangesToCustomer names the customer on the conversation's account, so that
// erasing them also finds the changes made before they were known.
func (r *Run) linkChangesToCustomer(ctx context.Context) {
	if !slices.ContainsFunc(r.changes.list, func(made change) bool { return made.Anonymous }) || r.Final().Customer() == "" {
		return
	}
	// After a failure, the conversation's next turn tries again.
	_, _ = r.guard.store.Reserve(ctx, store.Reservation{
		Account: r.conversationAccount(), Allowance: store.Allowance{Window: r.recalled.ConversationTTL}, Conversation: r.Turn.Conversation, Customer: r.Final().Customer(),
	})
}
