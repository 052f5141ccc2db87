package recording

import (
	"cmp"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// spanInfo places a span in its log.
type spanInfo struct {
	id, parent, trace, session, time string
	// isCall tells a call to a model from the steps around it.
	isCall bool
}

// span is a row of a tracing tool, under the same names whichever tool wrote it.
type span struct {
	spanInfo
	model string
	// isRun marks a whole run of an agent, so the log should have calls to a model in the same trace.
	isRun bool
	// input is a request or its messages. system and tools are for tools that keep those apart.
	input, output, system, tools jsondoc.Value
	// written is the row. root is too, where it may have the keys of a conversation, such as "agent".
	written, root jsondoc.Value
}

// spansIn returns the spans in a row or a page of rows. traced is false for a conversation in an API's own form.
func spansIn(root jsondoc.Value) (spans []span, traced bool) {
	// The tools agree on what these names mean, and each has one of the spellings.
	s := span{written: root, model: word(root, "model"), spanInfo: spanInfo{
		id: word(root, "id", "request_id", "spanId", "span_id"), trace: word(root, "traceId", "trace_id"),
		parent: word(root, "parentObservationId", "parent_observation_id"), time: word(root, "startTime", "start_time", "startTimeUnixNano"),
	}}
	switch answer, state := member(root, "response", "output"), member(root, "values", "channel_values"); {
	case has(root, "check", schemaKey):
		return nil, false
	case has(root, "call_type", "proxy_server_request") && has(root, "response"):
		s.fromLiteLLM(root)
	case has(root, "request"), has(root, "messages") && (objectIn(root, "response").Exists() || !holdsMessages(unquoted(answer))):
		return nil, false
	case has(root, "messages"):
		s.isCall, s.input, s.output, s.root = true, root, answer, root
	case has(root, "run_type", "inputs"):
		s.fromLangSmith(root)
	case has(root, "attributes", "spanId") && !has(root, "input"):
		s.fromOpenTelemetry(root)
	case has(root, "output", "traceId", "trace_id", "observations") && (!has(root, "response") || has(root, "output")):
		s.fromLangfuse(root)
	case has(state, "messages"), has(root, "values") && has(root, "next"):
		s.session = cmp.Or(word(root, "thread_id"), word(member(member(root, "config"), "configurable"), "thread_id"))
		s.id, s.time, s.output = s.session, word(root, "created_at"), state
	default:
		return spansBeneath(root, "data", "runs", "resourceSpans", "scopeSpans", "spans", "batches")
	}
	children, _ := spansBeneath(root, "observations", "child_runs")
	for i := range children {
		children[i].trace, children[i].session = cmp.Or(children[i].trace, s.trace), cmp.Or(children[i].session, s.session)
	}
	return append([]span{s}, children...), true
}

// spansBeneath takes an item that is no span for a call, so that it is read or reported, and never dropped.
func spansBeneath(root jsondoc.Value, keys ...string) (spans []span, traced bool) {
	list := member(root, keys...)
	if list.Kind() != jsondoc.Array {
		return nil, false
	}
	for item := range list.Children() {
		inner, traced := spansIn(item)
		if !traced && item.Kind() != jsondoc.String { // a trace may list its observations by id
			inner = []span{{spanInfo: spanInfo{isCall: true}, input: item, output: member(item, "response"), written: item, root: item}}
		}
		spans = append(spans, inner...)
	}
	return spans, true
}

func (s *span) fromLiteLLM(row jsondoc.Value) {
	kind, request := word(row, "call_type"), unquoted(member(row, "proxy_server_request"))
	request = firstFilled(member(request, "body"), request)
	s.session, s.system, s.root = word(row, "session_id"), member(request, "system", "instructions"), row
	s.tools = firstFilled(member(row, "tools"), member(unquoted(member(row, "model_parameters", "optional_params")), "tools"), member(request, "tools"))
	// Embeddings, images and the like have rows too.
	others := strings.Fields("embedding image video speech transcription moderation rerank search ocr mcp batch file")
	if s.isCall = !slices.ContainsFunc(others, func(api string) bool { return strings.Contains(kind, api) }); s.isCall {
		s.input, s.output = firstFilled(member(row, "messages"), request), member(row, "response")
	}
}

func (s *span) fromLangSmith(run jsondoc.Value) {
	extra := member(run, "extra")
	parameters, kind := member(extra, "invocation_params"), word(run, "run_type")
	s.input, s.output, s.tools, s.model = member(run, "inputs"), member(run, "outputs"), member(parameters, "tools"), word(parameters, "model")
	s.isCall = kind == "llm" || kind == "" && !has(s.output, "messages")
	// The run's own session_id is its project's.
	s.session = word(member(extra, "metadata"), "thread_id", "session_id", "conversation_id")
}

func (s *span) fromLangfuse(row jsondoc.Value) {
	kind := strings.ToUpper(word(row, "type"))
	s.input, s.output, s.system, s.root = member(row, "input"), unquoted(member(row, "output")), member(row, "instructions"), row
	s.tools = firstFilled(member(row, "tools"), member(unquoted(member(row, "modelParameters", "model_parameters")), "tools"), member(unquoted(member(row, "metadata")), "tools"))
	s.session, s.isCall = word(row, "sessionId", "session_id"), kind == "GENERATION" || kind == "" && !has(s.output, "messages")
	// A row of the Traces table has neither a type nor a model. It has these columns, or an output that is no API's answer.
	inTracesTable := has(row, "bookmarked", "release") || has(row, "timestamp") && has(row, "name") && has(row, "tags", "sessionId", "userId") ||
		s.output.Kind() == jsondoc.String
	if s.isRun = kind == "AGENT"; has(row, "observations", "htmlPath") || kind == "" && s.model == "" && inTracesTable {
		s.trace, s.isCall, s.isRun = cmp.Or(s.trace, s.id), false, true
	}
}

// fromOpenTelemetry reads the GenAI conventions and those of Vercel's SDK, as the console exporter or OTLP writes them.
func (s *span) fromOpenTelemetry(row jsondoc.Value) {
	attributes := map[string]jsondoc.Value{}
	for _, holder := range append(slices.Collect(member(row, "events").Children()), row) {
		for pair := range member(holder, "attributes").Children() {
			if pair.Name() != "" {
				attributes[pair.Name()] = pair
			} else {
				attributes[word(pair, "key")] = firstItem(array(fromOTLP(member(pair, "value"))))
			}
		}
	}
	context, operation := member(row, "context"), attributes["gen_ai.operation.name"].Scalar()
	s.id, s.trace = cmp.Or(s.id, word(context, "span_id")), cmp.Or(s.trace, word(context, "trace_id"))
	s.session, s.model = cmp.Or(attributes["gen_ai.conversation.id"], attributes["session.id"]).Scalar(), attributes["gen_ai.request.model"].Scalar()
	s.input, s.output = cmp.Or(attributes["gen_ai.input.messages"], attributes["ai.prompt.messages"]), attributes["gen_ai.output.messages"]
	s.system, s.tools = attributes["gen_ai.system_instructions"], cmp.Or(attributes["gen_ai.tool.definitions"], attributes["ai.prompt.tools"])
	if s.input.Exists() && !s.output.Exists() {
		// Version 3 of Vercel's SDK wrote "result" for "response".
		part := func(name string) jsondoc.Value {
			return cmp.Or(attributes["ai.response."+name], attributes["ai.result."+name])
		}
		s.output = object(jsondoc.Set("content", cmp.Or(part("text"), part("object")).Raw()), jsondoc.Set("tool_calls", part("toolCalls").Raw()))
	}
	// A call under other conventions is a call too, whose format is then named.
	isForeignCall := attributes["llm.model_name"].Exists() || cmp.Or(attributes["openinference.span.kind"], member(row, "span_kind")).Scalar() == "LLM" ||
		attributes["langfuse.observation.type"].Scalar() == "generation"
	s.isCall = slices.Contains([]string{"chat", "generate_content", "text_completion"}, operation) ||
		operation == "" && (s.model != "" || s.input.Exists() || !s.output.Empty() || isForeignCall)
}

// saysItFailed reads each tool's mark on a call that gave an error in place of an answer.
func saysItFailed(row jsondoc.Value) bool {
	status := cmp.Or(member(row, "status"), member(unquoted(member(row, "metadata")), "status"))
	marks := strings.ToLower(word(row, "level") + cmp.Or(word(status, "code", "status_code"), status.Scalar()))
	return !member(row, "error").Empty() || strings.Contains(marks, "error") || strings.Contains(marks, "fail") || marks == "2" // OTLP's code
}

// fromOTLP turns an AnyValue into plain JSON.
func fromOTLP(value jsondoc.Value) []byte {
	for held := range value.Children() {
		values := slices.Collect(member(held, "values").Children())
		switch held.Name() {
		case "arrayValue":
			return jsondoc.NewArray(each(values, fromOTLP)...)
		case "kvlistValue":
			members := make([]jsondoc.Member, len(values))
			for i, pair := range values {
				members[i] = jsondoc.Set(word(pair, "key"), fromOTLP(member(pair, "value")))
			}
			return jsondoc.NewObject(members...)
		case "intValue":
			return []byte(held.Scalar())
		case "stringValue", "boolValue", "doubleValue", "bytesValue":
			return held.Raw()
		}
	}
	return []byte("null")
}
