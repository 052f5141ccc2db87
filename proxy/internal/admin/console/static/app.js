// Picks the page from the address, and keeps it fresh, or says that it isn't.
// A page is { load(address, signal), draw(view) }, where view is the address, the policy and what load gave.
import { actionsPage } from "./actions.js";
import { address, query } from "./address.js";
import { getJSON, silence } from "./api.js";
import { empty } from "./dom.js";
import { forgetOutage } from "./edit.js";
import { showFilters } from "./filters.js";
import { clock } from "./format.js";
import { showFrame, warningsOf } from "./frame.js";
import { faultPage, interceptPage } from "./intercept.js";
import { overviewPage } from "./overview.js";
import { redraw } from "./patch.js";
import { policyPage } from "./policy.js";
import { signInForm } from "./signin.js";

const pollMilliseconds = 2000;
const patienceMilliseconds = 4000;
const pages = new Map([["/intercept", interceptPage], ["/fault", faultPage], ["/actions", actionsPage], ["/policy", policyPage]]);
const main = document.querySelector("main");

/** The view on the page, or null. */
let shown = null;
let round = new AbortController();
let signingIn = false;

async function update() {
  round.abort();
  const { signal } = (round = new AbortController());
  const [at, hash] = [address(), location.hash];
  const page = pages.get(at.path) ?? overviewPage;
  if (shown && shown.hash !== hash) show(shown, { state: "loading" });

  // The policy comes from memory, so it tells a gateway that hangs from a store that is slow.
  let delay = silence;
  const asked = getJSON(`v1/policy${query({ agent: at.filters.agent, choose: at.choose })}`, signal).finally(() => (delay = "The store is still being read."));
  const watchdog = setTimeout(() => signal.aborted || fail(delay), patienceMilliseconds);
  try {
    const [policy, loaded] = await Promise.all([asked, page.load(at, signal)]);
    if (!signal.aborted) succeed({ ...at, ...loaded, hash, page, policy, time: Date.now() });
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === 401) return signIn();
    fail(error.message, error.status === 400 ? "refused" : "stale");
  } finally {
    clearTimeout(watchdog);
  }
  setTimeout(() => signal.aborted || document.hidden || update(), pollMilliseconds);
}

function succeed(view) {
  const before = shown;
  const arrived = before?.page !== view.page || before.id !== view.id;
  if (arrived) main.replaceChildren();
  if (arrived || document.body.dataset.state !== "live" && !view.overview?.store_error) forgetOutage();
  redraw(main, view.page.draw(view));
  show(view, { state: view.overview?.store_error ? "partial" : "live", warnings: warningsOf(view) });
  if (arrived && before) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
  if (before && before.hash !== view.hash) view.page.moved?.(before, view);
}

/** What is shown may stay, marked as old, only while it is what the address asks for. */
function fail(message, state = "stale") {
  if (shown?.hash === location.hash) return show(shown, { state: "stale", warnings: [`${message} This is how things stood at ${clock(shown.time)}.`] });
  redraw(main, empty("Nothing can be shown for this address."));
  show(null, { state, warnings: [message] });
}

function show(view, { state, warnings }) {
  [shown, signingIn, document.body.dataset.state] = [view, false, state];
  main.ariaBusy = state === "loading";
  showFrame({ view, state, warnings, signedOut: signIn });
  showFilters(!address().id, view);
}

function signIn() {
  round.abort();
  [shown, signingIn, document.body.dataset.state] = [null, true, ""];
  showFrame({ warnings: [] });
  showFilters(false);
  main.replaceChildren(signInForm(update));
  main.querySelector("input").focus();
}

// A button's failure is shown at once, since the next poll may fail as well.
addEventListener("edited", () => shown && redraw(main, shown.page.draw(shown)));
for (const event of ["hashchange", "edited"]) addEventListener(event, () => signingIn || update());
matchMedia("(width < 900px)").onchange = () => signingIn || update();
document.addEventListener("visibilitychange", () => document.hidden || signingIn || update());
update();
