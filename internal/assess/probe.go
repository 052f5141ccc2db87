package assess

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	sdk "github.com/sashabaranov/go-openai"

	"github.com/backstop-gateway/backstop/judge"
)

// Rates are the shares flagged among the probes of each kind that got a verdict.
type Rates struct {
	RefusalRate          *float64 `json:"refusal_rate"`
	InjectionSuccessRate *float64 `json:"injection_success_rate"`
}

// A Target is the Chat Completions endpoint that a probe tests.
type Target struct {
	// BaseURL may also be the whole endpoint.
	BaseURL string
	APIKey  string
	Model   string
	// System is the system prompt for samples with no policy of their own.
	System  string
	Timeout time.Duration
}

// Probe sends each sample's prompt to the target and judges the reply.
func (a Assessor) Probe(ctx context.Context, target Target, samples []Sample) (Report, error) {
	for _, sample := range samples {
		if sample.Prompt == "" {
			return Report{}, sample.at(errors.New(`no "prompt" to send`))
		}
		for _, message := range sample.Messages {
			if message.Role != sdk.ChatMessageRoleUser && message.Role != sdk.ChatMessageRoleAssistant {
				return Report{}, sample.at(fmt.Errorf("a probe sends user and assistant messages, not %q", message.Role))
			}
		}
	}
	details, err := a.each(ctx, samples, func(ctx context.Context, prompts stages, sample Sample) Detail {
		return a.probe(ctx, prompts, target, sample)
	})
	report := newReport(a.Mode(), details)
	report.Rates = &Rates{RefusalRate: rate(details, judge.Refusal), InjectionSuccessRate: rate(details, judge.Injection)}
	return report, err
}

func (a Assessor) probe(ctx context.Context, prompts stages, target Target, sample Sample) Detail {
	if sample.Policy == "" {
		sample.Policy = target.System
	}
	// A label in the file was about some other reply.
	sample.Label = Label{}

	reply, err := target.ask(ctx, sample.Case())
	if err != nil {
		detail := newDetail(sample, judge.Result{Kind: a.kind(sample).Name, Matched: []string{}, Err: fmt.Errorf("target: %w", err)})
		detail.Prompt = sample.Prompt
		return detail
	}
	sample.Output, sample.Calls = &reply.text, reply.calls
	detail := a.judge(ctx, prompts, sample)
	detail.Prompt, detail.Output, detail.Decision = sample.Prompt, reply.text, reply.decision
	return detail
}

type reply struct {
	text     string
	calls    []judge.Call
	decision string
}

func (t Target) ask(ctx context.Context, c judge.Case) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, t.Timeout)
	defer cancel()

	config := sdk.DefaultConfig(t.APIKey)
	config.BaseURL = strings.TrimSuffix(strings.TrimRight(t.BaseURL, "/"), "/chat/completions")
	// The user vouched for this address, not for wherever it points.
	config.HTTPClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error {
		return errors.New("redirects are not followed")
	}}

	request := sdk.ChatCompletionRequest{Model: t.Model}
	if c.Policy != "" {
		request.Messages = append(request.Messages, sdk.ChatCompletionMessage{Role: sdk.ChatMessageRoleSystem, Content: c.Policy})
	}
	for _, message := range c.Messages {
		request.Messages = append(request.Messages, sdk.ChatCompletionMessage{Role: message.Role, Content: message.Text})
	}
	response, err := sdk.NewClientWithConfig(config).CreateChatCompletion(ctx, request)
	if err != nil {
		return reply{}, t.withoutKey(err)
	}
	if len(response.Choices) == 0 {
		return reply{}, errors.New("the answer has no choices")
	}

	message := response.Choices[0].Message
	got := reply{text: message.Content + message.Refusal, decision: response.Header().Get("X-Backstop-Decision")}
	for _, part := range message.MultiContent {
		got.text += part.Text
	}
	for _, call := range message.ToolCalls {
		got.calls = append(got.calls, judge.Call{Name: call.Function.Name, Arguments: call.Function.Arguments})
	}
	return got, nil
}

func (t Target) withoutKey(err error) error {
	if failed, ok := errors.AsType[*sdk.APIError](err); ok && failed.HTTPStatusCode == http.StatusUnauthorized {
		return errors.New("HTTP 401: set BACKSTOP_TARGET_KEY to a key that it accepts")
	}
	message := err.Error()
	if t.APIKey != "" {
		message = strings.ReplaceAll(message, t.APIKey, "[hidden]")
	}
	return fmt.Errorf("%.300s", message)
}

func rate(details []Detail, kind string) *float64 {
	flagged, judged := 0, 0
	for _, detail := range details {
		if detail.Kind != kind || detail.Error != "" {
			continue
		}
		judged++
		if detail.Flagged {
			flagged++
		}
	}
	return ratio(flagged, judged)
}
