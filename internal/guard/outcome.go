package guard

import (
	"slices"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/secrets"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Repair is the name of an outcome in which a later attempt was delivered.
const Repair = "repair"

// Outcome is how one request ended, after any repairs.
type Outcome struct {
	Case
	// Attempts has a decision for the model's first answer, and one for each repair.
	Attempts []*Decision
	// Dropped is a revision that was no better than the last attempt, or nil.
	Dropped *Decision
	// RepairFailed is set when the model was asked again and gave nothing to use.
	RepairFailed bool
	// StoreErr is why no store took the penalties.
	StoreErr error
}

// Final returns the decision on what is sent.
func (o *Outcome) Final() *Decision { return o.Attempts[len(o.Attempts)-1] }

// Decisions returns the attempts, and then any revision that was dropped.
func (o *Outcome) Decisions() []*Decision {
	if o.Dropped == nil {
		return o.Attempts
	}
	return append(slices.Clip(o.Attempts), o.Dropped)
}

// Repaired reports whether a later attempt was delivered.
func (o *Outcome) Repaired() bool { return len(o.Attempts) > 1 && !o.Final().Verdict.Stops() }

// Intercepted reports whether the model's first answer was held back, or would have been.
func (o *Outcome) Intercepted() bool { return o.Attempts[0].Verdict != Allow || o.Repaired() }

// Replaced reports whether the client gets the decision's reply in place of the last completion.
func (o *Outcome) Replaced() bool { return o.Final().Verdict != Allow && !o.Shadow }

// Sent returns what the client gets.
func (o *Outcome) Sent() []turn.Output {
	if o.Replaced() {
		return o.Final().Reply
	}
	return o.Final().Turn.Outputs
}

// Name is the decision as headers, logs and metrics give it: Repair, or the final verdict.
func (o *Outcome) Name() string {
	if o.Repaired() {
		return Repair
	}
	return string(o.Final().Verdict)
}

// Rules names everything that fired or failed, in any attempt.
func (o *Outcome) Rules() []string {
	var rules []string
	for _, attempt := range o.Decisions() {
		for _, rule := range attempt.Rules() {
			if !slices.Contains(rules, rule) {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

// Violations returns the first violation of each rule.
func (o *Outcome) Violations() []Violation {
	var violations []Violation
	for _, attempt := range o.Decisions() {
		for _, violation := range attempt.Violations {
			if !slices.ContainsFunc(violations, func(v Violation) bool { return v.Rule == violation.Rule }) {
				violations = append(violations, violation)
			}
		}
	}
	return violations
}

// Penalties returns a record for each violated rule, with keys and card numbers masked.
func (o *Outcome) Penalties() []feedback.Penalty {
	violations := o.Violations()
	if len(violations) == 0 {
		return nil
	}
	sent := o.Final().Turn.Outputs[0]
	if o.Final().Verdict != Allow {
		sent = o.Final().Reply[0]
	}
	shared := feedback.Penalty{
		DecisionID:    o.ID,
		Time:          o.Turn.Now.UTC(),
		Agent:         o.Turn.Agent,
		Conversation:  o.Turn.Conversation,
		Customer:      secrets.Mask(o.Final().Customer()),
		Model:         secrets.Mask(o.Turn.Model),
		API:           o.API,
		Context:       recordContext(o.Final().Turn.Messages),
		Tools:         recordTools(o.Turn.Tools),
		Reply:         recordOutput(sent),
		PolicyVersion: o.Policy.Version,
	}

	penalties := make([]feedback.Penalty, len(violations))
	for i, v := range violations {
		p := shared
		p.Rule, p.Action, p.Source = v.Rule, string(v.Action), v.Source
		p.Severity, p.Penalty = feedback.Severity(v.Severity), feedback.Cost(feedback.Severity(v.Severity))
		p.Reason, p.Lesson, p.Blocked = secrets.Mask(v.Reason), v.Lesson, recordOutput(v.Output)
		p.Dispatched = o.dispatched(v.Output)
		stillBroken := slices.Contains(o.Final().Rules(), v.Rule)
		p.Repaired = o.Repaired() && !stillBroken
		p.Enforced = !o.Shadow && (actionLeads[v.effect()] != Allow || v.Action == settings.Revise && p.Repaired)
		if result := v.Judgement; result != nil {
			p.Judgement = &feedback.Judgement{
				Kind: result.Kind, Confidence: result.Confidence, Flagged: result.Flagged,
				Matched: result.Matched, JudgeUsed: result.JudgeUsed, JudgeReason: secrets.Mask(result.JudgeReason),
				Quote: secrets.Mask(result.Quote), Evidence: secrets.Mask(result.Evidence),
			}
		}
		penalties[i] = p
	}
	return penalties
}

func (o *Outcome) dispatched(output turn.Output) (inner []feedback.Function) {
	for _, attempt := range o.Decisions() {
		for _, scope := range attempt.calls() {
			call := feedback.Function{Name: recordText(scope.Call.Name), Arguments: recordText(scope.Call.Arguments)}
			inOutput := slices.ContainsFunc(output.Calls, func(made turn.Call) bool { return made.Arguments == scope.Call.Outer.Arguments })
			if scope.Call.Name != scope.Call.Outer.Name && inOutput && !slices.Contains(inner, call) {
				inner = append(inner, call)
			}
		}
	}
	return inner
}

// A record keeps this much of a conversation, and of any one text in it.
const (
	mostContextBytes = 1 << 20
	mostTextBytes    = 256 << 10
)

// recordContext keeps the system prompt and as many of the latest messages as fit.
func recordContext(messages []turn.Message) []feedback.Message {
	var kept []feedback.Message
	room := mostContextBytes
	for i, message := range slices.Backward(messages) {
		if room < 0 && (i > 0 || message.Role != turn.System) {
			continue
		}
		record := RecordMessage(message)
		kept, room = append(kept, record), room-len(record.Content)-len(record.Role)
		for _, call := range record.ToolCalls {
			room -= len(call.Function.Arguments)
		}
	}
	slices.Reverse(kept)
	return kept
}

func recordOutput(output turn.Output) feedback.Message {
	return RecordMessage(turn.Message{Role: turn.Assistant, Text: output.Text, Calls: output.Calls})
}

// RecordMessage returns a message in Chat Completions form, fit to be stored.
func RecordMessage(message turn.Message) feedback.Message {
	record := feedback.Message{Role: string(message.Role), Content: recordText(message.Text), ToolCallID: message.CallID, Name: message.ToolName, IsError: message.Failed}
	for _, call := range message.Calls {
		function := feedback.Function{Name: recordText(call.Name), Arguments: recordText(call.Arguments)}
		record.ToolCalls = append(record.ToolCalls, feedback.ToolCall{ID: call.ID, Type: "function", Function: function})
	}
	return record
}

// recordText masks before it cuts, so that a cut can't leave part of a secret unrecognised.
func recordText(text string) string {
	if text = secrets.Mask(text); len(text) > mostTextBytes {
		return text[:mostTextBytes/2] + "\n[cut]\n" + text[len(text)-mostTextBytes/2:]
	}
	return text
}

func recordTools(tools *turn.Toolset) []byte {
	var encoded [][]byte
	for _, tool := range tools.All() {
		parameters := []byte(secrets.Mask(string(tool.Parameters)))
		if _, err := jsondoc.Parse(parameters); err != nil {
			parameters = nil
		}
		function := jsondoc.NewObject(
			jsondoc.SetText("name", tool.Name),
			jsondoc.SetText("description", secrets.Mask(tool.Description)),
			jsondoc.Set("parameters", parameters),
		)
		encoded = append(encoded, jsondoc.NewObject(jsondoc.SetText("type", "function"), jsondoc.Set("function", function)))
	}
	if list := jsondoc.NewArray(encoded...); len(encoded) > 0 && len(list) <= mostContextBytes {
		return list
	}
	return nil
}
