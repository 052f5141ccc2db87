"""Agents whose answer is structured, on the framework that the first argument names."""

import asyncio
import sys
from collections.abc import Callable, Iterator

from pydantic import BaseModel

from driver import Answer, Job, serve


class Resolution(BaseModel):
    """An answer that needs more than its text."""

    text: str
    done: bool


def output_of(job: Job) -> type[Answer] | type[Resolution]:
    return Resolution if job.structured else Answer


def pydantic_ai(job: Job) -> Iterator[str]:
    from pydantic_ai import Agent
    from pydantic_ai.models import Model
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.anthropic import AnthropicProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    model: Model
    if job.api == "messages":
        model = AnthropicModel("claude-haiku-4-5", provider=AnthropicProvider(base_url=job.gateway))
    else:
        kind = OpenAIChatModel if job.api == "chat" else OpenAIResponsesModel
        model = kind("gpt-4.1", provider=OpenAIProvider(base_url=f"{job.gateway}/v1"))
    agent, history = Agent(model, output_type=output_of(job), retries=0), []

    async def run(said: str) -> str:
        if not job.stream:
            result = await agent.run(said, message_history=history)
            history.extend(result.new_messages())
            return result.output.text
        async with agent.run_stream(said, message_history=history) as stream:
            output = await stream.get_output()
        history.extend(stream.new_messages())
        return output.text

    for said in job.says:
        yield loop.run(run(said))


def langchain(job: Job) -> Iterator[str]:
    from langchain.agents import create_agent
    from langchain.agents.structured_output import ToolStrategy
    from langchain_anthropic import ChatAnthropic
    from langchain_openai import ChatOpenAI

    model = (
        ChatAnthropic(model="stand-in", base_url=job.gateway, streaming=job.stream)
        if job.api == "messages"
        else ChatOpenAI(model="gpt-4.1", base_url=f"{job.gateway}/v1", use_responses_api=job.api == "responses", streaming=job.stream)
    )
    agent, messages = create_agent(model, [], response_format=ToolStrategy(output_of(job), handle_errors=False)), []
    for said in job.says:
        state = agent.invoke({"messages": [*messages, {"role": "user", "content": said}]})
        messages = state["messages"]
        yield state["structured_response"].text


def openai_agents(job: Job) -> Iterator[str]:
    from agents import Agent, Runner, set_default_openai_api, set_default_openai_client
    from agents.result import RunResultBase
    from openai import AsyncOpenAI

    set_default_openai_client(AsyncOpenAI(base_url=f"{job.gateway}/v1"), use_for_tracing=False)
    set_default_openai_api("chat_completions" if job.api == "chat" else "responses")
    agent, history = Agent(name="Support", model="gpt-4.1", output_type=output_of(job)), []

    async def run(items: list) -> RunResultBase:
        if not job.stream:
            return await Runner.run(agent, items)
        result = Runner.run_streamed(agent, items)
        async for _ in result.stream_events():
            pass
        return result

    for said in job.says:
        result = loop.run(run([*history, {"role": "user", "content": said}]))
        history = result.to_input_list()
        yield result.final_output.text


frameworks: dict[str, Callable[[Job], Iterator[str]]] = {run.__name__: run for run in (pydantic_ai, langchain, openai_agents)}
with asyncio.Runner() as loop:
    serve(frameworks[sys.argv[1]])
