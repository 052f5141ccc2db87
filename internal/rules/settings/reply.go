package settings

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/language"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// Reply is what a customer reads in place of a completion: one text, or one for each language. Its zero value is unset.
type Reply struct {
	// Text is the only one, or the first.
	Text         string
	translations *translations
}

type translations struct {
	tags  []language.Tag
	texts []string
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (r *Reply) UnmarshalYAML(node *yaml.Node) error {
	if *r = (Reply{Text: strings.TrimSpace(node.Value)}); node.Kind == yaml.ScalarNode {
		return nil
	} else if node.Kind != yaml.MappingNode || len(node.Content) == 0 {
		return errors.New("must be text, or a text for each language like {en: Sorry., de: Leider nicht.}; put it in quotes if it holds a colon or a bracket")
	}
	all := &translations{}
	for pair := range slices.Chunk(flatten(node).Content, 2) {
		tag, err := language.Parse(pair[0].Value)
		switch text := resolve(pair[1]); {
		case err != nil:
			return fmt.Errorf("%.40q is not a language such as en or pt-BR; put a reply in quotes if it holds a comma or a colon", pair[0].Value)
		case slices.Contains(all.tags, tag):
			return fmt.Errorf("%s has two replies", tag)
		case text.Kind != yaml.ScalarNode || text.Tag == "!!null" || strings.TrimSpace(text.Value) == "":
			return fmt.Errorf("%s has no text", pair[0].Value)
		default:
			all.tags, all.texts = append(all.tags, tag), append(all.texts, strings.TrimSpace(text.Value))
		}
	}
	*r = Reply{all.texts[0], all}
	return nil
}

//go:embed replies.yaml
var repliesFile []byte

// bundledReplies has the translations of each bundled reply, by its English text.
var bundledReplies = sync.OnceValue(func() map[string]*translations {
	var replies []Reply
	if err := yaml.Unmarshal(repliesFile, &replies); err != nil {
		panic(err) // the tests read the same file
	}
	byText := map[string]*translations{}
	for _, reply := range replies {
		byText[reply.Text] = reply.translations
	}
	return byText
})

// Texts returns the reply in each language that it has.
func (r Reply) Texts() []string {
	return cmp.Or(r.translations, bundledReplies()[r.Text], &translations{texts: []string{r.Text}}).texts
}

// In returns the text in the most wanted language of an Accept-Language header that it has, or else the first.
func (r Reply) In(acceptLanguage string) string {
	const longestHeader = 512
	if r.translations = cmp.Or(r.translations, bundledReplies()[r.Text]); r.translations == nil || len(acceptLanguage) > longestHeader {
		return r.Text
	}
	wanted, _, _ := language.ParseAcceptLanguage(acceptLanguage) // one that can't be read wants nothing
	for _, want := range wanted {
		// The matcher picks among regions and scripts. Across languages it would also guess what else a reader knows.
		var tags []language.Tag
		var texts []string
		for i, tag := range r.translations.tags {
			if baseOf(tag) == baseOf(want) {
				tags, texts = append(tags, tag), append(texts, r.translations.texts[i])
			}
		}
		if len(tags) > 0 {
			_, best, _ := language.NewMatcher(tags).Match(want)
			return texts[best]
		}
	}
	return r.Text
}

func baseOf(tag language.Tag) language.Base {
	base, _, _ := tag.Raw()
	return base
}

// ReplyAs is the form in which an agent that can't take plain text gets a safe reply: a call, or a JSON body.
type ReplyAs struct {
	Tool      string   `yaml:"tool"`
	Arguments Template `yaml:"arguments"`
	JSON      Template `yaml:"json"`
}

const replyMark = "$reply"

// Template is JSON with $reply in one or more of its strings. Its zero value is unset.
type Template struct{ json string }

// UnmarshalYAML implements yaml.Unmarshaler.
func (t *Template) UnmarshalYAML(node *yaml.Node) error {
	encoded, err := ToJSON(node)
	if t.json = string(encoded); err == nil && (node.Kind != yaml.MappingNode || !strings.Contains(t.json, replyMark)) {
		return errors.New("must be a group of values with $reply among them, like {text: $reply}")
	}
	return err
}

// Fill returns the JSON with the reply in it, or "" for a Template that is unset.
func (t Template) Fill(reply string) string { return fill(t.json, replyMark, reply) }

func fill(template, mark, text string) string {
	quoted := jsondoc.Quote(text)
	return strings.ReplaceAll(template, mark, string(quoted[1:len(quoted)-1]))
}

func (m *mistakes) checkReplyAs(as ReplyAs) {
	m.unless((as.Tool == "") == (as.Arguments == Template{}), `takes "tool" and "arguments" together`, "reply_as")
}
