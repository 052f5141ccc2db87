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

// keepsReceipts is false for a run that can hold nothing.
func (r *Run) keepsReceipts() bool {
	return r.guard.store != nil && r.recalled.Outage == nil && (r.recalled.Thread != "" || len(r.Policy.Settings.Limits) > 0)
}

// receiptKey names the point of the conversation that follows messages. With no thread, all of them must tell it from other conversations.
func (r *Run) receiptKey(messages []turn.Message) string {
	parts := []string{cmp.Or(r.recalled.Thread, r.Turn.Agent), r.Turn.Conversation, r.Turn.Customer}
	for _, message := range slices.Backward(messages) {
		if message.Role != turn.User && message.Role != turn.Tool {
			continue
		}
		if parts = append(parts, message.Text); r.recalled.Thread != "" {
			break
		}
	}
	return "receipt:" + digest(parts...)
}

func (r *Run) attempt(choices []choice) attempt {
	a := attempt{ID: r.ID, At: r.Turn.Now, Body: fmt.Sprintf("%.16x", sha256.Sum256(r.Sending.Body)), Retried: r.Sending.Retried, Choices: choices}
	a.Unanswered = r.closed
	if r.Sending.IdempotencyKey != "" {
		a.Key = digest(r.Sending.IdempotencyKey)
	}
	return a
}

// reviseReceipt stores what revise returns, unless that is nil, and returns the receipt as it then stands.
func (r *Run) reviseReceipt(ctx context.Context, key string, revise func(receipt) receipt) (current receipt, done bool) {
	done = r.guard.bookkeep(ctx, func() error {
		return r.guard.store.Update(ctx, store.Value{Key: key, TTL: receiptTTL}, func(stored []byte) ([]byte, error) {
			if current = nil; stored != nil {
				if err := json.Unmarshal(stored, &current); err != nil {
					return nil, err
				}
			}
			revised := revise(current)
			if revised == nil {
				return nil, nil
			}
			current = revised
			return json.Marshal(revised)
		})
	})
	return current, done
}

// settleLastAnswer reads from the request which answer the agent went on from, and frees the holds of the choices that it left.
func (r *Run) settleLastAnswer(ctx context.Context) {
	if !r.keepsReceipts() {
		return
	}
	before, answer, found := lastAnswer(r.recalled.Messages)
	if !found {
		return
	}
	var unused []store.EntryRef
	_, done := r.reviseReceipt(ctx, r.receiptKey(before), func(current receipt) receipt {
		if unused, found = current.take(answer); !found {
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

// announce lists an attempt before the model is asked. However it ends, even with its gateway,
// its retry then isn't taken for another request's, and the attempt that it retries knows to stop.
func (r *Run) announce(ctx context.Context) {
	if !r.keepsReceipts() || !r.Sending.Counted && r.Sending.IdempotencyKey == "" {
		return
	}
	// Strangers who all open with "Hello" would queue for one receipt, and none of them can be refunded yet.
	hasResult := slices.ContainsFunc(r.recalled.Messages, func(m turn.Message) bool { return m.Role == turn.Tool })
	if hasResult || r.Turn.Conversation != "" || r.Turn.Customer != "" {
		_ = r.writeReceipt(context.WithoutCancel(ctx), nil) // with no choices it can't fail
	}
}

// settleRetries frees the holds of the attempts that this one replaces. It fails if a later attempt has replaced this one.
func (r *Run) settleRetries(ctx context.Context, completion Completion) (replaced []store.EntryRef, _ error) {
	mayRetry := r.Sending.Retried || r.Sending.IdempotencyKey != ""
	if !r.keepsReceipts() || !mayRetry && !hasCalls(completion.Outputs) {
		return nil, nil
	}
	current, done := r.reviseReceipt(ctx, r.receiptKey(r.recalled.Messages), func(receipt) receipt { return nil })
	if !done && r.Sending.Retried && len(r.thread.changes) > 0 && hasCalls(completion.Outputs) {
		// Its earlier attempt's call would be taken for one that was made.
		return nil, ErrNotHeld
	} else if !done || len(current) == 0 {
		return nil, nil
	}
	return r.takeOver(ctx, current.with(r.attempt(nil)))
}

// writeReceipt lists this attempt, with the holds that it is about to ask for.
func (r *Run) writeReceipt(ctx context.Context, choices []choice) error {
	if !r.keepsReceipts() {
		return nil
	}
	own := r.attempt(choices)
	current, done := r.reviseReceipt(ctx, r.receiptKey(r.recalled.Messages), func(current receipt) receipt { return current.with(own) })
	if !done || choices == nil {
		return nil
	}
	_, err := r.takeOver(ctx, current)
	return err
}

// takeOver takes a receipt that ends with this attempt.
func (r *Run) takeOver(ctx context.Context, current receipt) (replaced []store.EntryRef, _ error) {
	own := current[len(current)-1]
	for _, other := range current {
		if current.replaces(own, other) {
			replaced = append(replaced, other.holds()...)
		} else if current.replaces(other, own) {
			return nil, ErrSuperseded
		}
	}
	_ = r.guard.store.Withdraw(ctx, replaced...) // the store keeps trying
	return replaced, nil
}

// Close lists an attempt that failed or had a call refused as holding nothing, so that its retry isn't taken for another request's.
func (r *Run) Close(ctx context.Context) {
	r.closed = true
	if !r.committed || r.Final().Verdict.Stops() && hasCalls(r.Final().Completion.Outputs) {
		_ = r.writeReceipt(context.WithoutCancel(ctx), nil) // with no choices it can't fail
	}
}

func hasCalls(outputs []turn.Output) bool {
	return slices.ContainsFunc(outputs, func(output turn.Output) bool { return len(output.Calls) > 0 })
}
