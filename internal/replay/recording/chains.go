package recording

import (
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// requestChains numbers the conversations of a log with an entry for each request, such as a
// recording. Those entries say what to check, so they aren't held back, and only hashes are kept.
type requestChains struct {
	count int
	named map[string]int
	// unanswered has each chain under its last request, and unopened under the request before its first.
	unanswered, unopened waiting
}

type waiting map[uint64][]int

func (w waiting) take(hash uint64) (thread int) {
	if threads := w[hash]; len(threads) == 1 {
		thread = threads[0]
		delete(w, hash)
	} else if len(threads) > 1 {
		thread, w[hash] = threads[0], threads[1:]
	}
	return thread
}

func newRequestChains() *requestChains {
	return &requestChains{named: map[string]int{}, unanswered: waiting{}, unopened: waiting{}}
}

// threadOf is 0 for an entry that is a whole conversation. The log may run forwards or backwards.
func (c *requestChains) threadOf(root jsondoc.Value) int {
	check := word(root, "check")
	if check == "" && member(root, "response").Kind() != jsondoc.Object {
		return 0
	}
	if name := word(root, "conversation"); name != "" {
		if c.named[name] == 0 {
			c.count++
			c.named[strings.Clone(name)] = c.count
		}
		return c.named[name]
	}
	var r row
	if r.readInput(firstFilled(member(root, "request"), root), jsondoc.Value{}) != nil {
		return 0
	}
	request := len(r.messages)
	if check == "last" {
		request = lastAnswer(r.messages)
	}
	hashes := prefixes(r.messages)
	own, previous := hashes[request], hashes[lastAnswer(r.messages[:request])]
	earlier, later := c.unanswered.take(previous), c.unopened.take(own)
	thread := max(earlier, later)
	if thread == 0 {
		c.count++
		thread = c.count
	}
	if later == 0 && own != 0 {
		c.unanswered[own] = append(c.unanswered[own], thread)
	}
	if earlier == 0 && previous != 0 {
		c.unopened[previous] = append(c.unopened[previous], thread)
	}
	return thread
}

// lastAnswer is 0 if there is none.
func lastAnswer(messages []turn.Message) int {
	for at, m := range slices.Backward(messages) {
		if m.Role == turn.Assistant {
			return at
		}
	}
	return 0
}
