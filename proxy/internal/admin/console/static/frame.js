// What stands above every page: the links, the mode, whether the page is live, and any trouble.
import { address, link } from "./address.js";
import { forgetToken, hasToken } from "./api.js";
import { badge, el } from "./dom.js";
import { clock, count, plural } from "./format.js";
import { redraw } from "./patch.js";

const states = { live: "Live", loading: "…", partial: "No store", stale: "Not live", refused: "Check the filters" };
const part = (id) => document.getElementById(id);

/** With no warnings, those shown stay. With no state, nobody is signed in. */
export function showFrame({ view, state, warnings, signedOut }) {
  const { path } = address();
  const [onPolicy, onActions] = [path === "/policy", path === "/actions"];
  const toAct = view?.policy.advice.length;
  redraw(document.querySelector("nav"),
    el("a", { id: "to-intercepts", href: link("/"), "aria-current": !onPolicy && !onActions && "page" }, "Intercepts"),
    el("a", { id: "to-actions", href: link("/actions"), "aria-current": onActions && "page" }, "Actions"),
    el("a", { id: "to-policy", href: link("/policy"), "aria-current": onPolicy && "page" }, "Policy",
      toAct > 0 && el("span.badge.warn", count(toAct), el("span.unseen", " to act on"))));
  redraw(part("mode"), view && state !== "stale" && mode(view));
  redraw(part("status"), state && [el("i.dot"), states[state]]);
  redraw(part("session"), state && hasToken() && el("button", { id: "sign-out", click: () => { forgetToken(); signedOut(); } }, "Sign out"));
  if (warnings) redraw(part("trouble"), warnings.map((text) => el("p", text)));
}

function mode(view) {
  const [inShadow, others] = [view.policy.mode === "shadow", inOtherMode(view)];
  if (!others) return inShadow ? badge("Shadow mode", "shadow") : badge("Enforcing", "good");
  return badge(inShadow ? `Shadow mode, ${plural(others, "agent")} enforced` : `Enforcing, ${plural(others, "agent")} in shadow`, "shadow");
}

/** Counts the agents on the page whose own settings give them the other mode. */
export function inOtherMode({ policy: { mode, agents, shadow_agents: shadowed }, filters }) {
  if (filters.agent) return 0;
  return mode === "shadow" ? agents.length - shadowed.length : shadowed.length;
}

export const warningsOf = ({ policy, overview }) => [
  overview?.store_error && `The store isn't answering, so records can't be listed or marked. Traffic is still checked. (${overview.store_error})`,
  overview?.outbox_depth > 0 && `Waiting on disk for Redis, and not listed yet: ${plural(overview.outbox_depth, "record")}.`,
  policy.judge_failure && `The last request to the judge, at ${clock(policy.judge_failure.time)}, got no verdict (${policy.judge_failure.outcome}). `
    + "While that lasts, by default, text and calls go out on the rules alone. The log has the cause.",
  policy.error && "The last edit to the policy didn't load, so the version before it is in force. The Policy page has the error.",
].filter(Boolean);
