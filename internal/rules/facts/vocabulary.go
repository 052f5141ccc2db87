package facts

import (
	"maps"
	"slices"
	"strings"
)

// set is a list of words or snake_case keys, each with its rank from 1.
type set map[string]int

func setOf(list string) set {
	s := set{}
	for i, word := range strings.Fields(list) {
		s[word] = i + 1
	}
	return s
}

func union(sets ...set) set {
	all := set{}
	for _, s := range sets {
		maps.Copy(all, s)
	}
	return all
}

func (s set) has(word string) bool { return s[word] > 0 }

func (s set) hasAny(words []string) bool { return slices.ContainsFunc(words, s.has) }

// keysOf pairs every noun with every suffix, as in order, order_id and order_number.
func keysOf(nouns, suffixes string) set {
	var keys []string
	for noun := range strings.FieldsSeq(nouns) {
		for suffix := range strings.FieldsSeq(suffixes) {
			keys = append(keys, noun+"_"+suffix)
		}
		keys = append(keys, noun)
	}
	return setOf(strings.Join(keys, " "))
}

const (
	// orderNouns are the things that money is refunded against, the most specific first.
	orderNouns = `order reservation booking payment_intent charge latest_charge invoice bill purchase
		transaction capture receipt sale payment subscription rental ride trip pnr confirmation`
	personNouns = "customer user member client buyer shopper subscriber guest owner caller consumer purchaser passenger traveler traveller rider patient tenant cardholder"
)

var (
	orderKeys   = keysOf(orderNouns, "id number no num ref reference code name")
	orderWords  = setOf(orderNouns + " orders reservations bookings charges invoices bills purchases transactions payments intent intents")
	personWords = setOf(personNouns + " customers users members clients account accounts profile")
	// wrappers are keys that hold a result without saying anything about it.
	wrappers      = setOf("data result response output body payload details params input request attributes structured_content")
	refundWrapper = setOf("refund")
)

func lastWord(key string) string { return key[strings.LastIndexByte(key, '_')+1:] }
