package facts

import (
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/text"
)

// record is one result's description of an order.
type record struct {
	step *Step
	// at is the object that describes the order, or prose. id is where it names the order, and is absent if it doesn't.
	at *jsonpath.Match
	id jsondoc.Value
	// assumedCurrency serves if the record names none.
	assumedCurrency string
}

// recordsOf finds an order in the result. key is the argument by which the call under review names it.
func (s *Step) recordsOf(key, id string) (records []record) {
	if s.Tool.Role == profile.Refund || s.Tool.Role == profile.Handoff {
		return nil
	}
	asked := text.MayHold(s.Arguments, id) && s.Tool.normalID(s.orderArgument().Text) == id
	if !asked && !s.mayMention(id) || s.Status() != OK {
		return nil
	}
	// The structured result comes last, and so outranks its summary.
	if s.Summary().Kind() == jsondoc.String {
		records = s.inProse(s.summary, id, asked)
	}
	if s.result.Kind() == jsondoc.String || s.result.Kind() == jsondoc.Number {
		return append(records, s.inProse(s.result, id, asked)...)
	}
	places := s.ordersNamed(key)[id]
	for _, place := range places {
		// An order's items and refunds may repeat its id.
		if place.Depth() == places[0].Depth() {
			records = append(records, record{step: s, at: holderOf(place.Match), id: place.Value})
		}
	}
	if places == nil && asked {
		records = append(records, s.wholeResult()...)
	}
	return records
}

// holderOf returns the object that an id is a member of. An object that stands under its id is its own.
func holderOf(id *jsonpath.Match) *jsonpath.Match {
	if id.Kind() == jsondoc.Object || id.Parent == nil || id.Parent.Kind() != jsondoc.Object {
		return id
	}
	return id.Parent
}

// ordersNamed returns the places where the result names each order, the outermost first.
// A member with the same key as the call's own argument names one too, unless that is a bare "id".
func (s *Step) ordersNamed(key string) map[string][]profile.Found {
	if known := s.named[key]; known != nil {
		return known
	}
	fields := slices.Clone(s.Tool.Result.Order)
	for i := range fields {
		if fields[i].Source == profile.Policy {
			fields[i].Path = fields[i].Path.AtAnyDepth()
		}
	}
	if key != "id" && !fields.Declared() && !fields.None() {
		fields = append(fields, profile.Field{Path: jsonpath.To(key).AtAnyDepth(), Source: profile.Convention})
	}
	named := map[string][]profile.Found{}
	for _, found := range fields.All(s.result) {
		if found.Kind() == jsondoc.Object && strings.ContainsAny(found.Name(), "0123456789") {
			found.Text = found.Name()
		}
		if id := s.Tool.normalID(found.Text); id != "" && holderOf(found.Match).Kind() == jsondoc.Object {
			named[id] = append(named[id], found)
		}
	}
	for _, places := range named {
		slices.SortStableFunc(places, func(a, b profile.Found) int { return a.Depth() - b.Depth() })
	}
	if s.named == nil {
		s.named = map[string]map[string][]profile.Found{}
	}
	s.named[key] = named
	return named
}

// wholeResult takes a result that doesn't repeat the id that it was asked for, unless it shows other orders.
func (s *Step) wholeResult() []record {
	whole, asked := jsonpath.Top(s.result), s.orderArgument()
	for _, places := range s.ordersNamed(asked.Key) {
		if places[0].Key == asked.Key || places[0].InList() && !onlyMember(s.result).Exists() {
			return nil
		}
	}
	if only := onlyMember(s.result); only.Kind() == jsondoc.Object && s.result.Kind() == jsondoc.Array {
		whole = &jsonpath.Match{Value: only, Parent: whole}
	}
	if whole.Kind() != jsondoc.Object || whole.Empty() {
		return nil
	}
	return []record{{step: s, at: whole}}
}

// prose is a result in words, read once for all the orders that are sought in it.
type prose struct {
	orders map[string]bool
	lines  []string
	index  wordIndex
}

// inProse takes a whole answer about the order, or else the lines of a list that name it and give a total.
func (s *Step) inProse(words jsondoc.Value, id string, asked bool) []record {
	p := s.prose[words]
	if p == nil {
		p = &prose{orders: map[string]bool{}, lines: strings.FieldsFunc(words.Scalar(), func(r rune) bool { return r == '\n' || r == ';' })}
		for _, named := range s.Tool.Result.Order.All(words) {
			p.orders[s.Tool.normalID(named.Text)] = true
		}
		if s.prose == nil {
			s.prose = map[jsondoc.Value]*prose{}
		}
		s.prose[words] = p
	}
	if asked && len(p.orders) == 0 || len(p.orders) == 1 && p.orders[id] {
		return []record{{step: s, at: jsonpath.Top(words)}}
	}
	var lines []string
	for _, at := range p.index.search(id, 0, len(p.lines), func(at int) { p.index.add(p.lines[at]) }) {
		if line := p.lines[at]; text.HasToken(line, id) && s.Tool.Result.Total.First(jsondoc.NewString(line)) != nil {
			lines = append(lines, line)
		}
	}
	if lines == nil {
		return nil
	}
	return []record{{step: s, at: jsonpath.Top(jsondoc.NewString(strings.Join(lines, "\n")))}}
}

// find follows a field from the record or, unless it is a convention's, from the nearest value around it where it leads somewhere.
func (r record) find(field *profile.Field) []profile.Found {
	for from := range r.at.Outward() {
		if found := field.Find(from, r.at); found != nil || field.Source == profile.Convention {
			return found
		}
	}
	return nil
}

// first returns the values of the first field that finds any.
func (r record) first(fields profile.Fields) []profile.Found {
	for i := range fields {
		if found := r.find(&fields[i]); found != nil {
			return found
		}
	}
	return nil
}

// ids returns all of the order's ids that the record gives, in normal form, its own first.
func (r record) ids() (ids []string) {
	fields := r.step.Tool.Result.Order
	for i := range fields {
		field := &fields[i]
		found := field.Find(jsonpath.Top(r.step.result), r.at)
		if field.Source == profile.Policy {
			found = r.find(field)
		}
		for _, id := range found {
			// Conventions find ids all over a result, and only those of the record itself are sure to be the order's.
			if id.Text != "" && (field.Source != profile.Convention || holderOf(id.Match).Value == r.at.Value) {
				ids = append(ids, r.step.Tool.normalID(id.Text))
			}
		}
	}
	return ids
}

// amountAt reads one figure. It is nil where the fields lead to several that differ, since any could be meant.
func (r record) amountAt(c *Conversation, found []profile.Found, refundUnit profile.Unit) (figure *Money) {
	for _, one := range found {
		if one.Key != found[0].Key {
			break
		}
		amount := r.money(c, one, refundUnit)
		if amount == nil || figure != nil && !figure.Equal(amount.Decimal) {
			return nil
		}
		figure = amount
	}
	return figure
}

// total returns the order's total, and where it was found. What remains refundable will do for it, if nothing else is given.
func (r record) total(c *Conversation, refundUnit profile.Unit) (*Money, []profile.Found) {
	form := &r.step.Tool.Result
	for i := range form.Total {
		found := r.find(&form.Total[i])
		if total := r.amountAt(c, found, refundUnit); total != nil {
			return total, found
		}
	}
	found := r.first(form.Remaining)
	remaining := r.amountAt(c, found, refundUnit)
	if remaining == nil {
		return nil, nil
	}
	listed, _ := r.listedRefunds(c, refundUnit)
	return &Money{remaining.Add(listed)}, found
}

// listedRefunds adds up the values of each field, and returns the highest sum, since two fields may show the same refunds.
// unread is set if one finds what is no amount.
func (r record) listedRefunds(c *Conversation, refundUnit profile.Unit) (highest decimal.Decimal, unread bool) {
	fields := r.step.Tool.Result.Refunded
	for i := range fields {
		// A source that has given a figure isn't second-guessed by those after it.
		if i > 0 && fields[i].Source != fields[i-1].Source && highest.IsPositive() {
			break
		}
		var sum decimal.Decimal
		shares := map[jsondoc.Value]decimal.Decimal{}
		for _, found := range r.find(&fields[i]) {
			for _, one := range itemsOf(found) {
				if amount := r.money(c, one, refundUnit); amount != nil {
					refund := refundOf(one)
					share := decimal.Max(shares[refund], amount.Abs())
					sum, shares[refund] = sum.Sub(shares[refund]).Add(share), share
					highest = decimal.Max(highest, sum)
				} else {
					unread = true
				}
			}
		}
	}
	return highest, unread
}

// listsUnsizedRefund reports whether a list gives the size of only some of its refunds, with no figure for them all beside it.
func (r record) listsUnsizedRefund(c *Conversation, refundUnit profile.Unit) bool {
	form, sized := &r.step.Tool.Result, map[jsondoc.Value]bool{}
	for i := range form.Refunded {
		for _, found := range r.find(&form.Refunded[i]) {
			if r.money(c, found, refundUnit) == nil {
				continue
			} else if found.Depth() <= r.at.Depth()+1 || !found.InList() {
				return false
			}
			sized[found.Parent.Value], sized[found.Parent.Parent.Value] = true, true
		}
	}
	for i := range form.WasRefunded {
		if slices.ContainsFunc(r.find(&form.WasRefunded[i]), func(f profile.Found) bool {
			return f.Kind() == jsondoc.Object && f.Parent != nil && sized[f.Parent.Value] && !sized[f.Value]
		}) {
			return true
		}
	}
	return false
}

// refundOf returns what a figure is the size of. A convention may find one refund under several keys,
// as in {"amount": 5, "amount_cents": 500}, so its figures count once for each item of a list.
func refundOf(figure profile.Found) jsondoc.Value {
	for at := range figure.Outward() {
		if figure.By.Source != profile.Convention || at.Parent != nil && at.Parent.Kind() == jsondoc.Array {
			return at.Value
		}
	}
	return jsondoc.Value{}
}

// itemsOf returns the items of a list that was found, or else what was found.
func itemsOf(found profile.Found) (items []profile.Found) {
	if found.Kind() != jsondoc.Array {
		return []profile.Found{found}
	}
	for item := range found.Children() {
		items = append(items, profile.Found{Match: &jsonpath.Match{Value: item, Key: found.Key, Parent: found.Match}, Text: item.Scalar(), By: found.By})
	}
	return items
}

func (r record) paymentMethods() (methods []string) {
	fields := r.step.Tool.Result.PaymentMethod
	for i := range fields {
		for _, found := range r.find(&fields[i]) {
			// Prose says "credit card" where the call says credit_card.
			methods = append(methods, textsOf(found)...)
			methods = append(methods, strings.ReplaceAll(found.Text, " ", "_"))
		}
	}
	return slices.Compact(slices.DeleteFunc(methods, func(method string) bool { return method == "" }))
}

// textsOf returns what was found as text. An object is known by its id, or else by all of its values.
func textsOf(found profile.Found) (texts []string) {
	if found.Kind() < jsondoc.Array {
		return []string{found.Text}
	} else if id := found.Get("id").Scalar(); id != "" {
		return []string{id}
	}
	for _, leaf := range jsonpath.Leaves(found.Value) {
		texts = append(texts, strings.TrimSpace(leaf.Scalar()))
	}
	return texts
}
