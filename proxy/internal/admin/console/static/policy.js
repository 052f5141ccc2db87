// The policy: what to act on, what is in force, each tool's profile, one policy.yaml to take away, and each rule.
import { link, listLink, query } from "./address.js";
import { getJSON, request } from "./api.js";
import { badge, card, el, empty, facts, note, pasteable } from "./dom.js";
import { button, failure } from "./edit.js";
import { count, dateAndTime, falseRate } from "./format.js";
import { drawTool } from "./tool.js";
import { baseURL } from "./welcome.js";

const tones = { block: "bad", handoff: "bad", redact: "bad", judge: "bad", approve: "warn", revise: "warn", challenge: "warn", late: "warn", fault: "warn", shadow: "shadow" };
const headings = { lost: "The ledger is lost", warning: "Policy warning", removed: "Removed by a reload", unreadable: "Unreadable results", uncapped: "No cap applies",
  unfit: "No profiles are learnt", loosened: "Loosened by the model", partial: "Not fully in force" };
const histories = {
  witnessed: "Witnessed: a tool's result counts only if the gateway delivered its call",
  trusted: "Trusted: a tool's result counts as the request gives it",
};

export const policyPage = {
  load: async ({ filters }, signal) => ({ overview: await getJSON(`v1/overview${query({ ...filters, limit: 1, bars: 2 })}`, signal) }),
  draw,
};

function draw(view) {
  const { policy, overview, choose, filters: { agent = "" } } = view;
  const own = policy.agents.includes(agent) ? agent : "";
  const choice = (name) => el("a", { href: link("/policy", { agent: name, choose }), "aria-current": name === agent && "true" }, name || "All agents");
  const tools = policy.tools.filter((tool) => !agent || (tool.agent ?? "") === own);
  const gone = overview.rules.filter(({ rule }) => !policy.rules.some(({ name }) => name === rule))
    .map(({ rule }) => ({ name: rule, title: "It has records, and is no rule of these settings." }));
  const whose = policy.agents.length && !agent ? ", for an agent with no settings of its own" : "";
  return [
    el("div.title",
      el("div",
        el("h1", "Policy ", el("code", policy.version)),
        el("p.why", `In force since ${dateAndTime(policy.loaded_at)} at `, el("code", baseURL(policy)), ", with ", el("code", `--judge ${policy.judge}`))),
      policy.agents.length > 0 && el("div.picker", ["", ...policy.agents].map(choice))),
    policy.error && el("section.card.side.bad", el("header", el("h2", "The last reload failed")), el("div.body", el("pre", { id: "reload-error" }, policy.error))),
    policy.advice.length > 0 && card("To act on", null, policy.advice.map(drawAdvice)),
    card(`In force${whose}`, null, drawSettings(policy)),
    card("Tools", note("Open one to see its profile, or to correct it"), tools.length ? tools.map((tool) => drawTool(tool, view)) : empty("No tool has been seen yet.")),
    drawFile(policy),
    card(`Rules${whose}`, note(overview.store_error ? "The store isn't answering" : "Records · false blocks"), [...policy.rules, ...gone].map((rule) => drawRule(rule, overview))),
  ];
}

const drawAdvice = ({ kind, agent, text, paste }) =>
  el(`div.advice.${kind}`,
    el("div", el("h3", headings[kind], agent && note(` for ${agent}`)), el("p", text)),
    paste && pasteable(paste),
    kind === "removed" && el("div", button("button.dismiss", "removed", "Dismiss", () => request("v1/policy/removed", { method: "DELETE" })), failure("removed")));

const drawSettings = ({ cap, approve_up_to: approveUpTo, identity, history, folder }) =>
  facts([
    ["Refund cap", cap],
    ["A person may approve", approveUpTo && `up to ${approveUpTo}`],
    ["Identity", identity === "application" ? [el("code", "identity: application"), ", so every customer counts as verified"] : "Verified by a tool, or named by X-Backstop-Customer"],
    ["History", histories[history]],
    ["Policy folder", folder ? el("code", folder) : ["There is none, so the bundled rules are in force. Make one with ", el("code", "backstop init policies"),
      ", and restart with ", el("code", "--policy policies"), "."]],
  ]);

const drawFile = ({ yaml }) => !["", "{}"].includes(yaml.trim()) &&
  card("policy.yaml", note("The whole file"),
    el("div.body", { id: "policy-file" },
      el("p", "This is your file, with the corrections that you chose above. Save it as policy.yaml in the policy folder. Nothing changes until you do."),
      pasteable(yaml)));

function drawRule(rule, { rules, store_error: storeError }) {
  const counted = rules.find((candidate) => candidate.rule === rule.name) ?? {};
  const fallsShort = rule.partial || ["off", "late", "fault"].includes(rule.in_force);
  const checks = Object.entries(rule.checks ?? {}).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  return el(rule.in_force === "off" ? "details.check.off" : "details.check", { "data-key": rule.name },
    el("summary",
      el("code.name", rule.name),
      el("span.outcome", rule.in_force && badge(rule.in_force, tones[rule.in_force])),
      el("span.about", fallsShort && rule.because || rule.title || checks.join(", ")),
      el("b", storeError ? "–" : count(counted.records ?? 0)),
      el(counted.false_blocks ? "span.false-rate.some" : "span.false-rate", falseRate(counted))),
    el("div.body",
      rule.type && el("p", note([rule.bundled ? "Bundled" : "Your own", rule.type, rule.action && `· set to ${rule.action}`, rule.severity && `· ${rule.severity} severity`].filter(Boolean).join(" "))),
      rule.because && el("p", fallsShort ? rule.title : rule.because),
      checks.length > 0 && el("pre", checks.join("\n")),
      rule.reply && el("p", note("Reply "), rule.reply),
      rule.lesson && el("p", note("Lesson "), rule.lesson),
      el("a", { href: listLink({ rule: rule.name }) }, "Show its intercepts")));
}
