package guard

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/judge"
)

// The policy may not import the judge, so each has its own list.
func TestEveryBundledKindHasAQuestionASettingAndATreatment(t *testing.T) {
	var asked []string
	for _, kind := range judge.Bundled() {
		asked = append(asked, kind.Name)
	}
	assert.ElementsMatch(t, asked, settings.BundledKinds)
	assert.ElementsMatch(t, asked, slices.Collect(maps.Keys(bundledKinds)))
}
