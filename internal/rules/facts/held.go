package facts

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// heldContacts is all that the customer, the operator and the tools wrote, folded and in lower case.
type heldContacts struct {
	text strings.Builder
	// joined is the same without the spacing of phone numbers.
	joined strings.Builder
	// messages and steps count those that have been added.
	messages, steps int
	sites           map[string]*site
}

func (h *heldContacts) add(source string) {
	lower := strings.ToLower(text.Fold(source).Text)
	h.text.Grow(len(lower) + 1)
	h.text.WriteString(lower)
	h.text.WriteByte('\n')
	h.joined.Grow(len(lower) + 1)
	_, _ = spacers.WriteString(&h.joined, lower) // a Builder never fails
	h.joined.WriteByte('\n')
}

// addResult adds the text, and each string in it, whose escapes may hide a contact.
func (h *heldContacts) addResult(step *Step) {
	h.add(step.answer.Text)
	for _, leaf := range leaves("", step.Result()) {
		if leaf.Kind() == jsondoc.String && leaf.Text() != step.answer.Text {
			h.add(leaf.Text())
		}
	}
}

func (c *Conversation) heldContacts() *heldContacts {
	h := &c.held
	if h.text.Len() == 0 {
		h.add(c.turn.Customer)
		for _, leaf := range leaves("", c.Context()) {
			h.add(leaf.Scalar())
		}
		for _, tool := range c.Tools.Offered {
			h.add(tool.Spec.Description)
			h.add(string(tool.Spec.Parameters))
		}
	}
	for _, message := range c.turn.Messages[h.messages:] {
		if message.Role != turn.Assistant && message.Role != turn.Tool {
			h.add(message.Text)
		}
	}
	for _, step := range c.steps[h.steps:] {
		if step.answer != nil {
			h.addResult(step)
		}
	}
	h.messages, h.steps = len(c.turn.Messages), len(c.steps)
	return h
}

func (h *heldContacts) has(kind ContactKind, contact string) bool {
	contact = strings.ToLower(contact)
	switch {
	case kind == Link:
		return h.hasLink(contact)
	case kind == Phone && !strings.ContainsFunc(contact, unicode.IsLetter):
		return strings.Contains(h.joined.String(), localNumber(contact))
	}
	return hasToken(h.text.String(), contact)
}

// hasLink ignores the scheme, "www.", a closing slash and a fragment. Any page of a site shows that
// its front page exists, and a template such as /track/{id} gives every page that begins as it does.
func (h *heldContacts) hasLink(link string) bool {
	link, _, _ = strings.Cut(link, "#")
	for _, prefix := range []string{"https://", "http://", "www."} {
		link = strings.TrimPrefix(link, prefix)
	}
	link = strings.TrimRight(link, "/")
	host, path, _ := strings.Cut(link, "/")
	known, page := h.siteAt(host), "/"+path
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

func (h *heldContacts) siteAt(host string) *site {
	const longestLink = 8 << 10
	known := h.sites[host]
	if known == nil {
		known = &site{pages: map[string]bool{}, templates: map[string]bool{}}
		if h.sites == nil {
			h.sites = map[string]*site{}
		}
		h.sites[host] = known
	}
	unread := h.text.String()[known.read:]
	for span := range eachToken(unread, host) {
		rest := unread[span.End:min(span.End+longestLink, len(unread))]
		held := strings.TrimRight(tailOfLink.FindString(rest), ".,;:!?*/")
		if span.Start > 0 && unread[span.Start-1] == '-' || held != "" && !strings.ContainsAny(held[:1], "/?#") {
			continue
		}
		page, _, _ := strings.Cut(held, "#")
		bare, _, _ := strings.Cut(page, "?")
		known.pages[strings.TrimRight(page, "/")], known.pages[strings.TrimRight(bare, "/")] = true, true
		if template := linkTemplate.FindStringSubmatch(rest); template != nil {
			known.templates[template[1]] = true
		}
	}
	known.read = h.text.Len()
	return known
}
