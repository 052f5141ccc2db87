package scaffold

import (
	"fmt"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/profile"
)

// questions are what the log leaves open about a tool, each with the setting that answers it.
func (s *Survey) questions(t *tool, pins []Pin) (questions []string) {
	ask := func(when bool, format string, args ...any) {
		if when {
			questions = append(questions, fmt.Sprintf(format, args...))
		}
	}
	name, unclear := scalar(t.name), t.samplesWith(facts.Unknown)
	if t.dispatches {
		ask(t.route == nil, `Which arguments of %s hold the tool that it calls? Set its "dispatch".`, name)
		ask(true, "Can %s reach tools that aren't listed? Each is blocked until it has a role.", name)
		return questions
	}
	ask(t.sometimesRefunds, `Only some calls to %s refund. Does an argument say which? Name it in "dispatch", and give each of its values a role.`, name)
	ask(t.toAgent, `Does %s reach a person? If so, give it "role: handoff".`, name)
	if t.mayRoute != nil {
		ask(true, "Does %s call the tool that %s names? If so, replace its role with %s.", name, listed(t.mayRoute.Name), routeOf(t.mayRoute))
	}
	pinned := func(key string) bool { return slices.ContainsFunc(pins, func(p Pin) bool { return p.Key == key }) }
	switch t.role {
	case profile.Verify:
		ask(len(unclear) > 0, "Which of these results of %s mean verified? None does until you set its result.success: %s", name, kindsOf(unclear))
		ask(len(unclear) == 0 && !pinned("success"), "What does %s return for a verified customer, and for no one else? It is guessed until you set its result.success.", name)
	case profile.Refund, profile.Write:
		refusals := t.samplesWith(facts.Failed)
		ask(t.role == profile.Refund && len(unclear) == 0 && len(refusals) > 0 && !pinned("failure"),
			"What does %s return only when no money has moved? It is guessed until you set its result.failure: %s", name, kindsOf(refusals))
		ask(len(unclear) > 0, "Which of these results of %s mean that nothing changed? They count as done until you set its result.failure: %s", name, kindsOf(unclear))
	}
	verifies := t.role != profile.Verify && slices.ContainsFunc(t.samples, func(one sample) bool {
		return slices.ContainsFunc(scalarPaths(one.result), func(path string) bool {
			return path != "" && !strings.Contains(path, ".") && s.decides(profile.Verify, facts.OK, path, one.at(path))
		})
	})
	ask(verifies && len(s.withRole(profile.Verify)) == 0, `Does %s verify the customer? Its results read that way. If so, give it "role: verify".`, name)
	return questions
}

// kindsOf groups results by their shape and, where one field has a few values that recur, by that.
func kindsOf(samples []sample) string {
	if len(samples) == 0 {
		return ""
	}
	const mostKinds = 4
	paths := scalarPaths(samples[0].result)
	at := slices.IndexFunc(paths, func(path string) bool {
		return slices.ContainsFunc(samples, func(one sample) bool { return codeAt(path, one, samples) != "" })
	})
	var kinds []string
	counts := map[string]int{}
	for _, one := range samples {
		kind := sketch(one.result, "", "")
		if at >= 0 {
			kind = sketch(one.result, paths[at], codeAt(paths[at], one, samples))
		}
		if counts[kind]++; counts[kind] == 1 && len(kinds) < mostKinds {
			kinds = append(kinds, kind)
		}
	}
	for i, kind := range kinds {
		kinds[i] = fmt.Sprintf("%d like %s", counts[kind], kind)
	}
	return strings.Join(kinds, "; ")
}

// codeAt returns a value that is the tool's own word, and no customer's: a status, or one that answers different calls.
func codeAt(path string, one sample, samples []sample) string {
	value := one.at(path)
	if value.Kind() != jsondoc.String || strings.Contains(path, ".") {
		return ""
	}
	text := textOf(value)
	recurs := slices.ContainsFunc(samples, func(other sample) bool {
		return textOf(other.at(path)) == text && !slices.ContainsFunc(suppliedWords(other.arguments), func(word string) bool {
			return slices.Contains(suppliedWords(one.arguments), word)
		}) && other.arguments != one.arguments
	})
	isStatus := slices.Contains([]string{"status", "outcome", "code", "error"}, path)
	if !recurs && !isStatus {
		return ""
	}
	return wording(text, one.arguments, "", func(changed string) bool { return changed == anyName && (isStatus || text == strings.ToUpper(text)) })
}
