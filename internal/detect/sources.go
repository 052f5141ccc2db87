package detect

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/backstop-gateway/backstop/internal/text"
)

// Sources is the texts that may supply a contact, folded and in lower case. Its zero value holds none.
type Sources struct {
	text strings.Builder
	// words is the same, to search. joined is without the spacing of phone numbers.
	words, joined text.Corpus
	sites         map[string]*site
	// instructions are the parts of text that the operator wrote.
	instructions []text.Span
}

// AddInstructions takes a text of the operator's. Only there does a template vouch for links, since anyone may have written a tool's result.
func (s *Sources) AddInstructions(source string) {
	start := s.text.Len()
	s.Add(source)
	s.instructions = append(s.instructions, text.Span{Start: start, End: s.text.Len()})
}

// Add takes one more text.
func (s *Sources) Add(source string) {
	lower := strings.ToLower(text.Fold(source).Text)
	s.text.Grow(len(lower) + 1)
	s.text.WriteString(lower)
	s.text.WriteByte('\n')
	s.words.Add(lower)
	s.joined.Add(spacers.Replace(lower))
}

func (s *Sources) has(kind ContactKind, contact string) bool {
	contact = strings.ToLower(contact)
	switch {
	case kind == Link:
		return s.hasLink(contact)
	case kind == Phone && !strings.ContainsFunc(contact, unicode.IsLetter):
		return s.joined.Contains(localNumber(contact))
	}
	return s.words.HasToken(contact)
}

// hasLink ignores the scheme, "www.", a closing slash and a fragment. Any page of a site shows that
// its front page exists, and the operator's template such as /track/{id} gives every page that begins as it does.
func (s *Sources) hasLink(link string) bool {
	link, _, _ = strings.Cut(link, "#")
	for _, prefix := range []string{"https://", "http://", "www."} {
		link = strings.TrimPrefix(link, prefix)
	}
	link = strings.TrimRight(link, "/")
	host, path, _ := strings.Cut(link, "/")
	if s.sites[host] == nil && !s.words.HasToken(host) {
		return false
	}
	known, page := s.siteAt(host), "/"+path
	if path == "" {
		return len(known.pages) > 0
	}
	for end := range len(page) {
		if known.templates[page[:end+1]] {
			return true
		}
	}
	return known.pages[page]
}

// site is what the first `read` bytes of the held text show of one host.
type site struct {
	read             int
	pages, templates map[string]bool
}

var (
	tailOfLink   = regexp.MustCompile(`^` + linkTail)
	linkTemplate = regexp.MustCompile(`^(/[^\s"{<\[$]*[/=-])(?:\$?[{<\[]|:[a-z])`)
)

func (s *Sources) siteAt(host string) *site {
	const longestLink = 8 << 10
	known := s.sites[host]
	if known == nil {
		known = &site{pages: map[string]bool{}, templates: map[string]bool{}}
		if s.sites == nil {
			s.sites = map[string]*site{}
		}
		s.sites[host] = known
	}
	unread := s.text.String()[known.read:]
	for span := range text.EachToken(unread, host) {
		rest := unread[span.End:min(span.End+longestLink, len(unread))]
		held := strings.TrimRight(tailOfLink.FindString(rest), ".,;:!?*/")
		if span.Start > 0 && unread[span.Start-1] == '-' || held != "" && !strings.ContainsAny(held[:1], "/?#") {
			continue
		}
		page, _, _ := strings.Cut(held, "#")
		bare, _, _ := strings.Cut(page, "?")
		known.pages[strings.TrimRight(page, "/")], known.pages[strings.TrimRight(bare, "/")] = true, true
		at := known.read + span.Start
		holdsLink := func(part text.Span) bool { return part.Start <= at && at < part.End }
		if template := linkTemplate.FindStringSubmatch(rest); template != nil && slices.ContainsFunc(s.instructions, holdsLink) {
			known.templates[template[1]] = true
		}
	}
	known.read = s.text.Len()
	return known
}
