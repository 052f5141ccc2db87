package scaffold

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules"
)

var (
	//go:embed starter/policy.yaml
	starterPolicy string
	//go:embed starter/example.yaml
	starterTests string

	plainName = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)
)

// Write creates a policy folder in dir, and returns the paths of its files. If one exists already, it writes none.
func (s Survey) Write(dir string) (written []string, err error) {
	tools, err := s.toolsSection()
	if err != nil {
		return nil, err
	}
	policy := strings.Replace(starterPolicy, "$TOOLS", tools, 1)
	files := map[string]string{"policy.yaml": policy, "policy.schema.json": rules.SettingsSchema, "tests/example.yaml": starterTests}
	for _, name := range append(slices.Sorted(maps.Keys(files)), "policy.yml") {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return nil, fmt.Errorf("%s exists, and init never overwrites; choose another folder", filepath.Join(dir, name))
		}
	}
	if err := os.MkdirAll(filepath.Join(dir, "tests"), 0o755); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		written = append(written, filepath.Join(dir, name))
		if err := os.WriteFile(filepath.Join(dir, name), []byte(files[name]), 0o644); err != nil {
			return nil, err
		}
	}
	return written, nil
}

func (s Survey) toolsSection() (string, error) {
	if len(s) == 0 {
		return "# tools:\n#   check_pin: {role: verify, result: {success: {field: status, equals: verified}}}\n" +
			"#   grant_credit: {role: refund, order: order_id, amount: credit}\n", nil
	}
	var section strings.Builder
	section.WriteString("tools:\n")
	for _, t := range s.sorted() {
		entry, err := yaml.Dump(t.entry(), yaml.WithLineWidth(-1))
		if err != nil {
			return "", fmt.Errorf("%s: %w", quoted(t.Name), err)
		}
		fmt.Fprintf(&section, "  %s: # %s\n", quoted(t.Name), t.origin())
		for _, question := range t.questions() {
			section.WriteString("    # " + question + "\n")
		}
		for line := range strings.Lines(string(entry)) {
			section.WriteString("    " + line)
		}
	}
	return section.String() + "\n# A tool with no role above can't be called, so a new one is never guarded on a guess.\nunlisted_tools: block\n", nil
}

// Summary lists each tool's role with its source, and then what stayed unknown.
func (s Survey) Summary() string {
	var summary, questions string
	has := map[profile.Role]bool{}
	for _, t := range s.sorted() {
		has[t.Role] = true
		summary += fmt.Sprintf("  %-8s %s (%s)\n", cmp.Or(t.entry().Role, "dispatch"), quoted(t.Name), t.origin())
		for _, question := range t.questions() {
			questions += "  - " + question + "\n"
		}
	}
	if has[profile.Refund] && !has[profile.Verify] {
		questions += `  - Which tool verifies the customer? With none, every refund would be blocked. Give one "role: verify", or set "identity: application".` + "\n"
	}
	if questions != "" {
		summary += "\nThe log couldn't tell:\n" + questions
	}
	return summary
}

func (s Survey) sorted() []*tool {
	rank := func(t *tool) int { return slices.Index(t.Role.Choices(), string(t.Role)) }
	return slices.SortedFunc(maps.Values(s), func(a, b *tool) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Name, b.Name)) })
}

func (t *tool) origin() string {
	if source := cmp.Or(t.Sources["dispatch"], t.Sources["role"]); source != "" {
		return "from a " + string(source)
	}
	return "nothing says what it does"
}

// questions are what no profile says of the tool, each with the setting that answers it.
func (t *tool) questions() (questions []string) {
	ask := func(when bool, format string) {
		if when {
			questions = append(questions, fmt.Sprintf(format, quoted(t.Name), strings.Join(t.unsettled, "; ")))
		}
	}
	inputs := profile.InputsOf(t.Spec.Parameters)
	lacks := func(fields profile.Fields) bool {
		return t.Role == profile.Refund && inputs.Exists() && !fields.None() && fields.All(inputs) == nil
	}
	ask(t.Dispatch != nil, `Can %[1]s reach tools that aren't listed? Each is blocked until it has a "role".`)
	ask(t.Dispatch == nil && t.Sources["role"] == "", `What does %[1]s do? It counts as a write, with no cap. If it pays out, give it "role: refund".`)
	ask(lacks(t.Amount) && (t.AmountOptional == nil || !*t.AmountOptional), `Which argument of %[1]s is the amount? Set its "amount", or "amount: none" if it has none.`)
	ask(lacks(t.Order), `Which argument of %[1]s is the order? Set its "order", or "order: none" if it credits the account.`)
	ask(t.unsettled != nil && t.Role == profile.Verify, `Which of these results of %[1]s mean verified? None does until you set its "result.success": %[2]s`)
	ask(t.unsettled != nil && t.Changes(), `Which of these results of %[1]s mean that nothing changed? They count as done until you set its "result.failure": %[2]s`)
	return questions
}

// quoted writes a name from a log so that it stays one value, on one line.
func quoted(name string) string {
	if plainName.MatchString(name) && !slices.Contains([]string{"null", "true", "false"}, strings.ToLower(name)) {
		return name
	}
	return strconv.Quote(name)
}
