package proxy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/internal/profile/learn"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/judge"
	"github.com/backstop-gateway/backstop/judge/anthropic"
	"github.com/backstop-gateway/backstop/judge/openai"
)

type judges struct {
	config judging.Config
	// own is the operator's judge, or nil.
	own       judge.Model
	openAI    *openai.Client
	anthropic *anthropic.Client
}

func newJudges(config judging.Config, client, ownClient *http.Client) *judges {
	return &judges{
		config: config, own: config.OwnModel(ownClient),
		openAI: openai.New(openai.Config{HTTPClient: client}), anthropic: anthropic.New(anthropic.Config{HTTPClient: client}),
	}
}

func (j *judges) hasModel() bool { return j.own != nil || j.config.Mode == judging.Upstream }

// origin is the request as which the upstream is asked to judge, in the given API.
type origin struct {
	outwardRequest
	*wire.Summary
	api string
}

// learnerOf returns a request's judge, for questions that may outlive the request.
func (j *judges) learnerOf(from origin) learn.Model {
	if j.own != nil {
		standard := map[string]string{judging.OpenAI: openai.DefaultModel, judging.Anthropic: anthropic.DefaultModel}[j.config.Mode]
		return learn.Model{Name: cmp.Or(j.config.Model, standard), Route: j.config.Mode + " " + j.config.URL, Ask: j.own}
	}
	caller := j.callerOf(from)
	caller.Header = caller.Header.Clone()
	// Azure names the model in the path, and a router may be given a list of them in place of one.
	route := from.url.Host + from.url.Path + " " + string(from.Routing["models"])
	return learn.Model{Name: text.Shorten(strings.Clone(cmp.Or(caller.Model, "the upstream's choice")), 200), Route: route, Ask: j.as(caller, from.api)}
}

// judgeOf returns the function that gives a request's judge, or nil if no model judges.
func (j *judges) judgeOf(from origin) func() (judge.Model, string) {
	if !j.hasModel() {
		return nil
	}
	return func() (judge.Model, string) {
		caller := j.callerOf(from)
		return j.as(caller, from.api), text.Digest(credentialHash(from.outwardRequest), from.url.Path, caller.Model, routeOf(caller.Routing))
	}
}

func (j *judges) callerOf(from origin) judge.Caller {
	caller := judge.Caller{Model: cmp.Or(j.config.Model, from.Prompt.Model), Header: from.header, URL: from.url.String(), Routing: maps.Clone(from.Routing)}
	if j.config.Model != "" {
		// The operator chose the judge's model, so the caller's fallback models must not replace it.
		caller.Routing["models"], caller.Routing["route"] = nil, nil
	} else if caller.Model == "" {
		// The upstream chooses, as it did for the caller.
		caller.Routing["model"] = nil
	}
	return caller
}

// as asks the upstream in the API that the client speaks, which may be the only one it has.
func (j *judges) as(caller judge.Caller, api string) judge.Model {
	switch {
	case j.own != nil:
		return j.own
	case api == "messages":
		return j.anthropic.As(caller)
	case api == "responses":
		return j.openAI.AsResponses(caller)
	}
	return j.openAI.As(caller)
}

// routeOf tells a router's routes apart, so that an outage on one doesn't
// pause the judge on another. It ignores the end user's id.
func routeOf(routing wire.Routing) string {
	routing = maps.Clone(routing)
	delete(routing, "user")
	return fmt.Sprintf("%q", routing)
}

// credentialHash tells callers apart without keeping their keys. Gateways and
// providers name their key headers in many ways, and some take a key in the query.
func credentialHash(outward outwardRequest) string {
	return hashOfKeys(outward, func(string) bool { return false })
}

// hashOfKeys digests the request's keys, except those that omit picks.
func hashOfKeys(outward outwardRequest, omit func(key string) bool) string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(outward.header)) {
		lower := strings.ToLower(name)
		isKey := strings.Contains(lower, "auth") || strings.HasSuffix(lower, "key") || strings.HasSuffix(lower, "token")
		if isKey && !strings.Contains(lower, "idempotency") && !slices.ContainsFunc(outward.header[name], omit) {
			fmt.Fprintf(hash, "%s %q\n", name, outward.header[name])
		}
	}
	query := outward.url.Query()
	fmt.Fprintf(hash, "%q %q", query["key"], query["api-key"])
	return fmt.Sprintf("%x", hash.Sum(nil))
}
