package text

import (
	"index/suffixarray"
	"slices"
	"strings"
)

// A Corpus is texts that may be searched thousands of times, as for each id of a long list. It reads them
// one by one, the latest first, until that has cost as much as an index would. Its zero value is empty.
type Corpus struct {
	// joined has the texts that are indexed, in lower case, and unindexed has the rest.
	joined    string
	index     *suffixarray.Index
	unindexed []string
	// size counts the bytes of all the texts, and read those that were read since the index was made.
	size, read int
}

// Add takes one more text.
func (c *Corpus) Add(written string) {
	c.unindexed, c.size = append(c.unindexed, written), c.size+len(written)
}

// HasToken is the package's HasToken, for any of the texts.
func (c *Corpus) HasToken(token string) bool {
	return c.search(token, HasToken, func(at int) bool { return standsAlone(c.joined, at, token) })
}

// Contains reports whether any of the texts holds a part that has no letters.
func (c *Corpus) Contains(part string) bool {
	return c.search(part, strings.Contains, func(int) bool { return true })
}

func (c *Corpus) search(sought string, isIn func(written, sought string) bool, counts func(at int) bool) bool {
	const readingsInAnIndex = 64
	if c.read > readingsInAnIndex*c.size {
		all := []string{c.joined}
		for _, written := range c.unindexed {
			all = append(all, slices.Compact([]string{written, Fold(written).Text})...)
		}
		c.joined, c.unindexed, c.read = strings.ToLower(strings.Join(all, "\n")), nil, 0
		c.index = suffixarray.New([]byte(c.joined))
	}
	for _, written := range slices.Backward(c.unindexed) {
		if c.read += len(written); isIn(written, sought) {
			return true
		}
	}
	// Usually the first place counts, and there may be very many.
	return c.index != nil && (slices.ContainsFunc(c.index.Lookup([]byte(sought), 1), counts) || slices.ContainsFunc(c.index.Lookup([]byte(sought), -1), counts))
}
