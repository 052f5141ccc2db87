//go:build integration

package clients_test

import (
	"encoding/json"
	"net/http"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

func TestEveryKindOfOutputInTheSDKsIsPlaced(t *testing.T) {
	listed, err := exec.CommandContext(t.Context(), "python3", "kinds.py").Output()
	require.NoError(t, err)
	var routes map[string][]string
	require.NoError(t, json.Unmarshal(listed, &routes))
	require.Len(t, routes, 2)

	g := gt.Start(t, nil, gt.With(func(c *proxy.Config) { c.AllowUnchecked = []string{"hosted_tools"} }))
	for path, kinds := range routes {
		require.NotEmpty(t, kinds, path)
		for _, kind := range kinds {
			items := `[{"type":"` + kind + `"}]`
			g.SetModel(gt.Raw(200, "application/json", `{"output":`+items+`,"content":`+items+`}`))
			response := gt.Do(t, http.MethodPost, g.URL+path, `{"messages":[],"input":[]}`)
			assert.Equal(t, http.StatusOK, response.Status, "%s: %s", kind, response.Body)
		}
	}
}
