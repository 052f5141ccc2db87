// The policy in force: its version, the last reload's error, each rule and each tool's role.
import { getJSON } from "./api.js";
import { badge, card, el, empty, note, redrawer } from "./dom.js";
import { count, dateAndTime, listLink, percent, query } from "./format.js";

const tones = { block: "bad", handoff: "bad", redact: "bad", judge: "shadow" };

export function policyPage() {
  const node = el("div.stack");
  const show = redrawer(node, draw);
  async function refresh({ agent }, isCurrent) {
    // The policy is worth showing while the store is down.
    const [policy, tally] = await Promise.all([getJSON(`v1/policy${query({ agent })}`), getJSON("v1/intercepts/rules").catch(() => null)]);
    if (isCurrent()) show(policy, tally, agent ?? "");
  }
  return { node, refresh };
}

function draw(policy, tally, agent) {
  const choice = (name) => el("a", { href: `#/policy${query({ agent: name })}`, "aria-current": name === agent && "true" }, name || "Any other agent");
  return [
    el("div.title",
      el("div", el("h1", "Policy ", el("code", policy.version)), el("p.why", `In force since ${dateAndTime(policy.loaded_at)}`)),
      policy.agents.length > 0 && el("div.picker", [...policy.agents, ""].map(choice))),
    policy.error && el("section.card.side.bad", el("header", el("h2", "The last reload failed")), el("div.body", el("pre", { id: "reload-error" }, policy.error))),
    policy.warnings.length > 0 && el("section.card.side.bad", el("header", el("h2", "Warnings")), el("div.body", el("pre", { id: "warnings" }, policy.warnings.join("\n")))),
    card("Rules", note(tally ? "Latest violations · false blocks" : "The store isn't answering"), policy.rules.map((rule) => drawRule(rule, tally))),
    card("Tools", note("The role of each tool seen so far"), policy.tools.length ? el("div.tools", policy.tools.map(drawTool)) : empty("No tool has been seen yet.")),
  ];
}

function drawRule(rule, tally) {
  const { records = 0, false_blocks: falseBlocks = 0 } = tally?.rules.find((counted) => counted.rule === rule.name) ?? {};
  return el("details.check",
    el("summary",
      el("code.name", rule.name),
      el("span.outcome", badge(rule.action || "count", tones[rule.action])),
      el("span.about", rule.title),
      el("b", tally ? count(records) : "–"),
      el(falseBlocks ? "span.false-rate.some" : "span.false-rate", percent(falseBlocks, records))),
    el("div.body",
      el("p", note([rule.bundled ? "Bundled" : "Your own", rule.type, rule.severity && `· ${rule.severity} severity`].filter(Boolean).join(" "))),
      rule.reply && el("p", note("Reply "), rule.reply),
      rule.lesson && el("p", note("Lesson "), rule.lesson),
      el("a", { href: listLink({ rule: rule.name }) }, "Show its intercepts")));
}

function drawTool(tool) {
  const unreadable = tool.unreadable_results > 0 && `${count(tool.unreadable_results)} unreadable: set ${tool.setting_to_add}`;
  return el("div", { title: `Guarded by ${tool.guarded_by.join(", ") || "nothing"}` },
    el("code", tool.name), badge(tool.role || "none"), note([tool.agent, tool.guessed && "guessed", tool.says.length > 0 && `says ${tool.says.join(" and ")}`, unreadable].filter(Boolean).join(", ")));
}
