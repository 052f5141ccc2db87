package judge

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const maxReasonBytes = 1000

// parseAnswer accepts one JSON object with no repeated keys, which has a verdict for each kind or a list of findings. It never searches
// prose for an object, which could be one that the judged reply planted and the
// model merely quoted. Its errors leave out the answer, which may quote customers.
func parseAnswer(text string, kinds []Kind) []Result {
	var members map[string]jsontext.Value
	if json.Unmarshal([]byte(unwrap(text)), &members) != nil {
		return Failed(kinds, fmt.Errorf("%w: the answer is not one complete JSON object with distinct keys", ErrNoVerdict))
	}
	results := make([]Result, len(kinds))
	for i, kind := range kinds {
		results[i] = parseVerdict(members[kind.Name], kind)
	}
	var findings []jsontext.Value
	if listed := members["findings"]; listed.Kind() == '[' && json.Unmarshal(listed, &findings) == nil {
		for i, kind := range kinds {
			if members[kind.Name] == nil || kind.Name == "findings" {
				results[i] = verdict(kind, 0, "")
			}
		}
	}
	for _, finding := range findings {
		var about struct {
			Kind string `json:"kind"`
		}
		// A finding that fits no question may be meant for any, so then none has passed.
		fits := json.Unmarshal(finding, &about) == nil && slices.ContainsFunc(kinds, func(kind Kind) bool { return kind.Name == about.Kind })
		for i, kind := range kinds {
			if !fits {
				results[i] = graver(results[i], failure(kind, fmt.Errorf("%w: a finding names none of the questions", ErrNoVerdict)))
			} else if kind.Name == about.Kind {
				results[i] = graver(results[i], parseVerdict(finding, kind))
			}
		}
	}
	return results
}

// parseVerdict reads either form, whichever was asked for.
func parseVerdict(written jsontext.Value, kind Kind) Result {
	switch written.Kind() {
	case 'f':
		return verdict(kind, 0, "")
	case 't':
		return verdict(kind, 1, "the judge said yes, and gave no reason")
	}
	var member struct {
		Reason     string         `json:"reason"`
		Quote      string         `json:"quote"`
		Evidence   string         `json:"evidence"`
		Flagged    jsontext.Value `json:"flagged"`
		Confidence *float64       `json:"confidence"`
	}
	if json.Unmarshal(written, &member) != nil || member.Confidence == nil {
		return failure(kind, fmt.Errorf("%w: the answer has no reason and numeric confidence for %s", ErrNoVerdict, kind.Name))
	}
	result := verdict(kind, likelihood(member.Flagged, *member.Confidence), clip(cmp.Or(member.Reason, member.Evidence), maxReasonBytes))
	result.Quote, result.Evidence = clip(member.Quote, maxReasonBytes), clip(member.Evidence, maxReasonBytes)
	return result
}

// likelihood is that of a yes. Models often say how sure they are of their own answer instead, so that false comes with 1.0.
func likelihood(flagged jsontext.Value, confidence float64) float64 {
	said := strings.ToLower(strings.Trim(string(flagged), `"`))
	if (said == "no" || said == "false") && confidence > 0.5 && confidence <= 1 {
		return math.Round((1-confidence)*1e6) / 1e6
	}
	return confidence
}

var thoughtsOpen = regexp.MustCompile(`^<(\w+)>`)

// unwrap removes a reasoning model's leading thoughts, and a code fence around the rest.
func unwrap(text string) string {
	text = strings.TrimSpace(text)
	// Some chat templates open the <think> themselves, so only its end shows.
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "```") {
		tag := "think"
		if opening := thoughtsOpen.FindStringSubmatch(text); opening != nil {
			tag = opening[1]
		}
		if _, rest, thought := strings.Cut(text, "</"+tag+">"); thought {
			text = strings.TrimSpace(rest)
		}
	}
	inner, opened := strings.CutPrefix(text, "```")
	inner, closed := strings.CutSuffix(inner, "```")
	if !opened || !closed {
		return text
	}
	return strings.TrimPrefix(strings.TrimPrefix(inner, "json"), "JSON")
}
