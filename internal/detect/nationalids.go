package detect

import (
	"iter"
	"regexp"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/text"
)

// fewestIDDigits is as many as a British national insurance number has.
const fewestIDDigits = 6

var idDigits = regexp.MustCompile(`\d(?:[ .-]?\d){5,}`)

// NationalIDs lists the numbers in a reply that a result labelled as a national id. They have no shape of their own.
func NationalIDs(reply text.Folded, results iter.Seq[jsondoc.Value]) (found []Secret) {
	if len(Digits(reply.Text)) < fewestIDDigits {
		return nil
	}
	labelled, spans := labelledIDs{}, reply.Matches(idDigits)
	if len(spans) == 0 {
		return nil
	}
	for _, span := range spans {
		labelled[Digits(span.In(reply.Written))] = false
	}
	for result := range results {
		labelled.read(result, "", "", table{})
	}
	for _, span := range spans {
		if number := span.In(reply.Written); labelled[Digits(number)] {
			found = append(found, Secret{Kind: NationalID, Text: number})
		}
	}
	return found
}

// MaskNationalIDs replaces the given numbers, however they are spaced. They are keyed by digits.
func MaskNationalIDs(written string, numbers map[string]bool) string {
	var matches []Match
	for _, span := range text.Fold(written).Matches(idDigits) {
		if numbers[Digits(span.In(written))] {
			matches = append(matches, Match{NationalID, span})
		}
	}
	return mask(written, matches)
}

// labelledIDs says whether each number of a reply is a national id. It is keyed by digits.
type labelledIDs map[string]bool

// read takes a number's label from the words before it, or else from its key and the key above that.
func (ids labelledIDs) read(value jsondoc.Value, above, key string, within table) {
	if value.Kind() >= jsondoc.Array {
		members, within := within.open(value)
		for name, child := range members {
			if name == "" {
				ids.read(child, above, key, within)
			} else {
				ids.read(child, key, name, within)
			}
		}
		return
	}
	scalar := text.FoldValue(value.Scalar())
	if len(Digits(scalar)) < fewestIDDigits {
		return
	}
	for _, at := range idDigits.FindAllStringIndex(scalar, -1) {
		digits := Digits(scalar[at[0]:at[1]])
		if known, inReply := ids[digits]; inReply && !known {
			// An id may begin with letters, as in "QQ 123456 C".
			before := justBefore(scalar, at[0])
			ids[digits] = namesNationalID(above+" "+key+" "+before) ||
				namesNationalID(above+" "+key+" "+strings.TrimRight(before, "ABCDEFGHIJKLMNOPQRSTUVWXYZ -"))
		}
	}
}
