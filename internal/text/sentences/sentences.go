// Package sentences finds where a growing text can be cut for early release.
package sentences

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/backstop-gateway/backstop/internal/text"
)

// Scanner reads each character once, however the text arrives.
type Scanner struct {
	// End is the length of the whole sentences so far, with the space after them.
	End int

	read int
	// stopped is set after a full stop, and ended once it is known to end a sentence.
	stopped, ended bool
	// afterDigit is set while only punctuation has followed a digit. A card
	// number may go on across such a gap, so the cut waits for what comes next.
	afterDigit bool
	// inMarkup is set inside an HTML tag or entity in such a gap.
	inMarkup bool
}

// Scan takes the whole text so far, and reports whether End has moved.
func (s *Scanner) Scan(sofar string) bool {
	before := s.End
	for s.read < len(sofar) && utf8.FullRuneInString(sofar[s.read:]) {
		r, size := utf8.DecodeRuneInString(sofar[s.read:])
		s.step(r, size)
		s.read += size
	}
	return s.End > before
}

func (s *Scanner) step(r rune, size int) {
	switch {
	case text.Invisible(r):
		return
	case s.inMarkup && r != '\n', s.afterDigit && (r == '<' || r == '&'):
		s.inMarkup = r != '>' && r != ';'
		return
	case r == '\n', strings.ContainsRune("。！？।", r), s.stopped && unicode.IsSpace(r):
		s.stopped, s.ended, s.inMarkup = false, true, false
	case strings.ContainsRune(".!?…؟", r):
		s.stopped = true
	case unicode.IsLetter(r) || unicode.IsDigit(r):
		if s.ended && s.afterDigit && !unicode.IsDigit(r) {
			s.End = s.read
		}
		s.stopped, s.ended, s.afterDigit = false, false, unicode.IsDigit(r)
		return
	default:
		return
	}
	if s.ended && !s.afterDigit {
		s.End = s.read + size
	}
}
