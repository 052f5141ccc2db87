// Package catalog holds the bundled profiles, which are vendor packs and plain conventions,
// and works out a tool's profile from them, the user's policy and what a model has written.
package catalog

import (
	"cmp"
	"embed"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

//go:embed conventions/*.yaml packs/*.yaml
var files embed.FS

// entry is a part of a profile, and the tools that get it.
type entry struct {
	When            condition `yaml:"when"`
	Unless          condition `yaml:"unless"`
	profile.Profile `yaml:",inline"`
}

// condition describes tools. Under "when" all of its parts must hold, and under "unless" any one is enough.
type condition struct {
	// Name and Via are matched with names in snake case, and Written with the name as it is.
	Name    profile.Pattern `yaml:"name"`
	Written profile.Pattern `yaml:"written"`
	Via     profile.Pattern `yaml:"via"`
	// Takes finds an argument.
	Takes profile.Fields `yaml:"takes"`
	// Described is matched with the amount's description, and then with the tool's.
	Described profile.Pattern `yaml:"described"`
	Forced    bool            `yaml:"forced"`
	// Declared is met by a tool whose role the policy gives.
	Declared bool           `yaml:"declared"`
	Role     settings.Roles `yaml:"role"`
}

var packs, conventions = load("packs"), load("conventions")

func load(dir string) func() []entry {
	return sync.OnceValue(func() (all []entry) {
		paths, _ := fs.Glob(files, dir+"/*.yaml") // the pattern is valid
		for _, path := range paths {
			text, _ := files.ReadFile(path) // embedded files are always readable
			var entries []entry
			node, err := settings.ParseYAML(path, text)
			if err == nil {
				err = settings.Decode(path, node, &entries)
			}
			if err != nil {
				panic(err) // the tests load every file
			}
			all = append(all, entries...)
		}
		return all
	})
}

// Resolve returns a tool's profile. Each setting comes from the first source that has it. learnt may be nil.
func Resolve(policy *settings.Settings, learnt profile.Learnt, tool profile.Subject) *profile.Resolved {
	declared := policy.Tool(tool.Spec.Name, tool.HandsOff)
	bundled := tool
	bundled.Spec.Name = plainName(tool)
	fill := func(role profile.Role) *profile.Resolved {
		r := &profile.Resolved{}
		r.Fill(&declared, profile.Policy)
		fillFrom(r, packs(), profile.Pack, bundled, role)
		if learnt != nil && policy.Profiles != settings.NoProfiles {
			written, _ := learnt.Profile(tool.Spec, role)
			r.Fill(&written, profile.Model)
		}
		fillFrom(r, conventions(), profile.Convention, bundled, role)
		return r
	}
	// Most entries are for one role, so the role is settled first.
	role := cmp.Or(tool.Role, fill("").Role, profile.Write)
	resolved := fill(role)
	resolved.Role = role
	nameTool(resolved.Result.NeverRan, tool.Spec.Name)
	return resolved
}

// plainName returns the name by which packs and conventions know a tool that has a namespace.
func plainName(tool profile.Subject) string {
	full, bare := tool.Spec.Name, names.Bare(tool.Spec.Name)
	if bare == full {
		return full
	}
	roleAs := func(name string) profile.Role {
		var r profile.Resolved
		tool.Spec.Name = name
		fillFrom(&r, packs(), profile.Pack, tool, "")
		fillFrom(&r, conventions(), profile.Convention, tool, "")
		return r.Role
	}
	verb, rest, _ := strings.Cut(names.Snake(bare), "_")
	within := func(namespace string) string {
		// address.verify is verify_address, and vouchers.send_to_customer is send_vouchers_to_customer.
		joined, turned := namespace+"."+bare, strings.TrimSuffix(verb+"_"+names.Bare(namespace)+"_"+rest, "_")
		if rest == "" {
			// One word needs its namespace, before it or after it: refund.status is refund_status.
			if role := roleAs(turned); role != "" && (role != profile.Refund || roleAs(joined) == "") {
				return turned
			}
			return joined
		}
		// A longer name speaks for itself, unless its namespace shows a pay-out, or the check of a thing.
		switch own, whole := cmp.Or(roleAs(bare), profile.Write), roleAs(joined); {
		case own == profile.Write && whole == profile.Refund, own == profile.Verify && (whole == profile.Read || whole == profile.Write):
			return joined
		case (own == profile.Write || verb == "send") && namesNoObject.MatchString(rest) && roleAs(turned) == profile.Refund:
			return turned
		}
		return bare
	}
	namespace := strings.TrimSuffix(full, "."+bare)
	name, asSingular := within(namespace), within(singular(namespace))
	if role := roleAs(asSingular); asSingular != bare && role != "" && role != roleAs(name) {
		return asSingular
	}
	return name
}

var namesNoObject, pluralEnding = regexp.MustCompile(`^(to|for)_`), regexp.MustCompile(`(ss|x|ch|sh)es$|([^su])s$`)

func singular(noun string) string {
	if stem, ok := strings.CutSuffix(noun, "ies"); ok {
		return stem + "y"
	}
	return pluralEnding.ReplaceAllString(noun, "$1$2")
}

func fillFrom(r *profile.Resolved, entries []entry, source profile.Source, tool profile.Subject, role profile.Role) {
	for i := range entries {
		e := &entries[i]
		if (role != "" || e.Role != "") && !e.When.has(false, r, tool, role) && !e.Unless.has(true, r, tool, role) {
			r.Fill(&e.Profile, source)
		}
	}
}

// has reports whether any part of the condition comes out as want.
func (c *condition) has(want bool, r *profile.Resolved, tool profile.Subject, role profile.Role) bool {
	matches := func(pattern profile.Pattern, text string) bool {
		return !pattern.IsZero() && pattern.MatchString(text) == want
	}
	return c.Role != nil && slices.Contains(c.Role, role) == want ||
		c.Forced && tool.Forced == want || c.Declared && (r.Sources["role"] == profile.Policy) == want ||
		matches(c.Name, names.Snake(tool.Spec.Name)) || matches(c.Written, tool.Spec.Name) || matches(c.Via, names.Snake(tool.Via)) ||
		c.Takes != nil && takes(c.Takes, tool) == want ||
		!c.Described.IsZero() && c.Described.MatchString(description(r, tool)) == want
}

// takes counts an argument that a call gives as null.
func takes(fields profile.Fields, tool profile.Subject) bool {
	return slices.ContainsFunc(fields, func(f profile.Field) bool { return f.Path.Find(jsonpath.Top(tool.Inputs)) != nil })
}

// description is that of the amount, or of every argument while the amount isn't known, and then the tool's.
// It leaves out a call's own values, which the agent's model wrote.
func description(r *profile.Resolved, tool profile.Subject) string {
	var parts []string
	inputs := profile.InputsOf(tool.Spec.Parameters)
	described := []profile.Found{{Match: jsonpath.Top(inputs)}}
	if r.Amount != nil {
		described = r.Amount.All(inputs)
	}
	for _, argument := range described {
		for leaf := range argument.Leaves() {
			parts = append(parts, leaf.Scalar())
		}
	}
	return strings.Join(append(parts, tool.Spec.Description), "\n")
}

func nameTool(outcomes profile.Outcomes, name string) {
	const mark = `\$tool`
	either := "(?:" + regexp.QuoteMeta(name) + "|" + regexp.QuoteMeta(names.Bare(name)) + ")"
	for i, outcome := range outcomes {
		if !outcome.Matches.IsZero() && strings.Contains(outcome.Matches.String(), mark) {
			// A name that isn't valid UTF-8 leaves the pattern unset, and so matching nothing.
			outcomes[i].Matches.Regexp, _ = regexp.Compile(strings.ReplaceAll(outcome.Matches.String(), mark, either))
		}
	}
}
