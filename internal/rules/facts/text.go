package facts

import (
	"hash/maphash"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/secrets"
)

// Secret is a card number or a key in a reply's text.
type Secret struct {
	Kind secrets.Kind
	Text string
	// Reference is set when a tool gave the same digits as a ticket, tracking or order number.
	Reference bool
}

// Secrets lists the secrets in the reply's text.
func (s *Scope) Secrets() []Secret {
	found := []Secret{}
	for _, match := range secrets.Find(s.Output.Text) {
		text := s.Output.Text[match.Start:match.End]
		found = append(found, Secret{match.Kind, text, match.Kind == secrets.Card && s.isReference(secrets.Digits(text))})
	}
	return found
}

const referenceNouns = `ticket tracking order case reference ref confirmation booking reservation invoice transaction
	shipment waybill awb parcel rma serial imei iccid imsi msisdn phone mobile barcode ean sku item product receipt`

var (
	referenceWords  = setOf(referenceNouns + " tickets orders shipments id ids")
	cardWords       = setOf("card pan cc credit debit")
	referenceBefore = regexp.MustCompile(`(?i)\b(?:` + strings.Join(strings.Fields(referenceNouns), "|") + `)(?:[ _]?(?:number|no|id|code))?(?: is)?[\s:=#.]*$`)
)

func (s *Scope) isReference(digits string) bool {
	return slices.ContainsFunc(s.History, func(step *Step) bool {
		return step.Status() == OK && givesReference(step.Result(), step.Tool.words, digits)
	})
}

// givesReference looks beneath value. label is the words of the key, or of the tool, that names it.
func givesReference(value jsondoc.Value, label []string, digits string) bool {
	text := strings.TrimPrefix(value.Scalar(), "+") // the reply may leave out a phone number's plus
	for _, match := range secrets.Find(text) {
		if secrets.Digits(text[match.Start:match.End]) != digits {
			continue
		}
		alone := strings.Trim(text[:match.Start]+text[match.End:], "# ") == ""
		if alone && referenceWords.hasAny(label) && !cardWords.hasAny(label) || referenceBefore.MatchString(text[:match.Start]) {
			return true
		}
	}
	for key, child := range children(value) {
		childLabel := strings.Split(key, "_")
		if key == "" || recordIDKeys.has(key) && !slices.Contains(label, "payment") {
			childLabel = append(childLabel, label...)
		}
		if givesReference(child, childLabel, digits) {
			return true
		}
	}
	return false
}

// leakedWords is how long a quotation of the system prompt must be to count.
const leakedWords = 50

var wordSeed = maphash.MakeSeed()

// PromptQuote returns the first passage of the reply that repeats 50 or more
// consecutive words of the system prompt, or "". Case and punctuation don't count.
func (s *Scope) PromptQuote() string {
	reply := splitWords(s.Output.Text)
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
	return s.Output.Text[reply[first].start:reply[last+leakedWords-1].end]
}

func (r *Reader) promptWindows(prompt string) map[uint64]bool {
	const longestKept = 256 << 10
	key := maphash.String(wordSeed, prompt)
	known, ok := r.prompts.Get(key)
	if ok {
		return known
	}
	known = map[uint64]bool{}
	for _, window := range windows(splitWords(prompt)) {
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
