package draft

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/textfile"
)

// A rule is one that was planned, as it stands after the model's latest answer.
type rule struct {
	intent
	// written is the latest draft as the model wrote it, and entry, rego and tests what it became.
	written            string
	proposal           proposal
	entry, rego, tests string
	trial
	// err is why the draft can't be used.
	err error
	// settled is set once the model has kept or dropped the rule, or has nothing to review.
	settled bool
	note    string
}

func (r *rule) usable() bool { return r.err == nil && r.entry != "" }

// entryFields is a rule's place in policy.yaml. The model chooses neither its action nor its lesson,
// which enters other customers' prompts and so is only ever the policy's own words.
type entryFields struct {
	Action      settings.Action `yaml:"action"`
	Description string          `yaml:"description"`
	Lesson      string          `yaml:"lesson"`
	Reply       string          `yaml:"reply,omitempty"`
	Tool        []string        `yaml:"tool,omitempty,flow"`
}

// regoFile repeats the action, so that removing the rule's entry doesn't enforce it.
func regoFile(name string, tools []string, body string) string {
	list, _ := json.Marshal(tools) // Strings always encode.
	header := fmt.Sprintf("# METADATA\n# custom:\n#   action: monitor\n#   excused_while_monitoring: true\n#   applies_to: call\n#   tools: %s\npackage backstop.rules.%s\n\n", list, name)
	if strings.Contains(body, "lib.") {
		header += "import data.backstop.lib\n\n"
	}
	return header + strings.TrimSpace(body) + "\n"
}

var annotation = regexp.MustCompile(`#\s*METADATA`)

// render turns the proposal into the text of a policy.
func (r *rule) render(m *Material) (err error) {
	p := &r.proposal
	if err := m.document.checkCitation(p.Sentences); err != nil {
		return err
	}
	if len(p.Tools) == 0 || slices.ContainsFunc(p.Tools, func(name string) bool { return m.tools[name] == nil }) {
		return fmt.Errorf("tools must list some of %s", strings.Join(slices.Sorted(maps.Keys(m.tools)), ", "))
	}
	if p.Checks.IsZero() == (p.Rego == "") {
		return errors.New("a rule has either checks or rego")
	}
	// It would outrank the header, and take the rule to calls and replies that it was never tried on.
	if annotation.MatchString(p.Rego) {
		return errors.New("rego takes no METADATA")
	}
	r.Sentences, r.rego = p.Sentences, ""
	cited := m.document.cite(p.Sentences)
	fields := entryFields{Action: settings.Monitor, Description: r.Aim, Lesson: cited, Reply: p.Reply}
	checks := &yaml.Node{}
	if p.Rego != "" {
		r.rego = regoFile(r.Name, p.Tools, p.Rego)
	} else {
		fields.Tool = p.Tools
		if err := settings.Decode("checks", &p.Checks, &settings.Checks{}); err != nil {
			return err
		}
		if checks, err = plain(&p.Checks); err != nil {
			return err
		}
	}
	var entry yaml.Node
	if err := entry.Encode(fields); err != nil {
		return err
	}
	entry.Content = append(entry.Content, checks.Content...)
	r.entry, err = dump(map[string]*yaml.Node{r.Name: &entry})
	return err
}

// withRules returns the source with the rules added. Each of the user's lines stays as it is.
func withRules(source rules.Source, added ...*rule) (rules.Source, error) {
	source = maps.Clone(source)
	name, entries := source.SettingsName(), ""
	for _, r := range added {
		if entries += "# Drafted. To enforce it, change monitor to block.\n" + r.entry; r.rego != "" {
			source[r.regoPath()] = []byte(r.rego)
		}
	}
	text, err := textfile.Clean(source[name])
	if err == nil {
		source[name], err = insertUnderRules(name, text, entries)
	}
	return source, err
}

func (r *rule) regoPath() string { return "drafted/" + r.Name + ".rego" }
func (r *rule) testPath() string { return "tests/drafted/" + r.Name + ".yaml" }
