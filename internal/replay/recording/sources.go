package recording

import (
	"cmp"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// span is a row of a tracing tool, under the same names whichever tool wrote it.
type span struct {
	id, trace, session, time, model string
	// isCall tells a call to a model from the steps around it.
	isCall bool
	// input is a request or its messages. system and tools are for tools that keep those apart.
	input, output, system, tools jsondoc.Value
	// root is the row, where it may have the keys of a conversation, such as "agent".
	root jsondoc.Value
}

// spansIn returns the spans in a row or a page of rows. traced is false for a conversation in an API's own form.
func spansIn(root jsondoc.Value) (spans []span, traced bool) {
	var own span
	switch {
	case has(root, "check", schemaKey):
		return nil, false
	case has(root, "call_type", "proxy_server_request") && has(root, "response"):
		own = liteLLMRow(root)
	case has(root, "request"), has(root, "messages") && member(root, "response").Kind() == jsondoc.Object:
		return nil, false
	case has(root, "messages"):
		answer := member(root, "response", "output")
		if !holdsMessages(unquoted(answer)) {
			return nil, false
		}
		own = span{id: word(root, "id"), isCall: true, input: root, output: answer, root: root}
	case has(root, "run_type", "inputs"):
		own = langSmithRun(root)
	case has(root, "attributes", "spanId") && !has(root, "input"):
		own = otelSpan(root)
	case has(root, "output", "traceId", "trace_id", "observations") && (!has(root, "response") || has(root, "output")):
		own = langfuseObservation(root)
	case has(member(root, "values", "channel_values"), "messages"), has(root, "values") && has(root, "next"):
		session := cmp.Or(word(root, "thread_id"), word(member(member(root, "config"), "configurable"), "thread_id"))
		own = span{id: session, session: session, time: word(root, "created_at"), output: member(root, "values", "channel_values")}
	default:
		return spansBeneath(root, "data", "runs", "resourceSpans", "scopeSpans", "spans", "batches")
	}
	children, _ := spansBeneath(root, "observations", "child_runs")
	for i := range children {
		children[i].trace, children[i].session = cmp.Or(children[i].trace, own.trace), cmp.Or(children[i].session, own.session)
	}
	return append([]span{own}, children...), true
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
			inner = []span{{isCall: true, input: item, output: member(item, "response"), root: item}}
		}
		spans = append(spans, inner...)
	}
	return spans, true
}

func liteLLMRow(row jsondoc.Value) span {
	kind, request := word(row, "call_type"), unquoted(member(row, "proxy_server_request"))
	request = firstFilled(member(request, "body"), request)
	s := span{
		id: word(row, "id", "request_id"), trace: word(row, "trace_id"), session: word(row, "session_id"), time: word(row, "startTime"), model: word(row, "model"),
		tools:  firstFilled(member(row, "tools"), member(unquoted(member(row, "model_parameters", "optional_params")), "tools"), member(request, "tools")),
		system: member(request, "system", "instructions"), root: row,
	}
	// Embeddings, images and the like have rows too.
	others := strings.Fields("embedding image video speech transcription moderation rerank search ocr mcp batch file")
	if s.isCall = !slices.ContainsFunc(others, func(api string) bool { return strings.Contains(kind, api) }); s.isCall {
		s.input, s.output = firstFilled(member(row, "messages"), request), member(row, "response")
	}
	return s
}

func langSmithRun(run jsondoc.Value) span {
	extra := member(run, "extra")
	parameters, kind := member(extra, "invocation_params"), word(run, "run_type")
	return span{
		id: word(run, "id"), trace: word(run, "trace_id"), time: word(run, "start_time"), model: word(parameters, "model"),
		// The run's own session_id is its project's.
		session: word(member(extra, "metadata"), "thread_id", "session_id", "conversation_id"),
		isCall:  kind == "llm" || kind == "" && !has(member(run, "outputs"), "messages"),
		input:   member(run, "inputs"), output: member(run, "outputs"), tools: member(parameters, "tools"),
	}
}

func langfuseObservation(row jsondoc.Value) span {
	kind, output := strings.ToUpper(word(row, "type")), unquoted(member(row, "output"))
	isTrace := has(row, "observations", "htmlPath")
	s := span{
		id: word(row, "id"), trace: word(row, "traceId", "trace_id"), session: word(row, "sessionId", "session_id"),
		time: word(row, "startTime", "start_time"), model: word(row, "model"), root: row,
		isCall: kind == "GENERATION" || kind == "" && !isTrace && !has(output, "messages"),
		input:  member(row, "input"), output: output, system: member(row, "instructions"),
		tools: firstFilled(member(row, "tools"), member(unquoted(member(row, "modelParameters", "model_parameters")), "tools"), member(unquoted(member(row, "metadata")), "tools")),
	}
	if isTrace {
		s.trace = s.id
	}
	return s
}

// otelSpan reads the GenAI conventions, as the SDK's console exporter or OTLP writes them.
func otelSpan(row jsondoc.Value) span {
	holders := append([]jsondoc.Value{row}, slices.Collect(member(row, "events").Children())...)
	attribute := func(name string) jsondoc.Value {
		for _, holder := range holders {
			attributes := member(holder, "attributes")
			for pair := range attributes.Children() {
				if attributes.Kind() == jsondoc.Array && word(pair, "key") == name {
					value, _ := jsondoc.Parse(fromOTLP(member(pair, "value"))) // absent, and so reported, if a key is repeated
					return value
				} else if pair.Name() == name {
					return pair
				}
			}
		}
		return jsondoc.Value{}
	}
	context, operation := member(row, "context"), attribute("gen_ai.operation.name").Scalar()
	s := span{
		id: cmp.Or(word(row, "spanId", "span_id"), word(context, "span_id")), trace: cmp.Or(word(row, "traceId", "trace_id"), word(context, "trace_id")),
		session: cmp.Or(attribute("gen_ai.conversation.id").Scalar(), attribute("session.id").Scalar()),
		time:    word(row, "start_time", "startTimeUnixNano"), model: attribute("gen_ai.request.model").Scalar(),
		input: attribute("gen_ai.input.messages"), output: attribute("gen_ai.output.messages"),
		system: attribute("gen_ai.system_instructions"), tools: attribute("gen_ai.tool.definitions"),
	}
	// A call under other conventions is a call too, whose messages are then reported missing.
	s.isCall = slices.Contains([]string{"chat", "generate_content", "text_completion"}, operation) ||
		operation == "" && (s.model != "" || s.input.Exists() || s.output.Exists() || attribute("llm.model_name").Exists())
	return s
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
