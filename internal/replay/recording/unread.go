package recording

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// These errors say what an export lacks, and which export to make instead.
var (
	errNoMessages = errors.New("this call to a model was logged without its messages: " +
		"turn on the capture of content (in OpenTelemetry, of gen_ai.input.messages)")
	errOtherInput = errors.New(`this call's input has no "messages", "input", "contents" or "prompt": log the request that was sent to the model`)
	errNoAnswer   = errors.New("this call to a model was logged without its answer, and isn't marked as failed: " +
		"turn on the capture of outputs (in OpenTelemetry, of gen_ai.output.messages), with no redaction or limit on size")
	errNoCall = errors.New("this is a trace or a step without its calls to the model, so its tool calls are missing: " +
		`export a row for each call (Langfuse's Observations table, LangSmith's llm runs or OpenTelemetry's chat spans), or give this row a "model" if it is one`)
	errCutByLiteLLM = errors.New("LiteLLM cut a long text out of this call, so it can't be decided as the model saw it: " +
		"export the standard logging payloads of a logging callback, or raise MAX_STRING_LENGTH_PROMPT_IN_DB and log again")
	errLostCalls = errors.New(`output ended with tool calls, but they are missing or in a form that can't be read: want "tool_calls"`)

	liteLLMCut = regexp.MustCompile(`\.\.\.( \(litellm_truncated (skipped )?\d+ chars|truncated by litellm)`)
	// placeholder is what a logger writes in place of a whole input or answer, such as <truncated due to size exceeding limit>.
	placeholder = regexp.MustCompile(`(?i)^(redacted-by-litellm|[<\[_][\w ]*(truncated|redacted|masked)[\w ]*[>\]_])$`)
)

// checkLogged fails if a logger has cut a text, or replaced the answer.
func checkLogged(messages []turn.Message, outputs []turn.Output) error {
	for _, output := range outputs {
		if wasCut(turn.Message{Text: output.Text, Calls: output.Calls}) {
			return errCutByLiteLLM
		} else if placeholder.MatchString(output.Text) {
			return errNoAnswer
		}
	}
	if slices.ContainsFunc(messages, wasCut) {
		return errCutByLiteLLM
	}
	return nil
}

func wasCut(m turn.Message) bool {
	return liteLLMCut.MatchString(m.Text) || slices.ContainsFunc(m.Calls, func(call turn.Call) bool { return liteLLMCut.MatchString(call.Arguments) })
}

// unreadFormat is a form of log that isn't read, with the sign by which it is known.
type unreadFormat struct {
	sign          *regexp.Regexp
	name, instead string
}

const (
	exportJSON  = "export the same rows as JSON or JSONL"
	exportGenAI = "export spans that have gen_ai.input.messages and gen_ai.output.messages, or Langfuse's observations of them"
)

var (
	// unreadFiles are known by their first bytes.
	unreadFiles = []unreadFormat{
		{regexp.MustCompile(`^(sep=.[\r\n]|("?[\pL\w .()/-]*"?[,;\t])+"?[\pL\w .()/-]*"?[\r\n]+[^{\[\r\n])`), "CSV", exportJSON},
		{regexp.MustCompile(`^PAR1`), "Parquet", exportJSON},
		{regexp.MustCompile(`^PK\x03\x04`), "a spreadsheet or a ZIP archive", "unpack it, or " + exportJSON},
	}
	// unreadRows are known by a key, in a row where no messages were found.
	unreadRows = []unreadFormat{
		{regexp.MustCompile(`"span_data"\s*:|"object"\s*:\s*"trace"`), "the OpenAI Agents SDK's own trace format", "log each run's to_input_list() as a line of JSON"},
		{regexp.MustCompile(`"(attributes\.)?(llm\.)?input_messages[."]|"(attributes\.)?openinference[."]`), "OpenInference", exportGenAI},
		{regexp.MustCompile(`"gen_ai\.(prompt|user\.message|choice)[."]`), "OpenTelemetry's older form, with gen_ai.prompt or an event for each message", exportGenAI},
		{regexp.MustCompile(`"gcp\.vertex\.agent\.llm_request"`), "Google ADK's own span format", exportGenAI},
		{regexp.MustCompile(`"langfuse\.observation\.input"`), "the span format of Langfuse's SDK", "export Langfuse's Observations table as JSONL"},
		{regexp.MustCompile(`"ai\.prompt"`), "the outer span of Vercel's AI SDK", "export the doGenerate and doStream spans inside it, which have ai.prompt.messages"},
	}
)

// nameFormat returns nil if text has the sign of none of the formats.
func nameFormat(formats []unreadFormat, text []byte) error {
	for _, format := range formats {
		if format.sign.Match(text) {
			return fmt.Errorf("this is %s, which isn't read: %s", format.name, format.instead)
		}
	}
	return nil
}

// explainMissing says why no messages were found in a row, if its format is the cause.
func explainMissing(row jsondoc.Value, otherwise error) error {
	if err := nameFormat(unreadRows, row.Raw()); err != nil {
		return err
	}
	return otherwise
}
