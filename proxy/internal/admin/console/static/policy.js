// The policy: first what to act on, and then what each rule does in this gateway, and each tool's role.
import { link, listLink, query } from "./address.js";
import { getJSON } from "./api.js";
import { badge, card, el, empty, note, pasteable } from "./dom.js";
import { count, dateAndTime, falseRate } from "./format.js";
import { baseURL } from "./welcome.js";

const tones = { block: "bad", handoff: "bad", redact: "bad", judge: "bad", approve: "warn", revise: "warn", challenge: "warn", late: "warn", fault: "warn", shadow: "shadow" };
const headings = { warning: "Policy warning", unreadable: "Unreadable results", unguarded: "Unguarded tools", guessed: "Guessed roles",
  unfit: "No profiles are learnt", loosened: "Loosened by the model", partial: "Not fully in force" };

export const policyPage = {
  load: async ({ filters }, signal) => ({ overview: await getJSON(`v1/overview${query({ ...filters, limit: 1, bars: 2 })}`, signal) }),
  draw,
};

function draw({ policy, overview, filters: { agent = "" } }) {
  const profile = policy.agents.includes(agent) ? agent : "";
  const choice = (name) => el("a", { href: link("/policy", { agent: name }), "aria-current": name === agent && "true" }, name || "All agents");
  const tools = policy.tools.filter((tool) => !agent || (tool.agent ?? "") === profile);
  const gone = overview.rules.filter(({ rule }) => !policy.rules.some(({ name }) => name === rule))
    .map(({ rule }) => ({ name: rule, title: "It has records, and is no rule of these settings." }));
  return [
    el("div.title",
      el("div",
        el("h1", "Policy ", el("code", policy.version)),
        el("p.why", `In force since ${dateAndTime(policy.loaded_at)} at `, el("code", baseURL(policy)), ", with ", el("code", `--judge ${policy.judge}`))),
      policy.agents.length > 0 && el("div.picker", ["", ...policy.agents].map(choice))),
    policy.error && el("section.card.side.bad", el("header", el("h2", "The last reload failed")), el("div.body", el("pre", { id: "reload-error" }, policy.error))),
    policy.advice.length > 0 && card("To act on", note("Merge the lines into policy.yaml"), policy.advice.map(drawAdvice)),
    card(policy.agents.length && !agent ? "Rules, for an agent with no settings of its own" : "Rules",
      note(overview.store_error ? "The store isn't answering" : "Records · false blocks"),
      [...policy.rules, ...gone].map((rule) => drawRule(rule, overview))),
    card("Tools", note("The role of each tool seen so far"), tools.length ? el("div.tools", tools.map(drawTool)) : empty("No tool has been seen yet.")),
  ];
}

const drawAdvice = ({ kind, agent, text, paste }) =>
  el(`div.advice.${kind}`,
    el("div", el("h3", headings[kind], agent && note(` for ${agent}`)), el("p", text)),
    paste && pasteable(paste));

function drawRule(rule, { rules, store_error: storeError }) {
  const counted = rules.find((candidate) => candidate.rule === rule.name) ?? {};
  const fallsShort = rule.partial || ["off", "late", "fault"].includes(rule.in_force);
  return el(rule.in_force === "off" ? "details.check.off" : "details.check", { "data-key": rule.name },
    el("summary",
      el("code.name", rule.name),
      el("span.outcome", rule.in_force && badge(rule.in_force, tones[rule.in_force])),
      el("span.about", fallsShort && rule.because || rule.title),
      el("b", storeError ? "–" : count(counted.records ?? 0)),
      el(counted.false_blocks ? "span.false-rate.some" : "span.false-rate", falseRate(counted))),
    el("div.body",
      rule.type && el("p", note([rule.bundled ? "Bundled" : "Your own", rule.type, rule.action && `· set to ${rule.action}`, rule.severity && `· ${rule.severity} severity`].filter(Boolean).join(" "))),
      rule.because && el("p", fallsShort ? rule.title : rule.because),
      rule.reply && el("p", note("Reply "), rule.reply),
      rule.lesson && el("p", note("Lesson "), rule.lesson),
      el("a", { href: listLink({ rule: rule.name }) }, "Show its intercepts")));
}

function drawTool(tool) {
  const remarks = [tool.agent, tool.guessed && "guessed", tool.says.length > 0 && `says ${tool.says.join(" and ")}`, tool.unreadable_results > 0 && `${count(tool.unreadable_results)} unreadable`];
  return el("div", { title: `Checked by ${tool.guarded_by.join(", ") || "nothing"}` }, el("code", tool.name), badge(tool.role || "none"), note(remarks.filter(Boolean).join(", ")));
}
