package proxy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/judge"
	"github.com/backstop-gateway/backstop/judge/anthropic"
	"github.com/backstop-gateway/backstop/judge/openai"
)

// JudgeOptions say which model judges. With neither Model nor Upstream, keywords do.
type JudgeOptions struct {
	// Model is the operator's own judge.
	Model judge.Model
	// Upstream asks the caller's provider with the caller's key, and UpstreamModel or else the caller's model.
	Upstream      bool
	UpstreamModel string
}

type judges struct {
	JudgeOptions
	openAI    *openai.Client
	anthropic *anthropic.Client
}

func newJudges(options JudgeOptions, client *http.Client) *judges {
	return &judges{JudgeOptions: options, openAI: openai.New(openai.Config{HTTPClient: client}), anthropic: anthropic.New(anthropic.Config{HTTPClient: client})}
}

// judgeOf returns the guard's way to the model that judges an exchange, or nil.
func (j *judges) judgeOf(x *exchange) func() (judge.Model, string) {
	if j.Model == nil && !j.Upstream {
		return nil
	}
	outward, model := x.outward, cmp.Or(j.UpstreamModel, x.prompt.Model)
	api := x.route.api.Name
	return func() (judge.Model, string) {
		payer := fmt.Sprint(credentialHash(outward), outward.url.Path, model)
		caller := judge.Caller{Model: model, Header: outward.header, URL: outward.url.String()}
		// The upstream is asked in the API that the client speaks, which may be the only one it has.
		switch {
		case j.Model != nil:
			return j.Model, payer
		case api == "messages":
			return j.anthropic.As(caller), payer
		case api == "responses":
			return j.openAI.AsResponses(caller), payer
		}
		return j.openAI.As(caller), payer
	}
}

// credentialHash tells callers apart without keeping their keys. Gateways and
// providers name their key headers in many ways, and some take a key in the query.
func credentialHash(outward outwardRequest) string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(outward.header)) {
		lower := strings.ToLower(name)
		isKey := strings.Contains(lower, "auth") || strings.HasSuffix(lower, "key") || strings.HasSuffix(lower, "token")
		if isKey && !strings.Contains(lower, "idempotency") {
			fmt.Fprintf(hash, "%s %q\n", name, outward.header[name])
		}
	}
	query := outward.url.Query()
	fmt.Fprintf(hash, "%q %q", query["key"], query["api-key"])
	return fmt.Sprintf("%x", hash.Sum(nil))
}
