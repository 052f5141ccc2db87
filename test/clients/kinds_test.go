//go:build integration

package clients_test

import (
	"cmp"
	"encoding/json"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

// The gateway refuses a tool that it doesn't know and passes over such an input, so only a list can show that these were placed on purpose.
var (
	actsUpstream = regexp.MustCompile(`^(mcp|mcp_toolset|code_interpreter|image_generation|programmatic_tool_calling|code_execution_\d+|advisor_\d+)$`)
	onlyInInput  = []string{"item_reference", "compaction_trigger", "image", "document", "search_result", "tool_result", "tool_addition", "tool_removal"}
)

func TestEveryKindInTheSDKsIsPlaced(t *testing.T) {
	t.Parallel()
	listed, err := exec.CommandContext(t.Context(), "python3", "kinds.py").Output()
	require.NoError(t, err)
	var unions map[string][]string
	require.NoError(t, json.Unmarshal(listed, &unions))

	g := gt.Start(t, nil, gt.With(func(c *proxy.Config) { c.AllowUnchecked = []string{"hosted_tools"} }))
	for union, kinds := range unions {
		require.NotEmpty(t, kinds, union)
		api, place, _ := strings.Cut(union, " ")
		// The made-up kind shows that the test can tell.
		for _, kind := range append(kinds, "novel") {
			request, model := holding(api, place, kind)
			g.SetModel(model)
			response := gt.Do(t, http.MethodPost, g.URL+"/v1/"+api, request)
			placed := !strings.Contains(response.Body, "unknown kind")
			switch place {
			case "tool":
				placed = actsUpstream.MatchString(kind) == (response.Header.Get("X-Backstop-Unchecked") == "hosted_tools")
			case "input":
				placed = slices.Contains(unions[api+" output"], kind) || slices.Contains(onlyInInput, kind)
			}
			assert.Equal(t, kind != "novel", placed, "%s %s: %s", union, kind, response.Body)
			if placed {
				assert.Equal(t, http.StatusOK, response.Status, "%s %s: %s", union, kind, response.Body)
			}
		}
	}
}

// holding returns a request and a scripted answer, one of which has the kind in the given place.
func holding(api, place, kind string) (request string, model http.Handler) {
	in := map[string][]object{"input": {}, "tool": {}, "output": {}, place: {{"type": kind, "role": "user"}}}
	request = gt.JSON(object{"input": in["input"], "messages": []object{{"role": "user", "content": in["input"]}}, "tools": in["tool"]})
	var events string
	switch api + " " + place {
	case "responses event":
		events = event("response.audio.transcript.delta", object{"delta": "Hi"}) +
			event(kind, object{"item": object{"type": "message"}, "part": object{"type": "output_text"}}) + event("response.completed", object{})
	case "messages event":
		events = event(kind, object{"content_block": object{"type": "text"}, "delta": object{"type": "text_delta"}}) + event("message_stop", object{})
		if kind == "content_block_delta" {
			events = event("content_block_start", object{"content_block": object{"type": "text"}}) + events
		}
	case "messages delta":
		block := map[string]string{"input_json_delta": "tool_use", "thinking_delta": "thinking", "signature_delta": "thinking", "compaction_delta": "compaction"}[kind]
		events = event("content_block_start", object{"content_block": object{"type": cmp.Or(block, "text")}}) +
			event("content_block_delta", object{"delta": object{"type": kind}}) + event("message_stop", object{})
	default:
		return request, gt.Raw(200, "application/json", gt.JSON(object{"output": in["output"], "content": in["output"]}))
	}
	return request, gt.Raw(200, "text/event-stream", events)
}
