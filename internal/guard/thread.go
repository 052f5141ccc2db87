package guard

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/backstop-gateway/backstop/internal/rules/facts"
	"github.com/backstop-gateway/backstop/internal/secrets"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// A thread is a conversation's account in the ledger. It has every change that was delivered, so
// each request sees those of the requests that overlap it, whatever the agent or memory has kept.
type thread struct {
	seen    []store.EntryRef
	changes []change
	// err is why the account couldn't be read.
	err error
}

// change is the note on a thread's hold. Its keys and card numbers are masked.
type change struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Freeform  bool   `json:"freeform,omitempty"`
	// Nth tells it from the same call made earlier in the conversation.
	Nth int `json:"nth"`
	// Anonymous is set when the customer was not yet known.
	Anonymous bool `json:"anonymous,omitempty"`
}

func (c change) call() turn.Call {
	return turn.Call{ID: c.ID, Name: c.Name, Arguments: c.Arguments, Freeform: c.Freeform}
}

func maskedKey(call turn.Call) string { return secrets.Mask(call.Key()) }

func (r *Run) threadAccount() store.Account {
	return store.Account{Kind: store.Conversation, Subject: r.recalled.Thread}
}

func (r *Run) readThread(ctx context.Context) (t thread) {
	if r.recalled.Thread == "" || r.recalled.Outage != nil {
		return t
	}
	refs, notes, err := r.guard.store.Entries(ctx, r.threadAccount())
	for _, note := range notes {
		var made change
		err = cmp.Or(err, json.Unmarshal(note, &made))
		t.changes = append(t.changes, made)
	}
	t.seen, t.err = refs, err
	return t
}

// without leaves out the changes of holds that have been cancelled.
func (t thread) without(cancelled []store.EntryRef) thread {
	kept := thread{seen: t.seen, err: t.err}
	for i, made := range t.changes {
		if !slices.Contains(cancelled, t.seen[i]) {
			kept.changes = append(kept.changes, made)
		}
	}
	return kept
}

// restore finds the changes that messages lack. Those whose results are there go back
// in front of them. The rest are open: they may have been made, at any moment until now.
func (t thread) restore(messages []turn.Message) (restored, open []turn.Message) {
	if len(t.changes) == 0 {
		return messages, nil
	}
	times := map[string]int{}
	for _, message := range messages {
		for _, call := range message.Calls {
			times[maskedKey(call)]++
		}
	}
	for _, made := range t.changes {
		key := maskedKey(made.call())
		if times[key] >= made.Nth {
			continue
		}
		times[key]++
		call := turn.Message{Role: turn.Assistant, Calls: []turn.Call{made.call()}}
		if at := orphanedResult(messages, made.ID); at >= 0 {
			messages = slices.Concat(messages[:at], []turn.Message{call}, messages[at:])
		} else {
			open = append(open, call)
		}
	}
	return messages, open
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

// threadClaim holds the completion's changes, provided that the thread has gained none since it was read.
func (r *Run) threadClaim(d *Decision) (claim store.Reservation, changing bool) {
	if r.recalled.Thread == "" || r.outage() != nil {
		return claim, false
	}
	claim = store.Reservation{
		Account: r.threadAccount(), Choices: make([][]store.Entry, len(d.scopes)), Allowance: store.Allowance{Window: r.recalled.ThreadTTL},
		Exclusive: true, Seen: r.thread.seen, Conversation: d.Turn.Conversation, Customer: d.Customer(),
	}
	pass, keys := rand.Text(), map[*facts.Step]string{}
	keyOf := func(step *facts.Step) string {
		if keys[step] == "" {
			keys[step] = maskedKey(step.Outer)
		}
		return keys[step]
	}
	for choice, scope := range d.calls() {
		if !scope.Call.Tool.Changes() {
			continue
		}
		call, key, nth := scope.Call.Outer, keyOf(scope.Call), 1
		for _, earlier := range scope.History {
			if earlier.Outer.Name == call.Name && keyOf(earlier) == key {
				nth++
			}
		}
		note, _ := json.Marshal(change{call.ID, call.Name, secrets.Mask(call.Arguments), call.Freeform, nth, claim.Customer == ""}) // plain values
		// Choices that make the same call share its hold.
		claim.Choices[choice], changing = append(claim.Choices[choice], store.Entry{ID: fmt.Sprint(pass, nth), Call: key, Note: note}), true
	}
	return claim, changing
}

// nameThread lets a customer's erasure find the changes that were made before they were known.
func (r *Run) nameThread(ctx context.Context) {
	if !slices.ContainsFunc(r.thread.changes, func(made change) bool { return made.Anonymous }) || r.Final().Customer() == "" {
		return
	}
	// After a failure, the conversation's next turn tries again.
	_, _ = r.guard.store.Reserve(ctx, store.Reservation{
		Account: r.threadAccount(), Allowance: store.Allowance{Window: r.recalled.ThreadTTL}, Conversation: r.Turn.Conversation, Customer: r.Final().Customer(),
	})
}
