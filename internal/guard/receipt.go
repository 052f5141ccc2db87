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
	receiptTTL = time.Hour
	mostSends  = 64
)

// A receipt lists the requests that were sent at one point of a conversation, with the ledger entries of
// each. It lets a retry withdraw the entries of the request that it repeats, and lets the next turn
// withdraw those of the choices that the agent didn't take. Receipts are stored as JSON.
type receipt []send

// send is one request that a client sent. A retry is another send with the same body.
type send struct {
	ID string    `json:"id"`
	At time.Time `json:"at"`
	// Body and Key are digests of the request and its Idempotency-Key.
	Body    string   `json:"body"`
	Key     string   `json:"key,omitempty"`
	Retried bool     `json:"retried,omitempty"`
	Choices []choice `json:"choices,omitempty"`
	// Used is set once the agent has gone on from this send's answer, which proves that the answer arrived.
	Used bool `json:"taken,omitempty"`
	// Unanswered is set once the request has ended without delivering the model's answer.
	Unanswered bool `json:"unanswered,omitempty"`
}

type choice struct {
	// Content and CallID are digests, by which the choice is recognised among a later request's messages.
	Content string           `json:"gist"`
	CallID  string           `json:"call_id,omitempty"`
	Entries []store.EntryRef `json:"holds,omitempty"`
}

// replaces reports whether later is a retry of earlier. A shared Idempotency-Key proves that. An SDK's retry count
// doesn't say which request it repeats, so it is believed only if there was at most one original. After a double click
// there are two, and the retry replaces neither, because the other click's call may have run.
func (r receipt) replaces(later, earlier send) bool {
	switch {
	case later.ID == earlier.ID || later.Body != earlier.Body || later.At.Before(earlier.At) || earlier.Used:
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

// with returns the receipt with latest at its end, in place of any earlier version of it.
func (r receipt) with(latest send) receipt {
	r = slices.DeleteFunc(r, func(a send) bool { return a.ID == latest.ID })
	return append(r[max(0, len(r)+1-mostSends):], latest)
}

func (a send) entries() (refs []store.EntryRef) {
	for _, choice := range a.Choices {
		refs = append(refs, choice.Entries...)
	}
	return refs
}

// markUsed marks the latest send that gave the answer, and returns the entries of its
// other choices. It prefers a send whose call id matches too. Without that proof, it
// returns no entries if another request may have got the same answer.
func (r receipt) markUsed(answer choice) (unused []store.EntryRef, found bool) {
	for _, exact := range []bool{true, false} {
		for i, a := range slices.Backward(r) {
			at := slices.IndexFunc(a.Choices, func(c choice) bool { return c.Content == answer.Content && (!exact || c.CallID == answer.CallID) })
			if at < 0 {
				continue
			} else if a.Used {
				return nil, false
			}
			if r[i].Used = true; (!exact || answer.CallID == "") && r.mayShareAnswer(a) {
				return nil, true
			}
			return slices.DeleteFunc(a.entries(), func(entry store.EntryRef) bool { return slices.Contains(a.Choices[at].Entries, entry) }), true
		}
	}
	return nil, false
}

// mayShareAnswer reports whether another request may have got the same answer as a. If so, the answer in
// the history may be that request's, and a's agent may have taken a different choice.
func (r receipt) mayShareAnswer(a send) bool {
	return slices.ContainsFunc(r, func(other send) bool {
		return other.ID != a.ID && !other.Unanswered && !r.replaces(a, other) && (other.Body == a.Body || other.At.After(a.At))
	})
}

func choiceOf(text string, calls []turn.Call) choice {
	if len(calls) == 0 {
		return choice{Content: digest(strings.TrimSpace(text))}
	}
	var keys []string
	for _, call := range calls {
		keys = append(keys, maskedKey(call))
	}
	return choice{Content: digest(keys...), CallID: digest(calls[0].ID)}
}

func choicesOf(d *Decision, reservations []store.Reservation) []choice {
	var choices []choice
	for i, output := range d.delivered().Outputs {
		made := choiceOf(output.Text, output.Calls)
		for _, reservation := range reservations {
			for _, entry := range reservation.Choices[i] {
				made.Entries = append(made.Entries, reservation.Ref(entry))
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
