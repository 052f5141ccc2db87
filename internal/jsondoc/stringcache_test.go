package jsondoc_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

func TestAStringCacheChangesNothingThatIsRead(t *testing.T) {
	long, skip := strings.Repeat(`a rule\n`, 300), jsondoc.Skip{Name: "tools", Cache: new(jsondoc.StringCache)}
	for _, text := range []string{
		`["` + long + `","short"]`, `["short","` + long + `","` + long + `"]`, `["` + long + ` and more"]`, `["` + long + `"]`,
		`["` + long + `\""]`, `["` + long + `"]`, `["` + long + `"`, `["` + long + `\x"]`, `{"tools":["` + long + `"],"a":"b"}`,
	} {
		want, wantErr := jsondoc.Skip{Name: "tools"}.Parse([]byte(text))
		got, err := skip.Parse([]byte(text))
		require.Equal(t, wantErr, err)
		contents := func(root jsondoc.Value) (all []string) {
			for child := range root.Children() {
				all = append(all, child.Scalar())
			}
			return all
		}
		assert.Equal(t, contents(want), contents(got))
	}
}
