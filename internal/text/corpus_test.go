package text

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACorpusAnswersTheSameOnceItIsIndexed(t *testing.T) {
	var c Corpus
	c.Add("Orders A100, a1000 and Ｂ７, for x.y@shop.example")
	for range 200 {
		for token, want := range map[string]bool{"a100": true, "a10": false, "b7": true, "y@shop.example": false, "x.y@shop.example": true, "": false} {
			assert.Equal(t, want, c.HasToken(token), token)
		}
	}
	assert.NotNil(t, c.index)
	c.Add("a10")
	assert.True(t, c.HasToken("a10") && c.Contains("100") && !c.Contains("101"))
}
