package proxy

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// The gateway's own headers. None of them is ever forwarded, in either direction.
const (
	headerPrefix       = "X-Backstop-"
	headerAgent        = headerPrefix + "Agent"
	headerConversation = headerPrefix + "Conversation"
	headerCustomer     = headerPrefix + "Customer"
	headerContext      = headerPrefix + "Context"
	headerID           = headerPrefix + "Id"
	headerDecision     = headerPrefix + "Decision"
	headerRules        = headerPrefix + "Rules"
	headerUnchecked    = headerPrefix + "Unchecked"
	headerPolicy       = headerPrefix + "Policy"
)

const longestHeaderID = 256

var noCustomer = regexp.MustCompile(`(?i)^(none|null|nil|undefined|anonymous|guest|unknown|false|0|-|[$]?[{<].*[}>])$`)

// identify reads what the agent's own code says about the request.
func (x *exchange) identify() (turn.Caller, error) {
	var caller turn.Caller
	for name, into := range map[string]*string{headerAgent: &caller.Agent, headerConversation: &caller.Conversation, headerCustomer: &caller.Customer} {
		for _, value := range x.client.request.Request.Header.PeekAll(name) {
			if len(value) > longestHeaderID || *into != "" && *into != string(value) {
				return turn.Caller{}, failure(http.StatusBadRequest, "invalid_header", "%s must have one value, of at most %d bytes", name, longestHeaderID)
			}
			*into = strings.TrimSpace(string(value))
		}
	}
	if caller.Agent != "" && x.route.agent != "" && caller.Agent != x.route.agent {
		return turn.Caller{}, failure(http.StatusBadRequest, "invalid_header", "the base URL and %s name different agents", headerAgent)
	}
	caller.Agent = cmp.Or(x.route.agent, caller.Agent)
	if x.keys != nil {
		owner, err := x.keys.admit(x.outward.header)
		if err != nil {
			return turn.Caller{}, err
		} else if cmp.Or(caller.Agent, owner) != owner {
			return turn.Caller{}, failure(http.StatusForbidden, "wrong_agent", "this key belongs to the agent %s, and the request names another", owner)
		}
		caller.Agent = owner
	}
	if caller.Agent = cmp.Or(caller.Agent, feedback.DefaultAgent); !turn.ValidAgent(caller.Agent) {
		return turn.Caller{}, failure(http.StatusBadRequest, "invalid_header", "an agent's name is up to 64 letters, digits, dots, dashes and underscores")
	}
	var err error
	if caller.Context, err = readContext(x.client.request.Request.Header.PeekAll(headerContext)); err != nil {
		return turn.Caller{}, failure(http.StatusBadRequest, "invalid_header", "%s %v", headerContext, err)
	}
	caller.Languages = strings.Join(x.outward.header["Accept-Language"], ",")
	// A template that had no customer to fill in must not count as a signed-in one.
	if noCustomer.MatchString(caller.Customer) {
		caller.Customer = ""
	}
	return caller, nil
}

func readContext(values [][]byte) (string, error) {
	switch {
	case len(values) > 1:
		return "", errors.New("must have one value")
	case len(values) == 0 || len(values[0]) == 0:
		return "", nil
	}
	return turn.ReadContext(values[0])
}
