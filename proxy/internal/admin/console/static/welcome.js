// The first page of a gateway that has checked nothing since it started, and holds no record.
import { el, pasteable } from "./dom.js";
import { clock } from "./format.js";

/** A gateway that listens on every address is reached by the name that this page was. */
export function baseURL(policy) {
  const url = new URL(policy.base_url);
  if (["0.0.0.0", "[::]"].includes(url.hostname)) url.hostname = location.hostname;
  return url.href;
}

export const welcome = (policy, started) =>
  el("section.card.welcome",
    el("h1", "No completion has been checked yet"),
    el("p", "Set your agent's base URL to this, and its completions appear here."),
    pasteable(baseURL(policy)),
    el("p.note", "Anthropic's SDKs take it without the /v1. Behind a proxy or a published port, use that address."),
    el("p.note", `This replica started at ${clock(started, 60)}. A request that ends in an error isn't shown: paste its X-Backstop-Id above, or read the log.`));
