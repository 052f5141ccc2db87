// Package detect finds things in text: secrets, contacts, personal details, quotations and markup. It knows nothing of profiles or rules.
package detect

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/net/publicsuffix"

	"github.com/backstop-gateway/backstop/internal/text"
)

// ContactKind says how a contact is reached.
type ContactKind string

// The kinds.
const (
	Link  ContactKind = "link"
	Email ContactKind = "email"
	Phone ContactKind = "phone number"
)

// Contact is a link, email or phone number in a reply's text.
type Contact struct {
	Kind ContactKind
	Text string
	// Supplied is set when the customer, the operator or a tool gave it, and not the model alone.
	Supplied bool
}

const (
	// Chinese puts no space around an address, so a name is of scripts that do.
	nameLetters = `\p{Latin}\p{Cyrillic}\p{Greek}\d`
	hostName    = `(?:[` + nameLetters + `-]+\.)+[\p{Latin}\p{Cyrillic}]{2,}`
	linkTail    = `[^\s<>"'|()\[\]` + "`" + `\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}。、—–“”«»]*`
)

var (
	emailShape   = regexp.MustCompile(`[` + nameLetters + `_][` + nameLetters + `_.%+*'-]*@` + hostName)
	addressShape = regexp.MustCompile(`(` + emailShape.String() + `)|(?i:https?://)` + linkTail + `|` + hostName + `(?::\d+)?(?:/` + linkTail + `)?`)
	digitRun     = regexp.MustCompile(`\b1-8\d\d-[A-Z\d-]{6,9}[A-Z]\b|\+?\(?\d(?:[ ./–()-]{0,3}\d)+`)
	// phoneShape is the international form, the North American one, and a national one with its leading zero.
	phoneShape = regexp.MustCompile(`^(?:\+[^.]*|\+.*\..*\..*|1-8\d\d-.*|(?:1[ .-]?)?(?:\(\d{3}\) ?|[2-9]\d\d[ .–-])\d{3}[ .–-]\d{4}|\(?0\d{1,4}[ ./)-].{6,})$`)
	phoneCue   = regexp.MustCompile(`(?i)\b(?:call|dial|tel|hotline|\w*phone|telefon)(?: us| number| support)?(?: at| on| is)?[ :.]*$`)
	// dateShape takes in ranges of days, hours and prices.
	dateShape    = regexp.MustCompile(`^(?:\d{4}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-](?:19|20)\d\d|\d\d?/\d\d?/\d\d|\d\d?[./]\d\d?\.? ?[–-] ?\d\d?[./]\d\d?)\b`)
	referenceCue = regexp.MustCompile(`(?i)\b(?:order|ref|reference|ticket|case|invoice|tracking|serial|sku|rma|model|part|version|id|code)(?: number| no)?(?: is)?[ :.#]*$`)
	visitCue     = regexp.MustCompile(`(?i)\b(?:visit|go to|at) $`)
	// fileEndings follow a file's name far more often than a host's, though some are domains too.
	fileEndings = strings.Fields("md py sh rs ps so tf zip mov java pub js json html htm php txt csv pdf png jpg jpeg gif svg webp")
	exampleCue  = regexp.MustCompile(`(?i)\b(?:e\.g\.|for example|format|format like|such as)[ ,:("']*$`)
)

// Contacts lists the links, emails and phone numbers in a reply. sources is called only if there are any.
func Contacts(reply text.Folded, sources func() *Sources) []Contact {
	found := []Contact{}
	prose := sync.OnceValue(func() string { return withoutCode(reply.Written) })
	for _, contact := range findContacts(reply.Text) {
		written := reply.Source(contact.Span).In(reply.Written)
		// A masked address or a sample of a format sends nobody anywhere.
		if contact.kind == Email && strings.Contains(written, "*") || contact.kind != Link && exampleCue.MatchString(justBefore(reply.Text, contact.Start)) {
			continue
		}
		if contact.kind == Link && isMemberName(written) && strings.Contains(reply.Written, "`") && prose()[reply.Source(contact.Span).Start] == ' ' {
			continue
		}
		found = append(found, Contact{contact.kind, written, sources().has(contact.kind, contact.In(reply.Text))})
	}
	return found
}

var (
	memberName = regexp.MustCompile(`^\w+(?:\.\w+)+$`)
	plainHost  = regexp.MustCompile(`(?i)^www\.|\.(?:com|net|org|co|io)(?:\.\w\w)?$`)
)

// isMemberName reports whether a bare host, such as user.name, is more likely a variable when it stands in code.
func isMemberName(host string) bool {
	return memberName.MatchString(host) && !plainHost.MatchString(host)
}

// PersonalContacts returns the emails and phone numbers in a folded text.
func PersonalContacts(folded string) (contacts []string) {
	for _, contact := range findContacts(folded) {
		if contact.kind != Link {
			contacts = append(contacts, contact.In(folded))
		}
	}
	return contacts
}

type contactSpan struct {
	text.Span
	kind ContactKind
}

// findContacts reads folded text. Only a word that could hold an address meets the patterns.
func findContacts(folded string) []contactSpan {
	var found []contactSpan
	at := 0
	for word := range strings.FieldsSeq(folded) {
		at += strings.Index(folded[at:], word)
		if strings.Contains(strings.TrimRight(word, ".)"), ".") && strings.ContainsFunc(word, unicode.IsLetter) {
			found = append(found, addressesIn(folded, word, at)...)
		}
		at += len(word)
	}
	addresses := found
	for _, span := range findPhones(folded) {
		for len(addresses) > 0 && addresses[0].End <= span.Start {
			addresses = addresses[1:]
		}
		if len(addresses) == 0 || span.End <= addresses[0].Start {
			found = append(found, contactSpan{span, Phone})
		}
	}
	return found
}

func addressesIn(folded, word string, offset int) (found []contactSpan) {
	for _, match := range addressShape.FindAllStringSubmatchIndex(word, -1) {
		kind, start := Link, offset+match[0]
		if match[2] >= 0 {
			kind = Email
		}
		if address := strings.TrimRight(word[match[0]:match[1]], ".,;:!?*"); kind == Email && !slices.Contains(fileEndings, ending(address)) || kind == Link && isLink(address, justBefore(folded, start)) {
			found = append(found, contactSpan{text.Span{Start: start, End: start + len(address)}, kind})
		}
	}
	return found
}

func ending(host string) string { return host[strings.LastIndexByte(host, '.')+1:] }

// isLink tells a bare host from a file's name, from "done.Thanks" and from a brand such as Booking.com.
func isLink(address, before string) bool {
	host, path, _ := strings.Cut(address, "/")
	if strings.HasSuffix(host, ":") {
		// The address of the customer's own router is nobody's page.
		host, _, _ = strings.Cut(strings.TrimPrefix(path, "/"), "/")
		ip, _ := netip.ParseAddr(host)
		return len(path) > 1 && !ip.IsPrivate()
	}
	last := ending(host)
	switch _, isDomain := publicsuffix.PublicSuffix(last); {
	case strings.HasPrefix(host, "www."):
		return true
	case last != strings.ToLower(last), slices.Contains(fileEndings, last):
		return false
	default:
		return path != "" || isDomain && (host == strings.ToLower(host) || visitCue.MatchString(before))
	}
}

func findPhones(folded string) (spans []text.Span) {
	const fewestDigits, mostDigits = 7, 15
	// Most lines have too few digits to be worth the pattern's time.
	at := 0
	for line := range strings.Lines(folded) {
		if len(Digits(line)) >= fewestDigits || strings.Contains(line, "1-8") {
			for _, match := range digitRun.FindAllStringIndex(line, -1) {
				number := line[match[0]:match[1]]
				if strings.HasPrefix(number, "(") && !strings.Contains(number, ")") {
					match[0], number = match[0]+1, number[1:]
				}
				size := len(Digits(number))
				fits := size >= fewestDigits && size <= mostDigits || strings.ContainsFunc(number, unicode.IsLetter)
				inCode := match[0] > 0 && (text.IsWordByte(line[match[0]-1]) || strings.ContainsRune("#$_-", rune(line[match[0]-1])))
				if fits && !inCode && isPhoneNumber(number, justBefore(line, match[0])) {
					spans = append(spans, text.Span{Start: at + match[0], End: at + match[1]})
				}
			}
		}
		at += len(line)
	}
	return spans
}

func isPhoneNumber(number, before string) bool {
	return !dateShape.MatchString(number) && !referenceCue.MatchString(before) && (phoneShape.MatchString(number) || phoneCue.MatchString(before))
}

func justBefore(prose string, at int) string {
	const reach = 30
	return prose[max(0, at-reach):at]
}

// localNumber is the part of a phone number that stays the same with or without a country's code.
func localNumber(phone string) string {
	const localDigits = 9
	digits := strings.TrimLeft(Digits(phone), "0")
	return digits[max(0, len(digits)-localDigits):]
}
