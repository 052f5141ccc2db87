package chat

import (
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// completion is what a plain and a streamed one have in common.
type completion struct {
	request *request
	content wire.Content
	// finishReasons has an entry for each choice.
	finishReasons []string
}

func (c *completion) addOutput(words *prose, calls []turn.Call, finishReason string) turn.Output {
	output := words.output(calls)
	c.content.Outputs, c.finishReasons = append(c.content.Outputs, output), append(c.finishReasons, finishReason)
	c.content.Executed = append(c.content.Executed, words.executed...)
	c.request.reasons, c.request.signs = c.request.reasons || words.reasons, c.request.signs || words.signs
	return output
}

func (c *completion) Content() *wire.Content { return &c.content }

type plain struct {
	completion
	wire.Plain
}

func (r *request) ReadCompletion(body []byte) (wire.Completion, error) {
	read, content, err := wire.ReadPlain(body, "choices", r.summary.Prompt.Tools, r.instructed)
	if err != nil {
		return nil, err
	}
	p := &plain{completion{r, content, make([]string, len(content.Outputs))}, read}
	for choice := range read.Root.Get("choices").Objects() {
		message := choice.Get("message")
		if !message.Exists() {
			choice.Failf(`has no "message"`)
		}
		words := prose{gaps: &p.content.Gaps}
		words.add(message)
		p.addOutput(&words, ReadCalls(message), choice.Get("finish_reason").Scalar())
	}
	return p, read.Root.Err()
}
