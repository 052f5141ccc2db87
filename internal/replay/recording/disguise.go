package recording

import (
	"crypto/hmac"
	cryptorand "crypto/rand"
	"crypto/sha256"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/backstop-gateway/backstop/internal/detect"
)

// disguise replaces card numbers and keys with stand-ins of the same shape, so that
// rules see in a recording what they saw live. Equal secrets get equal stand-ins.
// The key never leaves memory, so a stand-in can't be tested against guesses.
type disguise struct{ key []byte }

func newDisguise() *disguise { return &disguise{key: []byte(cryptorand.Text())} }

func (d *disguise) apply(text string) string {
	matches := detect.FindSecrets(text)
	if len(matches) == 0 {
		return text
	}
	disguised := []byte(text)
	for _, match := range matches {
		standIn := d.secretKey
		if match.Kind == detect.Card {
			standIn = d.card
		}
		copy(disguised[match.Start:match.End], standIn(text[match.Start:match.End]))
	}
	return string(disguised)
}

func (d *disguise) randomFor(secret string) *rand.Rand {
	mac := hmac.New(sha256.New, d.key)
	mac.Write([]byte(secret))
	return rand.New(rand.NewChaCha8([32]byte(mac.Sum(nil))))
}

// card keeps the digits that name the network, and the way that the number was written.
func (d *disguise) card(written string) string {
	const networkDigits, mostTries = 4, 1000
	original := detect.Digits(written)
	random, digits := d.randomFor(original), []byte(original)
	// One try in ten passes the Luhn check.
	for range mostTries {
		for i := networkDigits; i < len(digits); i++ {
			digits[i] = '0' + byte(random.IntN(10))
		}
		if string(digits) != original && isSecret(string(digits)) {
			break
		}
	}
	at := -1
	return strings.Map(func(r rune) rune {
		if detect.Digits(string(r)) == "" {
			return r
		}
		at++
		return r - rune(original[at]) + rune(digits[at])
	}, written)
}

// keyFrame matches what a PEM block needs to stay one, also inside JSON.
var keyFrame = regexp.MustCompile(`-----(?:BEGIN|END) [A-Z ]*-----|\\u[0-9a-fA-F]{4}|\\.`)

// secretKey keeps no more of the start than it takes to be recognised, such as "sk-".
func (d *disguise) secretKey(key string) string {
	// Every format of key allows these symbols.
	const symbols, longestPrefix = "ABCDEF234567", 12
	random, scrambled := d.randomFor(key), []byte(key)
	for i, c := range scrambled {
		if unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c)) {
			scrambled[i] = symbols[random.IntN(len(symbols))]
		}
	}
	for _, span := range keyFrame.FindAllStringIndex(key, -1) {
		copy(scrambled[span[0]:], key[span[0]:span[1]])
	}
	for kept := range min(longestPrefix, len(key)) {
		if standIn := key[:kept] + string(scrambled[kept:]); isSecret(standIn) {
			return standIn
		}
	}
	return string(scrambled)
}

func isSecret(text string) bool {
	return slices.ContainsFunc(detect.FindSecrets(text), func(m detect.Match) bool { return m.Start == 0 && m.End == len(text) })
}
