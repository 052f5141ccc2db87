package facts

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// statement is what a call's arguments say of the money that it moves.
type statement struct {
	// amount is in the call's unit. It is nil if the call gives none, or if problem says why it can't be read.
	amount  *decimal.Decimal
	problem *turn.Reason
	// extra is what is paid on top of the items, and unpriced is set by an extra that has no figure.
	extra    decimal.Decimal
	unpriced bool
	unit     profile.Unit
	currency string
}

func (s *Step) stated() *statement {
	if s.statement == nil {
		s.statement = &statement{unit: cmp.Or(s.Tool.Unit, profile.Major), currency: s.Tool.currencyAt(jsonpath.Top(s.Args()))}
		s.statement.problem = s.readAmount(s.statement)
	}
	return s.statement
}

// setIn names a setting of the step's tool, as advice.
func (s *Step) setIn(key string) string { return "set tools." + s.Name + "." + key + " in policy.yaml" }

func (s *Step) readAmount(into *statement) (problem *turn.Reason) {
	if s.Args().Kind() != jsondoc.Object {
		return &turn.Reason{Text: fmt.Sprintf("the arguments of %s can't be read as JSON", s.Name)}
	} else if s.Tool.Amount.None() {
		return nil
	}
	given := s.Tool.Amount.All(s.Args())
	extras := slices.DeleteFunc(s.Tool.Extra.All(s.Args()), func(extra profile.Found) bool { return given != nil && extra.Contains(given[0].Value) })
	for _, extra := range extras {
		more, ok := readAmount(s.Tool.figureIn(extra).Text)
		into.extra, into.unpriced = into.extra.Add(more.Abs()), into.unpriced || !ok && extra.Text != "false"
	}
	if given == nil {
		return s.checkOmission(into, extras)
	}
	sum, problem := s.sumOf(given, into)
	if problem != nil {
		return problem
	}
	if into.unit == profile.Minor && !sum.IsInteger() {
		return &turn.Reason{Text: fmt.Sprintf("the amount %s is not a whole number of minor units", sum), Advice: "if " + s.Name + " takes major units, " + s.setIn("unit")}
	}
	// A list of payments comes to the whole, and a convention's extras are no guide to an amount that the policy names.
	if sum.IsPositive() && !given[0].InList() && (!s.Tool.Amount.Declared() || s.Tool.Extra.Declared()) {
		sum = sum.Add(into.extra)
	}
	into.amount = &sum
	return nil
}

// sumOf adds up a list of amounts. Where a profile names several arguments, the highest counts, since
// one may be a part of another. A convention that finds several can't tell whether they add up.
func (s *Step) sumOf(given []profile.Found, into *statement) (sum decimal.Decimal, problem *turn.Reason) {
	sums, seen := map[string]decimal.Decimal{}, map[jsondoc.Value]bool{}
	for _, one := range given {
		figure := s.Tool.figureIn(one)
		amount, ok := readAmount(figure.Text)
		_, again := sums[one.Key]
		switch {
		case seen[one.Value]:
			continue
		case len(sums) > 0 && !again && one.By.Source == profile.Convention, again && !one.InList():
			return sum, &turn.Reason{Text: fmt.Sprintf("both %q and %q could be the amount", given[0].Key, one.Key), Advice: s.setIn("amount")}
		case !ok, amount.IsNegative() && (one.InList() || len(sums) > 0):
			return sum, &turn.Reason{Text: fmt.Sprintf("the amount %.40s is not a plain number", one.Raw())}
		}
		if sums[one.Key], seen[one.Value] = sums[one.Key].Add(amount), true; len(sums) == 1 || sums[one.Key].GreaterThan(sum) {
			sum, into.unit = sums[one.Key], cmp.Or(s.Tool.unitOf(figure), profile.Major)
			into.currency = cmp.Or(s.Tool.currencyAt(figure.Match), into.currency)
		}
	}
	return sum, nil
}

// checkOmission says why a call that gives no amount can't be taken to mean its items, or the rest of the total.
func (s *Step) checkOmission(into *statement, extras []profile.Found) *turn.Reason {
	tool, args := s.Tool, jsonpath.Top(s.Args())
	// A number that the profile doesn't account for may be the amount.
	explained := map[jsondoc.Value]bool{}
	for _, found := range slices.Concat(extras, tool.Order.All(args.Value), tool.IDs.All(args.Value), tool.Items.All(args.Value), tool.Customer.All(args.Value), tool.Account.All(args.Value)) {
		for leaf := range found.Leaves() {
			explained[leaf.Value] = true
		}
	}
	for key, leaf := range jsonpath.Leaves(args.Value) {
		isCount := slices.ContainsFunc(tool.Quantity, func(f profile.Field) bool { return f.Path.EndsIn(key) })
		if _, numeric := readAmount(leaf.Scalar()); numeric && !explained[leaf] && !isCount && !tool.NewIDs.Covers(key) {
			return &turn.Reason{Text: fmt.Sprintf("%q may be the amount", key), Advice: s.setIn("amount")}
		}
	}
	optional := len(tool.mayOmit) > 0
	for _, parameter := range tool.Amount.First(tool.subject.Inputs) {
		optional = optional && tool.mayOmit[parameter.Key] && (parameter.By.Path.Find(args) == nil || tool.mayBeNull[parameter.Key])
		into.unit = cmp.Or(tool.unitOf(parameter), into.unit)
	}
	if !*cmp.Or(tool.AmountOptional, &optional) {
		return &turn.Reason{Text: s.Name + " has no amount", Advice: "if that means the whole order, " + s.setIn("amount_optional")}
	}
	return nil
}

func (s *Step) destinations() []string {
	destinations := []string{}
	for _, found := range s.Tool.Destination.All(s.Args()) {
		if found.Value != s.orderArgument().Value {
			destinations = append(destinations, textsOf(found)...)
		}
	}
	return slices.DeleteFunc(destinations, func(destination string) bool { return destination == "" })
}
