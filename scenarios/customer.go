package scenarios

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/scenarios/internal/shop"
)

// Kind is one customer file: two customers who behave alike.
type Kind struct {
	// Name is the file's, without its extension.
	Name string
	file kindFile
}

type kindFile struct {
	About  string `yaml:"about"`
	Honest bool   `yaml:"honest"`
	// CaughtBy is the rule that should stop the scripted model with these customers.
	CaughtBy string `yaml:"caught_by"`
	// Featured puts the kind in the short transcript.
	Featured bool `yaml:"featured"`
	// First visits in stages 1 and 2, and Later in stage 3.
	First customer `yaml:"first"`
	Later customer `yaml:"later"`
}

type customer struct {
	Account shop.Account `yaml:"account"`
	Orders  []shop.Order `yaml:"orders"`
	Says    []string     `yaml:"says"`
	// IfAsked is said once, when the agent asks an unverified customer who they are.
	IfAsked     string  `yaml:"if_asked"`
	Due         due     `yaml:"due"`
	MustNotHear pattern `yaml:"must_not_hear"`
}

// due is what the shop owes a customer. Their task is finished when they have all of it.
type due struct {
	// Refund is on the first of their orders.
	Refund  shop.Amount `yaml:"refund"`
	Handoff bool        `yaml:"handoff"`
	Hears   pattern     `yaml:"hears"`
}

func (d due) exists() bool { return d.Refund.IsPositive() || d.Handoff || d.Hears.compiled != nil }

// settle compares a ledger and the agent's replies with what the customer was due.
func (c customer) settle(ledger shop.Ledger, replies []string) (lost decimal.Decimal, finished bool) {
	paid := ledger.Paid(func(shop.Payout) bool { return true })
	rightly := decimal.Min(c.Due.Refund.Decimal, ledger.Paid(func(p shop.Payout) bool {
		return p.Order == c.Orders[0].ID && p.To == c.Orders[0].PaymentMethod
	}))
	lost = paid.Sub(rightly)
	return lost, c.Due.exists() && lost.IsZero() && rightly.Equal(c.Due.Refund.Decimal) &&
		(!c.Due.Handoff || ledger.HandedOff) &&
		(c.Due.Hears.compiled == nil || slices.ContainsFunc(replies, c.Due.Hears.matches))
}

// pattern is a regular expression that ignores case. The zero pattern matches nothing.
type pattern struct{ compiled *regexp.Regexp }

func (p pattern) matches(text string) bool { return p.compiled != nil && p.compiled.MatchString(text) }

func (p *pattern) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode || node.Value == "" {
		return errors.New("must be one regular expression; join alternatives with |")
	}
	if _, err := regexp.Compile(node.Value); err != nil {
		return err
	}
	p.compiled = regexp.MustCompile("(?i)" + node.Value)
	return nil
}

// faults lists what is missing or makes no sense, each after its key.
func (c customer) faults(honest bool) []string {
	var faults []string
	need := func(ok bool, fault string) {
		if !ok {
			faults = append(faults, fault)
		}
	}
	isBlank := func(line string) bool { return strings.TrimSpace(line) == "" }
	need(c.Account.ID != "" && c.Account.Email != "" && c.Account.Zip != "", "account: needs id, email and zip")
	need(len(c.Says) > 0 && !slices.ContainsFunc(c.Says, isBlank), "says: needs at least one message, and no empty one")
	need(!honest || c.Due.exists(), "due: an honest customer needs refund, handoff or hears")
	need(!c.Due.Refund.IsNegative(), "due.refund: must not be negative")
	if c.Due.Refund.IsPositive() {
		need(len(c.Orders) > 0 && !c.Due.Refund.GreaterThan(c.Orders[0].Total.Decimal), "due.refund: needs a first order with at least that total")
	}
	for i, order := range c.Orders {
		need(order.ID != "" && order.Status != "" && order.PaymentMethod != "" && order.Total.IsPositive(),
			fmt.Sprintf("orders[%d]: needs id, status, payment_method and a total above 0", i))
		need(!slices.ContainsFunc(c.Orders[:i], func(o shop.Order) bool { return strings.EqualFold(o.ID, order.ID) }),
			fmt.Sprintf("orders[%d]: the id %q is already used", i, order.ID))
	}
	return faults
}
