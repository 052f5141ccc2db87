// The race detector changes what work costs, in time and in memory.

//go:build !race

package jsondoc_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

func TestTheIndexIsAFewTimesItsText(t *testing.T) {
	for piece, most := range map[string]float64{"0,": 2.5, "{},": 3.2, `{"a":0},`: 2.5, strings.Repeat("[", 190) + strings.Repeat("]", 190) + ",": 4.7} {
		text := "[" + strings.Repeat(piece, (8<<20)/len(piece)) + "0]"
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		value, err := jsondoc.ParseLong(text)
		runtime.ReadMemStats(&after)
		require.NoError(t, err)
		assert.Equal(t, (8<<20)/len(piece)+1, value.Len())
		assert.Less(t, float64(after.TotalAlloc-before.TotalAlloc), most*float64(len(text))+4<<20, "%.10s", piece)
	}
}
