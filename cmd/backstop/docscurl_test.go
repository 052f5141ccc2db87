package main

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

func TestTheManualsRequestsGetTheResponsesShown(t *testing.T) {
	refund := gt.Calls("issue_refund", `{"order_id": "A1", "amount": 120}`)
	// The pages of one walk share a gateway, so that a later page has the records of an earlier one to read.
	walks := []struct {
		pages  []string
		policy string
		model  []gt.Message
	}{
		{pages: []string{"concepts.md", "penalties.md"}, model: []gt.Message{refund, refund, refund, gt.Calls("verify_identity", `{"email": "c1@example.com"}`)}},
		{pages: []string{"signed-in.md"}, model: []gt.Message{refund}},
		{pages: []string{"paying-twice.md", "actions.md"}, model: []gt.Message{refund}},
		{pages: []string{"approvals.md"}, policy: blocks("yaml", manualPage(t, "approvals.md"))[0], model: []gt.Message{gt.Calls("issue_refund", `{"order_id": "A1", "amount": 1200}`)}},
		{pages: []string{"proxy.md", "serve.md", "metrics.md", "learnt-profiles.md"}, model: []gt.Message{gt.Text("Hello! How can I help?")}},
	}
	for _, walk := range walks {
		t.Run(walk.pages[0], func(t *testing.T) {
			r := reader{gateway: gt.Start(t, gt.Model(walk.model...), gt.Files("policy.yaml", cmp.Or(walk.policy, "{}")), gt.With(func(config *proxy.Config) {
				config.Repairs, config.MemoryTTL, config.InjectLessons = 0, 0, true
			}))}
			for _, name := range walk.pages {
				r.follow(t, manualPage(t, name))
			}
		})
	}
}

// reader sends a page's curl commands to a gateway, as someone who follows the manual would.
type reader struct {
	gateway *gt.Gateway
	// id stands for $ID. It is that of the first record in the latest list.
	id string
}

func (r *reader) follow(t *testing.T, page string) {
	files := map[string]string{}
	for _, match := range regexp.MustCompile("`(\\w+\\.json)`.*\n\n```json\n([^`]*)").FindAllStringSubmatch(page, -1) {
		files["@"+match[1]] = match[2]
	}
	exchanges := strings.Split(strings.Join(blocks("console", page), ""), "$ curl ")[1:]
	require.NotEmpty(t, exchanges)
	command := regexp.MustCompile(`^(?:'[^']*'|\\\n|.)*`)
	for _, exchange := range exchanges {
		typed := command.FindString(exchange)
		response := r.curl(t, typed, files)
		require.Less(t, response.Status, http.StatusInternalServerError, "%s\n%s", typed, response.Body)
		r.id = cmp.Or(gjson.Get(response.Body, "data.0.id").Str, r.id)

		lines, body, hasBody := strings.Cut(exchange[len(typed):], "\n{")
		printed := append(strings.Split(response.Body, "\n"), "", fmt.Sprintf("HTTP/1.1 %d %s", response.Status, http.StatusText(response.Status)))
		for name := range response.Header {
			printed = append(printed, name+": "+response.Header.Get(name))
		}
		assert.Subset(t, printed, strings.Split(lines, "\n"), typed)
		if hasBody {
			require.True(t, gjson.Valid("{"+body), body)
			assert.True(t, shortens(gjson.Parse("{"+body), gjson.Parse(response.Body)), "%s\n%s", typed, response.Body)
		}
	}

	var prompts []string
	for _, request := range r.gateway.Received() {
		prompts = append(prompts, gjson.Get(request.Body, "messages.0.content").Str)
	}
	for _, note := range blocks("text", page) {
		assert.Contains(t, strings.Join(prompts, "\n"), strings.TrimSpace(note))
	}
}

func (r *reader) curl(t *testing.T, typed string, files map[string]string) gt.Response {
	flags := pflag.NewFlagSet("curl", pflag.ContinueOnError)
	flags.BoolP("silent", "s", false, "")
	flags.BoolP("include", "i", false, "")
	method, headers, body := flags.StringP("request", "X", "", ""), flags.StringArrayP("header", "H", nil, ""), flags.String("json", "", "")
	words := captures(`('[^']*'|"[^"]*"|[^\s\\]+)`, typed)
	for i, word := range words {
		words[i] = strings.Trim(word, `'"`)
	}
	require.NoError(t, flags.Parse(words), typed)

	var pairs []string
	for _, header := range *headers {
		pairs = append(pairs, strings.SplitN(header, ": ", 2)...)
	}
	usual := http.MethodGet
	if *body != "" {
		usual = http.MethodPost
	}
	target := strings.NewReplacer("localhost:8080", strings.TrimSuffix(r.gateway.URL, "/v1"), "localhost:9464", r.gateway.AdminURL, "$ID", r.id).Replace(flags.Arg(0))
	return gt.Do(t, cmp.Or(*method, usual), target, cmp.Or(files[*body], *body), pairs...)
}

// shortens reports whether shown is got with some fields left out, and with some strings cut off at "…".
func shortens(shown, got gjson.Result) bool {
	if start, cut := strings.CutSuffix(shown.Str, "…"); cut {
		return got.Str != "" && strings.HasPrefix(got.Str, start)
	}
	if shown.Type != gjson.JSON {
		return got.Exists() && shown.Value() == got.Value()
	}
	same := got.Type == gjson.JSON && (!shown.IsArray() || len(shown.Array()) == len(got.Array()))
	shown.ForEach(func(key, value gjson.Result) bool {
		same = same && shortens(value, got.Get(key.String()))
		return same
	})
	return same
}
