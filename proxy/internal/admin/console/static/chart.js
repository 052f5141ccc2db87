// The records as bars, above the traffic that they came from.
import { listLink, period } from "./address.js";
import { el } from "./dom.js";
import { clock, count, duration, percent, plural } from "./format.js";
import { key, kinds } from "./outcome.js";

const height = (share) => ({ height: `${100 * share}%` });

/** As many bars as are wide enough for a finger. */
export const barsThatFit = () => Math.max(2, Math.floor((innerWidth < 900 ? innerWidth - 90 : Math.min(innerWidth, 1280) * 0.56) / 24));

/** Rounds up to a number whose half is whole. */
const scaleFor = (highest) => 2 * Math.ceil(highest / 2 / 10 ** Math.floor(Math.log10(highest / 2))) * 10 ** Math.floor(Math.log10(highest / 2));

/** share gives the completions that count toward a bucket's rate. */
export function chart({ start, bucket_seconds: seconds, buckets, since }, { until }, share) {
  const top = scaleFor(Math.max(2, ...buckets.map((bucket) => bucket.records)));
  const busiest = Math.max(...buckets.map((bucket) => bucket.completions));
  const edge = (index) => Date.parse(start) + Math.round(index * seconds * 1000);

  const column = (bucket, index) => {
    const rate = bucket.completions && `, ${percent(share(bucket), bucket.completions)} of ${plural(bucket.completions, "completion")}`;
    const title = `${clock(edge(index), seconds)}: ${plural(bucket.records, "record")}${rate || ""}`;
    // The bars at the ends reach no further than the range does.
    const [from, to] = [Math.max(edge(index), Date.parse(since) || 0), Math.min(edge(index + 1), Date.parse(until) || Infinity)];
    const href = bucket.records > 0 && listLink(period({ since: new Date(from).toJSON(), until: new Date(to).toJSON() }));
    return el(href ? "a.column" : "span.column", { "data-key": edge(index), title, href, "aria-label": href && title },
      el("span.rate", kinds.map(([kind]) => bucket[kind] > 0 && el(`i.${kind}`, { style: height(bucket[kind] / top) }))),
      el("span.volume", bucket.completions > 0 && el("i.traffic", { style: height(bucket.completions / busiest) })));
  };
  return [
    el("div.chart",
      el("div.scale", { "aria-hidden": "true" }, [top, top / 2, 0].map((value) => el("span", count(value)))),
      el("div.columns", buckets.map(column)),
      el("div.times", [0, buckets.length].map((index) => el("span", clock(edge(index), seconds))))),
    el("p.legend",
      kinds.map(([kind, name]) => buckets.some((bucket) => bucket[kind]) && key(kind, name)),
      busiest > 0 && key("traffic", "Traffic"),
      el("span", `Each bar is ${duration(seconds)}, and opens its records.`)),
  ];
}
