package feedback

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Client reads penalties, lessons and actions from a gateway's admin port. Only URL is required.
type Client struct {
	// URL is the admin port, such as http://127.0.0.1:9464.
	URL string
	// Token is the gateway's BACKSTOP_ADMIN_TOKEN, if it has one.
	Token string
	// HTTP defaults to a client that gives up after a minute.
	HTTP *http.Client
	// Poll is how long Follow waits between looks, a second by default.
	Poll time.Duration
}

var defaultHTTP = &http.Client{Timeout: time.Minute}

// APIError is a gateway's refusal. One for an unknown id matches ErrNotFound.
type APIError struct {
	Status  int    `json:"-"`
	Type    string `json:"type"`
	Message string `json:"message"`
}

func (e *APIError) Error() string { return fmt.Sprintf("%s (HTTP %d)", e.Message, e.Status) }

// Is lets errors.Is see ErrNotFound.
func (e *APIError) Is(target error) bool { return target == ErrNotFound && e.Type == "not_found_error" }

// List returns one page of penalties.
func (c *Client) List(ctx context.Context, query Query) (Page, error) {
	return Call[Page](ctx, c, http.MethodGet, "/v1/penalties?"+query.encode(), nil)
}

// Actions returns one page of actions.
func (c *Client) Actions(ctx context.Context, query Query) (PageOf[Action], error) {
	return Call[PageOf[Action]](ctx, c, http.MethodGet, "/v1/actions?"+query.encode(), nil)
}

// ReleaseAction says that an action never ran, so that it no longer counts against its order or any limit.
func (c *Client) ReleaseAction(ctx context.Context, id string) (Action, error) {
	return Call[Action](ctx, c, http.MethodPost, "/v1/actions/"+url.PathEscape(id)+"/release", nil)
}

// RuleOn approves or denies a held call.
func (c *Client) RuleOn(ctx context.Context, approvalID string, ruling Ruling) (Approval, error) {
	body, _ := json.Marshal(ruling) // plain values
	return Call[Approval](ctx, c, http.MethodPut, "/v1/approvals/"+url.PathEscape(approvalID), body)
}

// Resume lets pay-outs go on after Redis has lost its data.
func (c *Client) Resume(ctx context.Context) error {
	_, err := Call[struct{}](ctx, c, http.MethodPost, "/v1/actions/resume", nil)
	return err
}

func (query Query) encode() string {
	values := filterValues(query.Filter, query.Limit)
	if query.After != "" {
		values.Set("after", query.After)
	}
	if query.NewestFirst {
		values.Set("order", "newest")
	}
	return values.Encode()
}

// Follow yields the records past query.After, oldest first, and then each new
// one until ctx ends. It yields errors too: carry on to try again from the same
// place, or break. Save a record's Cursor to resume in a later run.
func (c *Client) Follow(ctx context.Context, query Query) iter.Seq2[Penalty, error] {
	return func(yield func(Penalty, error) bool) {
		query := query
		query.NewestFirst = false
		for {
			page, err := c.List(ctx, query)
			if ctx.Err() != nil || err != nil && !yield(Penalty{}, err) {
				return
			}
			for _, penalty := range page.Data {
				if !yield(penalty, nil) {
					return
				}
				query.After = penalty.Cursor
			}
			if page.Next != nil {
				query.After = *page.Next
				continue
			}
			select {
			case <-time.After(cmp.Or(c.Poll, time.Second)):
			case <-ctx.Done():
				return
			}
		}
	}
}

// Sample draws up to n distinct records, favouring the severe and the recent.
func (c *Client) Sample(ctx context.Context, filter Filter, n int) ([]Penalty, error) {
	page, err := Call[Page](ctx, c, http.MethodGet, "/v1/penalties/sample?"+filterValues(filter, n).Encode(), nil)
	return page.Data, err
}

// Lessons returns an agent's lessons, most costly first.
func (c *Client) Lessons(ctx context.Context, agent string) ([]Lesson, error) {
	type lessons struct {
		Data []Lesson `json:"data"`
	}
	list, err := Call[lessons](ctx, c, http.MethodGet, "/v1/lessons?agent="+url.QueryEscape(agent), nil)
	return list.Data, err
}

// Get returns one record.
func (c *Client) Get(ctx context.Context, id string) (Penalty, error) {
	return Call[Penalty](ctx, c, http.MethodGet, "/v1/penalties/"+url.PathEscape(id), nil)
}

// Label sets a record's label, or clears it with the empty one.
func (c *Client) Label(ctx context.Context, id string, label Label) error {
	body, _ := json.Marshal(map[string]Label{"label": label}) // plain values
	_, err := Call[Penalty](ctx, c, http.MethodPut, "/v1/penalties/"+url.PathEscape(id)+"/label", body)
	return err
}

// Erase removes everything kept about a conversation or a customer, or one record.
func (c *Client) Erase(ctx context.Context, subject Erasure) (Erased, error) {
	values := filterValues(Filter{Conversation: subject.Conversation, Customer: subject.Customer}, 0)
	if subject.ID != "" {
		values.Set("id", subject.ID)
	}
	return Call[Erased](ctx, c, http.MethodDelete, "/v1/penalties?"+values.Encode(), nil)
}

func filterValues(f Filter, limit int) url.Values {
	values := url.Values{}
	for name, value := range map[string]string{
		"agent": f.Agent, "rule": f.Rule, "decision_id": f.DecisionID, "conversation": f.Conversation, "customer": f.Customer,
		"outcome": string(f.Outcome), "label": string(f.Label), "order_id": f.Order, "status": string(f.Status),
	} {
		if value != "" {
			values.Set(name, value)
		}
	}
	for name, bound := range map[string]time.Time{"since": f.Since, "until": f.Until} {
		if !bound.IsZero() {
			values.Set(name, bound.Format(time.RFC3339Nano))
		}
	}
	if limit != 0 {
		values.Set("limit", strconv.Itoa(limit))
	}
	return values
}

// Call sends a request to any route of the admin port, and decodes its JSON. A refusal is an [*APIError].
func Call[Result any](ctx context.Context, c *Client, method, path string, body []byte) (result Result, err error) {
	if c.URL == "" {
		return result, errors.New("the feedback client has no URL")
	}
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.URL, "/")+path, bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := cmp.Or(c.HTTP, defaultHTTP).Do(request)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()

	if response.StatusCode != http.StatusOK {
		return result, refusal(response)
	}
	if err := json.NewDecoder(response.Body).Decode(&result); err != nil {
		return result, fmt.Errorf("read the answer from %s: %w", request.URL.Host, err)
	}
	return result, nil
}

func refusal(response *http.Response) error {
	var body struct {
		Error APIError `json:"error"`
	}
	// A proxy in between may answer with anything, and the status then has to do.
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&body)
	body.Error.Status = response.StatusCode
	body.Error.Message = cmp.Or(body.Error.Message, http.StatusText(response.StatusCode))
	return &body.Error
}
