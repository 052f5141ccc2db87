package draft

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/text/names"
)

// A plan is the model's account of the document.
type plan struct {
	Rules          []intent `yaml:"rules"`
	Existing       []int    `yaml:"existing"`
	Judge          []int    `yaml:"judge"`
	NotEnforceable []int    `yaml:"not_enforceable"`
}

type intent struct {
	Name      string `yaml:"name"`
	Sentences []int  `yaml:"sentences"`
	Aim       string `yaml:"aim"`
}

// A proposal is the model's answer about one rule: a new draft, or else Keep or Drop.
type proposal struct {
	Sentences []int      `yaml:"sentences"`
	Tools     names.List `yaml:"tools"`
	Reply     string     `yaml:"reply"`
	Checks    yaml.Node  `yaml:"checks"`
	Rego      string     `yaml:"rego"`
	Stops     yaml.Node  `yaml:"stops"`
	Passes    yaml.Node  `yaml:"passes"`
	Keep      string     `yaml:"keep"`
	Drop      string     `yaml:"drop"`
}

var (
	thinking  = regexp.MustCompile(`(?s)^\s*<think>.*?</think>`)
	separator = regexp.MustCompile("(?m)^(---|```\\w*)[ \t\r]*$")
	startsAs  = regexp.MustCompile(`(?m)^name: *["']?(\w+)`)
	planStart = regexp.MustCompile(`(?m)^rules:`)
	// ruleName is safe as a file's name and a Rego package's.
	ruleName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,47}$`)
)

// documents parts an answer before any of it is parsed, so that one broken rule spoils no other.
func documents(answer string) []string {
	return separator.Split(thinking.ReplaceAllString(answer, ""), -1)
}

func proposalsByName(answer string) map[string]string {
	found := map[string]string{}
	for _, text := range documents(answer) {
		if name := startsAs.FindStringSubmatch(text); name != nil {
			found[name[1]] = text
		}
	}
	return found
}

// readPlan returns what is sound in the plan, along with what isn't.
func readPlan(answer string, d document, taken func(name string) bool) (p plan, _ error) {
	texts := documents(answer)
	at := slices.IndexFunc(texts, planStart.MatchString)
	if at < 0 {
		return p, errors.New(`the answer has no "rules:"`)
	}
	if err := yaml.Unmarshal([]byte(texts[at]), &p); err != nil {
		return plan{}, err
	}
	var (
		errs  []error
		names []string
	)
	p.Rules = slices.DeleteFunc(p.Rules, func(r intent) bool {
		err := d.checkCitation(r.Sentences)
		if !ruleName.MatchString(r.Name) || taken(r.Name) || slices.Contains(names, r.Name) {
			err = errors.New("the name is taken, or isn't up to 48 lower-case letters, digits and _")
		}
		if names = append(names, r.Name); err != nil {
			errs = append(errs, fmt.Errorf("%q: %w", r.Name, err))
		}
		return err != nil
	})
	accounted := slices.Concat(p.Existing, p.Judge, p.NotEnforceable)
	for _, r := range p.Rules {
		accounted = append(accounted, r.Sentences...)
	}
	for i := range d.sentences {
		if !slices.Contains(accounted, i+1) {
			errs = append(errs, fmt.Errorf("sentence %d is not accounted for", i+1))
		}
	}
	return p, errors.Join(errs...)
}

func (d document) checkCitation(numbers []int) error {
	if len(numbers) == 0 || slices.ContainsFunc(numbers, func(n int) bool { return !d.has(n) }) {
		return fmt.Errorf("sentences must list numbers from 1 to %d", len(d.sentences))
	}
	return nil
}
