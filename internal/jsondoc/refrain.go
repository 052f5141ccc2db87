package jsondoc

import (
	"strings"
	"sync/atomic"
)

// A Refrain remembers the first long string of the texts that are parsed with it, such as an agent's
// system prompt. While that stays the same, it is neither checked nor decoded again. It is safe for concurrent use.
type Refrain struct{ latest atomic.Pointer[decoded] }

type decoded struct{ quoted, content string }

const shortestRefrain, longestRefrain = 1 << 10, 128 << 10

// stringAt reads a string that is a value.
func (s *scanner) stringAt(at int) int {
	refrain := s.unindexed.Refrain
	if refrain == nil || s.content != "" {
		return s.quoted(at)
	}
	known := refrain.latest.Load()
	if known == nil || !strings.HasPrefix(shared(s.text[at:]), known.quoted) {
		end := s.quoted(at)
		if end-at < shortestRefrain || end-at > longestRefrain {
			return end
		}
		quoted := string(s.text[at:end])
		known = &decoded{quoted, unquote(sharedBytes(quoted))}
		refrain.latest.Store(known)
	}
	s.content, s.contentStart = known.content, int32(at)
	return at + len(known.quoted)
}
