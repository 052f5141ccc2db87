package settings

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// Decode reads a YAML node strictly. Unlike the YAML library's own errors, each
// of its errors has the file, the line, the key's path and the nearest known name.
func Decode[T any](file string, node *yaml.Node, into *T) error {
	_, err := decode(file, node, into)
	return err
}

// decode also returns what is valid, and probably not what was meant.
func decode[T any](file string, node *yaml.Node, into *T) (warnings []Warning, _ error) {
	checker := shapeChecker{file: file}
	checker.check(node, reflect.TypeFor[T](), "")
	if err := errors.Join(checker.errs...); err != nil {
		return nil, err
	}
	if err := node.Decode(into); err != nil {
		return nil, syntaxError(file, nil, err)
	}
	return checker.warnings, nil
}

type shapeChecker struct {
	file     string
	errs     []error
	warnings []Warning
}

func (c *shapeChecker) failf(node *yaml.Node, path, format string, args ...any) {
	if path != "" {
		path = strings.TrimPrefix(path, ".") + ": "
	}
	c.errs = append(c.errs, fmt.Errorf("%s:%d: %s%s", c.file, node.Line, path, fmt.Sprintf(format, args...)))
}

func (c *shapeChecker) check(node *yaml.Node, t reflect.Type, path string) {
	node = resolve(node)
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if node.Tag == "!!null" || t == reflect.TypeFor[yaml.Node]() {
		return
	}
	target := reflect.New(t).Interface()
	switch target := target.(type) {
	case yaml.Unmarshaler:
		before := len(c.errs)
		// A list that may be written as its only item still has its items' keys checked.
		for _, item := range names.Items(node) {
			if t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct && item.Kind == yaml.MappingNode {
				c.checkKeys(item, t.Elem(), path)
			} else if t != reflect.TypeFor[Reply]() {
				c.checkQuotes(item, path)
			}
		}
		if err := target.UnmarshalYAML(node); err != nil && len(c.errs) == before {
			c.failf(node, path, "%v", err)
		}
		return
	case Choice:
		if !slices.Contains(target.Choices(), node.Value) {
			c.failf(node, path, "unknown value %q; %s", node.Value, names.Suggest(node.Value, target.Choices()))
		}
		return
	}

	switch kind := t.Kind(); {
	case (kind == reflect.Struct || kind == reflect.Map) && node.Kind == yaml.MappingNode:
		c.checkKeys(node, t, path)
	case kind == reflect.Slice && node.Kind == yaml.SequenceNode:
		for i, item := range node.Content {
			c.check(item, t.Elem(), fmt.Sprintf("%s[%d]", path, i))
		}
	case node.Decode(target) != nil, kind == reflect.Int && node.Tag != "!!int":
		c.failf(node, path, "must be %s", describe(kind))
	}
}

func (c *shapeChecker) checkKeys(node *yaml.Node, t reflect.Type, path string) {
	seen := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		if line, repeated := seen[key.Value]; repeated {
			c.failf(key, path, "%q is already set on line %d", key.Value, line)
		}
		seen[key.Value] = key.Line
		c.checkQuotes(key, path)

		switch {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			c.check(value, reflect.SliceOf(t), path)
		case key.Tag == "!!merge":
			c.check(value, t, path)
		case t.Kind() == reflect.Map:
			c.check(value, t.Elem(), path+"."+key.Value)
			if t.Elem() == reflect.TypeFor[profile.Profile]() && strings.ContainsAny(key.Value, ",;|") {
				c.warn(key, path, Warning{Slip: ToolsAsOneName})
			}
		case Keys(t)[key.Value] != nil:
			c.check(value, Keys(t)[key.Value], path+"."+key.Value)
			c.warn(key, path, doubtAbout(key.Value, resolve(value), Keys(t)[key.Value], path == ""))
		default:
			c.failf(key, path, "unknown key %q; %s", key.Value, names.Suggest(key.Value, slices.Collect(maps.Keys(Keys(t)))))
		}
	}
}

// checkQuotes refuses a value that was pasted with a word processor's quotes, since it would never match anything.
func (c *shapeChecker) checkQuotes(node *yaml.Node, path string) {
	if first, _ := utf8.DecodeRuneInString(node.Value); node.Style == 0 && strings.ContainsRune("“”„‘’‚«»＂", first) {
		c.failf(node, path, `%.60s has curly quotes, which YAML reads as part of the text; use straight ones ("), around the curly ones if you mean them`, node.Value)
	}
}

// Keys returns the YAML keys of a struct, with their types.
func Keys(t reflect.Type) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	for field := range t.Fields() {
		switch name, options, _ := strings.Cut(field.Tag.Get("yaml"), ","); {
		case options == "inline":
			maps.Copy(keys, Keys(field.Type))
		case name != "" && name != "-":
			keys[name] = field.Type
		}
	}
	return keys
}

func describe(kind reflect.Kind) string {
	switch kind {
	case reflect.Struct, reflect.Map:
		return `a group of "key: value" lines`
	case reflect.Slice:
		return `a list, with "- " before each item`
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "a whole number"
	}
	return "text; put it in quotes if it holds a colon or a bracket"
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (c *shapeChecker) warn(key *yaml.Node, path string, w Warning) {
	if w.Slip != 0 {
		w.File, w.Line, w.Path, w.Key = c.file, key.Line, strings.TrimPrefix(path+"."+key.Value, "."), key.Value
		c.warnings = append(c.warnings, w)
	}
}
