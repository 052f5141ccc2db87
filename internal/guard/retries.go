package guard

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// keepsReceipts reports whether the run can make ledger entries. If it can't, it needs no receipt.
func (r *Run) keepsReceipts() bool {
	return r.guard.store != nil && r.recalled.Outage == nil && (r.recalled.ConversationKey != "" || len(r.Policy.Settings.Limits) > 0)
}

// receiptKey names the point in a conversation that comes after messages. In a remembered conversation the last user
// or tool message is enough. Otherwise all of them are needed, to tell it from other conversations.
func (r *Run) receiptKey(messages []turn.Message) string {
	parts := []string{cmp.Or(r.recalled.ConversationKey, r.Turn.Agent), r.Turn.Conversation, r.Turn.Customer}
	for _, message := range slices.Backward(messages) {
		if message.Role != turn.User && message.Role != turn.Tool {
			continue
		}
		if parts = append(parts, message.Text); r.recalled.ConversationKey != "" {
			break
		}
	}
	return "receipt:" + digest(parts...)
}

func (r *Run) ownSend(choices []choice) send {
	a := send{ID: r.ID, At: r.Turn.Now, Body: fmt.Sprintf("%.16x", sha256.Sum256(r.Retry.Body)), Retried: r.Retry.Retried, Choices: choices}
	a.Unanswered = r.closed
	if r.Retry.IdempotencyKey != "" {
		a.Key = digest(r.Retry.IdempotencyKey)
	}
	return a
}

// updateReceipt stores what update returns, unless that is nil, and returns the receipt as it then stands.
func (r *Run) updateReceipt(ctx context.Context, key string, update func(receipt) receipt) (current receipt, done bool) {
	done = r.guard.bestEffort(ctx, func() error {
		return r.guard.store.Update(ctx, store.Value{Key: key, TTL: receiptTTL}, func(stored []byte) ([]byte, error) {
			if current = nil; stored != nil {
				if err := json.Unmarshal(stored, &current); err != nil {
					return nil, err
				}
			}
			updated := update(current)
			if updated == nil {
				return nil, nil
			}
			current = updated
			return json.Marshal(updated)
		})
	})
	return current, done
}

// withdrawUnusedChoices finds in the request the answer that the agent went on from,
// and withdraws the entries of that completion's other choices.
func (r *Run) withdrawUnusedChoices(ctx context.Context) {
	if !r.keepsReceipts() {
		return
	}
	before, answer, found := lastAnswer(r.recalled.Messages)
	if !found {
		return
	}
	var unused []store.EntryRef
	_, done := r.updateReceipt(ctx, r.receiptKey(before), func(current receipt) receipt {
		if unused, found = current.markUsed(answer); !found {
			return nil
		}
		return current
	})
	if done {
		_ = r.guard.store.Withdraw(ctx, unused...) // the store keeps trying
	}
}

// lastAnswer reads the latest run of the assistant's messages as one, since some APIs give each call its own.
func lastAnswer(messages []turn.Message) (before []turn.Message, answer choice, found bool) {
	end := len(messages)
	for end > 0 && messages[end-1].Role != turn.Assistant {
		end--
	}
	start := end
	var calls []turn.Call
	for start > 0 && messages[start-1].Role == turn.Assistant {
		start--
	}
	for _, message := range messages[start:end] {
		calls = append(calls, message.Calls...)
	}
	if end == 0 {
		return nil, choice{}, false
	}
	return messages[:start], choiceOf(messages[end-1].Text, calls), true
}

// registerSend adds the request to its receipt before the model is asked. Even if the
// gateway then crashes, a later retry can be matched to this request. And if this request
// is a retry, the one that it repeats finds out in time to stop.
func (r *Run) registerSend(ctx context.Context) {
	if !r.keepsReceipts() || !r.Retry.HasRetryCount && r.Retry.IdempotencyKey == "" {
		return
	}
	// Skip an anonymous opening turn. Every customer who says "Hello" would
	// contend for one receipt, and none of them can be refunded yet.
	hasResult := slices.ContainsFunc(r.recalled.Messages, func(m turn.Message) bool { return m.Role == turn.Tool })
	if hasResult || r.Turn.Conversation != "" || r.Turn.Customer != "" {
		_ = r.writeReceipt(context.WithoutCancel(ctx), nil) // with no choices it can't fail
	}
}

// replaceEarlierSends withdraws the entries of the sends that this request retries,
// and returns them. It fails if this request has itself been retried.
func (r *Run) replaceEarlierSends(ctx context.Context, completion Completion) (replaced []store.EntryRef, _ error) {
	mayRetry := r.Retry.Retried || r.Retry.IdempotencyKey != ""
	if !r.keepsReceipts() || !mayRetry && !hasCalls(completion.Outputs) {
		return nil, nil
	}
	current, done := r.updateReceipt(ctx, r.receiptKey(r.recalled.Messages), func(receipt) receipt { return nil })
	if !done && r.Retry.Retried && len(r.changes.list) > 0 && hasCalls(completion.Outputs) {
		// Without the receipt, the first send's call would count as made, and this one would be penalised as a repeat.
		return nil, ErrNotEntered
	} else if !done || len(current) == 0 {
		return nil, nil
	}
	return r.supersede(ctx, current.with(r.ownSend(nil)))
}

// writeReceipt adds this request to its receipt, with the entries that it is about to reserve.
func (r *Run) writeReceipt(ctx context.Context, choices []choice) error {
	if !r.keepsReceipts() {
		return nil
	}
	own := r.ownSend(choices)
	current, done := r.updateReceipt(ctx, r.receiptKey(r.recalled.Messages), func(current receipt) receipt { return current.with(own) })
	if !done || choices == nil {
		return nil
	}
	_, err := r.supersede(ctx, current)
	return err
}

// supersede withdraws the entries of every send that the receipt's last one retries. That last one must
// be this request. It returns ErrSuperseded if another send is a retry of this one.
func (r *Run) supersede(ctx context.Context, current receipt) (replaced []store.EntryRef, _ error) {
	own := current[len(current)-1]
	for _, other := range current {
		if current.replaces(own, other) {
			replaced = append(replaced, other.entries()...)
		} else if current.replaces(other, own) {
			return nil, ErrSuperseded
		}
	}
	_ = r.guard.store.Withdraw(ctx, replaced...) // the store keeps trying
	return replaced, nil
}

// Close ends the run. If it failed or had a call stopped, the receipt is told that it has no
// entries, so that its retry isn't mistaken for the retry of another request.
func (r *Run) Close(ctx context.Context) {
	r.closed = true
	if !r.committed || r.Final().Verdict.Stops() && hasCalls(r.Final().Completion.Outputs) {
		_ = r.writeReceipt(context.WithoutCancel(ctx), nil) // with no choices it can't fail
	}
}

func hasCalls(outputs []turn.Output) bool {
	return slices.ContainsFunc(outputs, func(output turn.Output) bool { return len(output.Calls) > 0 })
}
