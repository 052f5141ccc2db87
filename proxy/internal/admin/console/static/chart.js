// The intercept rate as bars, above the traffic that each rate is a share of.
import { el, empty } from "./dom.js";
import { clock, count, duration, listLink, percent, sum } from "./format.js";

const scales = [0.001, 0.002, 0.01, 0.02, 0.04, 0.1, 0.2, 0.4, 0.6, 0.8, 1];
const rateOf = (bucket) => (bucket.completions ? bucket.intercepted / bucket.completions : 0);
const height = (share) => ({ height: `${100 * share}%` });

/** Joins neighbours while traffic is thin, since a rate over one or two completions is only noise. */
function widen({ bucket_seconds: seconds, buckets }) {
  const [wantedPerBar, fewestBars] = [6, 12];
  const busy = buckets.filter((bucket) => bucket.completions);
  const wanted = Math.ceil((wantedPerBar * busy.length) / sum(busy, "completions")) || 1;
  const size = Math.max(1, Math.min(wanted, Math.floor(buckets.length / fewestBars)));
  const groups = Array.from({ length: Math.ceil(buckets.length / size) }, (_, index) => buckets.slice(index * size, (index + 1) * size));
  return {
    seconds: seconds * size,
    buckets: groups.map((group) => ({
      completions: sum(group, "completions"),
      intercepted: sum(group, "intercepted"),
      decision_id: group.findLast((bucket) => bucket.decision_id)?.decision_id,
    })),
  };
}

export function chart(activity) {
  const { start, mode } = activity;
  const { seconds, buckets } = widen(activity);
  const busiest = Math.max(0, ...buckets.map((bucket) => bucket.completions));
  if (!busiest) return empty("No completions in this period. Point an agent's base URL at the gateway, and they appear here.");
  const highest = Math.max(...buckets.map(rateOf));
  const top = highest ? scales.find((scale) => scale >= highest) : 0.1;
  const timeOf = (index) => clock(Date.parse(start) + index * seconds * 1000, seconds);

  const column = (bucket, index) => {
    const title = `${timeOf(index)}: ${count(bucket.intercepted)} of ${count(bucket.completions)} (${percent(bucket.intercepted, bucket.completions)})`;
    const href = bucket.decision_id && listLink({ decision_id: bucket.decision_id });
    return el(href ? "a.column" : "span.column", { title, href },
      el("span.rate", bucket.intercepted > 0 && el(mode === "shadow" ? "i.shadow" : "i.enforced", { style: height(rateOf(bucket) / top) })),
      el("span.volume", bucket.completions > 0 && el("i.traffic", { style: height(bucket.completions / busiest) })));
  };
  return [
    el("div.chart",
      el("div.scale", [top, top / 2, 0].map((value) => el("span", percent(value, 1)))),
      el("div.columns", buckets.map(column)),
      el("div.times", [0, buckets.length / 2, buckets.length].map((index) => el("span", timeOf(index))))),
    el("p.legend",
      mode === "shadow" ? key("shadow", "Would be intercepted") : key("enforced", "Intercepted"),
      key("traffic", "Traffic"),
      el("span", `Each bar is ${duration(seconds)}, and links to its last intercept.`)),
  ];
}

export const key = (kind, text) => el("span", el(`i.${kind}`), text);
