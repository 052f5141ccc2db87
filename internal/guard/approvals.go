package guard

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/facts"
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

// hold is one call that needs a person's approval, or that has had a ruling. Its ID is empty until approval has been asked for.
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
	// reference is for a chat that nothing else tells apart. It ends the reply that holds a call, and so comes back in the history.
	reference string
	holds     []hold
	err       error
}

var referenceForm = regexp.MustCompile(`\(#[0-9a-f]{12}\)`)

// readApprovals finds those of a customer, in any chat, and those that this chat asked for before the customer was known.
func (r *Run) readApprovals(ctx context.Context, messages []turn.Message, customer string) approvalFile {
	file := r.readRoster(ctx, messages, customer)
	if customer != "" && file.err == nil {
		visitor := r.readRoster(ctx, messages, "")
		file.holds, file.err = append(visitor.holds, file.holds...), visitor.err
	}
	return file
}

// readRoster reads a customer's roster. A visitor who isn't known has only the approvals of their own chat.
func (r *Run) readRoster(ctx context.Context, messages []turn.Message, customer string) (file approvalFile) {
	marks := r.chatMarks(messages, customer)
	if customer == "" && r.Turn.Conversation == "" {
		for _, message := range messages {
			if message.Role == turn.Assistant {
				file.reference = cmp.Or(file.reference, referenceForm.FindString(fmt.Sprint(message.Text, message.Calls)))
			}
		}
		if file.reference == "" && !hasResult(messages) {
			file.reference = fmt.Sprintf("(#%.12s)", text.Digest(r.ID))
		}
	}
	if file.reference != "" {
		marks = []string{text.Digest(file.reference)}
	}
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

// hasResult reports whether a chat has a call's id, which no other chat shares.
func hasResult(messages []turn.Message) bool {
	return slices.ContainsFunc(messages, func(m turn.Message) bool { return m.Role == turn.Tool })
}

// holdsOf lists the calls that need approval, and those that a person has been asked about, even if no rule would hold them now.
func (r *Run) holdsOf(ctx context.Context, d *Decision) (holds []hold) {
	for _, scope := range d.calls() {
		if !r.Policy.Approves || slices.ContainsFunc(holds, func(h hold) bool { return h.call == scope.Call.CallDigest() }) {
			continue
		}
		h := r.holdOf(d, scope)
		if h.Rules == nil && !scope.Call.Tool.Changes() {
			continue
		}
		if r.approvals == nil && r.guard.store != nil && !r.Shadow && !r.Offline {
			r.approvals = new(r.readApprovals(ctx, d.History(), d.Customer()))
		}
		needed := h
		for _, earlier := range cmp.Or(r.approvals, &approvalFile{}).holds {
			if h.Status != feedback.StatusDenied && earlier.answers(needed) {
				h = earlier
			}
		}
		if h.Rules != nil {
			holds = append(holds, h)
		}
	}
	return holds
}

// holdOf describes a call as a new approval would. It has no Rules if none holds the call.
func (r *Run) holdOf(d *Decision, scope *facts.Scope) hold {
	a := r.actionOf(scope)
	h := hold{call: scope.Call.CallDigest(), Approval: feedback.Approval{
		DecisionID: r.ID, Time: a.Time.UTC(), Expires: a.Time.Add(store.ApprovalLife).UTC(), Agent: a.Agent, Conversation: a.Conversation, Customer: a.Customer,
		Tool: a.Tool, Arguments: a.Arguments, Order: a.Order, Amount: a.Amount, Currency: a.Currency, Ruling: feedback.Ruling{Status: feedback.StatusPending},
	}}
	for _, v := range d.Violations {
		if slices.ContainsFunc(v.held, func(held *facts.Scope) bool { return held.Call.CallDigest() == h.call }) {
			h.Rules, h.Rule = append(h.Rules, v.Rule), cmp.Or(h.Rule, v.Rule)
			h.Reason = cmp.Or(h.Reason, scope.Passcodes(*scope.Written).Text(recordText(v.Reasons.String())))
		}
	}
	return h
}

// answers reports whether an earlier approval settles a call. It covers only the amount and the rules that the
// person was shown, since the same arguments can come to more later. A denied pay-out stays denied in other words.
func (h hold) answers(needed hold) bool {
	alike := h.Tool == needed.Tool && h.Order == needed.Order && h.Amount == needed.Amount && h.Currency == needed.Currency
	if h.Status == feedback.StatusDenied {
		return h.inChat && (h.call == needed.call || alike && h.Amount != "")
	}
	waives := !slices.ContainsFunc(needed.Rules, func(rule string) bool { return !slices.Contains(h.Rules, rule) })
	return h.call == needed.call && alike && waives && (h.Status == feedback.StatusPending || h.Status == feedback.StatusApproved)
}

func (h hold) unapproved() bool { return h.Status != feedback.StatusApproved }

// excuseApproved clears the model of what stops a call that it was told to make again.
func (r *Run) excuseApproved(found findings) findings {
	told := func(call turn.Call) bool {
		return slices.ContainsFunc(r.rulings, func(h hold) bool { return !h.unapproved() && h.call == text.Digest(call.Key()) })
	}
	for i, v := range found.violations {
		found.violations[i].Blameless = v.Blameless || v.onCall && len(v.Output.Calls) == 1 && told(v.Output.Calls[0])
	}
	return found
}

// usedByThisRequest reports whether an equal request has had an approved call already, as after a double click.
func (r *Run) usedByThisRequest(ctx context.Context) bool {
	return slices.ContainsFunc(r.approvals.holds, func(h hold) bool {
		if h.Status != feedback.StatusUsed {
			return false
		}
		_, requests, _ := r.guard.store.Entries(ctx, store.UseOf(h.ID)) // otherwise a person is asked again
		return len(requests) > 0 && string(requests[0]) == r.Request()
	})
}

// seekApproval is the last stage, so that a person is asked only about a call that breaks no other rule.
func (r *Run) seekApproval(ctx context.Context, d *Decision) (found findings) {
	holds := r.holdsOf(ctx, d)
	var err error
	switch denied := slices.IndexFunc(holds, func(h hold) bool { return h.Status == feedback.StatusDenied }); {
	case r.approvals != nil && r.approvals.err != nil:
		err = r.approvals.err
	case len(holds) == 0, r.approvals == nil:
		found.holds = holds
	case r.usedByThisRequest(ctx):
		found.violations = []Violation{Violation{Rule: holds[0].Rule, Source: feedback.SourcePolicy, Treatment: denial, onCall: true}.pardoned()}
	case denied >= 0:
		reasons := turn.Reasons{{Text: "a person has denied this call"}}
		found.violations = []Violation{{Rule: holds[denied].Rule, Source: feedback.SourcePolicy, Treatment: denial, Reasons: reasons, Blameless: true, onCall: true, denied: true}}
	case slices.ContainsFunc(holds, hold.unapproved):
		found, err = r.askFor(ctx, slices.DeleteFunc(holds, func(h hold) bool { return !h.unapproved() }))
		found.reference = r.approvals.reference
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
		all = append(all, store.Reservation{Account: store.UseOf(h.ID), Choices: [][]store.Entry{{{ID: rand.Text(), Note: []byte(r.Request())}}}, Allowance: keptFor(store.ApprovalsListed), Exclusive: true})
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

// Rulings returns the approvals that the model has to hear of: this chat's while they are pending, a denial for one of the
// customer's messages, and an approval for two, in any chat. It returns none if the store can't be read.
func (r *Run) Rulings(ctx context.Context) (rulings []feedback.Approval) {
	if !r.Policy.Approves {
		return nil
	}
	t := &turn.Turn{Caller: r.Turn.Caller, Prompt: r.recalled.Prompt}
	customer := customerName(r.Policy.Read(t).Scopes(&turn.Output{})[0].Identity().Customer)
	spoken := len(slices.DeleteFunc(slices.Clone(t.Messages), func(m turn.Message) bool { return m.Role != turn.User }))
	r.guard.bestEffort(ctx, func() error {
		file := r.readApprovals(ctx, t.Messages, customer)
		for _, h := range file.holds {
			isNews := h.inChat && h.Status == feedback.StatusPending
			if h.inChat && h.Status == feedback.StatusDenied || h.Status == feedback.StatusApproved {
				told := store.Value{Key: "told " + text.Digest(h.ID, r.Turn.Conversation, fmt.Sprint(h.inChat)), TTL: store.ApprovalsListed}
				file.err = cmp.Or(file.err, r.guard.store.Update(ctx, told, func(stored []byte) ([]byte, error) {
					first, _ := strconv.Atoi(string(stored))
					if isNews = stored == nil || spoken <= first || spoken == first+1 && !h.unapproved(); stored != nil {
						return nil, nil
					}
					return fmt.Append(nil, spoken), nil
				}))
			}
			if isNews {
				r.rulings, rulings = append(r.rulings, h), append(rulings, h.Approval)
			}
		}
		return file.err
	})
	return rulings
}
