package admin

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

// advice is one thing for the operator to act on.
type advice struct {
	// Kind is "lost", "warning", "removed", "unfit", "loosened", "partial", "unreadable" or "uncapped".
	Kind  string `json:"kind"`
	Agent string `json:"agent,omitempty"`
	Text  string `json:"text"`
	// Paste is a command to run in the policy's folder. Changes to policy.yaml are all in the view's one block of YAML.
	Paste string `json:"paste,omitempty"`
}

// plainFile is a name that no shell would read more into. Only such a file gets a command.
var plainFile = regexp.MustCompile(`^\w[\w./-]*$`)

func adviseOnWarnings(warnings []settings.Warning) []advice {
	all := []advice{}
	for _, w := range warnings {
		one := advice{Kind: "warning", Text: w.String()}
		switch stem, _, _ := strings.Cut(path.Base(w.File), "."); {
		case w.Slip == settings.Removed:
			one.Kind = "removed"
		case w.Slip == settings.ListAsOneItem:
			one.Text += ". The policy.yaml below has it as a list. If you meant one item, put it in quotes instead."
		case w.Slip == settings.IgnoredSettings && plainFile.MatchString(w.File):
			one.Paste = "mv -i " + w.File + " policy.yaml"
		case w.Slip == settings.IgnoredRule && plainFile.MatchString(w.File):
			one.Paste = "mv -i " + w.File + " " + path.Join(path.Dir(w.File), stem+".rego")
		}
		all = append(all, one)
	}
	return all
}

// adviseOnTools takes the tools and the checks of one agent's settings.
func adviseOnTools(name string, agent *rules.Agent, tools []toolView, checks []guard.CheckInForce) (all []advice) {
	add := func(kind, format string, args ...any) {
		all = append(all, advice{Kind: kind, Agent: name, Text: fmt.Sprintf(format, args...)})
	}
	for _, check := range checks {
		if check.Partial {
			add("partial", "%s: %s", check.Name, check.Because)
		}
	}
	if _, problem := agent.Offered().Handoff(agent.Settings.Handoff, ""); problem != "" {
		add("partial", "A customer can't be handed to a person, because %s.", problem)
	}
	var changes, verifies bool
	for _, tool := range tools {
		changes, verifies = changes || tool.Role.Changes(), verifies || tool.Role == profile.Verify || tool.SignedIn
		switch {
		case tool.Resembles != "":
			add("warning", "The policy names %s, which no request offers, so nothing set under it applies. Is it %s?", tool.Resembles, tool.Name)
		// Once its success can be read, any other result is rightly taken for a failed check.
		case len(tool.Samples) > 0 && tool.Role == profile.Verify && !tool.Passed && !tool.Profile.Result.Success.Declared():
			add("unreadable", "No result of %s has been read as a success, so it verifies nobody. Say below which one means that.", tool.Name)
		case len(tool.Samples) > 0 && tool.Role.Changes():
			add("unreadable", "A result of %s can't be read, so the call counts as made, and a second try may be blocked. Say below what it means.", tool.Name)
		case tool.Role == profile.Write && tool.Guessed && numbersTaken(tool.Parameters) != nil:
			add("uncapped", "%s takes a number, and no cap applies to a write. Choose its role below: refund if it gives away money or credit, and otherwise write.", tool.Name)
		}
	}
	if changes && !verifies && agent.Settings.Identity != settings.ByApplication {
		add("warning", "This agent changes accounts and has no way to verify a customer, so any visitor's writes pass and every pay-out is blocked. "+
			"Give it a verification tool, or send X-Backstop-Customer if customers are signed in.")
	}
	return all
}

// numbersTaken lists the parameters that are numbers.
func numbersTaken(parameters []byte) (names []string) {
	schema, _ := jsondoc.Parse(parameters) // a tool with no schema takes nothing
	for name, property := range schema.Get("properties").Members() {
		if profile.Takes(property, "number") || profile.Takes(property, "integer") {
			names = append(names, name)
		}
	}
	return names
}
