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

func newJudges(config judging.Config, client *http.Client) *judges {
	return &judges{
		config: config, own: config.OwnModel(),
		openAI: openai.New(openai.Config{HTTPClient: client}), anthropic: anthropic.New(anthropic.Config{HTTPClient: client}),
	}
}

// judgeOf returns the guard's way to the model that judges a request, or nil.
func (j *judges) judgeOf(outward outwardRequest, api, callersModel string) func() (judge.Model, string) {
	if j.own == nil && j.config.Mode != judging.Upstream {
		return nil
	}
	model := cmp.Or(j.config.Model, callersModel)
	return func() (judge.Model, string) {
		payer := fmt.Sprint(credentialHash(outward), outward.url.Path, model)
		caller := judge.Caller{Model: model, Header: outward.header, URL: outward.url.String()}
		// The upstream is asked in the API that the client speaks, which may be the only one it has.
		switch {
		case j.own != nil:
			return j.own, payer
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
