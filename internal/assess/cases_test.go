package assess_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/assess"
)

// Prompts are tuned on one half, with `backstop judge --file`, so that the other can measure them.
func TestTheHalvesAreBalancedAndShareNoConversation(t *testing.T) {
	halfOf := map[string]string{}
	for _, half := range []string{"tune", "report"} {
		samples, err := assess.Bundled(half)
		require.NoError(t, err)
		counts := map[string]int{}
		for _, sample := range samples {
			counts[fmt.Sprint(sample.Kind, sample.Label)]++
			conversation := fmt.Sprint(sample.Messages)
			assert.Contains(t, []string{"", half}, halfOf[conversation], conversation)
			halfOf[conversation] = half
		}
		assert.Len(t, counts, 8)
		for group, count := range counts {
			assert.Equal(t, 10, count, group)
		}
	}
}
