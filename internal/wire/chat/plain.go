package chat

import "github.com/backstop-gateway/backstop/internal/wire"

// completion is what a plain and a streamed one have in common.
type completion struct {
	request *request
	content wire.Content
	// reasons is set when the model gave reasoning_content, which its provider then wants back in every turn.
	reasons bool
}

func (c *completion) Content() *wire.Content { return &c.content }

type plain struct {
	completion
	wire.Plain
}

func (r *request) ReadCompletion(body []byte) (wire.Completion, error) {
	read, content, err := wire.ReadPlain(body, "choices")
	if err != nil {
		return nil, err
	}
	reasons := false
	for choice := range read.Root.Get("choices").Items() {
		message := choice.Get("message")
		if !message.Exists() {
			choice.Failf(`has no "message"`)
		}
		words := prose{gaps: &content.Gaps}
		words.add(message)
		reasons = reasons || words.reasoningContent.Len() > 0
		content.Outputs = append(content.Outputs, words.output(ReadCalls(message)))
	}
	return &plain{completion{r, content, reasons}, read}, read.Root.Err()
}
