// The first page: how much is intercepted, by which rules, and the live list.
import { link, listLink, query } from "./address.js";
import { getJSON } from "./api.js";
import { barsThatFit, chart } from "./chart.js";
import { explainDecision } from "./decision.js";
import { card, el, empty, note, stat } from "./dom.js";
import { clock, count, falseRate, percent, plural, sum } from "./format.js";
import { inOtherMode } from "./frame.js";
import { list, listMoved, steady } from "./list.js";
import { key, kinds } from "./outcome.js";
import { welcome } from "./welcome.js";

const pageSize = 25;
const topRules = 7;

export const overviewPage = {
  load: async ({ filters, after }, signal) => ({
    overview: await getJSON(`v1/overview${query({ ...filters, after, limit: pageSize, bars: barsThatFit() })}`, signal),
  }),
  draw,
  moved: listMoved,
};

function draw(view) {
  const { overview, filters, policy } = view;
  // The rate and the chart stay live. What sums up the records pauses with the list, which it would push down as it grew.
  const records = steady(view).overview;
  if (overview.decision && !overview.total.records) return explainDecision(view);
  if (!overview.agents.length && !overview.store_error) return welcome(policy, overview.chart.started);
  // The gateway counts its intercepts by agent and time, with no store. Any other filter is about records.
  const narrowed = ["rule", "outcome", "label", "decision_id", "conversation"].some((name) => filters[name]);
  const share = (bucket) => (narrowed ? (overview.store_error ? NaN : bucket.matching) : bucket.intercepted);
  const quiet = overview.chart.buckets.every((bucket) => !bucket.records && !bucket.completions);
  const unknown = () => overview.store_error && empty("The store isn't answering.");
  // Someone who pasted an id wants its record, which on a phone would be out of sight below the charts.
  return [
    filters.decision_id && list(view),
    el("div.stats", rateStats(view, narrowed, share), recordStats(records)),
    el("div.split",
      card("Over time", null, el("div.plot", unknown() || (quiet ? empty("Nothing in this period.") : chart(overview.chart, filters, share)))),
      card("Top rules", note("Records · false blocks"), el("div.rules", unknown() || drawRules(records.rules)))),
    !filters.decision_id && list(view),
  ];
}

function rateStats(view, narrowed, share) {
  const { buckets, approximate, started, start, forgotten = 0 } = view.overview.chart;
  // A rate that comes from records can only be of the completions whose records are still kept.
  const [completions, counted] = [sum(buckets, "completions") - (narrowed ? forgotten : 0), buckets.reduce((total, bucket) => total + share(bucket), 0)];
  const rate = inOtherMode(view) ? "Intercepted, or would be" : view.policy.mode === "shadow" ? "Would be intercepted" : "Intercept rate";
  const about = approximate ? "about " : "";
  const basis = Number.isNaN(counted) ? "not known" : `${about}${count(counted)} of ${plural(completions, "completion")}${narrowed && forgotten ? " since the oldest record" : ""}`;
  return [
    stat(narrowed ? "Match the filters" : rate, percent(counted, completions), completions ? basis : "this replica has counted no completion"),
    stat("Completions", about + count(sum(buckets, "completions")), Date.parse(started) > Date.parse(start) ? `on this replica, which started at ${clock(started, 60)}` : "on this replica"),
  ];
}

function recordStats({ total, store_error: storeError }) {
  if (storeError) return [stat("Records", "–", "not known"), stat("False blocks", "–", "not known")];
  const parts = [[total.enforced, "enforced"], [total.shadow, "in shadow"], [total.monitored, "monitored"], [total.unrevised, "unrevised"], [total.held, "held"], [total.faults, "from failed checks"]];
  return [
    stat("Records", count(total.records), parts.filter(([n]) => n).map(([n, name]) => `${count(n)} ${name}`).join(", ") || "none"),
    stat("False blocks", count(total.false_blocks), total.false_blocks ? `${falseRate(total)} of the violations` : "none marked"),
  ];
}

function drawRules(rules) {
  if (!rules.length) return empty("No rule fired.");
  const present = kinds.filter(([kind]) => sum(rules, kind));
  const row = (rule) =>
    el("a.rule", { "data-key": rule.rule, href: listLink({ rule: rule.rule }), title: present.map(([kind, name]) => `${name}: ${count(rule[kind] ?? 0)}`).join(", ") },
      el("code", rule.rule),
      el("b", count(rule.records)),
      el(rule.false_blocks ? "span.false-rate.some" : "span.false-rate", falseRate(rule)),
      el("span.meter", present.map(([kind]) => el(`i.${kind}`, { style: { width: `${(100 * (rule[kind] ?? 0)) / rules[0].records}%` } }))));
  return [
    rules.slice(0, topRules).map(row),
    el("p.legend", present.map(([kind, name]) => key(kind, name)), rules.length > topRules && el("a", { href: link("/policy") }, `${rules.length - topRules} more`)),
  ];
}
