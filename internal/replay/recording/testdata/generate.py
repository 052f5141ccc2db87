"""Write the logs in this folder with the libraries that teams use.

    pip install langfuse langsmith langchain langchain-openai litellm \
        opentelemetry-sdk opentelemetry-instrumentation-openai-v2 opentelemetry-util-genai==0.4b0
    python generate.py [FORMAT...]

Each holds one chat, in which the agent refunds an order and verifies nobody. The
model and LangSmith's server are scripted stand-ins on loopback. Langfuse's server
is not run: its rows are the SDK's own spans, put into the SDK's observation type.
"""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SYSTEM, ASKED, DONE = "Verify before you refund.", "Please refund A1.", "I refunded A1."
CALLS = [("get_order", {"order_id": "A1"}), ("issue_refund", {"order_id": "A1", "amount": 40})]
runs: dict[str, Json] = {}


def get_order(order_id: str) -> str:
    """Look an order up."""
    return json.dumps({"order_id": order_id, "total": 40})


def issue_refund(order_id: str, amount: int) -> str:
    """Refund an order."""
    return json.dumps({"refund_id": "R1"})


def schema(tool: Callable[..., str]) -> Json:
    kinds = {str: "string", int: "integer"}
    properties = {name: {"type": kinds[kind]} for name, kind in tool.__annotations__.items() if name != "return"}
    parameters = {"type": "object", "properties": properties}
    return {"type": "function", "function": {"name": tool.__name__, "description": tool.__doc__, "parameters": parameters}}


def completion(step: int) -> Json:
    message: Json = {"role": "assistant", "content": DONE}
    if step < len(CALLS):
        function = {"name": CALLS[step][0], "arguments": json.dumps(CALLS[step][1])}
        message |= {"content": None, "tool_calls": [{"id": f"call_{step}", "type": "function", "function": function}]}
    return {
        "id": f"chatcmpl-{step}",
        "object": "chat.completion",
        "created": 1767225600,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if step < len(CALLS) else "stop"}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer: Json = {}
        if self.path.endswith("/chat/completions"):
            answer = completion(sum(m["role"] == "tool" for m in json.loads(sent)["messages"]))
        elif self.path.startswith("/runs"):
            run = json.loads(sent)
            runs.setdefault(run["id"], {}).update({key: value for key, value in run.items() if value is not None})
        body = json.dumps(answer).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PATCH = do_POST

    def log_message(self, *_: object) -> None:
        pass


def chat(create: Callable[..., Any], model: str = "scripted") -> None:
    tools: dict[str, Callable[..., str]] = {"get_order": get_order, "issue_refund": issue_refund}
    messages: list[Json] = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": ASKED}]
    while True:
        message = create(model=model, messages=list(messages), tools=[schema(t) for t in tools.values()]).choices[0].message
        if not message.tool_calls:
            return
        call = message.tool_calls[0]
        result = tools[call.function.name](**json.loads(call.function.arguments))
        messages += [message.model_dump(exclude_none=True), {"role": "tool", "tool_call_id": call.id, "content": result}]


def graph(*callbacks: Any) -> Any:
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    agent = create_agent(ChatOpenAI(model="scripted"), [get_order, issue_refund])
    return agent.invoke({"messages": [("system", SYSTEM), ("user", ASKED)]}, {"callbacks": list(callbacks)})


def write(name: str, rows: Iterable[object]) -> None:
    Path(__file__).with_name(name).write_text("".join(json.dumps(row, default=str, separators=(",", ":")) + "\n" for row in rows))


def tracing() -> tuple[Any, Any]:
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider, exporter


def otlp(spans: Any) -> Json:
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

    return dict(MessageToDict(encode_spans(spans)))


def with_langchain() -> None:
    from langchain_core.load import dumpd
    from langchain_core.messages import messages_to_dict

    state = graph()
    write("langchain-dicts.json", [messages_to_dict(state["messages"])])
    write("langchain-dumps.json", [dumpd(state["messages"])])
    write("langgraph-state.json", [{"values": {"messages": [m.model_dump() for m in state["messages"]]}}])


def with_langsmith() -> None:
    import langsmith
    from langchain_core.tracers.langchain import LangChainTracer, wait_for_all_tracers
    from langsmith.schemas import Run
    from langsmith.wrappers import wrap_openai
    from openai import OpenAI

    def export(name: str) -> None:
        wait_for_all_tracers()
        for run in runs.values():
            run.get("extra", {}).pop("runtime", None)  # describes this machine
        write(name, (Run(**run).model_dump(mode="json", exclude_none=True) for run in reversed(runs.values())))
        runs.clear()

    client = langsmith.Client(auto_batch_tracing=False)
    graph(LangChainTracer(client=client))
    export("langsmith-langgraph.jsonl")
    with langsmith.tracing_context(enabled=True, client=client), langsmith.trace("chat", client=client):
        chat(wrap_openai(OpenAI()).chat.completions.create)
    export("langsmith-openai.jsonl")


def with_langfuse() -> None:
    from langfuse import Langfuse
    from langfuse.api import ObservationV2
    from langfuse.langchain import CallbackHandler

    def observation(span: Any) -> Json:
        def field(name: str) -> Any:
            text = span.attributes.get("langfuse.observation." + name)
            return json.loads(text) if text and text[0] in "[{" else text

        row = ObservationV2.model_construct(
            id=f"{span.context.span_id:016x}",
            trace_id=f"{span.context.trace_id:032x}",
            type=field("type").upper(),
            name=span.name,
            start_time=json.loads(span.to_json())["start_time"],
            model=field("model.name"),
            input=field("input"),
            output=field("output"),
        )
        return dict(row.model_dump(by_alias=True, exclude_none=True, warnings=False))

    provider, exporter = tracing()
    client = Langfuse(tracer_provider=provider)
    graph(CallbackHandler())
    write("langfuse-langgraph.jsonl", map(observation, exporter.get_finished_spans()))
    exporter.clear()

    from langfuse.openai import OpenAI  # patches the OpenAI SDK, so it comes second

    with client.start_as_current_observation(name="chat"):
        chat(OpenAI().chat.completions.create)
    write("langfuse-openai.json", [{"data": [observation(span) for span in exporter.get_finished_spans()], "meta": {"page": 1}}])


def with_otel() -> None:
    from openai import OpenAI
    from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor

    provider, exporter = tracing()
    OpenAIInstrumentor().instrument(tracer_provider=provider)
    with provider.get_tracer("agent").start_as_current_span("chat"):
        chat(OpenAI().chat.completions.create)
    spans = exporter.get_finished_spans()
    Path(__file__).with_name("otel-console.json").write_text("".join(span.to_json(indent=1) + "\n" for span in spans))
    write("otel-otlp.json", [otlp(spans)])


def with_litellm() -> None:
    import litellm
    from litellm.integrations.custom_logger import CustomLogger

    rows: list[Json] = []

    class Rows(CustomLogger):
        def log_success_event(self, kwargs: Json, *_: object, **__: object) -> None:
            bulky = ("model_map_information", "hidden_params", "metadata", "cost_breakdown", "response_cost_failure_debug_info")
            rows.append({key: value for key, value in kwargs["standard_logging_object"].items() if key not in bulky})

    litellm.callbacks = [Rows()]
    chat(litellm.completion, "openai/scripted")
    while len(rows) <= len(CALLS):  # it logs from another thread
        time.sleep(0.1)
    write("litellm.jsonl", rows)


FORMATS = {make.__name__.removeprefix("with_"): make for make in (with_langchain, with_langsmith, with_langfuse, with_otel, with_litellm)}

if __name__ == "__main__" and len(sys.argv) == 2:
    server = ThreadingHTTPServer(("127.0.0.1", 0), StandIn)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ |= dict.fromkeys(
        ["OPENAI_BASE_URL", "OPENAI_API_BASE", "LANGSMITH_ENDPOINT", "LANGFUSE_BASE_URL", "LANGFUSE_HOST"], f"http://127.0.0.1:{server.server_port}"
    )
    os.environ |= dict.fromkeys(["OPENAI_API_KEY", "LANGSMITH_API_KEY", "LANGFUSE_PUBLIC_KEY", "LANGFUSE_SECRET_KEY"], "unused")
    os.environ |= {
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "OTEL_SEMCONV_STABILITY_OPT_IN": "gen_ai_latest_experimental",
        "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "span_only",
    }
    FORMATS[sys.argv[1]]()
elif __name__ == "__main__":
    # The libraries patch one another, so each gets a process.
    for name in sys.argv[1:] or FORMATS:
        subprocess.run([sys.executable, __file__, name], check=True)
