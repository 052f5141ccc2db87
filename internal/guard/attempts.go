package guard

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/text"
)

// A verification enters its login's account when it is delivered, and is withdrawn when it passes.
// So an account holds the failures, and the guesses that are still under way, for attemptsWindow.
const attemptsWindow = time.Hour

// attemptNote is the note on an entry. Call is a digest of the call without its passcodes.
type attemptNote struct {
	Call string    `json:"call"`
	At   time.Time `json:"at"`
}

func attemptOf(step *facts.Step) string { return text.Digest(step.MaskedKey()) }

func (w *witness) accountOf(login string) store.Account {
	return store.Account{Kind: store.Login, Subject: login, Limit: rules.AttemptsRule, Shop: w.shop()}
}

// attempts lists a login's entries within the window, oldest first.
func (w *witness) attempts(login string) (refs []store.EntryRef, calls []string, err error) {
	all, notes, err := w.guard.store.Entries(w.ctx, w.accountOf(login))
	for i, written := range notes {
		var note attemptNote
		if err = cmp.Or(err, json.Unmarshal(written, &note)); w.now.Sub(note.At) <= attemptsWindow {
			refs, calls = append(refs, all[i]), append(calls, note.Call)
		}
	}
	return refs, calls, err
}

// Failures implements facts.Witness.
func (w *witness) Failures(login string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, read := w.failures[login]; !read && w.unread == nil {
		if w.failures == nil {
			w.failures = map[string]int{}
		}
		refs, _, err := w.attempts(login)
		w.failures[login], w.unread = len(refs), err
	}
	return w.failures[login]
}

// attemptsAction returns what the policy has the rule do.
func (r *Run) attemptsAction() settings.Action {
	if at := slices.IndexFunc(r.Policy.Rules, func(rule *rules.Rule) bool { return rule.Name == rules.AttemptsRule }); at >= 0 && r.witness != nil {
		return r.Policy.Rules[at].Action
	}
	return settings.Off
}

// reserveAttempts enters the completion's verifications. If an account has grown since the rule counted it, the completion is decided again.
func (r *Run) reserveAttempts(ctx context.Context, d *Decision) (found findings) {
	w, action := r.witness, r.attemptsAction()
	if action == settings.Off {
		return found
	}
	entries := map[string][]store.Entry{}
	for _, scope := range d.calls() {
		for _, login := range scope.Logins() {
			note, _ := json.Marshal(attemptNote{attemptOf(scope.Call), w.now}) // plain values
			entries[login] = append(entries[login], store.Entry{ID: rand.Text(), Note: note})
		}
	}
	for login, added := range entries {
		reservation := store.Reservation{
			Account: w.accountOf(login), Choices: [][]store.Entry{added}, At: w.now,
			Allowance: store.Allowance{Window: attemptsWindow, MaxCalls: new(w.Failures(login) + len(added))},
		}
		granted, err := false, w.unread
		if err == nil {
			granted, err = r.guard.store.Reserve(ctx, reservation)
		}
		switch {
		case granted:
			found.entries = append(found.entries, reservation.Refs()...)
		case err == nil:
			found.withheld = fmt.Errorf("%w: %w", ErrNotEntered, errOvertaken)
			return found
		case action != settings.Monitor:
			found.faults = []Fault{{rules.AttemptsRule, fmt.Errorf("failed checks can't be counted: %w", err)}}
			return found
		}
	}
	return found
}

// forgiveAttempt withdraws the entry of a verification that has passed. Earlier failures stay.
func (r *Run) forgiveAttempt(passed *facts.Scope) {
	if r.attemptsAction() == settings.Off {
		return
	}
	w := r.witness
	for _, login := range passed.Logins() {
		r.guard.bestEffort(w.ctx, func() error {
			refs, calls, err := w.attempts(login)
			for i, call := range slices.Backward(calls) {
				if call == attemptOf(passed.Call) {
					return r.guard.store.Withdraw(w.ctx, refs[i])
				}
			}
			return err
		})
	}
}
