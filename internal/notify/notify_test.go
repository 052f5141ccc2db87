package notify

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store"
)

const secret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"

var held = feedback.Approval{ID: "a1", DecisionID: "d1", Tool: "issue_refund", Amount: "1200", Currency: "USD", Order: "A-17", Customer: "C9", Rule: "refund_amount"}

func running(t *testing.T, dir, address string) (_ *Webhook, stop func()) {
	t.Helper()
	kept, err := store.Open(t.Context(), store.Options{Dir: dir})
	require.NoError(t, err)
	webhook, err := New(address, secret, kept, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var senders sync.WaitGroup
	for range 2 {
		senders.Go(func() { webhook.Run(ctx) })
	}
	stop = func() {
		cancel()
		senders.Wait()
		require.NoError(t, kept.Close(context.Background()))
	}
	t.Cleanup(stop)
	return webhook, stop
}

func TestAnEventOutlastsARefusalAndARestartAndIsThenSentNoMore(t *testing.T) {
	verifier, err := standardwebhooks.NewWebhook(secret)
	require.NoError(t, err)
	var up atomic.Bool
	ids := make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.NoError(t, verifier.Verify(body, r.Header))
		if !up.Load() {
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		}
		ids <- r.Header.Get("Webhook-Id")
	}))
	defer receiver.Close()

	dir := t.TempDir()
	webhook, stop := running(t, dir, receiver.URL)
	require.NoError(t, webhook.Post(t.Context(), ApprovalRequested(held)))
	refused := <-ids
	stop()
	up.Store(true)
	webhook, _ = running(t, dir, receiver.URL)
	assert.Equal(t, refused, <-ids)

	require.NoError(t, errors.Join(webhook.Post(t.Context(), ApprovalRequested(held)), webhook.Post(t.Context(), ApprovalDecided(held))))
	assert.NotEqual(t, refused, <-ids)
	assert.Never(t, func() bool { return len(ids) > 0 }, 3*poll/2, poll/10)
}

func TestACustomersWordsAddNoMentionOrLink(t *testing.T) {
	assert.Equal(t, "Approval needed: issue_refund of 1200 USD on order A-17 for customer C9, held by refund_amount. Decision d1.", ApprovalRequested(held).Text)
	for _, words := range []string{"<!channel>", "<https://a.example|pay>", "@here", "#general", "www.a.example", "a@b.example", "[x](y)", "a\nb", "a。example"} {
		a := feedback.Approval{Tool: words, Order: words, Customer: words, Amount: "1", Currency: words, Ruling: feedback.Ruling{By: words, Note: words}}
		for _, event := range []Event{ApprovalRequested(a), ApprovalDecided(a), ConversationStuck("chat", Stuck{Agent: words, Customer: words})} {
			assert.NotRegexp(t, `[<>@#/\[\n。]|\.\w`, event.Text)
		}
	}
}

func TestABadAddressOrSecretIsRefusedAndNotQuoted(t *testing.T) {
	_, err := New("hooks.example/T0/private", "", nil, slog.Default())
	require.EqualError(t, err, "--webhook must be an http or https URL")
	_, err = New("http://127.0.0.1", "not base64!", nil, slog.Default())
	require.ErrorContains(t, err, "BACKSTOP_WEBHOOK_SECRET")
}
