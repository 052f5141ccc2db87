package facts

import (
	"hash/maphash"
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
	reply := splitWords(s.folded().Text)
	if len(reply) < leakedWords {
		return ""
	}
	prompt, replyWindows := s.reader.promptWindows(s.turn.SystemPrompt()), windows(reply)
	first := slices.IndexFunc(replyWindows, func(window uint64) bool { return prompt[window] })
	if first < 0 {
		return ""
	}
	last := first
	for last+1 < len(replyWindows) && prompt[replyWindows[last+1]] {
		last++
	}
	return s.folded().Source(text.Span{Start: reply[first].start, End: reply[last+leakedWords-1].end}).In(s.Output.Text)
}

func (r *Reader) promptWindows(prompt string) map[uint64]bool {
	const longestKept = 256 << 10
	key := maphash.String(wordSeed, prompt)
	known, ok := r.prompts.Get(key)
	if ok {
		return known
	}
	known = map[uint64]bool{}
	for _, window := range windows(splitWords(text.Fold(prompt).Text)) {
		known[window] = true
	}
	if len(prompt) <= longestKept {
		r.prompts.Add(key, known)
	}
	return known
}

type word struct {
	hash       uint64
	start, end int
}

// splitWords takes each Chinese or Japanese character as a word.
func splitWords(text string) []word {
	words := make([]word, 0, len(text)/6)
	start := 0
	cut := func(end, next int) {
		if end > start {
			words = append(words, word{maphash.String(wordSeed, strings.ToLower(text[start:end])), start, end})
		}
		start = next
	}
	for at, r := range text {
		switch {
		case r < 0x80 && isWordByte(byte(r)):
		case r < 0x80:
			cut(at, at+1)
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
			cut(at, at)
			cut(at+len(string(r)), at+len(string(r)))
		case !unicode.In(r, unicode.L, unicode.M, unicode.N):
			cut(at, min(len(text), at+len(string(r))))
		}
	}
	cut(len(text), len(text))
	return words
}

// windows returns a rolling hash of every run of leakedWords words.
func windows(words []word) []uint64 {
	const base = 0x9e3779b97f4a7c15
	var hashes []uint64
	var hash, oldest uint64 = 0, 1
	for i, w := range words {
		hash = hash*base + w.hash
		if i < leakedWords {
			oldest *= base
		} else {
			hash -= words[i-leakedWords].hash * oldest
		}
		if i >= leakedWords-1 {
			hashes = append(hashes, hash)
		}
	}
	return hashes
}
