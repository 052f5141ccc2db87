package facts

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/backstop-gateway/backstop/internal/secrets"
)

const (
	houseNumber = `\d{1,5}[a-zA-Z]?(?:[/-]\d{1,4})?`
	// No capital inside a word, as there is in iPhone 15.
	capitalised = `\p{Lu}[\p{Ll}\pM.']*(?:-\pL[\p{Ll}\pM.]*)*`
	anyWord     = `(?:` + capitalised + `|[\p{Ll}\p{Lo}\pM.'-]+)`
)

var (
	streetShape = regexp.MustCompile(`^(?:` + houseNumber + `,? (?:(?:` + anyWord + `|\d+[a-z]{2}) )+(?:` + capitalised + `|[NS][EW])|` +
		`(?:\p{Ll}+\.? )?` + capitalised + `(?: ` + anyWord + `)*,? (?:\p{Ll}\. ?)?` + houseNumber + `|` +
		`[\p{Lo}\pM ]{6,}\d[\d\p{Lo} -]*|\d+ [\p{Lo}\pM ]{6,})(?:$|[,\n]| \d{4})`)
	accountShape = regexp.MustCompile(`^[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){3,7}(?: ?[A-Z\d]{1,3})?$`)
	nameShape    = regexp.MustCompile(`^` + capitalised + `(?: ` + anyWord + `){0,2} ` + capitalised + `$`)
	yearShape    = regexp.MustCompile(`\b(?:19|20)\d\d\b`)
)

// personalParts returns the parts of a folded value that are personal by their shape, whatever its field is called.
// In a list's item or a title, words beside a number are a product and not a street.
func personalParts(value string, mayBeStreet bool, thisYear int) []string {
	const youngestCustomer = 16
	var parts []string
	for _, contact := range findContacts(value) {
		if contact.kind != Link {
			parts = append(parts, contact.In(value))
		}
	}
	year, _ := strconv.Atoi(yearShape.FindString(value))
	switch {
	case dateShape.MatchString(value):
		if year <= thisYear-youngestCustomer {
			parts = append(parts, dateShape.FindString(value))
		}
	case accountShape.MatchString(value), isBarePhone(value):
		parts = append(parts, value)
	case mayBeStreet:
		parts = append(parts, streetIn(value, year)...)
	}
	return parts
}

// isBarePhone knows a national number with no spacing.
func isBarePhone(value string) bool {
	return len(value) >= 10 && len(value) <= 12 && value[0] == '0' && value[1] != '0' && secrets.Digits(value) == value
}

// streetIn returns an address's street, and the name before it if there is one.
func streetIn(address string, year int) []string {
	const longest, mostWordsInDate = 160, 4
	if len(address) > longest || year > 0 && len(strings.Fields(address)) <= mostWordsInDate && strings.HasSuffix(address, strconv.Itoa(year)) {
		return nil
	}
	if street := streetShape.FindString(address); street != "" {
		return []string{strings.TrimSpace(postcodeAfter.ReplaceAllString(street, ""))}
	}
	name, rest, _ := strings.Cut(strings.ReplaceAll(address, "\n", ","), ",")
	if !nameShape.MatchString(name) {
		return nil
	}
	if street := streetIn(strings.TrimSpace(rest), 0); street != nil {
		return append(street, name)
	}
	return nil
}

var postcodeAfter = regexp.MustCompile(`,? \d{4,5},?$|,$`)
