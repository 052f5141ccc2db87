package jsondoc

import (
	"bytes"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Member is a key and its encoded value. A nil value leaves the key out.
type Member struct {
	name string
	raw  []byte
}

// Set makes a Member of an encoded value.
func Set(name string, raw []byte) Member { return Member{name, raw} }

// SetText makes a Member of a string.
func SetText(name, text string) Member { return Member{name, Quote(text)} }

// SetInt makes a Member of a whole number.
func SetInt(name string, n int) Member { return Member{name, strconv.AppendInt(nil, int64(n), 10)} }

// SetNull makes a Member whose value is null.
func SetNull(name string) Member { return Member{name, []byte("null")} }

// Quote encodes a string.
func Quote(text string) []byte {
	// Invalid UTF-8 is the only error, and comes out as U+FFFD.
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(text)+len(text)/16+len(`""`)), text)
	return quoted
}

// NewString returns the Value of a string.
func NewString(text string) Value {
	value, _ := Parse(Quote(text)) // a quoted string always parses
	if utf8.ValidString(text) {
		value.doc.content = text
	}
	return value
}

// NewArray encodes an array of encoded values.
func NewArray(items ...[]byte) []byte {
	return slices.Concat([]byte("["), bytes.Join(items, []byte(",")), []byte("]"))
}

// NewObject encodes an object.
func NewObject(members ...Member) []byte {
	size := len("{}")
	for _, member := range members {
		size += len(member.name) + len(member.raw) + len(`"":,`)
	}
	object := append(make([]byte, 0, size), '{')
	for _, member := range members {
		if member.raw == nil {
			continue
		}
		if len(object) > 1 {
			object = append(object, ',')
		}
		object = append(append(object, Quote(member.name)...), ':')
		object = append(object, member.raw...)
	}
	return append(object, '}')
}

// With encodes the object v with some members replaced, added or removed. The
// values of the others stay byte for byte.
func (v Value) With(changes ...Member) []byte {
	var members []Member
	for name, value := range v.Members() {
		members = append(members, Member{name, value.Raw()})
	}
	for _, change := range changes {
		if at := slices.IndexFunc(members, func(m Member) bool { return m.name == change.name }); at >= 0 {
			members[at] = change
		} else {
			members = append(members, change)
		}
	}
	return NewObject(members...)
}

// RawItems returns an array's elements as they were written.
func (v Value) RawItems() [][]byte {
	var items [][]byte
	for item := range v.Items() {
		items = append(items, item.Raw())
	}
	return items
}
