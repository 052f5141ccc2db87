package proxy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/proxy/internal/history"
)

var (
	errWithheld      = failure(http.StatusBadRequest, "previous_response_not_found", "that response was withheld; continue from the one that was sent in its place")
	errForgotten     = failure(http.StatusBadRequest, "previous_response_not_found", "that safe reply is no longer remembered (see --memory-ttl); send the conversation again")
	errNoMemory      = transient(http.StatusServiceUnavailable, "memory_unavailable", "the store that remembers that response can't be reached")
	errNotRemembered = transient(http.StatusServiceUnavailable, "memory_unavailable", "the call was withheld, because no store would remember it for the rest of the conversation")
)

// recallHistory completes the prompt with what the request doesn't carry.
func (x *exchange) recallHistory() error {
	if chain, ok := x.request.(wire.Chained); ok {
		if err := x.recallChain(chain); err != nil {
			return err
		}
	}
	if x.caller.Conversation == "" || x.options.MemoryTTL == 0 {
		return nil
	}
	entry, found, err := x.recall(x.conversationKey())
	x.memoryErr = cmp.Or(x.memoryErr, err)
	if found {
		x.prompt.Messages, x.prompt.HistoryUnknown = history.Merge(entry.Messages, x.prompt.Messages), entry.Partial
	}
	x.prompt.HistoryUnknown = x.prompt.HistoryUnknown || x.memoryErr != nil
	return nil
}

func (x *exchange) recallChain(chain wire.Chained) error {
	var entry history.Entry
	if id := chain.PreviousID(); id != "" {
		var found bool
		var err error
		entry, found, err = x.recall(x.responseKey(id))
		switch {
		case !found && chain.IsOwnID(id) && err != nil:
			return errNoMemory
		case !found && chain.IsOwnID(id):
			return errForgotten
		case !found && err == nil && x.wasWithheld(id):
			return errWithheld
		}
		x.memoryErr = err
		own := x.request.Summary().Instructions
		x.prompt.Messages = slices.Concat(x.prompt.Messages[:own], entry.Messages, x.prompt.Messages[own:])
		x.prompt.HistoryUnknown = x.prompt.HistoryUnknown || !found || entry.Partial
	}
	if x.options.Shadow {
		return nil
	}

	body := chain.Rerouted(entry.Continuation, func(id string) string { return x.sentAs(chain, id) })
	if body == nil {
		return nil
	}
	var err error
	x.outward = x.outward.withBody(body)
	x.request, err = x.route.api.ReadRequest(body)
	return err
}

// sentAs returns the reply that the gateway sent under an id. Only early streaming puts one under an id of the upstream's.
func (x *exchange) sentAs(chain wire.Chained, id string) string {
	if !chain.IsOwnID(id) && !x.options.Sentences {
		return ""
	}
	if reply, _, _ := x.recall(x.responseKey(id)); len(reply.Messages) > 0 {
		return reply.Messages[len(reply.Messages)-1].Text
	} else if chain.IsOwnID(id) {
		return rules.DefaultReply // the reply's own words have expired
	}
	return ""
}

func (x *exchange) wasWithheld(id string) bool {
	_, found, _ := x.recall(memoryKey("withheld", id))
	return found
}

// rememberHistory keeps a turn for the requests that will build on it. It comes
// before delivery, because the next request may reach another replica at once.
func (x *exchange) rememberHistory(outcome *guard.Outcome, a *answer) error {
	chain, chained := x.request.(wire.Chained)
	if x.options.MemoryTTL == 0 || x.caller.Conversation == "" && (!chained || !chain.Stored()) {
		return nil
	}
	final, id := outcome.Final(), a.completion.Content().ID
	delivered, replaced := outcome.Turn.Outputs, final.Verdict != guard.Allow && !outcome.Shadow
	if replaced {
		delivered = final.Reply
	}
	if chained {
		// A Responses stream may tell its one output in several ways.
		delivered = delivered[:1]
	}
	entry := history.Entry{Messages: history.Continue(outcome.Turn.Messages[x.request.Summary().Instructions:], delivered), Partial: x.prompt.HistoryUnknown}
	// After a failed read, a write would replace what the store knows with less.
	if x.caller.Conversation != "" && x.memoryErr == nil {
		// The older entry would pass for the whole history, and a refund that is later trimmed would go uncounted.
		if !x.remember(x.conversationKey(), entry, final) && final.DeliversChange() {
			// A write that timed out may land all the same, and the retry would then look like a second refund.
			entry.Messages = entry.Messages[:len(entry.Messages)-len(delivered)]
			x.remember(x.conversationKey(), entry, final)
			return errNotRemembered
		}
	}
	if !chained || !chain.Stored() {
		return nil
	}

	if replaced {
		entry.Continuation, x.withheldIDs = chain.Continuation(delivered[0]), append(x.withheldIDs, id)
		if x.early.begun() {
			x.remember(x.responseKey(a.completion.Content().TextID), history.Entry{Messages: history.Continue(nil, delivered)}, final)
		} else {
			id = chain.OwnID(x.token())
		}
	}
	x.remember(x.responseKey(id), entry, final)
	for _, withheld := range x.withheldIDs {
		x.remember(memoryKey("withheld", withheld), history.Entry{}, final)
	}
	return nil
}

func (x *exchange) recall(key string) (entry history.Entry, found bool, err error) {
	data, found, err := x.parts.Store.Recall(x.life, key)
	if err == nil && found {
		entry, err = history.Decode(data)
	}
	if err != nil {
		x.parts.Logger.Warn("a conversation's memory can't be read", "id", x.id, "error", err.Error())
	}
	return entry, found && err == nil, err
}

// remember logs a failure. A response that isn't remembered is later unknown, which fails closed.
func (x *exchange) remember(key string, entry history.Entry, decision *guard.Decision) (kept bool) {
	data, err := entry.Encode()
	if err == nil {
		err = x.parts.Store.Remember(context.WithoutCancel(x.life), store.Memory{
			Key: key, Conversation: x.caller.Conversation, Customer: decision.Customer(), Data: data, TTL: x.options.MemoryTTL,
		})
	}
	if err != nil {
		x.parts.Logger.Warn("a turn can't be remembered", "id", x.id, "error", err.Error())
	}
	return err == nil
}

// Memory is found only with the key that it was made with.
func (x *exchange) responseKey(id string) string { return memoryKey("response", x.credentials(), id) }

func (x *exchange) conversationKey() string {
	return memoryKey("conversation", x.credentials(), x.caller.Agent, x.caller.Conversation)
}

func (x *exchange) credentials() string {
	if x.options.Access != nil {
		return "agent " + x.caller.Agent
	}
	return credentialHash(x.outward)
}

func memoryKey(kind string, parts ...string) string {
	return fmt.Sprintf("%s:%x", kind, sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

func (x *exchange) turnWith(content *wire.Content) *turn.Turn {
	t := &turn.Turn{Caller: x.caller, Prompt: x.prompt, Now: x.started, Outputs: content.Outputs}
	t.Messages = append(slices.Clip(t.Messages), content.Executed...)
	return t
}
