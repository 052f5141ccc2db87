package proxy

import (
	"cmp"
	"errors"
	"net/http"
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
	headerApproval     = headerPrefix + "Approval"
	headerPolicy       = headerPrefix + "Policy"
)

const longestHeaderID = 256

// identify reads what the agent's own code says about the request, and picks its policy. The headers
// must agree with what a body has stated.
func (x *exchange) identify(caller turn.Caller) error {
	for _, field := range []struct {
		header string
		into   *string
	}{{headerAgent, &caller.Agent}, {headerConversation, &caller.Conversation}, {headerCustomer, &caller.Customer}} {
		if !agree(field.into, x.client.request.Request.Header.PeekAll(field.header)) {
			return invalidHeader("%s must have one value, of at most %d bytes, and the same as any in the body", field.header, longestHeaderID)
		}
	}
	if caller.Agent != "" && x.route.agent != "" && caller.Agent != x.route.agent {
		return invalidHeader("the base URL and %s name different agents", headerAgent)
	}
	caller.Agent = cmp.Or(x.route.agent, caller.Agent, x.keyOwner, feedback.DefaultAgent)
	if x.keyOwner != "" && caller.Agent != x.keyOwner {
		return failure(http.StatusForbidden, "wrong_agent", "this key belongs to the agent %s, and the request names another", x.keyOwner)
	} else if !turn.ValidAgent(caller.Agent) {
		return invalidHeader("an agent's name is up to 64 letters, digits, dots, dashes and underscores")
	}
	var err error
	if caller.Context, err = readContext(caller.Context, x.client.request.Request.Header.PeekAll(headerContext)); err != nil {
		return invalidHeader("%s %v", headerContext, err)
	}
	caller.Languages = strings.Join(x.outward.header["Accept-Language"], ",")
	caller.Customer = turn.SignedIn(caller.Customer)
	x.caller, x.policy = caller, x.policies.Current().For(caller.Agent)
	return nil
}

// agree sets an id from a header's values. It reports false if they differ from each
// other or from an id that was already set, or if the id is too long.
func agree(id *string, values [][]byte) bool {
	*id = strings.TrimSpace(*id)
	for _, value := range values {
		given := strings.TrimSpace(string(value))
		if *id = cmp.Or(*id, given); given != "" && given != *id {
			return false
		}
	}
	return len(*id) <= longestHeaderID
}

func invalidHeader(format string, args ...any) error {
	return failure(http.StatusBadRequest, "invalid_header", format, args...)
}

func readContext(stated string, values [][]byte) (string, error) {
	if len(values) == 0 || len(values) == 1 && len(values[0]) == 0 {
		return stated, nil
	}
	given, err := turn.ReadContext(values[0])
	if err == nil && (len(values) > 1 || stated != "" && given != stated) {
		err = errors.New("must have one value")
	}
	return given, err
}
