package jsondoc

import (
	"strings"
	"sync/atomic"
)

// A StringCache keeps one long string, decoded: the first in the latest text that was parsed with it.
// That is usually an agent's system prompt, which comes again in every request and then needn't be
// checked or decoded again. It is safe for concurrent use.
type StringCache struct{ latest atomic.Pointer[decoded] }

type decoded struct{ quoted, content string }

const shortestCached, longestCached = 1 << 10, 128 << 10

// stringAt reads a string that is a value.
func (s *scanner) stringAt(at int) int {
	cache := s.unindexed.Cache
	if cache == nil || s.content != "" {
		return s.quoted(at)
	}
	known := cache.latest.Load()
	if known == nil || !strings.HasPrefix(shared(s.text[at:]), known.quoted) {
		end := s.quoted(at)
		if end-at < shortestCached || end-at > longestCached {
			return end
		}
		quoted := string(s.text[at:end])
		known = &decoded{quoted, unquote(sharedBytes(quoted))}
		cache.latest.Store(known)
	}
	s.content, s.contentStart = known.content, int32(at)
	return at + len(known.quoted)
}
