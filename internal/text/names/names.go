// Package names reads identifiers in any style, and suggests the one that a typo meant.
package names

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Words splits issue_refund, issueRefund, IssueRefund or stripe.refunds-create into lower-case words.
func Words(name string) []string {
	var words []string
	runes := []rune(name)
	start := 0
	cut := func(end int) {
		if end > start {
			words = append(words, strings.ToLower(string(runes[start:end])))
		}
		start = end
	}
	for i, r := range runes {
		switch {
		case isSeparator(r):
			cut(i)
			start++
		case i > start && startsWord(runes, i):
			cut(i)
		}
	}
	cut(len(runes))
	return words
}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func startsWord(runes []rune, i int) bool {
	if unicode.IsDigit(runes[i]) != unicode.IsDigit(runes[i-1]) {
		return true
	}
	if !unicode.IsUpper(runes[i]) {
		return false
	}
	// "OTPCode" ends an acronym at its C; "orderIDs" is only a plural.
	rest := runes[i+1:]
	endsAcronym := len(rest) > 0 && unicode.IsLower(rest[0]) && string(rest) != "s"
	return unicode.IsLower(runes[i-1]) || endsAcronym
}

// Snake returns the one spelling that all styles of a name share.
func Snake(name string) string {
	plain := name != "" && name[0] != '_'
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
