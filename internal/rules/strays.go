package rules

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/textfile"
)

var (
	// mayBeStray takes the names that editors, browsers and mail give a policy's files.
	mayBeStray    = regexp.MustCompile(`(?i)\.(ya?ml|rego)\b|^policy|\.txt$`)
	namedAsPolicy = regexp.MustCompile(`(?i)^policy.*\.ya?ml\b`)
	holdsRego     = regexp.MustCompile(`(?m)^package backstop\b`)
	holdsSettings = regexp.MustCompile(`(?m)^\{? *(refunds|rules|limits|judge|tools|agents|unlisted_tools|private) *:`)
	holdsExample  = regexp.MustCompile(`(?m)^[ -]*conversation *:`)
)

// strayWarnings names the files that hold settings or Rego, and that aren't read because of their names.
func strayWarnings(dir string) (warnings []settings.Warning) {
	if dir == "" {
		return nil
	}
	files := folder{}
	// What can't be read is no stray. If it is part of the policy, loading says so.
	_ = files.add(os.DirFS(dir), ".", func(name string) bool {
		info, err := os.Stat(filepath.Join(dir, name))
		const largest = 1 << 20
		return err == nil && info.Mode().IsRegular() && info.Size() <= largest &&
			mayBeStray.MatchString(path.Base(name)) && !isPolicyFile(name) && !strings.HasSuffix(name, "~") && !strings.HasSuffix(name, ".schema.json")
	})
	for _, name := range files.names() {
		switch content, _ := textfile.Clean(files[name]); {
		case holdsExample.Match(content):
		case holdsRego.Match(content), strings.Contains(strings.ToLower(path.Base(name)), ".rego"):
			warnings = append(warnings, settings.Warning{Slip: settings.IgnoredRule, File: name})
		case holdsSettings.Match(content), namedAsPolicy.MatchString(path.Base(name)):
			warnings = append(warnings, settings.Warning{Slip: settings.IgnoredSettings, File: name})
		}
	}
	return warnings
}
