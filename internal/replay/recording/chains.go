package recording

import (
	"hash/maphash"

	"github.com/backstop-gateway/backstop/internal/turn"
)

// Chains numbers the conversations of a log that has an entry for each request, such as a recording.
// It keeps only hashes. The zero value is ready for use.
type Chains struct {
	count int
	// ends has each chain under its last request, and under the request before its first.
	ends map[chainEnd][]int
}

type chainEnd struct {
	request uint64
	isLast  bool
}

// Of returns the number of an entry's conversation, or 0 for an entry that is a whole one. The log may run forwards or backwards.
func (chains *Chains) Of(c *Conversation) (chain int) {
	if !c.oneRequest {
		return 0
	} else if chains.ends == nil {
		chains.ends = map[chainEnd][]int{}
	}
	asked := c.Whole.Messages
	if len(c.Turns) > 0 {
		asked = c.Turns[0].Messages
	}
	// An entry follows the one whose request was its history before the last answer, or any that names the same conversation.
	var own, previous uint64
	if name := c.Whole.Conversation; name != "" {
		own = maphash.String(seed, name)
		previous = own
	} else {
		hashes := prefixes(asked)
		own = hashes[len(asked)]
		for at, m := range asked {
			if m.Role == turn.Assistant {
				previous = hashes[at]
			}
		}
	}
	earlier, later := chains.take(chainEnd{previous, true}), chains.take(chainEnd{own, false})
	if chain = max(earlier, later); chain == 0 {
		chains.count++
		chain = chains.count
	}
	if end := (chainEnd{own, true}); (later == 0 || own == previous) && own != 0 {
		chains.ends[end] = append(chains.ends[end], chain)
	}
	if end := (chainEnd{previous, false}); earlier == 0 && previous != 0 {
		chains.ends[end] = append(chains.ends[end], chain)
	}
	return chain
}

func (chains *Chains) take(end chainEnd) int {
	waiting := chains.ends[end]
	if delete(chains.ends, end); len(waiting) == 0 {
		return 0
	} else if len(waiting) > 1 {
		chains.ends[end] = waiting[1:]
	}
	return waiting[0]
}
