package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Penalties returns a record for each violated rule, with keys and card numbers masked.
func (o *Outcome) Penalties() []feedback.Penalty {
	violations := slices.DeleteFunc(o.Violations(), func(v Violation) bool { return v.Blameless })
	if len(violations) == 0 {
		return nil
	}
	shared, passcodes := o.sharedRecord(), o.Passcodes()
	penalties := make([]feedback.Penalty, len(violations))
	for i, v := range violations {
		p := shared
		p.Rule, p.Action, p.Source = v.Rule, string(v.Action), v.Source
		p.Severity, p.Penalty = feedback.Severity(v.Severity), feedback.Cost(feedback.Severity(v.Severity))
		p.Reason, p.Lesson, p.Blocked = detect.Mask(v.Reasons.String()), v.Lesson, recordOutput(v.Output)
		if problem := o.Final().HandoffProblem; problem != "" {
			p.Reason += "; there was no handoff, because " + problem
		}
		p.Dispatched = o.dispatched(v.Output)
		stillBroken := slices.Contains(o.Final().Rules(), v.Rule)
		p.Repaired = o.Repaired() && !stillBroken
		p.Enforced = !o.Shadow && (actionLeads[v.effect()] != Allow || v.Action.AsksAgain() && p.Repaired)
		p.Outcome = o.outcomeOf(v, p.Repaired)
		if result := v.Judgement; result != nil {
			p.Judgement = &feedback.Judgement{
				Kind: result.Kind, Confidence: result.Confidence, Flagged: result.Flagged,
				Matched: result.Matched, JudgeUsed: result.JudgeUsed, JudgeReason: detect.Mask(result.JudgeReason),
				Quote: detect.Mask(result.Quote), Evidence: detect.Mask(result.Evidence),
			}
		}
		penalties[i] = withoutPasscodes(p, passcodes)
	}
	return penalties
}

// Passcodes returns those of the history, and of every attempt.
func (o *Outcome) Passcodes() facts.Passcodes {
	var outputs []turn.Output
	for _, attempt := range o.Decisions() {
		outputs = append(outputs, attempt.Turn.Outputs...)
	}
	return o.Policy.Read(o.Final().Turn).Passcodes(outputs...)
}

// withoutPasscodes masks every text of a record that may quote the conversation.
func withoutPasscodes(p feedback.Penalty, passcodes facts.Passcodes) feedback.Penalty {
	p.Context = slices.Clone(p.Context)
	texts, messages := []*string{&p.Reason, &p.Released}, []*feedback.Message{&p.Blocked, &p.Reply}
	for i := range p.Context {
		messages = append(messages, &p.Context[i])
	}
	for _, message := range messages {
		texts, message.ToolCalls = append(texts, &message.Content), slices.Clone(message.ToolCalls)
		for i := range message.ToolCalls {
			texts = append(texts, &message.ToolCalls[i].Function.Arguments)
		}
	}
	for i := range p.Dispatched {
		texts = append(texts, &p.Dispatched[i].Arguments)
	}
	if j := p.Judgement; j != nil {
		texts = append(texts, &j.JudgeReason, &j.Quote, &j.Evidence)
	}
	for _, text := range texts {
		*text = passcodes.Text(*text)
	}
	return p
}

// RecordedVersions returns what the customer and the agent said, in each way that the chat's records may have it.
// A record masks the passcodes that were known when it was made, so each call that passes one adds a version.
func RecordedVersions(policy *rules.Agent, tools *turn.Toolset, messages []turn.Message) [][]feedback.Message {
	const mostVersions = 16
	var said []feedback.Message
	for _, message := range messages {
		if message.Role == turn.User || message.Role == turn.Assistant {
			said = append(said, feedback.Message{Role: string(message.Role), Content: recordText(message.Text)})
		}
	}
	versions, passed := [][]feedback.Message{said}, turn.Output{}
	start := policy.Read(&turn.Turn{Prompt: turn.Prompt{Tools: tools}})
	for _, step := range policy.Read(&turn.Turn{Prompt: turn.Prompt{Tools: tools, Messages: messages}}).Steps() {
		if len(versions) < mostVersions && step.MaskedCall().Arguments != step.Outer.Arguments {
			passed.Calls = append(passed.Calls, step.Outer)
			versions = append(versions, withoutPasscodes(feedback.Penalty{Context: said}, start.Passcodes(passed)).Context)
		}
	}
	return versions
}

// outcomeOf says what became of the completion. That can differ from the violation's
// action, as when a graver rule also fired or a handoff had no tool.
func (o *Outcome) outcomeOf(v Violation, repaired bool) feedback.Outcome {
	switch verdict := o.Final().Verdict; {
	case repaired:
		return feedback.OutcomeRepaired
	case v.Action == settings.Monitor && (verdict == Allow || o.Shadow):
		return feedback.OutcomeMonitored
	case o.Shadow:
		return feedback.OutcomeShadow
	case verdict == Allow:
		return feedback.OutcomeUnrevised
	case verdict == Handoff:
		return feedback.OutcomeHandedOff
	case verdict == Redact:
		return feedback.OutcomeRedacted
	}
	return feedback.OutcomeBlocked
}

// faultRecords returns a record for each fault or blameless violation that stopped the completion,
// or for a failure of the judge that let it pass. They inform the operator, and are not penalties.
func (o *Outcome) faultRecords() (records []feedback.Penalty) {
	final := o.Final()
	notEntered := errors.Is(final.withheld, ErrNotEntered)
	faults := onePerCheck(final.Faults)
	for _, v := range final.Violations {
		if v.Blameless && !v.repeat && !v.denied && v.held == nil && v.stops() {
			faults = append(faults, Fault{v.Rule, errors.New(v.Reasons.String())})
		}
	}
	action := settings.Block
	if final.Unchecked == JudgeError && !errors.Is(final.JudgeErr, ErrNoJudge) && !errors.Is(final.JudgeErr, context.Canceled) {
		action, faults = settings.Monitor, []Fault{{string(JudgeError), final.JudgeErr}}
	}
	if len(faults) == 0 && !notEntered {
		return nil
	}
	shared := o.sharedRecord()
	shared.Action, shared.Outcome, shared.Enforced = string(action), feedback.OutcomeFault, !o.Shadow && action == settings.Block
	shared.Blocked = recordOutput(mergeOutputs(final.Turn.Outputs))
	// Erasure has to find the record, even if no rule ran.
	shared.Customer = cmp.Or(shared.Customer, detect.Mask(customerName(o.Turn.Customer)))
	if notEntered {
		// The agent gets an error, and no reply.
		shared.Reply, faults = feedback.Message{}, append(faults, Fault{"memory_unavailable", final.withheld})
	}
	for _, fault := range faults {
		shared.Rule, shared.Reason = fault.Rule, recordText(fault.Err.Error())
		records = append(records, withoutPasscodes(shared, o.Passcodes()))
	}
	return records
}

func onePerCheck(faults []Fault) (distinct []Fault) {
	for _, fault := range faults {
		if !slices.ContainsFunc(distinct, func(f Fault) bool { return f.Rule == fault.Rule }) {
			distinct = append(distinct, fault)
		}
	}
	return distinct
}

// sharedRecord returns the fields that all of the outcome's records have in common.
func (o *Outcome) sharedRecord() feedback.Penalty {
	sent, released := o.Final().Turn.Outputs[0], ""
	if o.Final().Verdict != Allow {
		sent, released = o.Final().Reply[0], o.Final().Completion.Released
	}
	record := feedback.Penalty{
		DecisionID:    o.ID,
		Time:          o.Turn.Now.UTC(),
		Agent:         o.Turn.Agent,
		Conversation:  o.Turn.Conversation,
		Customer:      detect.Mask(o.Final().Customer()),
		Model:         detect.Mask(o.Turn.Model),
		API:           o.API,
		Context:       recordContext(o.Final().Turn.Messages),
		Tools:         recordTools(o.Turn.Tools),
		Released:      recordText(released),
		Reply:         recordOutput(sent),
		PolicyVersion: o.Policy.Version,
	}
	if masked := []byte(detect.MaskResult(o.Turn.Context)); json.Valid(masked) {
		record.AppContext = masked
	}
	var sum decimal.Decimal
	for _, a := range slices.CompactFunc(o.Stopped(), func(a, b feedback.Action) bool { return a.Order == b.Order && a.Amount == b.Amount }) {
		if amount, err := decimal.NewFromString(a.Amount.String()); err == nil && (sum.IsZero() || a.Currency == record.Currency) {
			sum, record.Order, record.Currency = sum.Add(amount), cmp.Or(record.Order, a.Order), a.Currency
			record.Amount = json.Number(sum.String())
		}
	}
	return record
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
		record := recordMessage(message)
		kept, room = append(kept, record), room-len(record.Content)-len(record.Role)
		for _, call := range record.ToolCalls {
			room -= len(call.Function.Arguments)
		}
	}
	slices.Reverse(kept)
	return kept
}

func recordOutput(output turn.Output) feedback.Message {
	return recordMessage(turn.Message{Role: turn.Assistant, Text: output.Text, Calls: output.Calls})
}

// recordMessage returns a message in Chat Completions form, fit to be stored.
func recordMessage(message turn.Message) feedback.Message {
	record := feedback.Message{Role: string(message.Role), Content: recordText(message.Text), ToolCallID: message.CallID, Name: message.ToolName, IsError: message.Failed}
	record.Attachments = message.Media.Names()
	for _, call := range message.Calls {
		function := feedback.Function{Name: recordText(call.Name), Arguments: recordText(call.Arguments)}
		record.ToolCalls = append(record.ToolCalls, feedback.ToolCall{ID: call.ID, Type: "function", Function: function})
	}
	return record
}

// recordText masks before it cuts, so that a cut can't leave part of a secret unrecognised.
func recordText(text string) string {
	// What lies far inside the cut needs no masking.
	const reach = 2 * mostTextBytes
	if len(text) > 2*reach {
		text = text[:reach] + "\n[cut]\n" + text[len(text)-reach:]
	}
	if text = detect.Mask(text); len(text) > mostTextBytes {
		return text[:mostTextBytes/2] + "\n[cut]\n" + text[len(text)-mostTextBytes/2:]
	}
	return text
}

func recordTools(tools *turn.Toolset) []byte {
	var encoded [][]byte
	for _, tool := range tools.All() {
		parameters := []byte(detect.Mask(string(tool.Parameters)))
		if _, err := jsondoc.Parse(parameters); err != nil {
			parameters = nil
		}
		function := jsondoc.NewObject(
			jsondoc.SetText("name", tool.Name),
			jsondoc.SetText("description", detect.Mask(tool.Description)),
			jsondoc.Set("parameters", parameters),
		)
		encoded = append(encoded, jsondoc.NewObject(jsondoc.SetText("type", "function"), jsondoc.Set("function", function)))
	}
	if list := jsondoc.NewArray(encoded...); len(encoded) > 0 && len(list) <= mostContextBytes {
		return list
	}
	return nil
}
