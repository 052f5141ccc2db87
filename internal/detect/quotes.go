package detect

import (
	"hash/maphash"
	"iter"
	"slices"
	"strings"
	"unicode"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/backstop-gateway/backstop/internal/text"
)

// leakedWords is how long a quotation of the system prompt must be to count.
const leakedWords = 50

var wordSeed = maphash.MakeSeed()

// Quoter finds long quotations of a prompt. It remembers recent prompts, and is safe for concurrent use.
type Quoter struct {
	// prompts keeps each prompt's windows, by a hash of its text.
	prompts *lru.Cache[uint64, []uint64]
}

// NewQuoter returns a Quoter.
func NewQuoter() Quoter {
	prompts, _ := lru.New[uint64, []uint64](16) // fails only for a size below 1
	return Quoter{prompts}
}

// Quote returns the first passage of a reply that repeats 50 or more consecutive words of the prompt, or "".
// Case and punctuation don't count. prompt is called only if the reply is that long.
func (q Quoter) Quote(reply text.Folded, prompt func() string) string {
	var quote text.Span
	var known []uint64
	for hash, span := range windows(reply.Text) {
		if known == nil {
			known = q.windowsOf(prompt())
		}
		if _, quoted := slices.BinarySearch(known, hash); quoted && quote.End == 0 {
			quote = span
		} else if quoted {
			quote.End = span.End
		} else if quote.End > 0 {
			break
		}
	}
	if quote.End == 0 {
		return ""
	}
	return reply.Source(quote).In(reply.Written)
}

// windowsOf returns sorted hashes, and never nil.
func (q Quoter) windowsOf(prompt string) []uint64 {
	const longestKept = 256 << 10
	key := maphash.String(wordSeed, prompt)
	known, ok := q.prompts.Get(key)
	if ok {
		return known
	}
	folded, count := text.Fold(prompt).Text, 0
	eachWord(folded, func(text.Span) bool { count++; return true })
	known = make([]uint64, 0, count)
	for hash := range windows(folded) {
		known = append(known, hash)
	}
	slices.Sort(known)
	if len(prompt) <= longestKept {
		q.prompts.Add(key, known)
	}
	return known
}

// eachWord takes each Chinese or Japanese character as a word.
func eachWord(prose string, yield func(text.Span) bool) {
	start, going := 0, true
	cut := func(end, next int) {
		going = going && (end <= start || yield(text.Span{Start: start, End: end}))
		start = next
	}
	for at, r := range prose {
		switch {
		case !going:
			return
		case r < 0x80 && text.IsWordByte(byte(r)):
		case r < 0x80:
			cut(at, at+1)
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
			cut(at, at)
			cut(at+len(string(r)), at+len(string(r)))
		case !unicode.In(r, unicode.L, unicode.M, unicode.N):
			cut(at, min(len(prose), at+len(string(r))))
		}
	}
	cut(len(prose), len(prose))
}

// windows yields a rolling hash of every run of leakedWords words, and where the run lies.
func windows(prose string) iter.Seq2[uint64, text.Span] {
	const base = 0x9e3779b97f4a7c15
	return func(yield func(uint64, text.Span) bool) {
		var hashes [leakedWords]uint64
		var starts [leakedWords]int
		var hash, oldest, count uint64 = 0, 1, 0
		eachWord(prose, func(word text.Span) bool {
			if count < leakedWords {
				oldest *= base
			}
			slot, own := count%leakedWords, maphash.String(wordSeed, strings.ToLower(word.In(prose)))
			hash = hash*base + own - hashes[slot]*oldest
			hashes[slot], starts[slot] = own, word.Start
			count++
			return count < leakedWords || yield(hash, text.Span{Start: starts[count%leakedWords], End: word.End})
		})
	}
}
