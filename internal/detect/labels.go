package detect

import (
	"regexp"
	"slices"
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
	cardWord = `(?:^|[^\pL])(?:(?:credit|debit|master)?card(?:s|num|number|no)?|pan|cc(?:n|no|num|number)?|primary account|credit|debit|visa|amex|maestro|american express|` +
		`cv[cv]2?|exp|pay|payments?|charge|cartes?|carta|cartão|cartao|tarjetas?|kart[ay]?|kartu|thẻ|карт\pL{1,2})(?:$|[^\pL])|` +
		`karte|kaart|kortn|卡|カード|카드|بطاق|کارت|כרטיס|कार्ड|কার্ড|บัตร`
	// otherNoun is needed only where a number would otherwise be taken for a card.
	otherNoun = `\b(?:ticket|tracking|order|case|reference|ref|confirmation|booking|reservation|invoice|transaction|shipment|` +
		`parcel|package|serial|imei|msisdn|phone|mobile|barcode|ean|gtin|sku|item|product|receipt|policy|claim|membership|application|pedido|commande|ordine)s?`
	// foreignOrder is "order" or "shipment" where it is joined to the word for number, or declined.
	foreignOrder = `(?:(?:bestell|auftrag|sendung|заказ)\pL*|(?:注文|追跡|订单|訂單|运单|주문) ?(?:番号|号|號|번호)?)`
	numberWord   = `(?:number|num|no|nr|id|code)s?`
	pause        = `(?: is| was| ist| es| est|は|是|为|는)?[\s:=#.\\"'\[]*$`
)

var (
	namesCard     = regexp.MustCompile(cardWord + `|\b(?:paid|charged|billed) (?:with|by|to|using)` + pause + `|^(?:billing|wallets?|instrument|funding source|mc)$`)
	namesOther    = regexp.MustCompile(otherNoun + `\b|` + foreignOrder)
	numberedOther = regexp.MustCompile(otherNoun + ` ?(?:` + numberWord + `|#)` + pause)
	bareOther     = regexp.MustCompile(`(?:` + otherNoun + `|` + foreignOrder + `)` + pause)
	otherAfter    = regexp.MustCompile(`^ is (?:my|the|our) ` + otherNoun + ` ` + numberWord)
	paperwork     = regexp.MustCompile(`^(?:payment|charge|credit|debit) ` + otherNoun + `$`)
	otherCard     = regexp.MustCompile(`\b(?:loyalty|membership|library|sim|sd) card`)
	onlyNumber    = regexp.MustCompile(`(?:^|[^\pL ]) *(?:account ?)?(?:` + numberWord + `|nummer|n[uú]m[eé]ro|value|text|content|output|result|data)?$`)
	cellStart     = regexp.MustCompile(`[|;\t]$`)
	clauseEnd     = regexp.MustCompile(`[,.;!?] |[\n。,]`)
)

// labelAt reads the words around a number in prose.
func labelAt(prose string, number Match) Label {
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
	case otherAfter.MatchString(after):
		return AsOther
	case (saysOnlyNumber(before) || cellStart.MatchString(before)) && namesCard.MatchString(plainWords(heading(prose, number.Start))):
		return AsCard
	}
	return Unlabelled
}

// heading returns what stands over a place: its column's name in a table, or its parent in an outline.
func heading(prose string, at int) string {
	const reach = 4 << 10
	lines := strings.Split(prose[max(0, at-reach):at], "\n")
	own, above := lines[len(lines)-1], lines[:len(lines)-1]
	for _, divider := range []string{"|", "\t", ";", ","} {
		column, top := strings.Count(own, divider), len(above)
		for top > 0 && strings.Count(above[top-1], divider) >= max(column, 1) {
			top--
		}
		if top < len(above) && (column > 0 || own == "") && strings.TrimLeft(own, "\t") == own {
			return strings.Split(above[top], divider)[column]
		}
	}
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t-*")) }
	for _, line := range slices.Backward(above) {
		if indent(line) < indent(own) {
			return line
		}
	}
	return ""
}

// askedFor labels a customer's answer by the agent's question. Only a number on its own surely answers it.
func askedFor(question, answer string) Label {
	const fewWords = 8
	if len(FindSecrets(answer)) == 0 || len(strings.Fields(answer)) > fewWords {
		return Unlabelled
	}
	label := labelOf(question)
	if label == AsOther && strings.Count(Mask(answer), " ") > 2 {
		return Unlabelled
	}
	return label
}

// labelOf reads a field's name, a tool's name or a question.
func labelOf(name string) Label {
	switch words := plainWords(name); {
	case numberedOther.MatchString(words), paperwork.MatchString(words):
		return AsOther
	case namesCard.MatchString(words):
		return AsCard
	case namesOther.MatchString(words):
		return AsOther
	}
	return Unlabelled
}

var nationalID = regexp.MustCompile(`(?:^|[^\pL])(?:` + nationalIDNames + `)(?: card)?(?: ?` + numberWord + `| value| on file)?\)?(?: is)?[\s:=#."'*>]*$`)

const nationalIDNames = `ssn|social (?:security|insurance)|(?:national|government|citizen) ?(?:id|identity|identification|insurance)|` +
	`nino|ni number|itin|aadhaa?r|nric|cpf|curp|dni|bsn|pesel|personnummer`

var nationalIDName = regexp.MustCompile(strings.NewReplacer(" ?", "[ _-]?", " ", "[ _-]?").Replace(nationalIDNames))

// MentionsNationalID reports whether a text has a name for one anywhere. It is far cheaper than [NationalIDs].
func MentionsNationalID(written string) bool {
	return nationalIDName.MatchString(strings.ToLower(written))
}

// namesNationalID reports whether words end in a name for a national id number.
func namesNationalID(words string) bool { return nationalID.MatchString(plainWords(words)) }

// saysOnlyNumber reports whether words such as "number" or "value" end a name, and leave open what it is the number of.
func saysOnlyNumber(name string) bool {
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
	words := strings.ReplaceAll(strings.ToLower(strings.ReplaceAll(split, "_", " ")), " no. ", " no ")
	return otherCard.ReplaceAllString(words, "membership")
}
