package proxy_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

const (
	providersKey = "the-providers-key"
	supportsKey  = "supports-own-key"
	billingsKey  = "billings-own-key"
)

var holdingTheKey = gt.With(func(config *proxy.Config) {
	config.UpstreamKey, config.AgentKeys = providersKey, map[string]string{supportsKey: "support", billingsKey: "billing"}
})

func TestTheProvidersKeyTakesThePlaceOfAnAgents(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, nil, holdingTheKey)
	for header, scheme := range map[string]string{"Authorization": "Bearer ", "X-Api-Key": "", "Api-Key": ""} {
		g.SetModel(gt.Model(gt.Text("Hello.")))
		response := g.Chat(gt.Body(greeting), header, scheme+supportsKey)
		require.Equal(t, http.StatusOK, response.Status, response.Body)
		assert.Equal(t, []string{scheme + providersKey}, g.Received()[0].Header[header])
		assert.NotContains(t, fmt.Sprint(g.Received()), supportsKey)
		assert.NotContains(t, fmt.Sprint(response), providersKey)
	}
	assert.NotContains(t, g.Log(), providersKey)
	assert.NotContains(t, g.Log(), supportsKey)
}

func TestOnlyTheHeldKeyGoesUpstreamBesideOtherKeys(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(gt.Text("Hello.")), holdingTheKey)
	g.Chat(gt.Body(greeting), "Authorization", "Bearer "+supportsKey, "Authorization", "Bearer stray", "X-Api-Key", billingsKey, "Api-Key", "stray")
	require.Len(t, g.Received(), 1)
	assert.NotRegexp(t, "stray|own-key", fmt.Sprint(g.Received()))
}

func TestTheUpstreamJudgeUsesTheHeldKey(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(gt.Text("Hello.")), holdingTheKey, gt.With(func(config *proxy.Config) {
		config.Judge.Mode = "upstream"
	}))
	g.Chat(gt.Body(greeting), "Authorization", "Bearer "+supportsKey)
	require.Greater(t, len(g.Received()), 1)
	for _, request := range g.Received() {
		assert.Equal(t, "Bearer "+providersKey, request.Header.Get("Authorization"))
	}
}

func TestNoRouteIsOpenWithoutAnAgentsKey(t *testing.T) {
	t.Parallel()
	for _, shadow := range []bool{false, true} {
		g := gt.Start(t, gt.Model(gt.Text("Hello.")), holdingTheKey, gt.With(func(config *proxy.Config) { config.Shadow = shadow }))
		for path, method := range map[string]string{"/v1/chat/completions": "POST", "/v1/embeddings": "POST", "/v1/models": "GET", "/backstop/lessons": "GET"} {
			for _, key := range []string{"", "Bearer", "Bearer wrong", "Bearer " + providersKey} {
				response := gt.Do(t, method, g.URL+path, "", "Authorization", key)
				assert.Equal(t, http.StatusUnauthorized, response.Status, "%s with %q", path, key)
				assert.Contains(t, response.Body, "invalid_api_key")
			}
		}
		assert.Empty(t, g.Received())
	}
}

func TestAKeyFixesTheAgentsNameAndLessons(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(refund), holdingTheKey)
	g.Chat(gt.Body(unverified), "X-Api-Key", supportsKey)
	require.NotEmpty(t, g.Penalties())
	assert.Equal(t, "support", g.Penalties()[0].Agent)

	lessons := func(prefix string, headers ...string) gt.Response {
		return gt.Do(t, http.MethodGet, g.URL+prefix+"/backstop/lessons?agent=support", "", headers...)
	}
	assert.Contains(t, lessons("", "X-Api-Key", supportsKey).Body, "refund_unverified")
	assert.Contains(t, lessons("/agents/support", "X-Api-Key", supportsKey).Body, "refund_unverified")
	assert.NotContains(t, lessons("", "X-Api-Key", billingsKey).Body, "refund_unverified")
	assert.Equal(t, http.StatusForbidden, lessons("/agents/support", "X-Api-Key", billingsKey).Status)
	assert.Equal(t, http.StatusForbidden, lessons("", "X-Api-Key", billingsKey, "X-Backstop-Agent", "support").Status)
}
