package history

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/internal/store"
)

// The ways in which history refuses a request, or withholds its completion.
var (
	ErrWithheld    = errors.New("that response was withheld; continue from the one that was sent in its place")
	ErrForgotten   = errors.New("that safe reply is no longer remembered (see --memory-ttl); send the conversation again")
	ErrUnreachable = errors.New("the store that remembers that response is full or can't be reached")
)

// Keeper keeps conversations in a store. It is safe for concurrent use.
type Keeper struct {
	Store *store.Store
	// TTL is how long a conversation is remembered after its last turn. Zero remembers none.
	TTL time.Duration
	// EarlyRelease is set when a safe reply may go out under an id of the upstream's.
	EarlyRelease bool
	Logger       *slog.Logger
}

// CheckNotWithheld fails for a response of the upstream's that was blocked, or may have been.
func (k *Keeper) CheckNotWithheld(ctx context.Context, responseID string) error {
	if _, withheld, err := k.Store.Fetch(ctx, withheldKey(responseID)); err != nil {
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	} else if withheld {
		return ErrWithheld
	}
	return nil
}

func withheldKey(responseID string) string { return key("withheld", responseID) }

func key(kind string, parts ...string) string {
	return fmt.Sprintf("%s:%x", kind, sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}
