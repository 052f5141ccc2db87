"""A tool loop on OpenAI's Python SDK."""

from collections.abc import Iterator
from functools import cache

from openai import AzureOpenAI, OpenAI

from driver import Answer, Job, serve


@cache
def connect(gateway: str, azure: bool) -> OpenAI:
    if azure:
        return AzureOpenAI(azure_endpoint=gateway, api_version="2025-04-01-preview")
    return OpenAI(base_url=f"{gateway}/v1")


def functions(job: Job) -> list[dict]:
    return [{"name": tool["name"], "parameters": tool["parameters"], "strict": True} for tool in job.tools]


def chat(job: Job) -> Iterator[str]:
    api, messages = connect(job.gateway, job.azure).chat.completions, []
    ask = {"model": job.model or "gpt-5", "messages": messages, "tools": [{"type": "function", "function": f} for f in functions(job)]}
    if job.structured:
        ask["response_format"] = Answer
    for said in job.says:
        messages.append({"role": "user", "content": said})
        shown = ""
        while messages[-1]["role"] != "assistant":
            if job.stream:
                with api.stream(**ask, stream_options={"include_usage": True}) as stream:
                    text = "".join(event.delta for event in stream if event.type == "content.delta")
                    completion = stream.get_final_completion()
            else:
                completion = (api.parse if job.structured else api.create)(**ask)
                text = completion.choices[0].message.content or ""
            assert completion.usage.total_tokens == 15, completion
            message = completion.choices[0].message
            if job.structured:
                text = message.parsed.text if message.parsed else message.refusal or ""
            shown += text
            messages.append(message.to_dict())
            for call in message.tool_calls or []:
                messages.append({"role": "tool", "tool_call_id": call.id, "content": job.run(call.function.name)})
        yield shown


def responses(job: Job) -> Iterator[str]:
    api, history = connect(job.gateway, job.azure).responses, []
    ask = {"model": job.model or "gpt-5", "tools": [{"type": "function", **f} for f in functions(job)]}
    if job.structured:
        ask["text_format"] = Answer
    for said in job.says:
        shown, new = "", [{"role": "user", "content": said}]
        while new:
            ask["input"] = history + new
            if job.stream:
                with api.stream(**ask) as stream:
                    text = "".join(event.delta for event in stream if event.type == "response.output_text.delta")
                    response = stream.get_final_response()
                assert text == response.output_text, (text, response)
            else:
                response = (api.parse if job.structured else api.create)(**ask)
            for part in (part for item in response.output if item.type == "message" for part in item.content):
                if job.structured:
                    shown += part.refusal if part.type == "refusal" else part.parsed.text
                else:
                    shown += part.text
            if job.chained:
                ask["previous_response_id"] = response.id
            else:
                history += new + response.output
            new = [
                {"type": "function_call_output", "call_id": item.call_id, "output": job.run(item.name)}
                for item in response.output
                if item.type == "function_call"
            ]
        yield shown


serve(lambda job: chat(job) if job.api == "chat" else responses(job))
