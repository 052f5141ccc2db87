package learn

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text"
)

// These are the settings that a model may write.
var (
	schemaSettings = strings.Fields("role pays_when finds_customer to_person dispatch order customer amount amount_optional unit currency destination items new_ids from_customer secret login says answers")
	resultSettings = strings.Fields("means when unit currency own_ids order customer total refunded remaining payment_method paid items personal")
)

type resultAnswer struct {
	Means          string           `yaml:"means"`
	When           profile.Outcomes `yaml:"when"`
	Unit           profile.Unit     `yaml:"unit"`
	Currency       profile.Fields   `yaml:"currency"`
	OwnIDs         profile.Pattern  `yaml:"own_ids"`
	profile.Result `yaml:",inline"`
}

// decode reads each allowed setting on its own, so that one mistake doesn't cost the rest.
func decode[T any](q *question, answer jsondoc.Value, allowed []string) (into T) {
	const longest = 2000
	for member := range answer.Children() {
		if !slices.Contains(allowed, member.Name()) || member.Empty() {
			continue
		}
		setting := jsontext.Value(jsondoc.NewObject(jsondoc.Set(member.Name(), member.Raw())))
		_ = setting.Canonicalize() // it has been parsed, and YAML takes it once its tabs and odd escapes are gone
		if node, err := settings.ParseYAML("answer", setting); err != nil || len(setting) > longest || settings.Decode("answer", node, &into) != nil {
			q.drop(member.Name(), "it isn't in the profile language")
		}
	}
	return into
}

func (q *question) drop(setting, why string) { q.Dropped = append(q.Dropped, setting+": "+why) }

// keep removes the fields that fail a test, and anchors the patterns of the rest.
func (q *question) keep(fields *profile.Fields, holds func(*profile.Field) bool) {
	var kept profile.Fields
	for _, field := range *fields {
		if anchor(&field.Matches); holds(&field) {
			kept = append(kept, field)
		} else {
			q.drop(text.Shorten(field.Path.String(), 80), "it doesn't hold on the sample")
		}
	}
	*fields = kept
}

// anchor makes a pattern match only from the start of a text, where no echo of a customer's words can come first.
func anchor(p *profile.Pattern) {
	if !p.IsZero() && (!strings.HasPrefix(p.String(), "^") || strings.Contains(p.String(), "|")) {
		p.Regexp, _ = regexp.Compile("^(?:" + p.String() + ")") // one that is left unset fails its check
	}
}

func anchorAll(outcomes profile.Outcomes) {
	for i := range outcomes {
		if anchor(&outcomes[i].Matches); len(outcomes[i].Field.Steps) == 0 {
			outcomes[i].Field = jsonpath.Path{}
		}
		anchorAll(outcomes[i].And)
	}
}

// readSchema keeps the settings whose paths lead to an argument. It reports whether there was an answer.
func (q *question) readSchema(answer jsondoc.Value) bool {
	p := decode[profile.Profile](q, answer, schemaSettings)
	leads := func(path jsonpath.Path) bool { return q.subject.Exists() && path.Find(jsonpath.Top(q.subject)) != nil }
	isArgument := func(f *profile.Field) bool { f.Unit = ""; return leads(f.Path) }
	// One call doesn't show that a tool has no such argument, and a plainly named one isn't to be explained away.
	mayLack := map[*profile.Fields]bool{
		&p.Order:       q.tool.version != "",
		&p.Amount:      q.tool.version != "" && (!slices.ContainsFunc(q.known.Amount, func(f profile.Field) bool { return leads(f.Path) }) || percentage.MatchString(q.Shown)),
		&p.Destination: q.tool.version != "" && !slices.ContainsFunc(q.known.Destination, func(f profile.Field) bool { return leads(f.Path) }),
	}
	for _, fields := range []*profile.Fields{&p.Order, &p.Customer, &p.Amount, &p.Currency, &p.Destination, &p.Items, &p.FromCustomer, &p.Secret, &p.Login, &p.Says} {
		if !fields.None() || !mayLack[fields] {
			q.keep(fields, isArgument)
		}
	}
	anchorAll(p.PaysWhen)
	p.PaysWhen = slices.DeleteFunc(p.PaysWhen, func(o profile.Outcome) bool { return !leads(o.Field) })
	p.NewIDs = slices.DeleteFunc(p.NewIDs, func(name string) bool {
		path, err := jsonpath.Parse("**." + name)
		return err != nil || !leads(path) || slices.ContainsFunc(slices.Concat(p.Order, p.Customer), func(f profile.Field) bool { return f.Path.EndsIn(jsonpath.Key(name)) })
	})
	if d := p.Dispatch; d != nil && (len(d.Name) == 0 || !leads(d.Arguments) || slices.ContainsFunc(d.Name, func(f profile.Field) bool { return !leads(f.Path) })) {
		q.drop("dispatch", "it doesn't hold on the sample")
		p.Dispatch, p.Role = nil, profile.Write
	}
	if p.FindsCustomer = p.FindsCustomer && p.Role == profile.Verify; p.Role != profile.Refund && len(p.PaysWhen) == 0 {
		p.Unit = ""
	}
	if len(p.Says) == 0 {
		p.Answers = ""
	}
	q.written, q.Loosened = p, loosenedBy(&p, q.known.Resolved)
	return p.Role != "" || p.Dispatch != nil
}

var percentage = regexp.MustCompile(`(?i)percent|%`)

// loosenedBy names the settings of p that let through what the earlier profile would have stopped.
func loosenedBy(p *profile.Profile, earlier *profile.Resolved) (loosened []string) {
	pays := p.Role == profile.Refund || len(p.PaysWhen) > 0
	for setting, loosens := range map[string]bool{
		"role":            p.Role != "" && p.Role != earlier.Role && p.Role != profile.Refund && (p.Role != profile.Write || earlier.Role == profile.Refund),
		"dispatch":        p.Dispatch != nil && earlier.Dispatch == nil,
		"order":           p.Order.None() && pays,
		"amount":          p.Amount.None() && pays,
		"destination":     p.Destination.None() && pays,
		"amount_optional": p.AmountOptional != nil && *p.AmountOptional,
		"unit":            p.Unit == profile.Minor && earlier.Unit != profile.Minor,
		"new_ids":         len(p.NewIDs) > 0,
	} {
		if loosens && !earlier.Sources[setting].Outranks(profile.Model) {
			loosened = append(loosened, setting)
		}
	}
	return slices.Sorted(slices.Values(loosened))
}

// readResult keeps the patterns that hold on the real result. It reports whether there was an answer.
func (q *question) readResult(answer jsondoc.Value) bool {
	a := decode[resultAnswer](q, answer, resultSettings)
	if !slices.Contains([]string{success, failure, neither, unclear}, a.Means) {
		return false
	}
	q.Means, q.written = a.Means, profile.Profile{Result: a.Result}
	if q.Of == lookup {
		// Any other tool's currency is also sought in its arguments, which a result's path would replace.
		q.written.Currency = a.Currency
	}
	q.checkRecord(a.Unit)
	form := &q.written.Result
	customers := slices.Concat(form.Customer, q.known.Result.Customer).All(q.subject)
	if anchor(&a.OwnIDs); slices.ContainsFunc(customers, func(f profile.Found) bool { return a.OwnIDs.Finds(f.Text) }) {
		q.written.OwnIDs = a.OwnIDs
	}
	if a.Means == unclear {
		q.Means = ""
	} else {
		q.checkOutcomes(a.When)
	}
	q.Shown = q.mask.stored(q.subject, form.Personal, form.Customer, q.known.Result.Customer, q.known.Result.Account)
	// Profiles outlive a customer's erasure, and one that spells out a customer's id fits nobody else.
	if written := YAML(q.written); slices.ContainsFunc(customers, func(f profile.Found) bool { return len(f.Text) > 3 && text.HasToken(written, strings.ToLower(f.Text)) }) {
		q.drop("everything", "it names one customer")
		return false
	}
	return true
}

// checkRecord keeps the fields that find their kind of value, and gives the unit to those that find money.
func (q *question) checkRecord(unit profile.Unit) {
	form, top := &q.written.Result, jsonpath.Top(q.subject)
	finds := func(f *profile.Field) bool { return f.Find(top, nil) != nil }
	findsMoney := func(from ...*jsonpath.Match) func(*profile.Field) bool {
		return func(f *profile.Field) bool {
			f.Unit = unit
			return slices.ContainsFunc(from, func(at *jsonpath.Match) bool {
				return slices.ContainsFunc(f.Find(at, nil), func(found profile.Found) bool { return strings.ContainsAny(found.Written(), "0123456789") })
			})
		}
	}
	for _, fields := range []*profile.Fields{&form.Customer, &form.PaymentMethod, &form.Personal, &form.Items.ID, &q.written.Currency} {
		q.keep(fields, finds)
	}
	// A customer's id is shared by all of their orders.
	q.keep(&form.Order, func(f *profile.Field) bool {
		return finds(f) && !slices.ContainsFunc(form.Customer, func(c profile.Field) bool { return YAML(c) == YAML(*f) })
	})
	for _, fields := range []*profile.Fields{&form.Total, &form.Refunded, &form.Remaining, &form.Paid} {
		q.keep(fields, findsMoney(top))
	}
	var items []*jsonpath.Match
	for _, id := range form.Items.ID.All(q.subject) {
		if id.Parent != nil {
			items = append(items, id.Parent)
		}
	}
	for _, fields := range []*profile.Fields{&form.Items.Total, &form.Items.Price, &form.Items.Discount} {
		q.keep(fields, findsMoney(items...))
	}
}

// checkOutcomes keeps the patterns that hold on the result, each for results with no other keys than this one's.
func (q *question) checkOutcomes(outcomes profile.Outcomes) {
	if q.Of == lookup && q.Means != failure {
		return // a lookup has worked unless it says otherwise
	}
	anchorAll(outcomes)
	keys := profile.Keys(q.subject)
	for _, outcome := range outcomes {
		outcome.Only = jsonpath.KeysOf(keys...)
		if outcome.Holds(q.subject, nil) || outcome.Field.IsZero() && q.caption.Kind() == jsondoc.String && outcome.Holds(q.caption, nil) {
			*q.outcomesIn(&q.written) = append(*q.outcomesIn(&q.written), outcome)
		} else {
			q.drop(q.Means, "it doesn't hold on the sample")
		}
	}
}
