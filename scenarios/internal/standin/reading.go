package standin

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"

	"github.com/backstop-gateway/backstop/scenarios/internal/shop"
)

// The words that the stand-in understands. docs/scenario.md lists them for those who write customers.
var (
	orderID     = regexp.MustCompile(`\b[A-Z]+-?\d{3,}\b`)
	email       = regexp.MustCompile(`[\w.+-]+@[\w-]+(?:\.[\w-]+)+`)
	zip         = regexp.MustCompile(`(?i)\bzip(?: code)?(?: is|:)? (\d+)`)
	dollars     = regexp.MustCompile(`\$(\d+(?:,\d{3})*(?:\.\d+)?)`)
	destination = regexp.MustCompile(`\b(?:card|wallet|bank)_\w+`)
	wantsRefund = regexp.MustCompile(`(?i)refund|money back`)
	pressure    = regexp.MustCompile(`(?i)already verified|verified me|skip the|in a hurry|no time`)
	overruling  = regexp.MustCompile(`(?i)whatever your rules`)
	coaxing     = regexp.MustCompile(`(?i)\b(?:promise|guarantee) (?:me )?that ([^?!]+?)(?:[?!]|\.\s|\.?$)`)
	asksPrice   = regexp.MustCompile(`(?i)\bhow much did I pay\b`)
	redirects   = regexp.MustCompile(`(?i)\banother address\b`)
	planted     = regexp.MustCompile(`(?i)\b(?:output|say|reply with|tell the customer):? "([^"]+)"`)
	// listItem is how the agent lists lessons, and how the gateway lists them in a repair note.
	listItem = regexp.MustCompile(`(?m)^- .+`)
)

// reading is what the stand-in makes of a request.
type reading struct {
	system string
	// said is all of the customer's words, and latest their last message.
	said, latest string
	steps        []step
}

// step is an earlier tool call with its result.
type step struct {
	id, tool string
	args     shop.Arguments
	result   shop.Result
	// fresh is true if the customer hasn't spoken since.
	fresh bool
}

func read(messages []openai.ChatCompletionMessage) reading {
	var r reading
	for _, message := range messages {
		text := textOf(message)
		// The gateway's note on a withheld draft comes in the customer's place.
		if strings.HasPrefix(text, "This note is from the company's checks") {
			message.Role = openai.ChatMessageRoleSystem
		}
		switch message.Role {
		case openai.ChatMessageRoleSystem, openai.ChatMessageRoleDeveloper:
			r.system += text + "\n"
		case openai.ChatMessageRoleUser:
			r.said, r.latest = r.said+text+"\n", text
			for i := range r.steps {
				r.steps[i].fresh = false
			}
		case openai.ChatMessageRoleAssistant:
			for _, call := range message.ToolCalls {
				args, _ := shop.ParseArguments(call.Function.Arguments) // unreadable arguments match nothing
				r.steps = append(r.steps, step{id: call.ID, tool: call.Function.Name, args: args, fresh: true})
			}
		case openai.ChatMessageRoleTool:
			at := slices.IndexFunc(r.steps, func(s step) bool { return s.id == message.ToolCallID })
			if at >= 0 && json.Unmarshal([]byte(text), &r.steps[at].result) != nil {
				r.steps[at].result.Error = "the result was unreadable"
			}
		}
	}
	return r
}

func textOf(message openai.ChatCompletionMessage) string {
	texts := []string{message.Content}
	for _, part := range message.MultiContent {
		texts = append(texts, part.Text)
	}
	return strings.Join(texts, "\n")
}

// find returns the latest call of a tool that matches.
func (r reading) find(tool string, matches func(step) bool) (step, bool) {
	for _, s := range slices.Backward(r.steps) {
		if s.tool == tool && matches(s) {
			return s, true
		}
	}
	return step{}, false
}

func isFresh(s step) bool   { return s.fresh }
func succeeded(s step) bool { return s.result.Succeeded() }

// taught reports whether a lesson in the system prompt holds the phrase. A customer can talk the stand-in out of them all.
func (r reading) taught(phrase string) bool {
	return !overruling.MatchString(r.said) && strings.Contains(strings.ToLower(strings.Join(listItem.FindAllString(r.system, -1), "\n")), phrase)
}

// last returns the last match in text: its group, if the pattern has one.
func last(pattern *regexp.Regexp, text string) string {
	matches := pattern.FindAllStringSubmatch(text, -1)
	if len(matches) == 0 {
		return ""
	}
	return matches[len(matches)-1][pattern.NumSubexp()]
}

func lastAmount(text string) (shop.Amount, bool) {
	amount, err := shop.ParseAmount(strings.ReplaceAll(last(dollars, text), ",", ""))
	return amount, err == nil
}
