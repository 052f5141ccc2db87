// Package scaffold writes a first policy folder from the profiles that the gateway would use for a log's tools.
// It guesses nothing itself, and copies the log's names and keys but none of its values.
package scaffold

import (
	"reflect"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Survey gathers what conversations show of each tool, by its name in snake case.
type Survey map[string]*tool

type tool struct {
	*facts.Tool
	// learnt is what a model wrote for it.
	learnt profile.Profile
	// places gives the paths at which a convention found each setting, or "" if those weren't the same every time.
	places map[string]string
	// paysWhen is set if the tool takes an argument that can make it a pay-out.
	paysWhen profile.Outcomes
	// unsettled lists the shapes of the results that no profile explains.
	unsettled []string
}

// Add notes a conversation's tools, calls and results. learnt is what it was read with, and may be nil.
func (s Survey) Add(c *facts.Conversation, learnt profile.Learnt) {
	for _, offered := range c.Tools.Offered {
		s.note(offered, profile.InputsOf(offered.Spec.Parameters), learnt)
	}
	for _, step := range c.AsWritten().Steps() {
		if step.Tool.Dispatch != nil {
			s.note(step.Tool, step.Args(), learnt)
		}
	}
	for _, step := range c.Steps() {
		// A write that pays on this call is still a write on others.
		if own := c.Scopes(&turn.Output{Calls: []turn.Call{{Name: step.Name}}})[1].Call.Tool; step.Tool.Role == profile.Refund && own.PaysWhen.Hold(step.Args()) {
			s.note(own, step.Args(), learnt)
		}
		seen := s.note(step.Tool, step.Args(), learnt)
		if form := &step.Tool.Result; step.Status() == facts.OK && !step.Tool.Changes() {
			seen.place("result.customer", form.Customer.All(step.Result()))
			seen.place("result.total", form.Total.First(step.Result()))
			seen.place("result.refunded", form.Refunded.First(step.Result()))
			seen.place("result.payment_method", form.PaymentMethod.All(step.Result()))
		} else if step.Status() == facts.Unknown && !step.Settled() && (step.Tool.Changes() || step.Tool.Role == profile.Verify) {
			seen.noteUnsettled(step.Result())
		}
	}
}

func (s Survey) note(used *facts.Tool, args jsondoc.Value, learnt profile.Learnt) *tool {
	key := names.Snake(used.Name)
	seen := s[key]
	if seen == nil {
		seen = &tool{Tool: used, places: map[string]string{}}
		// Written as a key, such a name would stand for other tools too.
		if key != "" && !names.IsPattern(used.Name) {
			s[key] = seen
		}
	}
	// One conversation may show that a lookup isn't the verification.
	if seen.Role == profile.Verify && used.Role == profile.Read {
		seen.Tool = used
	}
	if learnt != nil {
		if written, ok := learnt.Profile(used.Spec, seen.Role); ok {
			seen.learnt = written
		}
	}
	if slices.ContainsFunc(used.PaysWhen, func(o profile.Outcome) bool { return o.Field.Find(jsonpath.Top(args)) != nil }) {
		seen.paysWhen = used.PaysWhen
	}
	if args.Exists() && used.Role == profile.Refund {
		order := used.Order.All(args)
		seen.place("order", order[:min(1, len(order))])
		seen.place("amount", used.Amount.First(args))
		seen.place("destination", used.Destination.All(args))
	}
	if args.Exists() && used.Answers != "" {
		seen.place("says", used.Says.All(args))
	}
	return seen
}

// place notes where a setting was found. Only a convention's plain keys can be written down with the same meaning.
func (t *tool) place(setting string, found []profile.Found) {
	var paths []string
	for _, one := range found {
		var keys []string
		for at := one.Match; at.Parent != nil; at = at.Parent {
			keys = slices.Insert(keys, 0, at.Name())
		}
		if one.By.Source != profile.Convention || one.InList() || one.Text != strings.TrimSpace(one.Scalar()) ||
			slices.ContainsFunc(keys, func(key string) bool { return !plainName.MatchString(key) }) {
			paths = nil
			break
		}
		if path := strings.Join(keys, "."); path == "" {
			paths = append(paths, ".")
		} else if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	if earlier, seen := t.places[setting]; seen && earlier != strings.Join(paths, " ") {
		paths = nil
	}
	t.places[setting] = strings.Join(paths, " ")
}

func (t *tool) noteUnsettled(result jsondoc.Value) {
	const mostShapes, mostKeys = 4, 12
	var keys []string
	for key := range result.Members() {
		if len(keys) < mostKeys && plainName.MatchString(key) {
			keys = append(keys, key)
		}
	}
	shape := "{" + strings.Join(keys, ", ") + "}"
	if result.Kind() != jsondoc.Object {
		shape = result.Kind().String()
	}
	if len(t.unsettled) < mostShapes && !slices.Contains(t.unsettled, shape) {
		t.unsettled = append(t.unsettled, shape)
	}
}

// entry is the tool's entry under "tools".
func (t *tool) entry() profile.Profile {
	entry := t.learnt
	// Once in the policy, the model's word would outrank the pack's.
	for field, value := range reflect.ValueOf(&entry).Elem().Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); t.Sources[key] == profile.Pack {
			value.SetZero()
		}
	}
	entry.Role, entry.Dispatch = t.Role, t.Dispatch
	switch {
	case t.Dispatch != nil:
		entry.Role = ""
	case t.Role == profile.Handoff:
		entry.ToPerson = new(t.ToPerson != nil && *t.ToPerson)
	case t.Role == profile.Write && t.paysWhen != nil:
		// A declared role turns off the convention that would have said this.
		entry.PaysWhen = t.paysWhen
	}
	for setting, fields := range map[string]*profile.Fields{
		"order": &entry.Order, "amount": &entry.Amount, "destination": &entry.Destination, "says": &entry.Says,
		"result.customer": &entry.Result.Customer, "result.total": &entry.Result.Total,
		"result.refunded": &entry.Result.Refunded, "result.payment_method": &entry.Result.PaymentMethod,
	} {
		if *fields != nil {
			continue
		}
		for written := range strings.FieldsSeq(t.places[setting]) {
			path, _ := jsonpath.Parse(written) // it holds only plain keys
			*fields = append(*fields, profile.Field{Path: path})
		}
	}
	return entry
}
