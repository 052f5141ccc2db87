// The first page: how much is intercepted, by which rules, and the live list.
import { getJSON } from "./api.js";
import { chart, key } from "./chart.js";
import { badge, card, el, empty, note, redrawer } from "./dom.js";
import { clock, count, dateAndTime, isFalseBlock, listLink, outcome, percent, plural, query, recordLink, sum } from "./format.js";

const pageSize = 25;
const topRules = 7;
const windows = [["", "All"], ["4m55s", "5 min"], ["59m", "Hour"], ["24h", "Day"]];

export function overviewPage() {
  let parameters = {};
  const linkWith = (changes) => listLink({ ...parameters, after: "", ...changes });
  const [stats, picker, plot, rules, list] = ["div.stats", "div.picker", "div.plot", "div.rules", "div.list"].map((selector) => el(selector));
  const filters = filterBar((changes) => location.replace(linkWith(changes)));
  const listCard = card("Intercepts", filters.node, list);

  const showStats = redrawer(stats, drawStats);
  const showChart = redrawer(plot, chart);
  const showRules = redrawer(rules, drawRules);
  const showList = redrawer(list, drawList);
  const showPicker = redrawer(picker, ({ window = "" }) =>
    windows.map(([value, name]) => el("a", { href: linkWith({ window: value }), "aria-current": value === window && "true" }, name)));

  async function refresh(given, isCurrent) {
    const { agent, rule, decision_id, conversation, after, window } = given;
    const narrowed = (decision_id && decision_id !== parameters.decision_id) || (rule && rule !== parameters.rule) || after !== parameters.after;
    parameters = given;
    showPicker(given);
    filters.show(given);
    // The chart comes from memory, so it is drawn even while the store is down.
    const activity = await getJSON(`v1/activity${query({ window })}`);
    if (!isCurrent()) return;
    showChart(activity);
    const [tally, page] = await Promise.all([
      getJSON("v1/intercepts/rules"),
      getJSON(`v1/intercepts${query({ agent, rule, decision_id, conversation, after, order: "newest", limit: pageSize })}`),
    ]);
    if (!isCurrent()) return;
    showStats(activity, tally);
    showRules(tally);
    showList(page, given);
    filters.suggest(tally);
    if (narrowed && !filters.node.contains(document.activeElement)) listCard.scrollIntoView({ block: "nearest" });
  }

  return {
    refresh,
    node: [stats, el("div.split", card("Intercept rate", picker, plot), card("Top rules", note("Violations · false blocks"), rules)), listCard],
  };
}

function drawStats({ buckets, mode }, tally) {
  const [completions, intercepted] = [sum(buckets, "completions"), sum(buckets, "intercepted")];
  const [shadow, falseBlocks] = [sum(tally.rules, "shadow"), sum(tally.rules, "false_blocks")];
  const stat = (name, value, detail) => el("div.card.stat", el("h2", name), el("strong", value), note(detail));
  return [
    stat(mode === "shadow" ? "Would be intercepted" : "Intercept rate", percent(intercepted, completions), `${count(intercepted)} of ${plural(completions, "completion")}`),
    stat("Completions", count(completions), "on this replica, in the chart's period"),
    stat("Latest violations", count(tally.records), `${count(sum(tally.rules, "enforced"))} enforced, ${count(shadow)} in shadow`),
    stat("False blocks", count(falseBlocks), tally.records ? `${percent(falseBlocks, tally.records)} of those violations` : "none marked"),
  ];
}

function drawRules({ rules }) {
  if (!rules.length) return empty("No rule has fired yet.");
  const kinds = [["enforced", "Enforced"], ["shadow", "Shadow"], ["monitored", "Monitored"]];
  const row = (rule) =>
    el("a.rule", { href: listLink({ rule: rule.rule }), title: kinds.map(([kind, name]) => `${name}: ${count(rule[kind])}`).join(", ") },
      el("code", rule.rule),
      el("b", count(rule.records)),
      el(rule.false_blocks ? "span.false-rate.some" : "span.false-rate", percent(rule.false_blocks, rule.records)),
      el("span.meter", kinds.map(([kind]) => el(`i.${kind}`, { style: { width: `${(100 * rule[kind]) / rules[0].records}%` } }))));
  return [
    rules.slice(0, topRules).map(row),
    el("p.legend", kinds.map(([kind, name]) => key(kind, name)), rules.length > topRules && el("a", { href: "#/policy" }, `${rules.length - topRules} more`)),
  ];
}

function drawList({ data, next }, parameters) {
  const { agent, rule, decision_id, conversation, after, window } = parameters;
  const filtered = agent || rule || decision_id || conversation;
  const row = (record) =>
    el("a.row", { href: recordLink(record.id) },
      el("time", { title: dateAndTime(record.time) }, clock(record.time)),
      el("span.outcome", outcome(record)),
      el("code.name", record.rule),
      el("span.reason", isFalseBlock(record) && badge("False block", "warn"), el("bdi", record.reason)),
      el("span.agent", record.agent));
  return [
    data.map(row),
    !data.length && empty(filtered ? "No record matches. Filters take whole names and ids." : "Nothing has been intercepted yet."),
    el("footer",
      after ? el("a", { href: listLink({ ...parameters, after: "" }) }, "Back to the newest") : note(el("i.live"), "Live"),
      conversation && note("Conversation ", el("bdi", conversation)),
      filtered && el("a", { href: listLink({ window }) }, "Clear filters"),
      next && el("a.older", { href: listLink({ ...parameters, after: next }) }, "Older")),
  ];
}

/** The inputs outlive each redraw, so that a poll can't interrupt typing. */
function filterBar(apply) {
  const fields = Object.entries({ agent: "Agent", rule: "Rule", decision_id: "Decision id" }).map(([name, label]) => {
    const options = el("datalist", { id: `${name}-options` });
    const input = el("input", {
      name, type: "search", placeholder: label, "aria-label": label, list: options.id, autocomplete: "off", autocapitalize: "off", spellcheck: "false",
      input: () => apply({ [name]: input.value.trim() }),
    });
    return { name, input, options, suggest: redrawer(options, (values) => values.map((value) => el("option", { value }))) };
  });
  return {
    node: el("div.filters", { role: "search" }, fields.map(({ input, options }) => [input, options])),
    show(parameters) {
      for (const { name, input } of fields) if (input !== document.activeElement) input.value = parameters[name] ?? "";
    },
    suggest({ agents, rules }) {
      const values = { agent: agents, rule: rules.map(({ rule }) => rule) };
      for (const { name, suggest } of fields) suggest(values[name] ?? []);
    },
  };
}
