package main

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	routeLine  = regexp.MustCompile(`^\s*(?:\w+\.Handle(?:Func)?\(|unchecked\(|\{regexp.MustCompile\()?["` + "`" + `]\^?(?:([A-Z]+) )?(/[^"` + "`" + `]+)["` + "`" + `][:,)]`)
	methodName = regexp.MustCompile(`http\.Method(\w+)`)
	errorCode  = regexp.MustCompile(`\b(?:failure|transient|Refuse)\((?:w, )?[\w.]+, "(\w+)"`)
	headerName = regexp.MustCompile(`= headerPrefix \+ "(\w+)"`)
)

// httpNames lists both ports' routes, error codes and headers. Neither server can be asked for them, so it reads their source.
func httpNames(t *testing.T) (names []string) {
	for port, patterns := range map[string][]string{"agent": {"*.go"}, "admin": {"internal/admin/*.go", "internal/admin/penaltyapi/*.go"}} {
		for _, pattern := range patterns {
			paths, err := filepath.Glob("../../proxy/" + pattern)
			require.NoError(t, err)
			for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
				source, err := os.ReadFile(path)
				require.NoError(t, err)
				for line := range strings.Lines(string(source)) {
					names = append(names, httpNamesIn(port, line)...)
				}
			}
		}
	}
	return names
}

func httpNamesIn(port, line string) (names []string) {
	if code := errorCode.FindStringSubmatch(line); code != nil {
		return []string{"error " + port + " " + code[1]}
	} else if header := headerName.FindStringSubmatch(line); header != nil {
		return []string{"header X-Backstop-" + header[1]}
	}
	route := routeLine.FindStringSubmatch(line)
	if route == nil {
		return nil
	}
	// The ids that may follow a family's path are not part of its name.
	route[2], _, _ = strings.Cut(strings.Replace(route[2], `\w*[\d_-][\w-]*`, "{id}", 1), "(/")
	for _, method := range methodName.FindAllStringSubmatch(line, -1) {
		names = append(names, "route "+port+" "+strings.ToUpper(method[1])+" "+route[2])
	}
	if names == nil {
		names = []string{"route " + port + " " + cmp.Or(route[1], "ANY") + " " + route[2]}
	}
	return names
}
