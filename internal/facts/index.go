package facts

import (
	"slices"

	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// wordIndex narrows a search for an id to the steps or lines that hold its rarest word, so
// that many ids don't each cost a reading of them all. Words share buckets, which bounds its size.
type wordIndex struct {
	searches int
	// all counts from 0, and the first `indexed` of those places are in buckets.
	all     []int32
	indexed int
	buckets map[uint16][]int32
}

// search returns, in order, the places from `from` up to `to` that may hold an id. index must add a place's texts.
func (x *wordIndex) search(normalID string, from, to int, index func(place int)) []int32 {
	// A usual turn seeks too few ids to repay the index.
	const searchesWithout = 8
	for len(x.all) < to {
		x.all = append(x.all, int32(len(x.all)))
	}
	places := x.all
	if x.searches++; x.searches > searchesWithout {
		if x.buckets == nil {
			x.buckets = map[uint16][]int32{}
		}
		for ; x.indexed < to; x.indexed++ {
			index(x.indexed)
		}
		eachBucket(normalID, func(bucket uint16) {
			if holders := x.buckets[bucket]; len(holders) < len(places) {
				places = holders
			}
		})
	}
	first, _ := slices.BinarySearch(places, int32(from))
	end, _ := slices.BinarySearch(places, int32(to))
	return places[first:end]
}

// add notes a text of the place that is being indexed, in each form in which an id is compared with it.
func (x *wordIndex) add(written string) {
	note := func(bucket uint16) {
		if places := x.buckets[bucket]; len(places) == 0 || places[len(places)-1] != int32(x.indexed) {
			x.buckets[bucket] = append(places, int32(x.indexed))
		}
	}
	eachBucket(written, note)
	if folded := text.Fold(written).Text; folded != written {
		eachBucket(folded, note)
	}
	if !text.IsASCII(written) {
		eachBucket(text.NormalID(written), note)
	}
}

// eachBucket hashes each run of ASCII letters and digits, in any case.
func eachBucket(written string, visit func(bucket uint16)) {
	const offset, prime = 2166136261, 16777619 // FNV-1a
	for at := 0; at < len(written); at++ {
		start, hash := at, uint32(offset)
		for ; at < len(written) && text.IsWordByte(written[at]); at++ {
			hash = (hash ^ uint32(written[at]|0x20)) * prime
		}
		if at > start {
			visit(uint16(hash ^ hash>>16))
		}
	}
}

// stepsAbout returns the places, from `from` on, of the answered calls in a history that may be about an id.
func (c *Conversation) stepsAbout(normalID string, from int, history []*Step) []int32 {
	return c.stepWords.search(normalID, from, c.before(history), func(place int) {
		step := c.steps[place]
		c.stepWords.add(step.orderArgument().Text)
		eachText(step.Result(), c.stepWords.add)
		eachText(step.summary, c.stepWords.add)
	})
}

// isGiven reports whether the customer or the operator wrote a message.
func isGiven(m turn.Message) bool { return m.Role == turn.User || m.Role == turn.System }
