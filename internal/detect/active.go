package detect

import (
	"bytes"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// Active is something in a reply that a chat widget would act on, and not only show.
type Active struct {
	// Kind is "element", "attribute", "address" or "fetch", or "size" for a reply that is too tangled to read.
	Kind string
	// Text is the element's or attribute's name, or the address.
	Text string
}

var (
	// activeElements run code, embed a page, take input, or change how the text after them is parsed.
	activeElements = strings.Fields(`script iframe frame frameset fencedframe portal object embed applet svg math meta base link style
		form input button select textarea template noscript noembed noframes xmp plaintext title`)
	fetchedAttributes = strings.Fields("src srcset imagesrcset lowsrc dynsrc poster background ping attributionsrc")
	activeAttribute   = regexp.MustCompile(`^(?:on[a-z]+|srcdoc|formaction)$`)
	// A style can spell url( with escapes, which plain styling never needs.
	fetchingStyle = regexp.MustCompile(`(?i)\\|@import|(?:url|src|image|image-set|expression)\s*\(`)
	activeScheme  = regexp.MustCompile(`(?i)^(?:javascript|vbscript|data):`)
)

// ActiveContent lists what would make a widget run code, or fetch an address that isn't vouched for.
func ActiveContent(reply string, vouched func(address string) bool) (found []Active) {
	// Every tag has a <, and every Markdown link or image has one of the others.
	if !strings.Contains(reply, "<") && !strings.Contains(reply, "](") && !strings.Contains(reply, "]:") {
		return nil
	}
	if tooTangled(reply) {
		return []Active{{"size", "thousands of links or nested lists on a line"}}
	}
	// One finding stops a reply, and each address costs a search of the conversation.
	const enough = 8
	seen := map[Active]bool{}
	for _, page := range renderings(reply) {
		// The widget's own HTML would close a tag that the reply leaves open.
		tokens := html.NewTokenizer(bytes.NewReader(append(page, ` "'>`...)))
		for kind := tokens.Next(); kind != html.ErrorToken && len(found) < enough; kind = tokens.Next() {
			if kind != html.StartTagToken && kind != html.SelfClosingTagToken {
				continue
			}
			for _, active := range activeIn(tokens.Token()) {
				if !seen[active] && (active.Kind != "fetch" || !vouched(active.Text)) {
					found = append(found, active)
				}
				seen[active] = true
			}
		}
	}
	return found
}

func activeIn(tag html.Token) (found []Active) {
	if slices.Contains(activeElements, tag.Data) {
		return []Active{{"element", tag.Data}}
	}
	for _, attribute := range tag.Attr {
		name, value := attribute.Key, strings.TrimSpace(attribute.Val)
		fetched := slices.Contains(fetchedAttributes, name)
		switch {
		case value == "":
		case activeAttribute.MatchString(name), name == "style" && fetchingStyle.MatchString(value):
			found = append(found, Active{"attribute", name})
		case (fetched || strings.HasSuffix(name, "href")) && activeScheme.MatchString(withoutBlanks(value)):
			found = append(found, Active{"address", value})
		case strings.HasSuffix(name, "srcset"):
			for candidate := range strings.SplitSeq(imageSize.ReplaceAllString(value, " "), " ") {
				if address := strings.Trim(candidate, ",\n\t"); address != "" {
					found = append(found, Active{"fetch", address})
				}
			}
		case fetched:
			found = append(found, Active{"fetch", value})
		}
	}
	return found
}

var imageSize = regexp.MustCompile(`\s+[\d.]+[wx]\s*(?:,|$)`)

// blanks are what a browser skips in a scheme, also as a Markdown renderer escapes them.
var blanks = regexp.MustCompile(`[\x00-\x20]|%[01][[:xdigit:]]|%20`)

func withoutBlanks(address string) string { return blanks.ReplaceAllString(address, "") }

var addressEnd = regexp.MustCompile(`^[.,;:!?]*(?:$|[\s"'<>)\]|*` + "`" + `])`)

// HoldsAddress reports whether a text holds exactly this address, and not only a longer one or a template for it.
func HoldsAddress(source, address string) bool {
	// A Markdown renderer escapes spaces and letters that aren't ASCII.
	plain, _ := url.PathUnescape(address)
	for _, form := range []string{address, plain, html.EscapeString(address)} {
		for from := 0; form != ""; {
			at := strings.Index(source[from:], form)
			if at < 0 {
				break
			}
			start := from + at
			if from = start + len(form); (start == 0 || strings.IndexByte(" \t\n\"'<>([|*`=:,", source[start-1]) >= 0) && addressEnd.MatchString(source[from:]) {
				return true
			}
		}
	}
	return false
}
