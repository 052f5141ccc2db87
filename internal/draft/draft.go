// Package draft has a model turn a written policy into rules, and tries each on logs before it is kept.
// The model's answers only ever become monitoring rules and their tests. docs/draft.md is the manual.
package draft

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/replay"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/judge"
)

const (
	// rulesPerCall keeps an answer within what most models can write at once.
	rulesPerCall = 5
	planRounds   = 2
	ruleRounds   = 4
)

// Config says who drafts, and where the policy is.
type Config struct {
	Dir       string
	Model     judge.Model
	ModelName string
	MostCalls int
	// Learnt gives the profiles with which the logs are read. It may be nil.
	Learnt   replay.Learnt
	Progress io.Writer
}

// A Drafter makes one run.
type Drafter struct {
	Config
	material *Material
	source   rules.Source
	policy   *rules.Policy
	inForce  []guard.Check
	system   string

	root  *os.Root
	usage Usage
	plan  plan
	rules []*rule
}

// New finds what is wrong with the folder before any call is paid for. The folder need not exist.
func New(config Config, material *Material) (*Drafter, error) {
	source := rules.Source{}
	if _, err := os.Stat(config.Dir); !errors.Is(err, fs.ErrNotExist) {
		if source, err = rules.ReadSource(config.Dir); err != nil {
			return nil, err
		}
	}
	policy, err := source.Compile()
	if err != nil {
		return nil, err
	}
	if _, err := withRules(source, &rule{entry: "probe: {}\n"}); err != nil {
		return nil, err
	}
	if material.noteTools(func(t *turn.Turn) *rules.Agent { return policy.For(t.Agent) }); len(material.tools) == 0 {
		return nil, errors.New("the logs show no tool, and drafted rules check tool calls")
	}
	d := &Drafter{Config: config, material: material, source: source, policy: policy, system: systemPrompt(material, policy.For("").Rules)}
	for _, agent := range append(policy.Agents(), "") {
		d.inForce = append(d.inForce, guard.Checks(policy.For(agent))...)
	}
	return d, nil
}

// FirstPrompt is what the first call sends. Later ones add drafts, errors and hits.
func (d *Drafter) FirstPrompt() string { return d.system + "\n" + planTask }

// Run drafts the rules, adds those that work to the folder, and returns a summary.
func (d *Drafter) Run(ctx context.Context) (summary string, err error) {
	if err := os.MkdirAll(d.Dir, 0o750); err != nil {
		return "", err
	}
	if d.root, err = os.OpenRoot(d.Dir); err != nil {
		return "", err
	}
	defer d.root.Close()
	// Nothing may be sent before Run, so only now can a model say what the tools do.
	d.material.noteTools(func(t *turn.Turn) *rules.Agent { return d.Learnt.Inform(ctx, d.policy.For(t.Agent), t) })
	d.system = systemPrompt(d.material, d.policy.For("").Rules)
	if err := d.makePlan(ctx); err != nil {
		return "", err
	}
	// Every rule gets a first draft before any gets a second, in case the budget runs out.
	for range ruleRounds {
		open := slices.DeleteFunc(slices.Clone(d.rules), func(r *rule) bool { return r.settled })
		for batch := range slices.Chunk(open, rulesPerCall) {
			if d.usage.Calls == d.MostCalls {
				break
			}
			if err := d.advance(ctx, batch); err != nil {
				return "", err
			}
		}
	}
	return d.write()
}

func (d *Drafter) makePlan(ctx context.Context) error {
	var flaws error
	for round, prompt := 0, planTask; round < min(planRounds, d.MostCalls); round++ {
		answer, err := d.ask(ctx, "accounting for each sentence", prompt)
		if err != nil {
			return err
		}
		var latest plan
		if latest, flaws = readPlan(answer, d.material.document, d.taken); len(latest.Rules) > 0 || flaws == nil {
			d.plan = latest
		}
		if flaws == nil {
			break
		}
		prompt = planTask + "\nAnswer again in full, mending these errors in your last answer.\n" + fenced("answer", answer) + fenced("errors", flaws.Error())
	}
	if len(d.plan.Rules) == 0 && flaws != nil {
		// Kept answers would only repeat the failure.
		return errors.Join(fmt.Errorf("the model gave no usable plan: %s", text.OneLine(clip(flaws.Error(), messageBytes))), d.root.RemoveAll(answersDir))
	}
	for _, planned := range d.plan.Rules {
		d.rules = append(d.rules, &rule{intent: planned})
	}
	return nil
}

func (d *Drafter) taken(name string) bool {
	r := rule{intent: intent{Name: name}}
	return d.exists(r.regoPath()) || d.exists(r.testPath()) || slices.ContainsFunc(d.inForce, func(c guard.Check) bool { return c.Name == name })
}

func (d *Drafter) exists(name string) bool {
	_, err := d.root.Lstat(name)
	return err == nil
}

// advance asks once about some rules, and tries each new draft.
func (d *Drafter) advance(ctx context.Context, batch []*rule) error {
	names := make([]string, len(batch))
	for i, r := range batch {
		names[i] = r.Name
	}
	answer, err := d.ask(ctx, strings.Join(names, ", "), writePrompt(batch))
	if err != nil {
		return err
	}
	proposals := proposalsByName(answer)
	for _, r := range batch {
		if text, answered := proposals[r.Name]; answered {
			d.take(ctx, r, text)
		} else if r.written == "" {
			r.err = errors.New("the model's answer had no document for it")
		}
		// An interrupted trial gives faults, which are not the rule's.
		if ctx.Err() != nil {
			return ctx.Err()
		}
		fmt.Fprintf(d.Progress, "  %s: %s\n", r.Name, r.outcome())
	}
	return nil
}

func (d *Drafter) take(ctx context.Context, r *rule, text string) {
	var p proposal
	switch err := yaml.Unmarshal([]byte(text), &p); {
	case err != nil:
		r.written, r.trial, r.err = text, trial{}, err
	case p.Drop != "":
		r.settled, r.err = true, errors.New(p.Drop)
	case p.Keep != "" && p.Checks.IsZero() && p.Rego == "":
		r.settled, r.note = r.usable(), p.Keep
	default:
		r.written, r.proposal, r.note = text, p, ""
		r.err = d.try(ctx, r)
		r.settled = r.usable() && len(r.hits) == 0
	}
}
