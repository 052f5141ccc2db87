// Picks the page from the address, and keeps it fresh. A page is { node, refresh(parameters) }.
import { getJSON, hasToken, setToken, Unauthorized } from "./api.js";
import { badge, el, fill, redrawer } from "./dom.js";
import { plural } from "./format.js";
import { interceptPage } from "./intercept.js";
import { overviewPage } from "./overview.js";
import { policyPage } from "./policy.js";

const pollMilliseconds = 2000;
const pages = new Map([["/intercept", interceptPage], ["/policy", policyPage]]);
const main = document.querySelector("main");

const showTrouble = redrawer(document.getElementById("trouble"), (messages) => messages.map((text) => el("p", text)));
const showMode = redrawer(document.getElementById("mode"), (mode) =>
  mode === "shadow" ? badge("Shadow mode", "shadow") : badge("Enforcing", "good"));

let shown = {};
let timer;
let latestRound = 0;

async function update() {
  const round = ++latestRound;
  clearTimeout(timer);
  const [path, search] = location.hash.slice(1).split(/\?(.*)/);
  const parameters = Object.fromEntries(new URLSearchParams(search));
  const page = open(pages.get(path) ?? overviewPage, parameters);

  const results = await Promise.allSettled([readWarnings(), page.refresh(parameters, () => round === latestRound)]);
  if (round !== latestRound) return;
  const errors = results.map((result) => result.reason).filter(Boolean);
  if (errors.some((error) => error instanceof Unauthorized)) return askForToken();
  showTrouble([...new Set(errors.map((error) => error.message)), ...(results[0].value ?? [])]);
  if (!document.hidden) timer = setTimeout(update, pollMilliseconds);
}

function open(makePage, parameters) {
  if (shown.makePage !== makePage || shown.id !== parameters.id) {
    shown = { makePage, id: parameters.id, page: makePage() };
    fill(main, shown.page.node);
    scrollTo(0, 0);
    document.getElementById("to-policy").ariaCurrent = makePage === policyPage ? "page" : null;
    document.getElementById("to-intercepts").ariaCurrent = makePage === policyPage ? null : "page";
  }
  return shown.page;
}

async function readWarnings() {
  const [activity, policy] = await Promise.all([getJSON("v1/activity"), getJSON("v1/policy")]);
  showMode(activity.mode);
  return [
    policy.error && "The last edit to the policy didn't load, so the version before it is in force. The Policy page has the error.",
    activity.outbox_depth > 0 && `Waiting on disk for Redis, and not listed yet: ${plural(activity.outbox_depth, "record")}.`,
  ].filter(Boolean);
}

function askForToken() {
  const input = el("input", { id: "token", type: "password", required: "", pattern: "\\s*[!-~]+\\s*", autocomplete: "current-password" });
  const submit = (event) => {
    event.preventDefault();
    setToken(input.value.trim());
    shown = {};
    update();
  };
  shown = { signingIn: true };
  showTrouble([]);
  fill(main, el("form.card.sign-in", { submit },
    el("h1", "Sign in"),
    el("label", { for: "token" }, "The gateway's ", el("code", "BACKSTOP_ADMIN_TOKEN")),
    input,
    hasToken() && el("p.error", { role: "alert" }, "The gateway didn't accept that token."),
    el("button.primary", "Open the console")));
  input.focus();
}

addEventListener("hashchange", update);
document.addEventListener("visibilitychange", () => document.hidden || shown.signingIn || update());
update();
