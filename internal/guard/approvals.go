package guard

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/notify"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const (
	heldReply = "I've passed this to a colleague for approval, and nothing has been done yet. Please check back with me shortly."
	// mostPending keeps one customer from burying the staff in approvals.
	mostPending = 10
)

var denial = settings.Treatment{
	Action: settings.Block,
	Reply:  settings.Reply{Text: "A colleague has reviewed this and couldn't approve it. Is there anything else I can help you with?"},
	Lesson: "A member of staff has declined that call. Tell the customer so, and don't make it again.",
}

// holdReply is the operator's reply only if they wrote it for a hold. Any other would say that the call was refused.
func holdReply(under *settings.Settings, rule string) settings.Reply {
	own := under.Rules[rule].Treatment
	if at := slices.IndexFunc(under.Limits, func(l settings.Limit) bool { return l.Name == rule }); at >= 0 {
		own = under.Limits[at].Treatment
	}
	if own.Action == settings.Approve && own.Reply.Text != "" {
		return own.Reply
	}
	return settings.Reply{Text: heldReply}
}

// hold is one call that needs a person's approval. Its ID is empty until that has been asked for.
type hold struct {
	feedback.Approval
	call string
	// inChat is set if this chat has asked for it before.
	inChat bool
}

// asking is the note on an entry in a customer's roster of approvals. Each chat that asks for one adds its own. Call and Chat are digests.
type asking struct {
	Approval string `json:"approval"`
	Call     string `json:"call"`
	Chat     string `json:"chat"`
}

// approvalFile is a customer's approvals, as one request read them.
type approvalFile struct {
	roster store.Account
	seen   []store.EntryRef
	chat   string
	holds  []hold
	err    error
}

// readApprovals finds those of a customer, in any chat. A visitor who isn't known has only those of their own chat.
func (r *Run) readApprovals(ctx context.Context, messages []turn.Message, customer string) (file approvalFile) {
	marks := r.chatMarks(messages, customer)
	file.chat = marks[len(marks)-1]
	file.roster = store.Account{Kind: store.Roster, Subject: text.Digest(cmp.Or(text.NormalID(customer), marks[min(1, len(marks)-1)])), Shop: r.Shop()}
	var notes []asking
	file.seen, notes, file.err = readNotes[asking](ctx, r.guard.store, file.roster)
	for _, note := range notes {
		inChat := slices.Contains(marks, note.Chat)
		if at := slices.IndexFunc(file.holds, func(h hold) bool { return h.ID == note.Approval }); at >= 0 {
			file.holds[at].inChat = file.holds[at].inChat || inChat
		} else if file.err == nil && (inChat || customer != "") {
			if approval, err := r.guard.store.Approval(ctx, note.Approval); err == nil {
				file.holds = append(file.holds, hold{approval, note.Call, inChat})
			} else if !errors.Is(err, feedback.ErrNotFound) {
				file.err = err
			}
		}
	}
	return file
}

// holdsOf lists the calls that need approval, each with the approval that answers for it if there is one.
func (r *Run) holdsOf(ctx context.Context, d *Decision) (holds []hold) {
	for _, v := range d.Violations {
		for _, scope := range v.held {
			at := slices.IndexFunc(holds, func(h hold) bool { return h.call == scope.Call.CallDigest() })
			if at < 0 {
				a := r.actionOf(scope)
				at, holds = len(holds), append(holds, hold{call: scope.Call.CallDigest(), Approval: feedback.Approval{
					DecisionID: r.ID, Time: a.Time.UTC(), Expires: a.Time.Add(store.ApprovalLife).UTC(), Agent: a.Agent, Conversation: a.Conversation, Customer: a.Customer,
					Tool: a.Tool, Arguments: a.Arguments, Order: a.Order, Amount: a.Amount, Currency: a.Currency,
					Rule: v.Rule, Reason: scope.Passcodes(*scope.Written).Text(recordText(v.Reasons.String())), Ruling: feedback.Ruling{Status: feedback.StatusPending},
				}})
			}
			if !slices.Contains(holds[at].Rules, v.Rule) {
				holds[at].Rules = append(holds[at].Rules, v.Rule)
			}
		}
	}
	if len(holds) == 0 || r.guard.store == nil || r.Shadow || r.Offline {
		return holds
	}
	if r.approvals == nil {
		r.approvals = new(r.readApprovals(ctx, d.History(), d.Customer()))
	}
	for i, needed := range holds {
		for _, earlier := range r.approvals.holds {
			if earlier.answers(needed) && holds[i].Status != feedback.StatusDenied {
				holds[i] = earlier
			}
		}
	}
	return holds
}

// answers reports whether an earlier approval settles a call. It waives only the rules that the person was shown.
func (h hold) answers(needed hold) bool {
	waives := !slices.ContainsFunc(needed.Rules, func(rule string) bool { return !slices.Contains(h.Rules, rule) })
	open := h.Status == feedback.StatusPending || h.Status == feedback.StatusApproved
	return h.call == needed.call && (open && waives || h.Status == feedback.StatusDenied && h.inChat)
}

func (h hold) unapproved() bool { return h.Status != feedback.StatusApproved }

// seekApproval is the last stage, so that a person is asked only about a call that breaks no other rule.
func (r *Run) seekApproval(ctx context.Context, d *Decision) (found findings) {
	holds := r.holdsOf(ctx, d)
	var err error
	switch denied := slices.IndexFunc(holds, func(h hold) bool { return h.Status == feedback.StatusDenied }); {
	case len(holds) == 0, r.approvals == nil:
		found.holds = holds
	case r.approvals.err != nil:
		err = r.approvals.err
	case denied >= 0:
		reasons := turn.Reasons{{Text: "a person has denied this call"}}
		found.violations = []Violation{{Rule: holds[denied].Rule, Source: feedback.SourcePolicy, Treatment: denial, Reasons: reasons, Blameless: true, onCall: true, denied: true}}
	case slices.ContainsFunc(holds, hold.unapproved):
		found, err = r.askFor(ctx, slices.DeleteFunc(holds, func(h hold) bool { return !h.unapproved() }))
	default:
		found, err = r.use(ctx, d, holds)
	}
	if err != nil {
		found.withheld = fmt.Errorf("%w: %w", ErrNotEntered, err)
	}
	return found
}

// askFor stores an approval for each call that has none, and joins this chat to the others.
func (r *Run) askFor(ctx context.Context, holds []hold) (findings, error) {
	file, pending := r.approvals, 0
	for _, h := range slices.Concat(holds, file.holds) {
		if h.Status == feedback.StatusPending && (h.ID == "" || !slices.ContainsFunc(holds, func(own hold) bool { return own.ID == h.ID })) {
			pending++
		}
	}
	if pending > mostPending {
		return findings{faults: []Fault{{"too_many_approvals", fmt.Errorf("more than %d of this customer's calls would wait for approval", mostPending)}}}, nil
	}
	var entries []store.Entry
	var all []store.Reservation
	for i := range holds {
		h := &holds[i]
		if h.ID == "" {
			h.ID = uuid.Must(uuid.NewV7()).String()
			listing, err := r.guard.store.DraftApproval(ctx, h.Approval)
			if all = append(all, listing); err != nil {
				return findings{}, err
			}
		}
		if !h.inChat {
			entries = append(entries, store.Entry{ID: rand.Text(), Note: encodeNote(asking{h.ID, h.call, file.chat})})
		}
	}
	if entries == nil {
		return findings{holds: holds}, nil
	}
	// If another request has just asked for the same call, this one is decided again and joins it.
	own := store.Reservation{Account: file.roster, Choices: [][]store.Entry{entries}, Allowance: keptFor(store.ApprovalsListed), Exclusive: true, Seen: file.seen}
	return findings{holds: holds}, r.reserveOrRetry(ctx, append(all, own))
}

// use spends the approvals. Their entries are withdrawn with the others if the completion isn't delivered.
func (r *Run) use(ctx context.Context, d *Decision, holds []hold) (findings, error) {
	var all reservations
	for _, h := range holds {
		for _, output := range d.Turn.Outputs {
			if len(slices.DeleteFunc(slices.Clone(output.Calls), func(call turn.Call) bool { return text.Digest(call.Key()) != h.call })) > 1 {
				return findings{faults: []Fault{{h.Rule, errors.New("the completion makes an approved call twice, and an approval is for one")}}}, nil
			}
		}
		all = append(all, store.Reservation{Account: store.UseOf(h.ID), Choices: [][]store.Entry{{{ID: rand.Text()}}}, Allowance: keptFor(store.ApprovalsListed), Exclusive: true})
	}
	return findings{approved: holds, entries: all.refs()}, r.reserveOrRetry(ctx, all)
}

// announceHolds gives each held call its record, on whose page a person decides, and tells the webhook. It is safe to repeat.
func (r *Run) announceHolds(ctx context.Context) (err error) {
	d := r.Final()
	for _, h := range d.holds {
		record := r.sharedRecord()
		record.ID, record.Rule, record.Reason, record.Blocked = h.ID, h.Rule, h.Reason, recordOutput(mergeOutputs(d.Turn.Outputs))
		record.Action, record.Source, record.Outcome, record.Enforced = string(settings.Approve), feedback.SourcePolicy, feedback.OutcomeHeld, !r.Shadow
		if r.guard.store.AppendFaults(ctx, withoutPasscodes(record, r.Passcodes())); !r.Shadow {
			err = cmp.Or(err, r.guard.Webhook.Post(context.WithoutCancel(ctx), notify.ApprovalRequested(h.Approval)))
		}
	}
	return err
}

// Approvals returns the ids of those that the completion waits for.
func (d *Decision) Approvals() (ids []string) {
	for _, h := range d.holds {
		if h.ID != "" {
			ids = append(ids, h.ID)
		}
	}
	return ids
}

// Reconsider decides on a held completion again if a person has denied any of its calls or approved them all, and reports whether they have.
func (r *Run) Reconsider(ctx context.Context) bool {
	held, approved := r.Final(), true
	for _, id := range held.Approvals() {
		approval, err := r.guard.store.Approval(ctx, id)
		if approved = approved && err == nil && approval.Status != feedback.StatusPending; approval.Status == feedback.StatusDenied {
			approved = true
			break
		}
	}
	if approved {
		r.Attempts = r.Attempts[:len(r.Attempts)-1]
		r.decideAgain(ctx, held)
	}
	return approved
}

// Rulings returns the decisions on this chat's calls that the model has to hear of: an approval until it is used,
// and a denial until the customer's next message. It returns none if the store can't be read.
func (r *Run) Rulings(ctx context.Context) (rulings []feedback.Approval) {
	if !r.Policy.Approves {
		return nil
	}
	t := &turn.Turn{Caller: r.Turn.Caller, Prompt: r.recalled.Prompt}
	customer := customerName(r.Policy.Read(t).Scopes(&turn.Output{})[0].Identity().Customer)
	spoken := fmt.Append(nil, len(slices.DeleteFunc(slices.Clone(t.Messages), func(m turn.Message) bool { return m.Role != turn.User })))
	r.guard.bestEffort(ctx, func() error {
		file := r.readApprovals(ctx, t.Messages, customer)
		for _, h := range file.holds {
			isNews := h.inChat && h.Status == feedback.StatusApproved
			if h.inChat && h.Status == feedback.StatusDenied {
				told := store.Value{Key: "told " + text.Digest(h.ID, r.Turn.Conversation), TTL: store.ApprovalsListed}
				file.err = cmp.Or(file.err, r.guard.store.Update(ctx, told, func(first []byte) ([]byte, error) {
					if isNews = first == nil || bytes.Equal(first, spoken); first != nil {
						return nil, nil
					}
					return spoken, nil
				}))
			}
			if isNews {
				rulings = append(rulings, h.Approval)
			}
		}
		return file.err
	})
	return rulings
}
