package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

const (
	denyRule = "deny"
	// DefaultReply is sent for a rule that has no reply of its own.
	DefaultReply = "I'm sorry, I can't do that here. Is there anything else I can help you with?"
)

// Rule is one Rego package under backstop.rules, or one set of checks in policy.yaml.
type Rule struct {
	Name        string
	Title       string
	Description string
	Bundled     bool
	settings.Treatment
	Standing
	// Tools limits the rule to calls to these tools.
	Tools names.List

	onCall, onText bool
	roles          []profile.Role
	// reads is the input that the rule names; needs adds what it may reach without naming.
	reads, needs fieldSet
	// quotes is the input that its reasons may hold.
	quotes   fieldSet
	literals names.List
	// recalls is the tools whose earlier calls a rule from policy.yaml can read, as squashed patterns.
	recalls []string
	query   ast.Body
	// index is nil for a rule from policy.yaml.
	index ast.RuleIndex
}

// Standing is how the guard weighs a rule's finding against the rest.
type Standing struct {
	// Precedence picks whose reply the customer reads, among rules with the same action. The highest wins.
	Precedence int `yaml:"precedence"`
	// ExcusedByOutage turns a finding into a fault while the store can't give the conversation's history.
	ExcusedByOutage bool `yaml:"excused_by_outage"`
	// ExcusedWhileMonitoring turns a fault into a finding while the rule's action is monitor.
	ExcusedWhileMonitoring bool `yaml:"excused_while_monitoring"`
}

// metadata is the "custom" part of a rule's METADATA.
type metadata struct {
	settings.Treatment `yaml:",inline"`
	Standing           `yaml:",inline"`
	AppliesTo          place          `yaml:"applies_to"`
	Roles              settings.Roles `yaml:"roles"`
	Tools              names.List     `yaml:"tools"`
}

type place string

func (place) Choices() []string { return []string{"call", "text"} }

func describeRule(compiler *ast.Compiler, name string, files []*ast.Module) (*Rule, error) {
	declared := files[0].Package.Location
	rule := &Rule{Name: name, Bundled: strings.HasPrefix(declared.File, bundledPrefix)}
	if !settings.ValidName(name) || slices.Contains(settings.BundledKinds, name) {
		return nil, errorAt(declared, "%q can't name a rule: use letters, digits and underscores, and not the name of a judge's kind", name)
	}
	custom, err := rule.readMetadata(files)
	if err != nil {
		return nil, err
	}
	rule.Treatment, rule.Standing, rule.roles, rule.Tools = custom.Treatment, custom.Standing, custom.Roles, custom.Tools

	bodies := compiler.GetRules(files[0].Package.Path.Append(ast.StringTerm(denyRule)))
	if len(bodies) == 0 {
		return nil, errorAt(declared, `rule %s has no deny; write one as: deny contains "the reason" if { … }`, name)
	}
	reads, err := fieldsRead(compiler, bodies...)
	if err != nil {
		return nil, err
	}
	rule.reads, rule.needs, rule.literals = reads.named, reads.named, reads.literals
	if reads.whole {
		rule.needs = allFields
	}
	rule.quotes = rule.needs

	rule.onCall, rule.onText = rule.reads.overlaps(callFields), rule.reads.overlaps(textFields.union(reasoningField))
	switch {
	case custom.AppliesTo != "":
		rule.onCall, rule.onText = custom.AppliesTo == "call", custom.AppliesTo == "text"
	case reads.whole && !rule.onCall && !rule.onText:
		rule.onCall, rule.onText = true, true
	case len(rule.roles)+len(rule.Tools) > 0:
		rule.onCall = true
	}
	return rule, nil
}

// readMetadata takes the METADATA above the package or, as people also write it, above a deny.
func (r *Rule) readMetadata(files []*ast.Module) (metadata, error) {
	var custom metadata
	if !r.Bundled {
		custom.Standing = bundledStanding(r.Name)
	}
	for _, module := range files {
		annotations := slices.DeleteFunc(slices.Clone(module.Annotations), func(a *ast.Annotations) bool { return a.Scope != "package" })
		for _, body := range module.Rules {
			if isDeny(body) {
				annotations = append(annotations, body.Annotations...)
			}
		}
		for _, annotation := range annotations {
			r.Title, r.Description = cmp.Or(r.Title, annotation.Title), cmp.Or(r.Description, strings.TrimSpace(annotation.Description))
			before := custom.Action
			if err := decodeCustom(annotation, &custom); err != nil {
				return custom, err
			}
			if before != "" && custom.Action != before {
				return custom, errorAt(annotation.Location, "one package is one rule, with one action; give this deny a package of its own")
			}
		}
	}
	return custom, nil
}

// bundledStanding is what a rule inherits from the bundled one that it replaces.
func bundledStanding(name string) Standing {
	bundled, _ := bundledModules() // parseModules has reported any fault in these
	for _, module := range bundled {
		if ruleName(module) == name {
			custom, _ := (&Rule{Bundled: true}).readMetadata([]*ast.Module{module})
			return custom.Standing
		}
	}
	return Standing{}
}

// decodeCustom checks METADATA as strictly as policy.yaml. Its faults carry the block's first line.
func decodeCustom(annotation *ast.Annotations, into *metadata) error {
	var node yaml.Node
	if err := node.Encode(annotation.Custom); err != nil {
		return fmt.Errorf("%s: %w", annotation.Location.File, err)
	}
	var setLine func(*yaml.Node)
	setLine = func(n *yaml.Node) {
		n.Line = annotation.Location.Row
		for _, child := range n.Content {
			setLine(child)
		}
	}
	setLine(&node)
	return settings.Decode(annotation.Location.File, &node, into)
}

// under returns the rule as one agent's settings adjust it.
func (r *Rule) under(under *settings.Settings) *Rule {
	adjusted := *r
	adjusted.Description = cmp.Or(under.Rules[r.Name].Description, r.Description)
	if r.Bundled && under.Reply.Text != "" {
		adjusted.Reply = settings.Reply{}
	}
	fallback := settings.Treatment{Action: settings.Block, Severity: "medium", Reply: cmp.Or(under.Reply, settings.Reply{Text: DefaultReply})}
	adjusted.Treatment = under.Rules[r.Name].Treatment.Over(adjusted.Treatment).Over(fallback)
	return &adjusted
}

// AppliesTo says where the rule runs: on "call", on "text", on both, or once on every "completion".
func (r *Rule) AppliesTo() []string {
	switch {
	case r.onCall && r.onText:
		return []string{"call", "text"}
	case r.onCall:
		return []string{"call"}
	case r.onText:
		return []string{"text"}
	}
	return []string{"completion"}
}

func (r *Rule) runsWithFieldsAbsent() bool {
	return r.onText && r.reads.overlaps(callFields) || r.onCall && r.reads.overlaps(textFields)
}

func (r *Rule) covers(tool string, role profile.Role) bool {
	return (len(r.roles) == 0 || slices.Contains(r.roles, role)) &&
		(len(r.Tools) == 0 || r.Tools.Covers(tool))
}

func (r *Rule) runsIn(scope *facts.Scope, audience settings.Audience) bool {
	switch {
	case r.Action == settings.Off:
		return false
	case scope.Call != nil:
		return r.onCall && r.covers(scope.Call.Name, scope.Call.Tool.Role)
	case !r.onText:
		return !r.onCall
	}
	hasWords := scope.Output.Text != "" || scope.Output.Reasoning != "" && r.needs.overlaps(reasoningField)
	return hasWords && audience != settings.Internal
}

// namesDispatcher reports whether the rule is written against the dispatcher that a call came through.
func (r *Rule) namesDispatcher(call *facts.Step) bool {
	outer := call.Outer.Name
	return r.literals.HasName(outer) || r.Tools.Covers(outer) && !r.Tools.Covers(call.Name)
}
