package scaffold

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// Draft is a policy folder that hasn't been written yet.
type Draft struct {
	Tools []Tool
	// Gaps say what is left unguarded, or would be blocked for want of a setting.
	Gaps []string
	// Questions are what the log couldn't tell.
	Questions []string
	// Lookup is the example rule. If it is nil, the example is a forbidden phrase.
	Lookup *Lookup
}

// Tool is one entry under "tools".
type Tool struct {
	Name, Arguments string
	Role            profile.Role
	// Unsure leaves the role to be guessed, since writing it down would change what it does.
	Unsure                     bool
	Order, Amount, Destination string
	Says, MaySay               string
	// Dispatches leaves out the role, since each call has that of the tool it names. Route is the setting, if known.
	Dispatches bool
	Route      string
	Pins       []Pin
}

// Lookup is a write, and a read that takes the same id.
type Lookup struct{ Write, Read, Argument string }

// Draft returns the policy that the survey suggests.
func (s *Survey) Draft() (*Draft, error) {
	if err := s.readHeld(); err != nil {
		return nil, err
	}
	d := &Draft{Lookup: s.lookup()}
	for _, role := range []profile.Role{profile.Verify, profile.Refund, profile.Write, profile.Handoff, profile.Read} {
		for _, t := range s.withRole(role) {
			entry := Tool{Name: t.name, Role: role, Arguments: listed(t.arguments), Unsure: t.sometimesRefunds, Dispatches: t.dispatches, Says: listed(t.says), MaySay: listed(t.maySay)}
			if role == profile.Refund {
				entry.Order, entry.Amount, entry.Destination = t.mapping.Order, t.mapping.Amount, t.mapping.Destination
			}
			if t.route != nil {
				entry.Route = routeOf(t.route)
			} else {
				entry.Pins = s.pins(t)
			}
			d.Tools, d.Questions = append(d.Tools, entry), append(d.Questions, s.questions(t, entry.Pins)...)
		}
	}
	if !s.Empty() {
		d.Gaps = s.gaps()
	}
	return d, nil
}

func (s *Survey) lookup() *Lookup {
	for _, write := range s.withRole(profile.Write) {
		id := write.mapping.Order
		for _, read := range s.withRole(profile.Read) {
			if slices.Equal(read.arguments, []string{id}) && plainName.MatchString(id) {
				return &Lookup{Write: write.name, Read: read.name, Argument: id}
			}
		}
	}
	return nil
}

var moneyWords = []string{"amount", "credit", "price", "total", "cents", "value", "sum", "discount", "fee", "waive", "voucher", "coupon", "compensation"}

func (s *Survey) gaps() []string {
	var gaps []string
	add := func(when bool, format string, args ...any) {
		if when {
			gaps = append(gaps, fmt.Sprintf(format, args...))
		}
	}
	verifiers, refunds := s.withRole(profile.Verify), s.withRole(profile.Refund)
	add(len(refunds) == 0, "No tool looks like a refund, so the refund rules guard nothing.")
	add(len(refunds) > 0 && len(verifiers) == 0,
		`No tool looks like a verification, so every refund would be blocked. Give one "role: verify", or set "identity: application".`)
	for _, t := range refunds {
		add(t.mapping.Amount == "", `No top-level argument of %s looks like an amount. Set its "amount" or "amount_optional".`, scalar(t.name))
		add(t.mapping.Order == "", `No top-level argument of %s looks like an order. Set its "order", or "order: none" if it credits the account.`, scalar(t.name))
		add(t.withTotal < t.refunds, "No total was found for the order in %d of %d calls to %s. If a lookup shows it, set that tool's result.total.",
			t.refunds-t.withTotal, t.refunds, scalar(t.name))
	}
	var writes []string
	for _, t := range s.withRole(profile.Write) {
		if t.dispatches {
			continue
		}
		writes = append(writes, t.name)
		words := names.Words(t.name + " " + strings.Join(t.arguments, " "))
		advice := `"role: refund"`
		if t.mapping.Order == "" {
			advice += `, and "order: none" if it credits the account`
		}
		add(slices.ContainsFunc(words, func(word string) bool { return slices.Contains(moneyWords, word) }),
			`%s may move money, and has no cap. If it pays out, give it %s.`, scalar(t.name), advice)
	}
	add(len(writes) > 0, "Unguarded, but for made-up ids, broken arguments and other customers' orders: %s.", listed(writes))
	return gaps
}

var (
	plainName = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)
	yamlWords = []string{"null", "true", "false", "yes", "no", "on", "off", "y", "n"}
)

// scalar writes a name from a log so that it stays one value, on one line.
func scalar(name string) string {
	if plainName.MatchString(name) && !slices.Contains(yamlWords, strings.ToLower(name)) {
		return name
	}
	return strconv.Quote(name)
}

func listed(items []string) string {
	written := make([]string, len(items))
	for i, item := range items {
		written[i] = scalar(item)
	}
	return strings.Join(written, ", ")
}
