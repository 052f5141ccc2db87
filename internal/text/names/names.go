// Package names reads identifiers in any style, and suggests the one that a typo meant.
package names

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Words splits issue_refund, issueRefund, IssueRefund or stripe.refunds-create into lower-case words.
func Words(name string) []string {
	var words []string
	start, previous := 0, ' '
	for at, r := range name {
		switch {
		case isSeparator(previous):
			start = at
		case isSeparator(r), startsWord(previous, r, name[at+utf8.RuneLen(r):]):
			words, start = append(words, strings.ToLower(name[start:at])), at
		}
		previous = r
	}
	if !isSeparator(previous) {
		words = append(words, strings.ToLower(name[start:]))
	}
	return words
}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func startsWord(previous, r rune, rest string) bool {
	if unicode.IsDigit(r) != unicode.IsDigit(previous) {
		return true
	}
	if !unicode.IsUpper(r) {
		return false
	}
	// "OTPCode" ends an acronym at its C; "orderIDs" is only a plural.
	next, _ := utf8.DecodeRuneInString(rest)
	return unicode.IsLower(previous) || unicode.IsLower(next) && rest != "s"
}

// Snake returns the one spelling that all styles of a name share.
func Snake(name string) string {
	plain := name == "" || name[0] != '_'
	for i := 0; plain && i < len(name); i++ {
		plain = 'a' <= name[i] && name[i] <= 'z' || name[i] == '_' && i+1 < len(name) && name[i+1] != '_'
	}
	if plain {
		return name
	}
	return strings.Join(Words(name), "_")
}

// Near reports whether two names are a slip of the keys apart, in whichever style.
func Near(a, b string) bool { return levenshtein.ComputeDistance(Snake(a), Snake(b)) <= 2 }

// Suggest words a hint for a name that is not among the known ones.
func Suggest(name string, known []string) string {
	known = slices.Sorted(slices.Values(known))
	best, fewest := "", len(name)/3+2
	for _, candidate := range known {
		if edits := levenshtein.ComputeDistance(strings.ToLower(name), candidate); edits < fewest {
			best, fewest = candidate, edits
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "choose from " + strings.Join(known, ", ")
}
