package secrets

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// Label is what the words around a number call it. Of two labels, the greater holds.
type Label int

// The labels.
const (
	Unlabelled Label = iota
	AsOther
	AsCard
)

const (
	cardWord = `(?:^|[^\pL])(?:(?:credit|debit|master)?card(?:s|num|number|no)?|pan|cc|ccn|credit|debit|visa|amex|maestro|american express|` +
		`cv[cv]2?|exp|pay|payments?|charge|cartes?|carta|cartão|cartao|tarjetas?|kart[ay]?|kartu|thẻ|карт\pL{1,2})(?:$|[^\pL])|` +
		`karte|kaart|kortn|卡|カード|카드|بطاق|کارت|כרטיס|कार्ड|কার্ড|บัตร`
	// otherNoun is needed only where a number would otherwise be taken for a card.
	otherNoun = `\b(?:ticket|tracking|order|case|reference|ref|confirmation|booking|reservation|invoice|transaction|shipment|` +
		`parcel|package|serial|imei|msisdn|phone|mobile|barcode|ean|gtin|sku|item|product|receipt|policy|claim)s?`
	numberWord = `(?:number|num|no|nr|id|code)s?`
	pause      = `(?: is| was)?[\s:=#.\\"'\[]*$`
)

var (
	namesCard     = regexp.MustCompile(cardWord)
	namesOther    = regexp.MustCompile(otherNoun + `\b`)
	numberedOther = regexp.MustCompile(otherNoun + ` ?(?:` + numberWord + `|#)` + pause)
	bareOther     = regexp.MustCompile(otherNoun + pause)
	onlyNumber    = regexp.MustCompile(`(?:^|[^\pL ]) *(?:account ?)?(?:` + numberWord + `|nummer|n[uú]m[eé]ro|value|text|content|output|result|data)?$`)
	clauseEnd     = regexp.MustCompile(`[,.;!?] |[\n。,]`)
)

// LabelAt reads the words around a number in prose.
func LabelAt(prose string, number Match) Label {
	before, after := wordsAround(prose, number)
	switch {
	case numberedOther.MatchString(before):
		return AsOther
	case namesCard.MatchString(before):
		return AsCard
	case bareOther.MatchString(before):
		return AsOther
	case namesCard.MatchString(after):
		return AsCard
	}
	return Unlabelled
}

// LabelOf reads a field's name, a tool's name or a question.
func LabelOf(name string) Label {
	switch words := plainWords(name); {
	case numberedOther.MatchString(words):
		return AsOther
	case namesCard.MatchString(words):
		return AsCard
	case namesOther.MatchString(words):
		return AsOther
	}
	return Unlabelled
}

// SaysOnlyNumber reports whether words such as "number" or "value" end a name, and leave open what it is the number of.
func SaysOnlyNumber(name string) bool {
	return onlyNumber.MatchString(strings.TrimRightFunc(plainWords(name), func(r rune) bool { return !unicode.IsLetter(r) }))
}

// wordsAround returns the two sides of the clause that a number stands in.
func wordsAround(prose string, number Match) (before, after string) {
	const reach = 80
	before = strings.TrimRight(plainWords(prose[max(0, number.Start-reach):number.Start]), " \r\n.")
	clauses := clauseEnd.Split(before, -1)
	after = plainWords(prose[number.End:min(len(prose), number.End+reach/3)])
	return clauses[len(clauses)-1], clauseEnd.Split(after, 2)[0]
}

var camelCase = regexp.MustCompile(`[a-z]+[A-Z]\w*`)

func plainWords(written string) string {
	split := camelCase.ReplaceAllStringFunc(text.Fold(written).Text, names.Snake)
	return strings.ToLower(strings.ReplaceAll(split, "_", " "))
}
