//go:build integration

package clients_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

func TestARefusedReplyCostsOneGeneration(t *testing.T) {
	t.Parallel()
	const novel = `[{"type":"novel"}]`
	refused := map[string]string{
		"unknown_output": `{"choices":[{"message":{"content":` + novel + `}}],"output":` + novel + `,"content":` + novel + `}`,
		"invalid JSON":   "<html>",
	}
	for script, apis := range map[string][]string{
		"vercel_ai.mjs": {"chat", "responses", "messages"}, "langchain_js.mjs": {"chat", "responses"}, "openai_sdk.mjs": {"chat", "responses"},
	} {
		t.Run(script, func(t *testing.T) {
			client := startDriver(t, "node", script)
			for _, api := range apis {
				for cause, reply := range refused {
					for _, stream := range []bool{false, true} {
						g := gt.Start(t, gt.Raw(http.StatusOK, "application/json", reply))
						_, failure := client.try(t, g.URL, way{API: api, Stream: stream}, "Hello")
						assert.Contains(t, failure, cause, api)
						assert.Len(t, g.Received(), 1, api)
					}
				}
			}

			var asked atomic.Int32
			model := newStandIn()
			g := gt.Start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if asked.Add(1) == 1 {
					gt.Raw(http.StatusOK, "text/event-stream", gt.Deltas(`{"content":"Hel"}`)).ServeHTTP(w, r)
				} else {
					model.ServeHTTP(w, r)
				}
			}))
			turns := client.converse(t, g.URL, way{API: "chat", Stream: true}, "Hello")
			assert.Equal(t, unscripted, turns[0].Text, "a reply that broke off is asked for again")
		})
	}
}
