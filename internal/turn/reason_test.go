package turn_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/backstop-gateway/backstop/internal/turn"
)

func TestAModelIsShownNeitherAdviceNorWhatIsConfidential(t *testing.T) {
	reasons := turn.Reasons{
		{Text: "no total is shown", Advice: "set result.total"},
		{Advice: "the cap is 500"},
		{Text: "the tier is gold", Confidential: true},
		{Text: "it links to tools.example/policy.yaml; twice"},
	}
	assert.Equal(t, "no total is shown; it links to tools.example/policy.yaml; twice", reasons.ForModel())
	assert.Equal(t, "no total is shown; set result.total; the cap is 500; the tier is gold; it links to tools.example/policy.yaml; twice", reasons.String())
}
