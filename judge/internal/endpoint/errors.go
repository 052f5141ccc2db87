package endpoint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/backstop-gateway/backstop/judge"
)

const (
	maxMessageBytes = 300
	// Shorter header values, such as "true", are not secrets, and hiding them would garble messages.
	minSecretBytes = 8
)

// Providers echo keys in part, which an exact match would miss.
var keyLike = regexp.MustCompile(`\b(?:sk|gsk|xai|hf)[-_][\w*.-]{4,}`)

// Some gateways take a provider's key in the body.
var keyMember = regexp.MustCompile(`(?i)(?:key|secret|token)\w*":"([^"]+)`)

// statusError describes a server's refusal without quoting a credential.
func (e Endpoint) statusError(r *RefusalError) error {
	switch {
	case r.Status == http.StatusUnauthorized:
		return fmt.Errorf("%w: HTTP 401: the model's server did not accept the key", judge.ErrMisconfigured)
	case r.faultsModel():
		return fmt.Errorf("%w: HTTP %d: %s", judge.ErrMisconfigured, r.Status, e.scrub(r.Message))
	case r.rejected():
		return fmt.Errorf("%w: HTTP %d: %s", judge.ErrNoVerdict, r.Status, e.scrub(r.Message))
	}
	return fmt.Errorf("HTTP %d: %s", r.Status, e.scrub(r.Message))
}

// transportError describes a failed exchange. It keeps no SDK error in its chain,
// since those hold the request, and drops the URL, whose query may hold a key.
func (e Endpoint) transportError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("ask the model: %w", ctx.Err())
	}
	for {
		withURL, ok := errors.AsType[*url.Error](err)
		if !ok {
			return errors.New("ask the model: " + e.scrub(err.Error()))
		}
		err = withURL.Err
	}
}

func (e Endpoint) scrub(message string) string {
	if e.Key != "" {
		message = strings.ReplaceAll(message, e.Key, "[hidden]")
	}
	var values []string
	for _, field := range e.Header {
		values = append(values, field...)
	}
	if target, err := url.Parse(e.URL); err == nil {
		for _, parameter := range target.Query() {
			values = append(values, parameter...)
		}
	}
	routing, _ := json.Marshal(e.Routing) // What isn't JSON was never sent.
	for _, member := range keyMember.FindAllSubmatch(routing, -1) {
		values = append(values, string(member[1]))
	}
	for secret := range strings.FieldsSeq(strings.Join(values, " ")) {
		if len(secret) >= minSecretBytes {
			message = strings.ReplaceAll(message, secret, "[hidden]")
		}
	}
	message = strings.Join(strings.Fields(keyLike.ReplaceAllString(message, "[hidden]")), " ")
	if len(message) > maxMessageBytes {
		message = strings.ToValidUTF8(message[:maxMessageBytes], "") + "…"
	}
	return message
}
