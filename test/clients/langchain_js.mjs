// A chat on LangChain JS, with no tools. LangChain retries by itself, outside the OpenAI SDK.
import { ChatOpenAI } from "@langchain/openai";
import { serve } from "./driver.mjs";

await serve(async function* (job) {
  const model = new ChatOpenAI({ model: "gpt-5", useResponsesApi: job.api === "responses", configuration: { baseURL: `${job.gateway}/v1` } });
  for (const said of job.says) {
    let shown = "";
    for await (const part of job.stream ? await model.stream(said) : [await model.invoke(said)]) shown += part.text;
    yield shown;
  }
});
