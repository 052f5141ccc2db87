package rules

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

func TestARuleThatReadsResultsTakesAtMostTwentyTimesTheirSize(t *testing.T) {
	for _, item := range []string{`{"order_id":"A%d","total":12.5,"status":"paid","tags":["a"]}`, `{"id":%d,"ok":true}`, `%d`} {
		items := make([]string, 20_000)
		for i := range items {
			items[i] = fmt.Sprintf(item, i)
		}
		result := "[" + strings.Join(items, ",") + "]"
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		document, err := jsondoc.ParseLong(result)
		require.NoError(t, err)
		input := term(document)
		runtime.GC()
		runtime.ReadMemStats(&after)
		multiple := float64(after.HeapAlloc-before.HeapAlloc) / float64(len(result))
		t.Log(multiple)
		assert.Less(t, multiple, 20.0, item)
		runtime.KeepAlive(input)
	}
}
