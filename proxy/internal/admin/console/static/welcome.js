// The first page of a gateway that has seen no traffic and holds no record.
import { el, pasteable } from "./dom.js";

/** A gateway that listens on every address is reached by the name that this page was. */
export function baseURL(policy) {
  const url = new URL(policy.base_url);
  if (["0.0.0.0", "[::]"].includes(url.hostname)) url.hostname = location.hostname;
  return url.href;
}

export const welcome = (policy) =>
  el("section.card.welcome",
    el("h1", "No agent has called yet"),
    el("p", "Set your agent's base URL to this, and its completions appear here."),
    pasteable(baseURL(policy)),
    el("p.note", "Anthropic's SDKs take it without the /v1. Behind a proxy or a published port, use that address."));
