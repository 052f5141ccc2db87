// Package jsondoc indexes a JSON text in one strict pass and reads values in
// place. Numbers keep their digits, and text that two parsers could read
// differently is an error.
package jsondoc

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is how deeply arrays and objects may nest.
const MaxDepth = 200

// maxValues bounds what a reader may build from a text, which is far more for each value than its index takes.
const maxValues = 2_000_000

// Errors that Parse wraps. Anything else it returns is a syntax error.
var (
	ErrRepeatedKey = errors.New("a key is repeated")
	ErrTooDeep     = fmt.Errorf("nested more than %d levels deep", MaxDepth)
	ErrTooMany     = fmt.Errorf("more than %d values", maxValues)
)

// A document's index has an entry for where each value starts. A member's name has one before that, and an array
// or object one after it, which says where in the index its descendants end. Where anything ends in the text follows
// from where the next thing starts. So the index of "[0,0,0…" is twice its text, and none is over four times.
type document struct {
	text  []byte
	index []int32
	// content, if set, is that of the string at contentStart, which then needn't be decoded.
	content      string
	contentStart int32
	err          error
}

// name reads the name of the member whose value has the given entry. The name's
// own entry is negative if it has an escape, or anything but printable ASCII.
func (d *document) name(at int32) string {
	start, end := d.index[at-1], d.index[at]-1
	for d.text[end] != '"' {
		end--
	}
	if start < 0 {
		return unquote(d.text[-start : end+1])
	}
	return shared(d.text[start+1 : end])
}

// skip returns the entry that follows a value and its descendants.
func (d *document) skip(at int32) int32 {
	if first := d.text[d.index[at]]; first == '[' || first == '{' {
		return d.index[at+1]
	}
	return at + 1
}

// trim steps back over spaces.
func (d *document) trim(end int32) int32 {
	for d.text[end-1] <= ' ' {
		end--
	}
	return end
}

// Parse indexes text, which must never change afterwards: strings read from it share its memory.
func Parse(text []byte) (Value, error) { return Skip{}.Parse(text) }

// ParseString is Parse for a string, which it doesn't copy.
func ParseString(text string) (Value, error) { return Parse(sharedBytes(text)) }

// ParseLong is ParseString for any number of values. Its caller must keep nothing for each of them.
func ParseLong(text string) (Value, error) { return Skip{}.parse(sharedBytes(text), len(text)+1) }

func sharedBytes(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// Skip names a top-level member to check but not to index. It can only be read with Raw.
type Skip struct {
	Name string
	// Known is empty, or an array that has passed under this name before. The same bytes aren't checked again.
	Known string
	// Cache is optional.
	Cache *StringCache
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// Parse is the package's Parse, with the member skipped.
func (skip Skip) Parse(text []byte) (Value, error) { return skip.parse(text, maxValues) }

func (skip Skip) parse(text []byte, mostValues int) (Value, error) {
	s := scanners.Get().(*scanner)
	defer s.release()
	s.text, s.unindexed, s.room = text, skip, mostValues

	end := s.value(s.space(0), 0, false)
	switch {
	case s.limit != nil:
		return Value{}, s.limit
	case end == invalid:
		_, err := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true)).ReadValue()
		return Value{}, describe(cmp.Or(err, errors.ErrUnsupported))
	case s.space(end) < len(text):
		return Value{}, fmt.Errorf("unexpected text after the JSON value, at byte %d", end)
	}
	index := s.index
	if cap(index) <= pooledEntries || cap(index) > len(index)*3/2 {
		index = slices.Clone(index)
	}
	return Value{doc: &document{text: text, index: index, content: s.content, contentStart: s.contentStart}, end: int32(end)}, nil
}

const pooledEntries = 1 << 18

func (s *scanner) release() {
	if cap(s.index) <= pooledEntries {
		*s = scanner{document: document{index: s.index[:0]}}
		scanners.Put(s)
	}
}

// describe words jsontext's account of a syntax error without quoting the text, which may not have been checked yet.
func describe(err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("no JSON value")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the JSON ends too early")
	case !ok:
		return err
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Errorf("%w: %.40q, at byte %d", ErrRepeatedKey, syntax.JSONPointer.LastToken(), syntax.ByteOffset)
	}
	return fmt.Errorf("invalid JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
}
