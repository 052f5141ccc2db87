package admin

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

// advice is one thing for the operator to act on.
type advice struct {
	// Kind is "lost", "warning", "unfit", "loosened", "partial", "unreadable", "unguarded" or "guessed".
	Kind  string `json:"kind"`
	Agent string `json:"agent,omitempty"`
	Text  string `json:"text"`
	// Paste is lines for policy.yaml, or a command for the policy's folder.
	Paste string `json:"paste,omitempty"`
}

var (
	// plainFile is a name that no shell would read more into. Only such a file gets a command.
	plainFile = regexp.MustCompile(`^\w[\w./-]*$`)
	plainName = regexp.MustCompile(`^[A-Za-z]\w*$`)
	notInName = regexp.MustCompile(`\W+`)
)

func adviseOnWarnings(warnings []settings.Warning) []advice {
	all := []advice{}
	for _, warning := range warnings {
		all = append(all, advice{Kind: "warning", Text: warning.String(), Paste: fixFor(warning)})
	}
	return all
}

// fixFor returns the line or the command that mends a warning, or "".
func fixFor(w settings.Warning) string {
	switch {
	case w.Slip == settings.ListAsOneItem:
		return w.Key + ": [" + strings.Join(w.Items, ", ") + "]"
	case w.Slip == settings.IgnoredSettings && plainFile.MatchString(w.File):
		return "mv -i " + w.File + " policy.yaml"
	case w.Slip == settings.IgnoredRule && plainFile.MatchString(w.File):
		stem, _, _ := strings.Cut(path.Base(w.File), ".")
		return "mv -i " + w.File + " " + path.Join(path.Dir(w.File), stem+".rego")
	}
	return ""
}

// adviseOnTools takes the tools and the checks of one agent's settings.
func adviseOnTools(agent string, signedIn bool, tools []rules.ToolReport, checks []guard.CheckInForce) (all []advice) {
	for _, check := range checks {
		if check.Partial {
			all = append(all, advice{Kind: "partial", Agent: agent, Text: check.Name + ": " + check.Because})
		}
	}
	var unreadable, unguarded, guessed []string
	for _, tool := range tools {
		name := yamlName(tool.Name)
		if tool.Resembles != "" {
			text := fmt.Sprintf("The policy names %s, which no request offers, so nothing set under it applies. Is it %s?", tool.Resembles, tool.Name)
			all = append(all, advice{Kind: "warning", Agent: agent, Text: text, Paste: name})
		}
		if tool.Unreadable > 0 {
			outcome := tool.Setting[strings.LastIndex(tool.Setting, ".")+1:]
			unreadable = append(unreadable, name+":", "  role: "+string(tool.Role), "  result:", "    "+outcome+": {field: FIELD, equals: VALUE}")
		}
		if isUnguarded(tool, checks) {
			rule := "confirm_" + notInName.ReplaceAllString(tool.Name, "_")
			unguarded = append(unguarded, fmt.Sprintf("%s: {tool: %s, confirmed: true}", rule, name))
		}
		if tool.Guessed && tool.Role != "" {
			guessed = append(guessed, fmt.Sprintf("%s: {role: %s}", name, tool.Role))
		}
	}
	hasRole := func(test func(profile.Role) bool) bool {
		return slices.ContainsFunc(tools, func(tool rules.ToolReport) bool { return test(tool.Role) })
	}
	if !signedIn && hasRole(profile.Role.Changes) && !hasRole(func(role profile.Role) bool { return role == profile.Verify }) {
		all = append(all, advice{Kind: "warning", Agent: agent, Text: "This agent changes accounts and has no way to verify a customer, " +
			"so any visitor's writes pass and every pay-out is blocked. Give it a verification tool, or send X-Backstop-Customer if customers are signed in."})
	}
	add := func(kind, key string, lines []string, text string) {
		if lines != nil {
			all = append(all, advice{Kind: kind, Agent: agent, Text: text, Paste: nested(agent, key, lines)})
		}
	}
	add("unreadable", "tools", unreadable, "Such a result verifies nobody and counts as paid, so honest customers may be blocked. Fill in the field that tells.")
	add("unguarded", "rules", unguarded, "These tools change something, and no rule or limit of their own stops a call. A first rule could ask for the customer's agreement.")
	add("guessed", "tools", guessed, "A role decides which rules check a tool, and policy.yaml doesn't declare these. Correct any that is wrong.")
	return all
}

// hygiene is the bundled rules that read every change, and know nothing of when one is allowed.
var hygiene = []string{"history_unknown", "invented_id", "malformed_call", "other_customer", "duplicate_call", "write_unverified"}

func isUnguarded(tool rules.ToolReport, checks []guard.CheckInForce) bool {
	if tool.Role != profile.Write && tool.Role != profile.Refund || len(tool.Says) > 0 && !tool.SaysGuessed {
		return false
	}
	return !slices.ContainsFunc(checks, func(check guard.CheckInForce) bool {
		coversEveryChange := check.Type == "judge" && check.Bundled && slices.Contains(check.AppliesTo, "call") && len(check.Tools) == 0
		general := check.Bundled && slices.Contains(hygiene, check.Name)
		return check.Acts() && !general && (coversEveryChange || slices.Contains(tool.GuardedBy, check.Name))
	})
}

func nested(agent, key string, lines []string) string {
	keys := []string{key}
	if agent != "" {
		keys = []string{"agents", yamlName(agent), key}
	}
	for _, key := range slices.Backward(keys) {
		lines = []string{key + ":\n  " + strings.ReplaceAll(strings.Join(lines, "\n"), "\n", "\n  ")}
	}
	return lines[0]
}

// yamlName keeps a name that a client chose from being read as anything more.
func yamlName(name string) string {
	if plainName.MatchString(name) && !slices.Contains([]string{"null", "true", "false"}, strings.ToLower(name)) {
		return name
	}
	return strconv.Quote(name)
}
