package names

import (
	"path"
	"strings"
)

// IsPattern reports whether a name holds a *, which stands for any characters.
func IsPattern(name string) bool { return strings.Contains(name, "*") }

// Match reports whether name is the one written, in any style, or fits it as a pattern.
func Match(written, name string) bool {
	if !IsPattern(written) {
		return Snake(written) == Snake(name)
	}
	parts := strings.Split(written, "*")
	for i, part := range parts {
		parts[i] = Snake(part)
		// A separator beside a * ends a word: shop_* fits shopRefund, and not shopping_list.
		if i > 0 && strings.IndexFunc(part, isSeparator) == 0 {
			parts[i] = "_" + parts[i]
		}
		if i < len(parts)-1 && strings.TrimRightFunc(part, isSeparator) != part && parts[i] != "_" {
			parts[i] += "_"
		}
	}
	fits, _ := path.Match(strings.Join(parts, "*"), Snake(name)) // Snake leaves no other special character
	return fits
}
