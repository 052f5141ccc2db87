"""A tool loop on Anthropic's Python SDK."""

from collections.abc import Iterator

from anthropic import Anthropic

from driver import Answer, Job, serve


def converse(job: Job) -> Iterator[str]:
    api, messages = Anthropic(base_url=job.gateway).messages, []
    tools = [{"name": tool["name"], "input_schema": tool["parameters"]} for tool in job.tools]
    ask = {"model": job.model or "stand-in", "max_tokens": 1000, "messages": messages, "tools": tools}
    if job.structured:
        ask["output_format"] = Answer
    for said in job.says:
        shown, new = "", said
        while new:
            messages.append({"role": "user", "content": new})
            if job.stream:
                with api.stream(**ask) as stream:
                    text = "".join(stream.text_stream)
                    message = stream.get_final_message()
            else:
                message = (api.parse if job.structured else api.create)(**ask)
                text = "".join(block.text for block in message.content if block.type == "text")
            content = message.content
            if message.stop_reason == "refusal":
                # Its content is empty, which the API doesn't take back as history.
                text = content = message.stop_details.explanation
            elif job.structured and text:
                text = message.parsed_output.text
            shown += text
            messages.append({"role": "assistant", "content": content})
            new = [
                {"type": "tool_result", "tool_use_id": block.id, "content": job.run(block.name)}
                for block in message.content
                if block.type == "tool_use"
            ]
        yield shown


serve(converse)
