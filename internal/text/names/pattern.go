package names

import "strings"

// IsPattern reports whether a name holds a *, which stands for any characters.
func IsPattern(name string) bool { return strings.Contains(name, "*") }

// Bare returns a name without its namespace: create for refunds.create.
func Bare(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// Match reports whether name, with or without its namespace, is the one written, in any style, or fits it as a pattern.
func Match(written, name string) bool {
	parts, bare := PatternParts(written), Bare(name)
	return Fits(parts, Snake(name)) || bare != name && Fits(parts, Snake(bare))
}

// PatternParts returns what lies between a pattern's stars, in snake case.
func PatternParts(written string) []string {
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
	return parts
}

// Fits reports whether a name in snake case fits a pattern's parts.
func Fits(parts []string, name string) bool {
	rest, fits := strings.CutPrefix(name, parts[0])
	if len(parts) == 1 {
		return name == parts[0]
	}
	for i := 1; fits && i < len(parts)-1; i++ {
		_, rest, fits = strings.Cut(rest, parts[i])
	}
	return fits && strings.HasSuffix(rest, parts[len(parts)-1])
}
