package proxy

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/chat"
	"github.com/backstop-gateway/backstop/internal/wire/messages"
	"github.com/backstop-gateway/backstop/internal/wire/responses"
)

// endpoint is something that the agent port serves. Anything else is refused,
// since a route that isn't known may generate output that nothing checks.
type endpoint struct {
	method string
	// api formats the endpoint's errors, and reads its completions if it has any.
	api   *wire.API
	serve func(*exchange) error
	// gap is why the endpoint is served only if the operator allows it.
	gap wire.Gap
}

// route is a request's parsed path.
type route struct {
	*endpoint
	// agent is set by a base URL of the form /agents/NAME/v1.
	agent string
	// azure is a prefix such as /openai/deployments/NAME, if the path had one.
	azure string
	// path is the endpoint's own, such as /chat/completions.
	path string
}

const anyMethod = ""

type router struct {
	endpoints map[string]*endpoint
	// families are endpoints with ids in their paths.
	families []family
	// unknown is the endpoint of a request whose path hasn't been matched.
	unknown *endpoint
}

type family struct {
	paths *regexp.Regexp
	*endpoint
}

func newRouter() *router {
	completions, items, anthropic := chat.New(), responses.New(), messages.New()
	checked := func(method string, api *wire.API) *endpoint {
		return &endpoint{method: method, api: api, serve: (*exchange).complete}
	}
	harmless := func(method string, api *wire.API) *endpoint {
		return &endpoint{method: method, api: api, serve: (*exchange).passThrough}
	}
	unchecked := func(paths string, api *wire.API, feature wire.Feature, why string) family {
		return family{
			regexp.MustCompile(`^` + paths + `(/\w[\w.-]*){0,3}$`),
			&endpoint{method: anyMethod, api: api, serve: (*exchange).passUnchecked, gap: wire.Gap{Feature: feature, Why: why}},
		}
	}
	const batchesWhy = "the gateway can't check the output of a batch"
	return &router{
		unknown: &endpoint{api: completions},
		endpoints: map[string]*endpoint{
			"/chat/completions":       checked(http.MethodPost, completions),
			"/responses":              checked(http.MethodPost, items),
			"/messages":               checked(http.MethodPost, anthropic),
			"/backstop/lessons":       {method: http.MethodGet, api: completions, serve: (*exchange).listLessons},
			"/backstop/check":         {method: http.MethodPost, api: completions, serve: (*exchange).check},
			"/embeddings":             harmless(http.MethodPost, completions),
			"/moderations":            harmless(http.MethodPost, completions),
			"/responses/input_tokens": harmless(http.MethodPost, items),
			"/messages/count_tokens":  harmless(http.MethodPost, anthropic),
		},
		families: []family{
			{regexp.MustCompile(`^/models(/\w[\w.:@-]*){0,3}$`), harmless(http.MethodGet, completions)},
			unchecked(`/responses/\w*[\d_-][\w-]*`, items, wire.Background, "the gateway can't check a stored response"),
			unchecked(`/conversations`, items, wire.Conversations, "the gateway can't check a stored conversation, which keeps blocked output"),
			unchecked(`/(batches|files)`, completions, wire.Batches, batchesWhy),
			unchecked(`/messages/batches`, anthropic, wire.Batches, batchesWhy),
		},
	}
}

var azurePrefix = regexp.MustCompile(`^/openai(/v1|/deployments/\w[\w.-]*)?`)

// find takes a path that fasthttp has decoded and cleaned. Only what matches
// here goes upstream, so no spelling of a path can reach another route.
func (r *router) find(path string) (route, error) {
	found := route{endpoint: r.unknown, path: strings.TrimSuffix(path, "/")}
	if named, ok := strings.CutPrefix(found.path, "/agents/"); ok {
		if name, rest, ok := strings.Cut(named, "/"); ok {
			found.agent, found.path = name, "/"+rest
		}
	}
	// Anthropic's SDKs add a /v1 of their own, which a base URL may double.
	found.path = strings.TrimPrefix(strings.TrimPrefix(found.path, "/v1"), "/v1")
	if strings.HasPrefix(found.path, "/openai/") {
		found.azure = azurePrefix.FindString(found.path)
		found.path = found.path[len(found.azure):]
	}

	known := r.endpoints[found.path]
	for _, family := range r.families {
		if known == nil && family.paths.MatchString(found.path) {
			known = family.endpoint
		}
	}
	if known == nil {
		return found, failure(http.StatusNotFound, "route_not_guarded",
			"%.200s is refused, because the gateway can't check what it returns; docs/proxy.md lists the routes that it serves", path)
	}
	found.endpoint = known
	return found, nil
}
