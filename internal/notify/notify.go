// Package notify tells the operator's webhook when a person is needed. Each event waits in the store
// until the receiver takes it, so it is delivered at least once, by any gateway that shares the store.
package notify

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/backstop-gateway/backstop/internal/store"
)

const (
	// retriedFor is how long an event is tried, and how long a second report of it is ignored.
	retriedFor   = 3 * 24 * time.Hour
	sendTimeout  = 10 * time.Second
	longestPause = 5 * time.Minute
	poll         = time.Second
)

// unsent lists the ids of the events that no receiver has taken.
var unsent = store.Account{Kind: store.Roster, Subject: "events"}

// Webhook is safe for concurrent use. A nil one sends nothing.
type Webhook struct {
	url string
	// signer is nil without a secret.
	signer *standardwebhooks.Webhook
	client *http.Client
	store  *store.Store
	logger *slog.Logger
	wake   chan struct{}
}

// message is an event as it is stored. Its body is dropped once it has been taken.
type message struct {
	Body         json.RawMessage `json:"body,omitempty"`
	Conversation string          `json:"conversation,omitempty"`
	Customer     string          `json:"customer,omitempty"`
	Tries        int             `json:"tries"`
	// Due is when it may next be tried. A gateway moves it on before it sends, which keeps the others off.
	Due time.Time `json:"due"`
}

// New returns nil for an empty address. Its errors quote neither that nor the secret, since a Slack address is one too.
func New(address, secret string, kept *store.Store, logger *slog.Logger) (_ *Webhook, err error) {
	if address = strings.TrimSpace(address); address == "" {
		return nil, nil
	} else if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("--webhook must be an http or https URL")
	}
	w := &Webhook{url: address, store: kept, logger: logger, wake: make(chan struct{}, 1)}
	w.client = &http.Client{Timeout: sendTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	if secret == "" {
		logger.Warn("webhooks are not signed: set BACKSTOP_WEBHOOK_SECRET if the receiver acts on them")
	} else if w.signer, err = standardwebhooks.NewWebhook(secret); err != nil {
		return nil, errors.New("BACKSTOP_WEBHOOK_SECRET must be whsec_ and then base64; `echo whsec_$(openssl rand -base64 32)` makes one")
	}
	return w, nil
}

// Post returns once the event would survive a crash. It doesn't wait for the receiver, and is safe to repeat.
func (w *Webhook) Post(ctx context.Context, event Event) error {
	if w == nil {
		return nil
	}
	body, err := json.Marshal(event)
	if err != nil {
		return err
	}
	id := fmt.Sprintf("msg_%.16x", sha256.Sum256([]byte(event.Type+" "+event.subject)))
	m := message{Body: body, Conversation: event.conversation, Customer: event.customer}
	err = w.store.Update(ctx, m.value(id), func(current []byte) ([]byte, error) {
		if current != nil {
			return nil, nil
		}
		return json.Marshal(m)
	})
	if err == nil {
		_, err = w.store.Reserve(ctx, store.Listing(unsent, id, retriedFor))
	}
	select {
	case w.wake <- struct{}{}:
	default:
	}
	return err
}

func (m message) value(id string) store.Value {
	return store.Value{Key: id, Conversation: m.Conversation, Customer: m.Customer, TTL: retriedFor}
}

// Run delivers events, oldest first, until ctx ends.
func (w *Webhook) Run(ctx context.Context) {
	for w != nil && ctx.Err() == nil {
		refs, ids, _ := w.store.Entries(ctx, unsent) // the store reports its own outages
		for i, id := range ids {
			if done, err := w.try(ctx, string(id)); done {
				_ = w.store.Withdraw(ctx, refs[i]) // it keeps trying
			} else if err != nil && ctx.Err() == nil {
				w.logger.Warn("a webhook was not delivered, and will be tried again", "webhook_id", string(id), "error", err.Error())
			}
		}
		select {
		case <-w.wake:
		case <-time.After(poll):
		case <-ctx.Done():
		}
	}
}

// try sends an event if it is due. done is set if there is nothing more to send.
func (w *Webhook) try(ctx context.Context, id string) (done bool, _ error) {
	var m message
	read, found, err := w.store.Fetch(ctx, id)
	if found {
		err = json.Unmarshal(read, &m)
	}
	if err != nil || m.Body == nil || time.Now().Before(m.Due) {
		return err == nil && m.Body == nil, err
	}
	// save fails if another gateway, or an erasure, has changed the message since it was read.
	save := func() (saved bool) {
		next, _ := json.Marshal(m) // it came from JSON
		err := w.store.Update(context.WithoutCancel(ctx), m.value(id), func(current []byte) ([]byte, error) {
			if saved = bytes.Equal(current, read); !saved {
				return nil, nil
			}
			return next, nil
		})
		read = next
		return saved && err == nil
	}
	if m.Tries, m.Due = m.Tries+1, time.Now().Add(sendTimeout+poll); !save() {
		return false, nil
	}
	if err = w.send(ctx, id, m.Body); err == nil {
		m.Body = nil
	}
	m.Due = time.Now().Add(min(poll<<min(m.Tries-1, 16), longestPause))
	save()
	return err == nil, err
}

func (w *Webhook) send(ctx context.Context, id string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	now := time.Now()
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	if w.signer != nil {
		signature, err := w.signer.Sign(id, now, body)
		if err != nil {
			return err
		}
		request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	}
	response, err := w.client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // The outer error quotes the address.
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("the receiver answered %d", response.StatusCode)
	}
	return nil
}
