package endpoint

const (
	mostRoom = 8192
	// Less room than this, or a step smaller than this, is not worth a request.
	leastRoom = 256
	untried   = -1
)

// room is the tokens allowed beyond the answer's own. Too few cut the answer off. Too many overflow
// a small context, and count against some rate limits, so a model gets them only once it has needed them.
type room struct {
	tokens int
	// The most that proved too few, and the fewest that proved too many.
	tooFew, tooMany int
}

func newRoom(tokens int) room { return room{tokens: tokens, tooFew: untried, tooMany: untried} }

func (r *room) fellShort() bool { return r.tooFew != untried }

// open gives all the room there is, unless the server has objected to that.
func (r *room) open() {
	if r.tooMany == untried {
		r.tokens = mostRoom
	}
}

// grow follows an answer that was cut off, and reports whether there is more to try.
func (r *room) grow() bool {
	r.tooFew = r.tokens
	if r.tooMany != untried {
		return r.bisect()
	}
	r.open()
	return r.tokens > r.tooFew
}

// shrink follows a request that was too large, and reports whether there is less to try.
func (r *room) shrink() bool {
	r.tooMany = r.tokens
	if r.fellShort() {
		return r.bisect()
	}
	r.tokens = worthwhile(r.tokens / 4)
	return r.tokens < r.tooMany
}

func (r *room) bisect() bool {
	step := worthwhile((r.tooMany - r.tooFew) / 2)
	r.tokens = r.tooFew + step
	return step > 0
}

func worthwhile(tokens int) int {
	if tokens < leastRoom {
		return 0
	}
	return tokens
}
