package jsondoc

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"
)

// scanner builds a text's index. It is written by hand because every byte of
// every request passes through it, and jsontext's decoder takes three times as
// long. A fuzz test holds it to accepting exactly what that decoder accepts.
//
// Each method starts at an offset, and returns the one past what it read, or invalid.
type scanner struct {
	document
	unindexed Skip
	// room is how many more values the text may have.
	room int
	// limit is set when the text is refused for its size, and not for its syntax.
	limit error
}

const invalid = -1

// byteAt gives 0, which is valid nowhere, past the end.
func (s *scanner) byteAt(at int) byte {
	if uint(at) < uint(len(s.text)) {
		return s.text[at]
	}
	return 0
}

func (s *scanner) space(at int) int {
	for c := s.byteAt(at); c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r'); c = s.byteAt(at) {
		at++
	}
	return at
}

func (s *scanner) add(entry, at int) {
	if len(s.index) == cap(s.index) {
		s.grow(at)
	}
	s.index = append(s.index, int32(entry))
}

// grow expects the rest of a long text to be like its start, since many small steps would leave much garbage.
func (s *scanner) grow(at int) {
	if size := len(s.index); size >= pooledEntries/2 {
		s.index = slices.Grow(s.index, size*max(len(s.text)-at, 0)/at+size/8)
	}
}

// value adds a value and, unless it is skipped, its descendants.
func (s *scanner) value(at, depth int, skipped bool) int {
	if at == invalid {
		return invalid
	}
	if s.room--; s.room < 0 {
		s.limit = ErrTooMany
		return invalid
	}
	s.add(at, at)
	switch first := s.byteAt(at); first {
	case '"':
		return s.stringAt(at)
	case '[', '{':
		return s.container(at, depth, skipped)
	case 't':
		return s.word(at, "true")
	case 'f':
		return s.word(at, "false")
	case 'n':
		return s.word(at, "null")
	}
	return s.number(at)
}

func (s *scanner) container(at, depth int, skipped bool) (end int) {
	place, room, known := len(s.index), s.room, s.unindexed.Known
	s.add(0, at)
	if skipped && known != "" && strings.HasPrefix(shared(s.text[at:]), known) && s.text[at] == '[' {
		end = at + len(known)
	} else {
		end = s.children(at, depth+1)
	}
	if skipped {
		s.index, s.room = s.index[:place+1], room
	}
	s.index[place] = int32(len(s.index))
	return end
}

func (s *scanner) children(at, depth int) int {
	if depth > MaxDepth {
		s.limit = ErrTooDeep
		return invalid
	}
	named, closer := s.text[at] == '{', byte(']')
	if named {
		closer = '}'
	}
	if at = s.space(at + 1); s.byteAt(at) == closer {
		return at + 1
	}
	for first := len(s.index); ; at = s.space(at + 1) {
		skipped := false
		if start := at; named {
			at = s.member(at)
			skipped = depth == 1 && at != invalid && s.isUnindexed(start, at)
		}
		switch at = s.space(s.value(at, depth, skipped)); s.byteAt(at) {
		case ',':
		case closer:
			if named && s.repeatsName(first) {
				return invalid
			}
			return at + 1
		default:
			return invalid
		}
	}
}

func (s *scanner) isUnindexed(nameStart, valueStart int) bool {
	name := s.text[nameStart:valueStart]
	return s.unindexed.Name != "" && unquote(name[:bytes.LastIndexByte(name, '"')+1]) == s.unindexed.Name
}

// member reads a key and its colon.
func (s *scanner) member(at int) int {
	if s.byteAt(at) != '"' {
		return invalid
	}
	end := at + 1
	for c := s.byteAt(end); c != '"' && c != '\\' && ' ' <= c && c <= '~'; c = s.byteAt(end) {
		end++
	}
	entry := at
	if s.byteAt(end) != '"' {
		entry, end = -at, s.quoted(at)
	} else {
		end++
	}
	colon := s.space(end)
	if s.byteAt(colon) != ':' {
		return invalid
	}
	s.add(entry, at)
	return s.space(colon + 1)
}

// repeatsName looks at the members from index[first] on. A bit for each name
// clears most objects, and only two names that share a bit are worth a closer look.
func (s *scanner) repeatsName(first int) bool {
	var seen [4]uint64
	for at := int32(first) + 1; int(at) < len(s.index); at = s.skip(at) + 1 {
		name := s.name(at)
		if name == "" {
			return s.repeatsNameExactly(first)
		}
		hash := byte(len(name))*29 + name[0]*7 + name[len(name)/2]*3 + name[len(name)-1]
		word, bit := &seen[hash/64], uint64(1)<<(hash%64)
		if *word&bit != 0 {
			return s.repeatsNameExactly(first)
		}
		*word |= bit
	}
	return false
}

var nameSeed = maphash.MakeSeed()

// repeatsNameExactly sorts the members by a hash of their names, since a map of many would be several times their text.
func (s *scanner) repeatsNameExactly(first int) bool {
	members := make([]uint64, 0, 32)
	for at := int32(first) + 1; int(at) < len(s.index); at = s.skip(at) + 1 {
		members = append(members, maphash.String(nameSeed, s.name(at))<<32|uint64(at))
	}
	slices.Sort(members)
	for i, member := range members {
		for _, other := range members[i+1:] {
			if other>>32 != member>>32 {
				break
			} else if s.name(int32(other)) == s.name(int32(member)) {
				return true
			}
		}
	}
	return false
}

// quoted accepts broken UTF-8: Python writes half an emoji when it truncates a string, and providers take that.
func (s *scanner) quoted(at int) int {
	for at++; ; {
		at = s.plainRun(at)
		switch c := s.byteAt(at); {
		case c == '"':
			return at + 1
		case c != '\\':
			return invalid
		case unescaped[s.byteAt(at+1)] != 0:
			at += len(`\n`)
		case s.byteAt(at+1) == 'u' && at+6 <= len(s.text) && len(bytes.TrimLeft(s.text[at+2:at+6], "0123456789abcdefABCDEF")) == 0:
			at += len(`\u00e9`)
		default:
			return invalid
		}
	}
}

// plainRun finds the next quote, backslash or control character, eight bytes at a time.
func (s *scanner) plainRun(at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	text := s.text
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(text[at:])
		// Subtracting n from an ASCII byte sets its high bit only if the byte was below n.
		if found := (((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones) | (word - ones*' ')) &^ word & highs; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && text[at] >= ' ' && text[at] != '"' && text[at] != '\\' {
		at++
	}
	return at
}

func (s *scanner) word(at int, word string) int {
	if !strings.HasPrefix(shared(s.text[at:]), word) {
		return invalid
	}
	return at + len(word)
}

func (s *scanner) number(at int) int {
	if s.byteAt(at) == '-' {
		at++
	}
	if s.byteAt(at) == '0' {
		at++
	} else {
		at = s.digits(at)
	}
	if s.byteAt(at) == '.' {
		at = s.digits(at + 1)
	}
	if c := s.byteAt(at); c == 'e' || c == 'E' {
		if at++; s.byteAt(at) == '+' || s.byteAt(at) == '-' {
			at++
		}
		at = s.digits(at)
	}
	return at
}

// digits wants at least one.
func (s *scanner) digits(at int) int {
	end := at
	for c := s.byteAt(end); '0' <= c && c <= '9'; c = s.byteAt(end) {
		end++
	}
	if end == at {
		return invalid
	}
	return end
}

// CountObjects counts the objects of a text without indexing it, as far as its strings are valid.
func CountObjects(text []byte) (objects int) {
	s := scanner{document: document{text: text}}
	for at := 0; at != invalid && at < len(text); {
		if text[at] == '"' {
			at = s.quoted(at)
			continue
		}
		if text[at] == '{' {
			objects++
		}
		at++
	}
	return objects
}
