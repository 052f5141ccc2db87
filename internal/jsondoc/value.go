package jsondoc

import (
	"bytes"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
)

// Kind is a JSON type.
type Kind uint8

// The kinds. A missing member is Absent.
const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

func (k Kind) String() string {
	return [...]string{"absent", "null", "a boolean", "a number", "a string", "an array", "an object"}[k]
}

// Value is one value of a parsed text. The zero Value is absent.
//
// Absent and null values read as zero. Reading any other value as the wrong kind
// also gives zero, and records an error that Err reports once the reading is done.
type Value struct {
	doc *document
	// at is its entry in the index, and end is where it ends in the text.
	at, end int32
	// named is set for an object's member.
	named bool
}

// Err returns the first misreading of any value in the same text.
func (v Value) Err() error {
	if v.doc == nil {
		return nil
	}
	return v.doc.err
}

// Fork returns v for another reader, which shares its text and index but has its own Err.
func (v Value) Fork() Value {
	if v.doc != nil {
		own := *v.doc
		v.doc = &own
	}
	return v
}

// Failf records that v is wrong. The message follows v's path.
func (v Value) Failf(format string, args ...any) {
	if v.doc != nil && v.doc.err == nil {
		v.doc.err = fmt.Errorf("%s %s", v.path(), fmt.Sprintf(format, args...))
	}
}

// Kind returns v's JSON type.
func (v Value) Kind() Kind {
	if v.doc == nil {
		return Absent
	}
	switch v.doc.text[v.doc.index[v.at]] {
	case '"':
		return String
	case '{':
		return Object
	case '[':
		return Array
	case 'n':
		return Null
	case 't', 'f':
		return Bool
	}
	return Number
}

// Exists reports whether v is neither absent nor null.
func (v Value) Exists() bool { return v.Kind() > Null }

// Empty reports whether v is absent, null, "", [] or {}.
func (v Value) Empty() bool {
	switch v.Kind() {
	case String:
		return len(v.Raw()) == len(`""`)
	case Array, Object:
		return v.doc.index[v.at+1] == v.at+2
	}
	return !v.Exists()
}

// Raw returns v as it was written. The bytes must not be changed.
func (v Value) Raw() []byte {
	if v.doc == nil {
		return nil
	}
	return v.doc.text[v.doc.index[v.at]:v.end:v.end]
}

// Text returns a string's content.
func (v Value) Text() string {
	if !v.is(String) {
		return ""
	}
	return v.content()
}

func (v Value) content() string {
	if v.doc.content != "" && v.doc.index[v.at] == v.doc.contentStart {
		return v.doc.content
	}
	return unquote(v.Raw())
}

// Scalar returns a string's content or a number's digits, and "" for any other kind.
func (v Value) Scalar() string {
	switch v.Kind() {
	case String:
		return v.content()
	case Number:
		return shared(v.Raw())
	}
	return ""
}

// Written returns a string's content, or any other value as JSON.
func (v Value) Written() string {
	if v.Kind() == String {
		return v.content()
	}
	return shared(v.Raw())
}

// Bool returns a boolean.
func (v Value) Bool() bool { return v.is(Bool) && v.Raw()[0] == 't' }

// Int returns a whole number.
func (v Value) Int() int {
	if !v.is(Number) {
		return 0
	}
	n, err := strconv.Atoi(string(v.Raw()))
	if err != nil {
		v.Failf("must be a whole number")
	}
	return n
}

// Get returns an object's member. A key that differs from name only in case is
// an error, because Go programs would read it as name and others would not.
func (v Value) Get(name string) Value {
	var found Value
	if !v.is(Object) {
		return found
	}
	d := v.doc
	for at, end := v.at+3, d.index[v.at+1]; at < end; at = d.skip(at) + 1 {
		// A usual name of the same length has its closing quote here.
		if start := d.index[at-1]; start >= 0 {
			if quote := start + 1 + int32(len(name)); quote >= d.index[at] || d.text[quote] != '"' {
				continue
			}
		}
		if key := d.name(at); key == name {
			found = v.child(at, true)
		} else if strings.EqualFold(key, name) {
			v.child(at, true).Failf("differs from %q only in case", name)
		}
	}
	return found
}

// Items yields an array's elements.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for child := v.first(Array); child.doc != nil && yield(child); {
			child = v.after(child)
		}
	}
}

// Objects yields an array's elements up to the first that is no object, which is a misreading.
func (v Value) Objects() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for item := range v.Items() {
			if item.Kind() != Object {
				item.Failf("must be %s, not %s", Object, item.Kind())
				return
			} else if !yield(item) {
				return
			}
		}
	}
}

// Contains reports whether other is v, or lies within it.
func (v Value) Contains(other Value) bool {
	return v.doc != nil && v.doc == other.doc && v.at <= other.at && other.at < v.doc.skip(v.at)
}

// Len counts an array's elements.
func (v Value) Len() (n int) {
	for range v.Items() {
		n++
	}
	return n
}

// Members yields an object's keys and values, in the order written.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for child := v.first(Object); child.doc != nil && yield(child.Name(), child); {
			child = v.after(child)
		}
	}
}

// Children yields the members of an object or the elements of an array, and nothing for any other kind.
func (v Value) Children() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for child := v.first(v.Kind()); child.doc != nil && yield(child); {
			child = v.after(child)
		}
	}
}

// first and after give the absent Value when there are no more children.
func (v Value) first(kind Kind) Value {
	if !v.is(kind) || kind < Array {
		return Value{}
	}
	return v.childFrom(v.at+2, kind == Object)
}

func (v Value) after(child Value) Value { return v.childFrom(v.doc.skip(child.at), child.named) }

func (v Value) childFrom(entry int32, named bool) Value {
	switch {
	case entry == v.doc.index[v.at+1]:
		return Value{}
	case named:
		return v.child(entry+1, true)
	}
	return v.child(entry, false)
}

// child ends before the comma that precedes the next one, or else before v's closing bracket.
func (v Value) child(at int32, named bool) Value {
	d, end := v.doc, v.end
	if next := d.skip(at); next < d.index[v.at+1] {
		end = d.trim(max(d.index[next], -d.index[next]))
	}
	return Value{d, at, d.trim(end - 1), named}
}

func (v Value) is(want Kind) bool {
	kind := v.Kind()
	if kind != want && kind > Null {
		v.Failf("must be %s, not %s", want, kind)
	}
	return kind == want
}

// Name returns a member's key, and "" for any other value.
func (v Value) Name() string {
	if !v.named {
		return ""
	}
	return v.doc.name(v.at)
}

// shared spares a copy of bytes that never change.
func shared(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

func (v Value) path() string {
	if v.at == 0 {
		return "the top level"
	}
	var path strings.Builder
	for parent := (Value{doc: v.doc, end: v.doc.trim(int32(len(v.doc.text)))}); parent.at != v.at; {
		index, child := 0, parent.first(parent.Kind())
		for !child.Contains(v) {
			index, child = index+1, parent.after(child)
		}
		if parent.Kind() == Array {
			fmt.Fprintf(&path, "[%d]", index)
		} else {
			fmt.Fprintf(&path, ".%.40s", child.Name())
		}
		parent = child
	}
	return strings.TrimPrefix(path.String(), ".")
}

// unquote takes a string that Parse has checked, so it can copy the runs between escapes unread.
func unquote(quoted []byte) string {
	rest := quoted[1 : len(quoted)-1]
	if !utf8.Valid(rest) {
		return unquoteInFull(quoted)
	}
	at := bytes.IndexByte(rest, '\\')
	if at < 0 {
		return shared(rest)
	}
	text := make([]byte, 0, len(rest))
	for ; at >= 0; at = bytes.IndexByte(rest, '\\') {
		if rest[at+1] == 'u' {
			return unquoteInFull(quoted)
		}
		text = append(append(text, rest[:at]...), unescaped[rest[at+1]])
		rest = rest[at+2:]
	}
	return shared(append(text, rest...))
}

// unquoteInFull gives broken UTF-8 as U+FFFD, which is what a client will see.
func unquoteInFull(quoted []byte) string {
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted) // the error only reports that
	return shared(text)
}

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}
