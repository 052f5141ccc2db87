package wire_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/responses"
)

func TestAnMCPServerIsAGapWhereItsUpstreamWouldNotAsk(t *testing.T) {
	openAI := []string{"api.openai.com", "eu.api.openai.com", "Shop.OpenAI.azure.com"}
	unknown := []string{"localhost", "api.openai.com.example", "myopenai.azure.com", "api.minimax.ai"}
	xAI := []string{"api.x.ai"}
	all := slices.Concat(openAI, unknown, xAI)
	for tools, refusing := range map[string][]string{
		`{"type":"mcp"}`: slices.Concat(unknown, xAI),
		`{"type":"mcp","require_approval":"always"}`:                                            xAI,
		`{"type":"mcp","require_approval":"never"}`:                                             all,
		`{"type":"mcp"},{"type":"mcp","require_approval":"always"},{"type":"code_interpreter"}`: all,
	} {
		request, err := responses.New().ReadRequest([]byte(`{"tools":[` + tools + `]}`))
		require.NoError(t, err)
		for _, host := range all {
			open := slices.ContainsFunc(request.Summary().Gaps, func(gap wire.Gap) bool { return gap.OpenAt(host) })
			assert.Equal(t, slices.Contains(refusing, host), open, "%s at %s", tools, host)
		}
	}
}
