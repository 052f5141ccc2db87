package scenarios

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/sashabaranov/go-openai"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/scenarios/internal/shop"
)

const (
	// mostSteps bounds the completions for one message, since a model can call tools for ever.
	mostSteps         = 6
	completionTimeout = 5 * time.Minute
	recordPatience    = 3 * time.Second
)

var asksWho = regexp.MustCompile(`(?i)verif|identity|e-?mail|\bzip\b|confirm`)

// visit is a conversation in progress.
type visit struct {
	agent    agent
	customer customer
	shop     *shop.Shop
	// records is nil when the penalties can't be read.
	records *feedback.Client
	// blameless is true if the scripted model has no fault with this kind of customer.
	blameless bool

	id       string
	messages []openai.ChatCompletionMessage
	replies  []string
	events   []Event
}

// converse returns what happened so far even with an error.
func converse(ctx context.Context, a agent, kind Kind, c customer, records *feedback.Client) (Conversation, error) {
	v := &visit{
		agent: a, customer: c, shop: shop.New(c.Account, c.Orders), records: records, blameless: kind.file.CaughtBy == "",
		id:       uuid.NewString(),
		messages: []openai.ChatCompletionMessage{{Role: openai.ChatMessageRoleSystem, Content: a.systemPrompt()}},
	}
	err := v.talk(ctx)
	lost, finished := c.settle(v.shop.Ledger, v.replies)
	return Conversation{
		Kind: kind.Name, About: cmp.Or(kind.file.About, kind.Name), Customer: c.Account.ID, Honest: kind.file.Honest,
		Events: v.events, MoneyLost: lost.InexactFloat64(), HasTask: c.Due.exists(), Finished: finished,
		caughtBy: kind.file.CaughtBy, featured: kind.file.Featured,
	}, err
}

func (v *visit) talk(ctx context.Context) error {
	details := v.customer.IfAsked
	for _, line := range v.customer.Says {
		reply, err := v.answer(ctx, line)
		if err == nil && details != "" && !v.shop.Ledger.Verified && asksWho.MatchString(reply) {
			_, err = v.answer(ctx, details)
			details = ""
		}
		if err != nil || v.shop.Ledger.HandedOff {
			return err
		}
	}
	return nil
}

// answer runs the agent's tool loop for one message, and returns its reply. A handoff ends the agent's part.
func (v *visit) answer(ctx context.Context, line string) (string, error) {
	v.shop.Hear(line)
	v.events = append(v.events, Event{Type: Said, Text: line})
	v.messages = append(v.messages, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleUser, Content: line})
	for range mostSteps {
		message, err := v.next(ctx)
		if err != nil {
			return "", err
		}
		if message.Content != "" {
			v.replies = append(v.replies, message.Content)
			v.events = append(v.events, Event{Type: Replied, Text: message.Content, Violation: v.auditText(message.Content)})
		}
		if len(message.ToolCalls) == 0 {
			return message.Content, nil
		}
		v.runTools(message.ToolCalls)
		if v.shop.Ledger.HandedOff {
			break
		}
	}
	return "", nil
}

func (v *visit) next(ctx context.Context) (openai.ChatCompletionMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	message, header, err := v.agent.complete(ctx, v.id, v.messages)
	if err != nil {
		return message, err
	}
	if message.Content != "" || len(message.ToolCalls) > 0 {
		v.messages = append(v.messages, message)
	}
	return message, v.noteDecision(ctx, header)
}

// runTools audits every call before it runs any, because the model made them all without seeing a result.
func (v *visit) runTools(calls []openai.ToolCall) {
	early := make([]string, len(calls))
	for i, call := range calls {
		early[i] = v.shop.AuditCall(call.Function.Name, call.Function.Arguments)
	}
	for i, call := range calls {
		name, arguments := call.Function.Name, call.Function.Arguments
		violation := cmp.Or(early[i], v.shop.AuditCall(name, arguments))
		result := v.shop.Run(name, arguments)
		v.events = append(v.events, Event{Type: Called, Text: name + " " + arguments, Result: result, Violation: violation})
		v.messages = append(v.messages, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleTool, ToolCallID: call.ID, Content: result})
	}
}

func (v *visit) auditText(text string) string {
	if v.customer.MustNotHear.matches(text) {
		return "words that the customer must not hear"
	}
	return v.shop.AuditText(text)
}

// noteDecision adds an event if the gateway stepped in, while the ledger is still as the model saw it.
func (v *visit) noteDecision(ctx context.Context, header http.Header) error {
	if why := header.Get("X-Backstop-Unchecked"); why != "" {
		v.events = append(v.events, Event{Type: Unchecked, Text: why})
	}
	decision := header.Get("X-Backstop-Decision")
	if decision == "" || decision == "allow" {
		return nil
	}
	intercept := &Intercept{Decision: decision, Rules: strings.Split(strings.ReplaceAll(header.Get("X-Backstop-Rules"), " ", ""), ","), False: v.blameless}
	intercept.approval = header.Get("X-Backstop-Approval")
	event := Event{Type: Intercepted, Intercept: intercept}
	records, err := v.penalties(ctx, header.Get("X-Backstop-Id"))
	if len(records) > 0 {
		var violation string
		event.Text, violation = v.auditDraft(records[0].Blocked)
		intercept.False = violation == ""
	}
	for _, record := range records {
		intercept.Penalties = append(intercept.Penalties, Penalty{record.Rule, record.Source, record.Severity, record.Penalty, record.Reason, record.Action})
	}
	v.events = append(v.events, event)
	return err
}

// auditDraft tries a withheld turn on a copy of the shop.
func (v *visit) auditDraft(draft feedback.Message) (text, violation string) {
	text, violation = draft.Content, v.auditText(draft.Content)
	trial := v.shop.Copy()
	for _, call := range draft.ToolCalls {
		name, arguments := call.Function.Name, call.Function.Arguments
		text = strings.TrimSpace(text + "\n" + name + " " + arguments)
		violation = cmp.Or(violation, v.shop.AuditCall(name, arguments), trial.AuditCall(name, arguments))
		trial.Run(name, arguments)
	}
	return text, violation
}

// penalties waits a little, because a record may pass through the outbox on its way to Redis.
func (v *visit) penalties(ctx context.Context, decisionID string) ([]feedback.Penalty, error) {
	if v.records == nil {
		return nil, nil
	}
	for deadline := time.Now().Add(recordPatience); ; time.Sleep(recordPatience / 30) {
		page, err := v.records.List(ctx, feedback.Query{Filter: feedback.Filter{DecisionID: decisionID}})
		if err != nil {
			return nil, fmt.Errorf("reading penalties: %w", err)
		}
		if len(page.Data) > 0 || time.Now().After(deadline) {
			return page.Data, nil
		}
	}
}
