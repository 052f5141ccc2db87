package proxy_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

func TestTinyMessagesCountForWhatTheyTake(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.Model(gt.Text("Hi")), gt.With(func(c *proxy.Config) { c.MaxInFlight = 1 << 20 }))
	tiny := `{"messages":[` + strings.Repeat(`{"role":"user"},`, 20_000) + `{"role":"user"}]}`
	requireError(t, g.Chat(tiny), http.StatusServiceUnavailable, "--max-in-flight")
	requireError(t, g.Chat(zipped(t, tiny), "Content-Encoding", "gzip"), http.StatusServiceUnavailable, "--max-in-flight")
	assert.Equal(t, "allow", g.Chat(gt.Body(gt.Used("list_rows", `{}`, "["+strings.Repeat("{},", 100_000)+"{}]"))).Decision())
}

func TestMoreThan256CallsAreBlockedUnderTheirOwnName(t *testing.T) {
	t.Parallel()
	lookups := func(n int) gt.Message {
		return gt.Calls(slices.Repeat([]string{"get_order", `{"order_id":"A1"}`}, n)...)
	}
	assert.Equal(t, "allow", gt.Start(t, gt.Model(lookups(256))).Chat(gt.Body(verified)).Decision())
	response := gt.Start(t, gt.Model(lookups(257))).Chat(gt.Body(verified))
	assert.Equal(t, "block", response.Decision())
	assert.Equal(t, "too_many_calls", response.Header.Get("X-Backstop-Rules"))
}
