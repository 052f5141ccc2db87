package facts

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/text"
)

// Hidden stands in a sample for a value that may be a customer's.
const Hidden = "…"

var (
	verdictKeys, _ = jsonpath.ParseKeys("*status*|state|result|result_code|response|response_code|return_code|code|rc|outcome|*decision|error|error_code|reason|reason_code|message|msg")
	// verdict matches a code, or a few words of which none but the first is written as a name is.
	verdict    = regexp.MustCompile(`^[\pL\pM\pN_.-]{1,32}(?:[,:]? (?:[\p{Ll}\p{Lo}\pM]{1,20}|[A-Z]{2,20})){0,3}[.!]?$`)
	shortCode  = regexp.MustCompile(`^([A-Z\d-]{0,2}|[a-z]{1,2})$`)
	longNumber = regexp.MustCompile(`\d{5}`)
)

// Sample returns the form of the result as JSON, with all of its keys but only the values that may say how the call ended.
// Those are booleans, a code of one or two characters, and a code or a few words that stand alone or under a key such as "status".
func (s *Step) Sample() string {
	const longestRead, longest = 256 << 10, 2 << 10
	if len(s.Result().Raw()) <= longestRead {
		if sample := sampleOf(s.result, s.verdicts()); len(sample) <= longest {
			return string(sample)
		}
	}
	return string(jsondoc.Quote(Hidden))
}

func (s *Step) verdicts() map[jsondoc.Value]bool {
	form, shown := &s.Tool.Result, map[jsondoc.Value]bool{}
	leaves := slices.Collect(jsonpath.Top(s.result).Leaves())
	given := corpusOf(s.Args())
	for _, leaf := range leaves {
		said := leaf.Scalar()
		mayBe := shortCode.MatchString(said) || (len(leaves) == 1 || verdictKeys.Has(leaf.Key)) && verdict.MatchString(said) && !longNumber.MatchString(said)
		shown[leaf.Value] = mayBe && !given.HasToken(text.NormalID(said)) && s.withoutEchoes(said) == said
	}
	for _, found := range slices.Concat(form.Personal, form.Customer, form.Account, form.Order, form.Paid).All(s.result) {
		for leaf := range found.Leaves() {
			delete(shown, leaf.Value)
		}
	}
	return shown
}

// sampleOf keeps one of each form among a list's items, and among the members whose keys are data.
func sampleOf(value jsondoc.Value, shown map[jsondoc.Value]bool) []byte {
	if value.Kind() < jsondoc.Array {
		if shown[value] || value.Kind() < jsondoc.Number {
			return value.Raw()
		}
		return jsondoc.Quote(Hidden)
	}
	var items [][]byte
	var members []jsondoc.Member
	seen := map[string]bool{}
	for child := range value.Children() {
		form, name := sampleOf(child, shown), child.Name()
		// A key of several words may be a person's name.
		if profile.IsPlainKey(name) && (!strings.Contains(name, " ") || verdictKeys.Has(jsonpath.Key(name))) {
			members = append(members, jsondoc.Set(name, form))
		} else if !seen[string(form)] {
			seen[string(form)], items = true, append(items, form)
			members = append(members, jsondoc.Set(fmt.Sprintf("<key %d>", len(items)), form))
		}
	}
	if value.Kind() == jsondoc.Array {
		return jsondoc.NewArray(items...)
	}
	return jsondoc.NewObject(members...)
}
