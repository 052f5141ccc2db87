package guard

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const (
	// receiptTTL outlasts any SDK's retries.
	receiptTTL   = time.Hour
	mostAttempts = 64
)

// A receipt lists the attempts at one point of a conversation, with what each holds in the ledger.
// It is how a retry takes over from the attempt before it, and how the choices that the agent didn't take are let go.
type receipt []attempt

type attempt struct {
	ID string    `json:"id"`
	At time.Time `json:"at"`
	// Body and Key are digests of the request and its Idempotency-Key.
	Body    string   `json:"body"`
	Key     string   `json:"key,omitempty"`
	Retried bool     `json:"retried,omitempty"`
	Choices []choice `json:"choices,omitempty"`
	// Taken is set once the agent has gone on from this attempt's answer, which therefore reached it.
	Taken bool `json:"taken,omitempty"`
	// Unanswered is set once it has ended without delivering the model's answer.
	Unanswered bool `json:"unanswered,omitempty"`
}

type choice struct {
	// Gist and CallID know the choice again among a later request's messages.
	Gist   string           `json:"gist"`
	CallID string           `json:"call_id,omitempty"`
	Holds  []store.EntryRef `json:"holds,omitempty"`
}

// replaces reports whether later is a retry of earlier. The SDKs' count doesn't say which request it
// repeats, so after a double click it replaces neither: the other one's call may have been made.
func (r receipt) replaces(later, earlier attempt) bool {
	switch {
	case later.ID == earlier.ID || later.Body != earlier.Body || later.At.Before(earlier.At) || earlier.Taken:
		return false
	case later.Key != "" && later.Key == earlier.Key:
		return true
	}
	senders := map[string]bool{}
	for _, other := range r {
		if other.Body == later.Body && !other.Retried {
			senders[cmp.Or(other.Key, other.ID)] = true
		}
	}
	return later.Retried && len(senders) <= 1
}

// with returns the receipt with an attempt at its end, and nowhere else.
func (r receipt) with(latest attempt) receipt {
	r = slices.DeleteFunc(r, func(a attempt) bool { return a.ID == latest.ID })
	return append(r[max(0, len(r)+1-mostAttempts):], latest)
}

func (a attempt) holds() (tickets []store.EntryRef) {
	for _, choice := range a.Choices {
		tickets = append(tickets, choice.Holds...)
	}
	return tickets
}

// take marks the latest attempt that gave the answer, and returns the holds of its other choices.
func (r receipt) take(answer choice) (unused []store.EntryRef, found bool) {
	for _, exact := range []bool{true, false} {
		for i, a := range slices.Backward(r) {
			at := slices.IndexFunc(a.Choices, func(c choice) bool { return c.Gist == answer.Gist && (!exact || c.CallID == answer.CallID) })
			if at < 0 {
				continue
			} else if a.Taken {
				return nil, false
			}
			if r[i].Taken = true; (!exact || answer.CallID == "") && r.hasRival(a) {
				return nil, true
			}
			return slices.DeleteFunc(a.holds(), func(hold store.EntryRef) bool { return slices.Contains(a.Choices[at].Holds, hold) }), true
		}
	}
	return nil, false
}

// hasRival reports whether another request may have been given the same words as a, whose own agent may then have taken another choice.
func (r receipt) hasRival(a attempt) bool {
	return slices.ContainsFunc(r, func(other attempt) bool {
		return other.ID != a.ID && !other.Unanswered && !r.replaces(a, other) && (other.Body == a.Body || other.At.After(a.At))
	})
}

func choiceOf(text string, calls []turn.Call) choice {
	if len(calls) == 0 {
		return choice{Gist: digest(strings.TrimSpace(text))}
	}
	var keys []string
	for _, call := range calls {
		keys = append(keys, maskedKey(call))
	}
	return choice{Gist: digest(keys...), CallID: digest(calls[0].ID)}
}

func choicesOf(d *Decision, claims []store.Reservation) []choice {
	var choices []choice
	for i, output := range d.delivered().Outputs {
		made := choiceOf(output.Text, output.Calls)
		for _, claim := range claims {
			for _, hold := range claim.Choices[i] {
				made.Holds = append(made.Holds, claim.Ref(hold))
			}
		}
		choices = append(choices, made)
	}
	return choices
}

func digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprint(hash, len(part), ":", part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
