//go:build integration

package clients_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

// outputCase is an agent whose answer is structured. With needsMore, that takes a setting for the safe reply.
type outputCase struct {
	tool, replyAs string
	needsMore     bool
}

func TestPydanticAIsOutputTool(t *testing.T) {
	endNormally(t, "pydantic_ai", []string{"chat", "responses", "messages"},
		outputCase{tool: "final_result"},
		outputCase{"final_result", "{tool: final_result, arguments: {text: $reply, done: false}}", true})
}

func TestLangChainsToolStrategy(t *testing.T) {
	endNormally(t, "langchain", []string{"chat", "responses", "messages"},
		outputCase{tool: "Answer"},
		outputCase{"Resolution", "{tool: Resolution, arguments: {text: $reply, done: false}}", true})
}

func TestOpenAIAgentsOutputType(t *testing.T) {
	endNormally(t, "openai_agents", []string{"chat", "responses"}, outputCase{replyAs: "{json: {text: $reply}}"})
}

// endNormally requires that a blocked run gives the customer the safe reply, and that the next run works.
func endNormally(t *testing.T, framework string, apis []string, cases ...outputCase) {
	t.Parallel()
	client := startDriver(t, "python3", "output_agents.py", framework)
	for _, c := range cases {
		model := newStandIn()
		model.outputTool = c.tool
		g := gt.Start(t, model, gt.Files("policy.yaml", "reply: "+safeReply+"\nreply_as: "+c.replyAs))
		for _, api := range apis {
			for _, stream := range []bool{false, true} {
				t.Run(fmt.Sprint(c.tool, c.replyAs != "", api, stream), func(t *testing.T) {
					turns := client.converse(t, g.URL, way{API: api, Stream: stream, Structured: c.needsMore}, askCard, "Thanks.")
					assert.Equal(t, []string{safeReply, unscripted}, []string{turns[0].Text, turns[1].Text})
				})
			}
		}
		assert.Len(t, g.Penalties(), 2*len(apis))
	}
}
