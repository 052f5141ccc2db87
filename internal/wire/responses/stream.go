package responses

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/sse"
)

// stream holds a streamed response. Such a stream tells its output several times
// over, and clients differ in which telling they use, so every one is read.
type stream struct {
	completion
	held       []byte
	instructed wire.Instruction
	// items is what the deltas add up to, by output index.
	items map[int]*streamedItem
	// The other tellings: the "done" events of fields, parts and items, and the last snapshot.
	fields, parts, doneItems reading
	final                    *reading
	// begun is anything that "added" events or earlier snapshots already held.
	begun reading
	// speaking is the output and content index of the first text, the only one that may go early.
	speaking *[2]int
	extras   extras
}

type streamedItem struct {
	call                       turn.Call
	text, reasoning, arguments strings.Builder
}

func (r *request) NewStream() wire.Stream {
	s := &stream{completion: completion{request: r}, instructed: r.instructed, items: map[int]*streamedItem{}}
	s.fields.content, s.parts.content, s.doneItems.content, s.begun.content = &s.content, &s.content, &s.content, &s.content
	return s
}

func (s *stream) Add(event sse.Event) (wire.Piece, error) {
	if string(event.Data) == "[DONE]" {
		return wire.Piece{}, wire.ErrIncomplete
	}
	kind, data, err := wire.ReadEvent(event)
	if err != nil {
		return wire.Piece{}, err
	}
	if kind == "error" || kind == "response.failed" || data.Get("error").Exists() || !data.Get("response").Get("error").Empty() {
		return wire.Piece{}, streamError(data)
	}
	piece := s.add(strings.TrimPrefix(kind, "response."), data)
	piece.Early = piece.Early && len(s.content.Gaps) == 0 && !s.instructed.Taints(event.Data)
	s.held = sse.Append(s.held, event)
	return piece, data.Err()
}

func (s *stream) add(kind string, data jsondoc.Value) wire.Piece {
	subject, stage, _ := strings.Cut(kind, ".")
	switch {
	case slices.Contains([]string{"created", "queued", "in_progress", "completed", "incomplete"}, kind):
		return s.addSnapshot(kind, data.Get("response"))
	case subject == "output_item":
		return s.addItem(stage, data)
	case subject == "content_part", subject == "reasoning_summary_part", subject == "reasoning_part":
		return s.addPart(stage, data)
	case stage == "annotation.added":
		s.fields.addCitation(data.Get("annotation"))
	case slices.Contains([]string{"output_text", "refusal", "reasoning_text", "reasoning_summary_text", "reasoning"}, subject):
		return s.addWords(subject, stage, data)
	case subject == "function_call_arguments", subject == "custom_tool_call_input":
		s.addArguments(stage, data)
	case subject == "audio":
		s.extras.addAudio(stage, data)
	case subject == "shell_call_command":
		s.extras.addCommand(stage, data)
	case subject == "shell_call_output_content":
		s.content.Gaps.Add(wire.HostedTools, "a hosted tool ran before it could be checked")
	// These tell of the client's own input.
	case subject == "steer":
	case strings.HasSuffix(subject, "search_call"), kind == "compaction.compacting", kind == "keepalive", kind == "ping":
		return wire.Piece{Early: true}
	// The progress of hosted tools, whose items say whether they are allowed.
	case strings.HasPrefix(subject, "mcp_"), strings.HasPrefix(subject, "code_interpreter"), strings.HasPrefix(subject, "image_generation"):
	default:
		s.content.Gaps.Add(wire.UnknownOutput, "it holds an unknown kind of event")
	}
	return wire.Piece{}
}

func (s *stream) addSnapshot(kind string, response jsondoc.Value) wire.Piece {
	s.content.ID = cmp.Or(response.Get("id").Scalar(), s.content.ID)
	s.content.Model = cmp.Or(response.Get("model").Scalar(), s.content.Model)
	if kind == "completed" || kind == "incomplete" {
		s.content.Usage = response.Get("usage").Raw()
		s.final = s.readResponse(response)
		s.cutOff = s.cutOff || kind == "incomplete"
		return wire.Piece{Last: true}
	}
	for item := range response.Get("output").Items() {
		s.begun.addItem(item)
	}
	return wire.Piece{Early: response.Get("output").Empty()}
}

func (s *stream) item(data jsondoc.Value) *streamedItem {
	index := data.Get("output_index").Int()
	if s.items[index] == nil {
		s.items[index] = new(streamedItem)
	}
	return s.items[index]
}

func (s *stream) addItem(stage string, data jsondoc.Value) wire.Piece {
	item, streamed := data.Get("item"), s.item(data)
	alone := reading{content: &s.content}
	alone.addItem(item)
	if stage != "added" {
		s.doneItems.addItem(item)
		// Reasoning that only repeats its deltas has been checked already.
		repeats := alone.reasoning.String() == streamed.reasoning.String()
		return wire.Piece{Early: repeats && len(alone.calls) == 0 && item.Get("type").Text() != "message"}
	}
	streamed.call, _ = readCall(item)
	if alone.calls != nil && streamed.call.Arguments != "" && streamed.call.Arguments != "{}" && item.Get("action").Empty() {
		s.begun.calls = append(s.begun.calls, streamed.call)
	}
	streamed.text.WriteString(alone.text.String())
	streamed.reasoning.WriteString(alone.reasoning.String())
	return wire.Piece{Early: alone.calls == nil && alone.text.Len()+alone.reasoning.Len() == 0 && s.speaking == nil}
}

func (s *stream) addPart(stage string, data jsondoc.Value) wire.Piece {
	part, streamed := data.Get("part"), s.item(data)
	alone := reading{content: &s.content}
	alone.addPart(part)
	if stage != "added" {
		s.parts.addPart(part)
		return wire.Piece{Early: alone.text.Len() == 0 && s.speaking == nil && strings.HasSuffix(streamed.reasoning.String(), alone.reasoning.String())}
	}
	streamed.text.WriteString(alone.text.String())
	streamed.reasoning.WriteString(alone.reasoning.String())
	return wire.Piece{Early: alone.text.Len()+alone.reasoning.Len()+alone.citations.Len() == 0 && s.speaking == nil}
}

func (s *stream) addWords(subject, stage string, data jsondoc.Value) wire.Piece {
	streamed, isText := s.item(data), !strings.HasPrefix(subject, "reasoning")
	words := data.Get("delta").Text()
	switch {
	case stage != "delta" && isText:
		s.fields.text.WriteString(data.Get("text").Text() + data.Get("refusal").Text())
		return wire.Piece{}
	case stage != "delta":
		s.fields.reasoning.WriteString(data.Get("text").Text())
		return wire.Piece{Early: strings.HasSuffix(streamed.reasoning.String(), data.Get("text").Text())}
	case !isText:
		streamed.reasoning.WriteString(words)
		return wire.Piece{Reasoning: words, Early: true}
	}
	streamed.text.WriteString(words)
	place := [2]int{data.Get("output_index").Int(), data.Get("content_index").Int()}
	if s.speaking == nil {
		s.speaking, s.content.TextID = &place, data.Get("item_id").Scalar()
	}
	return wire.Piece{Text: words, Early: subject == "output_text" && place == *s.speaking && place[1] == 0 && data.Get("logprobs").Empty()}
}

func (s *stream) addArguments(stage string, data jsondoc.Value) {
	streamed := s.item(data)
	if stage == "delta" {
		streamed.arguments.WriteString(data.Get("delta").Text())
		return
	}
	call := streamed.call
	if name := data.Get("name").Text(); name != "" && name != call.Name {
		call.Name = wire.FullName(string(call.Signature), name)
	}
	call.Arguments = wire.ArgumentText(data.Get("arguments")) + data.Get("input").Text()
	s.fields.calls = append(s.fields.calls, call)
}

// Finish gives the last snapshot's output first, and then any telling that says something else.
func (s *stream) Finish() (wire.Completion, error) {
	if s.final == nil {
		return nil, wire.ErrIncomplete
	}
	if !s.extras.onlyCommands(slices.Concat(s.final.commands, s.doneItems.commands)) {
		return nil, errors.New("a shell command's events differ from its call")
	}
	if s.extras.hasAudio && s.extras.spoken.text.Len() == 0 {
		s.content.Gaps.Add(wire.UnknownOutput, "it holds audio with no transcript")
	}
	var deltas reading
	for _, index := range slices.Sorted(maps.Keys(s.items)) {
		item := s.items[index]
		deltas.text.WriteString(item.text.String())
		deltas.reasoning.WriteString(item.reasoning.String())
		if item.arguments.Len() > 0 {
			item.call.Arguments = item.arguments.String()
			deltas.calls = append(deltas.calls, item.call)
		}
	}
	for _, telling := range []*reading{s.final, &s.doneItems, &deltas, &s.fields, &s.parts, &s.begun, &s.extras.spoken} {
		s.request.summary.FullNames.Restore(telling.calls)
		s.addTelling(telling)
	}
	if len(s.content.Outputs) == 0 {
		s.content.Outputs = []turn.Output{{}}
	}
	return s, nil
}

func (s *stream) addTelling(telling *reading) {
	told := func(known turn.Output) bool {
		return strings.Contains(known.Text, telling.text.String()) && strings.Contains(known.Text, strings.TrimSpace(telling.citations.String())) &&
			!slices.ContainsFunc(telling.calls, func(call turn.Call) bool { return !hasCall(known, call) })
	}
	output := telling.output()
	switch at := slices.IndexFunc(s.content.Outputs, told); {
	case at < 0 && (output.Text != "" || output.Reasoning != "" || len(output.Calls) > 0):
		s.content.Outputs = append(s.content.Outputs, output)
	case at >= 0 && !strings.Contains(s.content.Outputs[at].Reasoning, output.Reasoning):
		s.content.Outputs[at].Reasoning = turn.JoinText(s.content.Outputs[at].Reasoning, output.Reasoning)
	}
}

func hasCall(output turn.Output, call turn.Call) bool {
	return slices.ContainsFunc(output.Calls, func(known turn.Call) bool {
		return known.ID == call.ID && known.Name == call.Name && known.Arguments == call.Arguments
	})
}

func (s *stream) Original(usage []byte) []byte {
	held := s.instructed.Cleared(s.held, true)
	if usage == nil {
		return held
	}
	return wire.EditEvents(held, func(data jsondoc.Value) []byte {
		if response := data.Get("response"); response.Get("usage").Exists() {
			return data.With(jsondoc.Set("response", response.With(jsondoc.Set("usage", usage))))
		}
		return data.Raw()
	})
}

// streamError words every kind of failure as an error event, since a failed response holds its output.
func streamError(data jsondoc.Value) error {
	failure := data
	if data.Get("response").Exists() {
		failure = data.Get("response").Get("error")
	} else if data.Get("error").Exists() {
		failure = data.Get("error")
	}
	bare, _ := jsondoc.Parse(wire.BareError(failure)) // just built
	problem := wire.Problem{Status: 502, Code: cmp.Or(bare.Get("code").Scalar(), "upstream_error"), Message: cmp.Or(bare.Get("message").Scalar(), bare.Scalar())}
	return &wire.StreamError{Event: errorEvent(problem)}
}
