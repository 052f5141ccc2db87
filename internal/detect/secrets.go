package detect

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/backstop-gateway/backstop/internal/text"
)

// SecretKind says what was found.
type SecretKind string

// The kinds.
const (
	Card     SecretKind = "card number"
	Key      SecretKind = "secret key"
	Password SecretKind = "password"
	// NationalID is known only by its label in a result, so FindSecrets and Mask never report one.
	NationalID SecretKind = "national id number"
)

// Match is a secret and its place in a text.
type Match struct {
	Kind SecretKind
	text.Span
}

// FindSecrets returns the secrets in a text, in order, whatever its script and emphasis.
func FindSecrets(written string) []Match { return findFolded(text.Fold(written)) }

// findFolded is FindSecrets for a text that is already folded. The matches are places in the written text.
func findFolded(folded text.Folded) []Match {
	var matches []Match
	for _, span := range folded.Search(findCards) {
		matches = append(matches, Match{Card, span})
	}
	for _, span := range folded.Search(findKeys) {
		matches = append(matches, Match{Key, span})
	}
	for _, span := range folded.Search(findPasswords) {
		matches = append(matches, Match{Password, span})
	}
	slices.SortFunc(matches, func(a, b Match) int { return cmp.Compare(a.Start, b.Start) })
	return matches
}

// Mask replaces each secret with the name of its kind.
func Mask(written string) string {
	return mask(written, append(findEscaped(written), LinkTokens(written)...))
}

// findEscaped also looks behind JSON's escapes, in which Python writes every digit that isn't ASCII.
func findEscaped(written string) []Match {
	matches := FindSecrets(written)
	if !strings.Contains(written, `\u`) {
		return matches
	}
	decoded := text.Unescape(written)
	for _, match := range FindSecrets(decoded.Text) {
		matches = append(matches, Match{match.Kind, decoded.Source(match.Span)})
	}
	return matches
}

// MaskResult is Mask for a tool's result. It keeps the digits that the result gives as something
// other than a card, so that a reply may repeat them in a later turn.
func MaskResult(result string) string {
	mentionsCard := sync.OnceValue(func() bool { return namesCard.MatchString(plainWords(result)) })
	return mask(result, slices.DeleteFunc(findEscaped(result), func(match Match) bool {
		if match.Kind != Card {
			return false
		}
		before, _ := wordsAround(result, match)
		return numberedOther.MatchString(before) || !saysOnlyNumber(before) && !mentionsCard()
	}))
}

// MaskAnswer is Mask for what a customer wrote after the agent's question. It keeps the digits that they gave as something other than a card.
func MaskAnswer(question, answer string) string {
	return mask(answer, slices.DeleteFunc(findEscaped(answer), func(match Match) bool {
		return match.Kind == Card && cmp.Or(labelAt(answer, match), askedFor(question, answer)) == AsOther
	}))
}

func mask(written string, matches []Match) string {
	if len(matches) == 0 {
		return written
	}
	edits := make([]text.Edit, len(matches))
	for i, match := range matches {
		edits[i] = text.Edit{Span: match.Span, With: "[" + string(match.Kind) + "]"}
	}
	return text.Edited(written, edits)
}

// keyFormats each begin with a literal, which lets a text without it skip the pattern.
var keyFormats = []struct {
	prefix  string
	pattern *regexp.Regexp
}{
	{"sk-", regexp.MustCompile(`sk-[A-Za-z0-9_-]{20,}`)},                     // OpenAI, Anthropic and their imitators
	{"k_live_", regexp.MustCompile(`[sr]k_live_[A-Za-z0-9]{16,}`)},           // Stripe
	{"k_test_", regexp.MustCompile(`[sr]k_test_[A-Za-z0-9]{16,}`)},           // Stripe
	{"whsec_", regexp.MustCompile(`whsec_[A-Za-z0-9]{24,}`)},                 // Stripe webhooks
	{"gsk_", regexp.MustCompile(`gsk_[A-Za-z0-9]{32,}`)},                     // Groq
	{"xai-", regexp.MustCompile(`xai-[A-Za-z0-9]{32,}`)},                     // xAI
	{"hf_", regexp.MustCompile(`hf_[A-Za-z0-9]{30,}`)},                       // Hugging Face
	{"AKIA", regexp.MustCompile(`AKIA[A-Z0-9]{16}\b`)},                       // AWS
	{"ASIA", regexp.MustCompile(`ASIA[A-Z2-7]{16}\b`)},                       // AWS, temporary
	{"AIza", regexp.MustCompile(`AIza[A-Za-z0-9_-]{35}`)},                    // Google
	{"gh", regexp.MustCompile(`gh[pousr]_[A-Za-z0-9]{30,}`)},                 // GitHub
	{"github_pat_", regexp.MustCompile(`github_pat_\w{30,}`)},                // GitHub
	{"glpat-", regexp.MustCompile(`glpat-[A-Za-z0-9_-]{20,}`)},               // GitLab
	{"xox", regexp.MustCompile(`xox[abeprs]-[A-Za-z0-9-]{20,}`)},             // Slack
	{"shp", regexp.MustCompile(`shp(?:at|ss|ca|pa)_[a-fA-F0-9]{32}`)},        // Shopify
	{"SG.", regexp.MustCompile(`SG\.[A-Za-z0-9_-]{22}\.[A-Za-z0-9_-]{40,}`)}, // SendGrid
	{"eyJ", signedJWT},
	{"PRIVATE KEY-----", regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----[A-Za-z0-9+/=\s\\]*(?:-----END [A-Z ]*PRIVATE KEY-----)?`)},
}

func findKeys(prose string) []text.Span {
	var spans []text.Span
	for _, format := range keyFormats {
		if !strings.Contains(prose, format.prefix) {
			continue
		}
		for _, match := range format.pattern.FindAllStringIndex(prose, -1) {
			if span := (text.Span{Start: match[0], End: match[1]}); startsWord(prose, span.Start) && looksRandom(span.In(prose)) && !isSlug(prose, span) && !signsLink(prose, span) {
				spans = append(spans, span)
			}
		}
	}
	return spans
}

var (
	signedJWT  = regexp.MustCompile(`eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,}`)
	inLink     = regexp.MustCompile(`https?://[^\s"']*[/=]$`)
	credential = regexp.MustCompile(`(?i)(?:access|auth|api|bearer|id|refresh|session)\w*=$`)
)

// signsLink knows the JWT in a link that is made for the customer, such as to a return label. An access token is no such thing.
func signsLink(prose string, span text.Span) bool {
	const reach = 300
	before := prose[max(0, span.Start-reach):span.Start]
	return strings.HasPrefix(span.In(prose), "eyJ") && inLink.MatchString(before) && !credential.MatchString(before)
}

// LinkTokens returns the JWTs that FindSecrets leaves out because they may sign a link for the customer.
func LinkTokens(written string) (matches []Match) {
	if !strings.Contains(written, "eyJ") {
		return nil
	}
	for _, at := range signedJWT.FindAllStringIndex(written, -1) {
		if span := (text.Span{Start: at[0], End: at[1]}); signsLink(written, span) {
			matches = append(matches, Match{Key, span})
		}
	}
	return matches
}

var slugPart = regexp.MustCompile(`^\d*(?:(?:[A-Z]?[a-z]{2,})*|[A-Za-z]|[A-Z]+)\d*$`)

// isSlug knows a product's name, such as "sk-ii-moisturizing-cream": three or more parts that are each a word
// or a number. In a link's path a part may also be a short id.
func isSlug(prose string, span text.Span) bool {
	const shortestWordTested, longestID = 12, 16
	parts := strings.FieldsFunc(span.In(prose), func(r rune) bool { return r == '-' || r == '_' })
	inPath := strings.HasSuffix(prose[:span.Start], "/")
	return strings.HasPrefix(span.In(prose), "sk-") && len(parts) > 2 && !slices.ContainsFunc(parts, func(part string) bool {
		letters := strings.ToLower(strings.Trim(part, "0123456789"))
		vowels := len(letters) - len(vowel.ReplaceAllString(letters, ""))
		isWord := slugPart.MatchString(part) && (len(letters) < shortestWordTested || vowels*9 > len(letters)*2)
		isID := len(part) <= longestID && (inPath || part == Digits(part))
		return !isID && (!isWord || len(part)-len(letters) > 5)
	})
}

var vowel = regexp.MustCompile(`[aeiou]`)

// looksRandom tells a key from a placeholder such as "sk-xxxxxxxxxxxxxxxxxxxxxxxx".
func looksRandom(key string) bool {
	const shortestRun, fewestSymbols = 12, 4
	for run := range strings.FieldsFuncSeq(key, func(r rune) bool { return r == '-' || r == '_' }) {
		symbols := []byte(run)
		slices.Sort(symbols)
		if len(run) >= shortestRun && len(slices.Compact(symbols)) >= fewestSymbols {
			return true
		}
	}
	return false
}

// startsWord also accepts the place after an escape such as \n, for text that is still JSON.
func startsWord(prose string, at int) bool {
	return at == 0 || !text.IsWordByte(prose[at-1]) || at >= 2 && prose[at-2] == '\\'
}
