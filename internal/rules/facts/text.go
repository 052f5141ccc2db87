package facts

import (
	"hash/maphash"
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/backstop-gateway/backstop/internal/text"
)

// folded returns the reply's text in the form in which it is checked.
func (s *Scope) folded() text.Folded {
	if s.reply.Written != s.Output.Text {
		s.reply = text.Fold(s.Output.Text)
	}
	return s.reply
}

// leakedWords is how long a quotation of the system prompt must be to count.
const leakedWords = 50

var wordSeed = maphash.MakeSeed()

// PromptQuote returns the first passage of the reply that repeats 50 or more
// consecutive words of the system prompt, or "". Case and punctuation don't count.
func (s *Scope) PromptQuote() string {
	var quote text.Span
	for hash, span := range windows(s.folded().Text) {
		if s.prompt == nil {
			s.prompt = s.reader.promptWindows(s.turn.SystemPrompt())
		}
		if _, quoted := slices.BinarySearch(s.prompt, hash); quoted && quote.End == 0 {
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
	return s.folded().Source(quote).In(s.Output.Text)
}

// promptWindows returns sorted hashes, and never nil.
func (r *Reader) promptWindows(prompt string) []uint64 {
	const longestKept = 256 << 10
	key := maphash.String(wordSeed, prompt)
	known, ok := r.prompts.Get(key)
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
		r.prompts.Add(key, known)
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
		case r < 0x80 && isWordByte(byte(r)):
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
