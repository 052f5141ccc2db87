package settings

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/text/names"
)

// Whole texts may hold a comma, if it is quoted. Names and paths never do, nor a space.
var (
	textLists = []string{"phrases", "signals", "agree", "refuse", "equals"}
	nameLists = []string{"tool", "tools", "per", "new_ids", "private", "from_customer"}
	thousands = regexp.MustCompile(`\b,(\d{3})\b`)
)

// doubtAbout finds how a value that loads would silently protect less than it seems to. Otherwise its Slip is zero.
func doubtAbout(key string, value *yaml.Node, t reflect.Type, topLevel bool) Warning {
	isGroup := (t.Kind() == reflect.Map || t.Kind() == reflect.Struct || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct) &&
		!reflect.PointerTo(t).Implements(reflect.TypeFor[yaml.Unmarshaler]())
	// In a phrase, the comma of 1,000 separates nothing.
	unsplit := value.Value
	if key == "phrases" {
		unsplit = thousands.ReplaceAllString(unsplit, "\x00$1")
	}
	switch {
	// A heading whose entries are all commented out is no slip, unless it is one of a rule's checks.
	case isGroup && (topLevel || key == "kinds"):
	case value.Tag == "!!null", value.Kind == yaml.SequenceNode && len(value.Content) == 0 && !isGroup:
		return Warning{Slip: NoValue}
	case value.Kind != yaml.ScalarNode:
	case slices.Contains(nameLists, key) && strings.ContainsAny(value.Value, ",; ") && !strings.Contains(value.Value, "["),
		t == reflect.TypeFor[names.List]() && slices.Contains(nameLists, key) && strings.Contains(value.Value, "|"),
		(slices.Contains(textLists, key) || key == "one_of" || key == "none_of" || key == "same") && value.Style == 0 && strings.Contains(unsplit, ","):
		items := strings.FieldsFunc(unsplit, func(r rune) bool {
			return strings.ContainsRune(",;|", r) || r == ' ' && slices.Contains(nameLists, key)
		})
		for i := range items {
			items[i] = strings.TrimSpace(strings.ReplaceAll(items[i], "\x00", ","))
		}
		return Warning{Slip: ListAsOneItem, Items: items}
	}
	return Warning{}
}

// Lacks lists what an earlier version of the file set and this one doesn't, each at the highest level that is gone.
func (f *File) Lacks(earlier *File) []string { return lacking(earlier.root, f.root, "") }

func lacking(before, after *yaml.Node, path string) (gone []string) {
	if before.Kind == yaml.SequenceNode && after.Kind == yaml.SequenceNode {
		for _, item := range before.Content {
			if at := slices.IndexFunc(after.Content, func(other *yaml.Node) bool { return itemName(other) == itemName(item) }); at < 0 {
				gone = append(gone, path+itemName(item))
			} else {
				gone = append(gone, lacking(resolve(item), resolve(after.Content[at]), path+itemName(item)+".")...)
			}
		}
	}
	if before.Kind != yaml.MappingNode || after.Kind != yaml.MappingNode {
		return gone
	}
	for pair := range slices.Chunk(flatten(before).Content, 2) {
		was, now := resolve(pair[1]), child(flatten(after), pair[0].Value)
		switch {
		case was.Tag == "!!null":
		case now != nil && now.Tag != "!!null":
			gone = append(gone, lacking(was, now, path+pair[0].Value+".")...)
		// A heading alone would say too little.
		case path == "" && was.Kind != yaml.ScalarNode:
			gone = append(gone, lacking(was, &yaml.Node{Kind: was.Kind}, pair[0].Value+".")...)
		default:
			gone = append(gone, path+pair[0].Value)
		}
	}
	return gone
}

func itemName(item *yaml.Node) string {
	return cmp.Or(child(resolve(item), "name"), resolve(item)).Value
}
