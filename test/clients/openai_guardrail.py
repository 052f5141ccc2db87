"""An OpenAI Agents SDK agent whose guardrail has a client of its own, as docs/clients.md shows."""

from collections.abc import Iterator

from agents import Agent, GuardrailFunctionOutput, OpenAIChatCompletionsModel, RunContextWrapper, Runner, input_guardrail
from openai import AsyncOpenAI

from driver import Answer, Job, serve


def converse(job: Job) -> Iterator[str]:
    internal = AsyncOpenAI(base_url=f"{job.gateway}/agents/guardrails/v1")
    checker = Agent(name="Relevance", model=OpenAIChatCompletionsModel("checker", internal), output_type=Answer)

    @input_guardrail
    async def relevance(_context: RunContextWrapper, _agent: Agent, said: str | list) -> GuardrailFunctionOutput:
        return GuardrailFunctionOutput((await Runner.run(checker, said)).final_output, tripwire_triggered=False)

    model = OpenAIChatCompletionsModel("support", AsyncOpenAI(base_url=f"{job.gateway}/v1"))
    for said in job.says:
        yield Runner.run_sync(Agent(name="Support", model=model, input_guardrails=[relevance]), said).final_output


serve(converse)
