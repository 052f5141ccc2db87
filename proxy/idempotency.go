package proxy

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/store"
)

const (
	// answerTTL is how long an Idempotency-Key gets the same answer.
	answerTTL = 24 * time.Hour
	// A request renews its claim while it runs, so after a crash its retry waits no longer than claimTTL.
	claimTTL  = 6 * time.Second
	claimPoll = 50 * time.Millisecond
)

var errKeyReused = failure(http.StatusUnprocessableEntity, "idempotency_key_reused", "this Idempotency-Key was used for a different request; give each request its own")

// keyedAnswer is what the store keeps under an Idempotency-Key. It has no Status while its request is running, and is empty if that failed.
type keyedAnswer struct {
	Request string      `json:"request,omitempty"`
	ID      string      `json:"id,omitempty"`
	Status  int         `json:"status,omitempty"`
	Header  http.Header `json:"header,omitempty"`
	// Body is sealed with a key that only the request gives, since it may hold a passcode that no erasure would find.
	Body []byte `json:"body,omitempty"`
}

// claim is one request's hold on its Idempotency-Key. A nil one does nothing.
type claim struct {
	store *store.Store
	value store.Value
	own   keyedAnswer
	seal  cipher.AEAD
	// stop ends the renewals, and waits for the last.
	stop     func()
	answered bool
}

// requestDigest is the same for two requests that ask the same thing.
func (in *inbound) requestDigest() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", []string{in.route.path, in.caller.Agent, in.caller.Conversation, in.caller.Customer, in.caller.Context})
	hash.Write(in.outward.body)
	return fmt.Sprintf("%.16x", hash.Sum(nil))
}

// once runs serve, unless a request with the same Idempotency-Key has had an answer, which is then sent again.
// It waits for such a request that is still running.
func (x *exchange) once(serve func() error) error {
	key := x.outward.header.Get("Idempotency-Key")
	if key == "" || x.inShadow() {
		return serve()
	}
	c := &claim{store: x.store, own: keyedAnswer{Request: x.requestDigest(), ID: x.id}}
	secret := sha256.Sum256(append([]byte("answer "+key), x.outward.body...))
	block, _ := aes.NewCipher(secret[:]) // These fail only for a key of the wrong size.
	c.seal, _ = cipher.NewGCMWithRandomNonce(block)
	c.value = store.Value{Key: fmt.Sprintf("answer %q", []string{x.credentials(), x.caller.Agent, key}), Conversation: x.caller.Conversation, Customer: x.caller.Customer}
	for {
		switch holder, err := c.write(x.ctx, c.own, claimTTL); {
		case err != nil:
			// Text still flows while the store is down, and the ledger keeps a pay-out from going twice.
			return serve()
		case holder.ID == x.id:
			x.claim = c
			defer c.release(context.WithoutCancel(x.ctx))
			c.keepRenewing(x.ctx)
			return serve()
		case holder.Request != c.own.Request:
			return errKeyReused
		case holder.Status != 0:
			if holder.Body, err = c.seal.Open(nil, nil, holder.Body, nil); err != nil {
				return errKeyReused
			}
			x.client.request.Response.Header.Set(headerID, holder.ID)
			holder.Header.Set("Idempotent-Replayed", "true")
			x.client.send(holder.Status, holder.Header, holder.Body, false)
			return nil
		}
		select {
		case <-time.After(claimPoll):
		case <-x.ctx.Done():
			return upstreamFailure(x.ctx, x.ctx.Err(), unreachable)
		}
	}
}

// write stores next, unless another request holds the key or there is an answer already. It returns what the key then has.
func (c *claim) write(ctx context.Context, next keyedAnswer, ttl time.Duration) (holder keyedAnswer, err error) {
	value := c.value
	value.TTL = ttl
	err = c.store.Update(ctx, value, func(current []byte) ([]byte, error) {
		if holder = (keyedAnswer{}); current != nil {
			if err := json.Unmarshal(current, &holder); err != nil || holder.Status != 0 || holder.ID != "" && holder.ID != c.own.ID {
				return nil, err
			}
		}
		holder = next
		return json.Marshal(next)
	})
	return holder, err
}

// keepRenewing holds the key until stop is called. If a renewal fails, a retry may run too, and the ledger then stops its calls as repeats.
func (c *claim) keepRenewing(ctx context.Context) {
	var renewing sync.WaitGroup
	done, running := make(chan struct{}), c.own
	c.stop = sync.OnceFunc(func() {
		close(done)
		renewing.Wait()
	})
	renewing.Go(func() {
		for {
			select {
			case <-time.After(claimTTL / 3):
				_, _ = c.write(ctx, running, claimTTL)
			case <-done:
				return
			}
		}
	})
}

// add notes the part of the answer that has gone out early.
func (c *claim) add(events []byte) {
	if c != nil {
		c.own.Body = append(c.own.Body, events...)
	}
}

// keep stores the answer before it is sent. From then on a retry may get it, even after an error, so its calls must not be withdrawn.
func (c *claim) keep(ctx context.Context, decision *guard.Decision, status int, header http.Header, body []byte) {
	// After a fault the customer is asked to try again, which must not bring the same apology. A hold ends too.
	if c == nil || status >= http.StatusMultipleChoices || decision.Failed() || decision.Verdict == guard.Hold {
		return
	}
	c.stop()
	c.own.Status, c.own.Header, c.own.Body = status, header, c.seal.Seal(nil, nil, append(c.own.Body, body...), nil)
	c.value.Customer, c.answered = decision.Customer(), true
	_, _ = c.write(context.WithoutCancel(ctx), c.own, answerTTL) // without it, the ledger stops a retry as a repeat
}

// release lets a retry run at once, if there is no answer to give it.
func (c *claim) release(ctx context.Context) {
	if c.stop(); !c.answered {
		_, _ = c.write(ctx, keyedAnswer{}, time.Second) // otherwise the claim expires
	}
}
