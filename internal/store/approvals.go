package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/backstop-gateway/backstop/feedback"
)

// ErrSettled refuses a ruling on an approval that is no longer pending.
var ErrSettled = errors.New("the approval is no longer pending")

const (
	// ApprovalLife is how long a call can be approved and made after it was held.
	ApprovalLife = 24 * time.Hour
	// ApprovalsListed is the longest that an approval can still be read.
	ApprovalsListed = 30 * 24 * time.Hour
)

var allApprovals = Account{Kind: Roster, Subject: "approvals"}

func approvalKey(id string) string { return "approval " + id }

func (s *Store) approvalValue(a feedback.Approval) Value {
	kept := max(min(cmp.Or(s.options.MaxAge, ApprovalsListed), ApprovalsListed), ApprovalLife)
	return Value{Key: approvalKey(a.ID), Conversation: a.Conversation, Customer: a.Customer, TTL: kept - time.Since(a.Time)}
}

// Listing returns the reservation that puts an id on a roster, with itself as the note.
func Listing(roster Account, id string, kept time.Duration) Reservation {
	return Reservation{Account: roster, Choices: [][]Entry{{{ID: id, Note: []byte(id)}}}, Allowance: Allowance{Window: kept}}
}

// DraftApproval stores an approval, and returns the reservation that lists it. Nobody learns of it until that is granted.
func (s *Store) DraftApproval(ctx context.Context, a feedback.Approval) (_ Reservation, err error) {
	value := s.approvalValue(a)
	if value.Data, err = json.Marshal(a); err == nil {
		err = s.Put(ctx, value)
	}
	return Listing(allApprovals, a.ID, ApprovalsListed), err
}

// UseOf is the account that has an entry once an approved call has been delivered.
func UseOf(approvalID string) Account { return Account{Kind: Call, Subject: approvalKey(approvalID)} }

// Approval returns one approval as it stands now, or feedback.ErrNotFound.
func (s *Store) Approval(ctx context.Context, id string) (a feedback.Approval, _ error) {
	data, found, err := s.Fetch(ctx, approvalKey(id))
	if !found {
		return a, cmp.Or(err, feedback.ErrNotFound)
	}
	var uses []EntryRef
	if err = json.Unmarshal(data, &a); a.Status == feedback.StatusApproved {
		uses, _, err = s.Entries(ctx, UseOf(id))
	}
	if len(uses) > 0 {
		a.Status = feedback.StatusUsed
	} else if a.Status != feedback.StatusDenied && time.Now().After(a.Expires) {
		a.Status = feedback.StatusExpired
	}
	return a, err
}

// Approvals returns one page of approvals. Its cursor is an id, since those sort by time.
func (s *Store) Approvals(ctx context.Context, query feedback.Query) (feedback.PageOf[feedback.Approval], error) {
	page := feedback.PageOf[feedback.Approval]{Data: []feedback.Approval{}}
	limit, badLimit := pageLimit(query.Limit)
	_, ids, err := s.Entries(ctx, allApprovals)
	if err = cmp.Or(badLimit, err); err != nil {
		return page, err
	}
	direction := 1
	if query.NewestFirst {
		direction = -1
	}
	slices.SortFunc(ids, func(a, b []byte) int { return direction * bytes.Compare(a, b) })
	for _, id := range ids {
		if query.After != "" && direction*strings.Compare(string(id), query.After) <= 0 || query.Status == feedback.StatusPending && pastItsLife(id) {
			continue
		}
		a, err := s.Approval(ctx, string(id))
		summary := Summary{Time: a.Time, Agent: a.Agent, Rule: a.Rule, DecisionID: a.DecisionID, Conversation: a.Conversation, Customer: a.Customer, Order: a.Order}
		switch summary.Label = feedback.Label(a.Status); {
		case errors.Is(err, feedback.ErrNotFound):
		case err != nil:
			return page, err
		case !summary.Matches(query.Filter):
		case len(page.Data) == limit:
			page.Next = &page.Data[limit-1].ID
			return page, nil
		default:
			page.Data = append(page.Data, a)
		}
	}
	return page, nil
}

// pastItsLife reads the time in an id, which spares reading the approval.
func pastItsLife(id []byte) bool {
	parsed, err := uuid.ParseBytes(id)
	return err == nil && time.Since(time.Unix(parsed.Time().UnixTime())) > ApprovalLife
}

// RuleOn records a person's decision. The first stands, and repeating it changes nothing.
func (s *Store) RuleOn(ctx context.Context, id string, ruling feedback.Ruling) (feedback.Approval, error) {
	a, err := s.Approval(ctx, id)
	if err != nil {
		return a, err
	}
	var first feedback.Status
	err = s.Update(ctx, s.approvalValue(a), func(current []byte) ([]byte, error) {
		var stored feedback.Approval
		if current == nil {
			return nil, feedback.ErrNotFound
		}
		err := json.Unmarshal(current, &stored)
		if first = stored.Status; err != nil || first != feedback.StatusPending || a.Status == feedback.StatusExpired {
			return nil, err
		}
		first, stored.Ruling, stored.Decided = ruling.Status, ruling, time.Now().UTC()
		return json.Marshal(stored)
	})
	if err == nil {
		a, err = s.Approval(ctx, id)
	}
	if err == nil && first != ruling.Status {
		err = fmt.Errorf("%w: it is %s", ErrSettled, a.Status)
	}
	return a, err
}
