package facts

import (
	"fmt"
	"hash/maphash"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/text"
)

// A reading is what a call and its result show by themselves, whatever conversation they are in. Every turn sends the
// whole history again, so a Reader keeps the latest readings, and works out only those of the new steps.
// A reading is small, shares no memory with a request, and is safe for concurrent use.
type reading struct {
	ending              once[ending]
	key, maskedKey      once[string]
	callDigest, result  once[string]
	nationalID          once[bool]
	verified, mentioned once[person]
}

type ending struct {
	status  Status
	settled bool
}

// once keeps a value from when it is first asked for. Two requests that race may both work it out.
type once[T any] struct{ value atomic.Pointer[T] }

func (o *once[T]) get(work func() T) T {
	if o.value.Load() == nil {
		o.value.Store(new(work()))
	}
	return *o.value.Load()
}

type readingKey struct {
	tool *Tool
	// These are two hashes of the call and its result, with secret seeds.
	first, second uint64
}

const keptReadings = 16384

var firstSeed, secondSeed = maphash.MakeSeed(), maphash.MakeSeed()

func (s *Step) known() *reading {
	const longestKept = 1024
	if s.reading != nil {
		return s.reading
	} else if s.answer == nil || len(s.Outer.Arguments) > longestKept {
		s.reading = &reading{}
		return s.reading
	}
	content := struct {
		name, arguments, result string
		freeform, failed        bool
	}{s.Outer.Name, s.Outer.Arguments, s.answer.Text, s.Outer.Freeform, s.answer.Failed}
	key := readingKey{s.Tool, maphash.Comparable(firstSeed, content), maphash.Comparable(secondSeed, content)}
	if s.reading, _ = s.Tool.readings.Get(key); s.reading == nil {
		s.reading = &reading{}
		s.Tool.readings.Add(key, s.reading)
	}
	return s.reading
}

func (s *Step) outerKey() string { return s.known().key.get(s.Outer.Key) }

// MaskedKey is the Key of the call as the model made it, with secrets masked as they are in memory.
func (s *Step) MaskedKey() string {
	return s.known().maskedKey.get(func() string {
		if masked := s.MaskedCall(); masked.Arguments != s.Outer.Arguments {
			return detect.Mask(masked.Key())
		}
		return detect.Mask(s.outerKey())
	})
}

// CallDigest is the same for the call as the model made it, however a framework has rewritten its JSON.
func (s *Step) CallDigest() string {
	return s.known().callDigest.get(func() string { return text.Digest(s.outerKey()) })
}

// ResultDigest is the same for a result however a framework has wrapped it or rewritten its JSON.
func (s *Step) ResultDigest() string {
	return s.known().result.get(func() string {
		result := jsontext.Value(s.Result().Raw()).Clone()
		_ = result.Canonicalize(jsontext.CanonicalizeRawInts(false)) // one that has no canonical form stays as it is
		return text.Digest(fmt.Sprintf("%t %q %s", s.flagged, s.summary.Scalar(), []byte(result)))
	})
}

func (s *Step) mentionsNationalID() bool {
	return s.answer != nil && s.known().nationalID.get(func() bool { return detect.MentionsNationalID(s.answer.Text) })
}

// detached returns a person who shares no memory with the request.
func (p person) detached() person {
	for i := range p {
		p[i].written, p[i].normal = strings.Clone(p[i].written), strings.Clone(p[i].normal)
	}
	return p
}
