export const sum = (items, field) => items.reduce((total, item) => total + (item[field] ?? 0), 0);
export const count = (n) => n.toLocaleString();
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const money = ({ amount, currency }) => amount != null && `${Number(amount).toLocaleString([], { minimumFractionDigits: 2, maximumFractionDigits: 8 })} ${currency}`.trim();
export const dateAndTime = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

export function percent(part, whole) {
  if (!whole || Number.isNaN(part)) return "–";
  return (part / whole).toLocaleString([], { style: "percent", maximumSignificantDigits: part / whole < 0.1 ? 2 : 3 });
}

/** Gives the time of day, with the date unless it is today, and with fractions if the resolution in seconds needs them. */
export function clock(time, resolution = 1) {
  const date = new Date(time);
  const options = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  if (resolution < 60) options.second = "2-digit";
  if (resolution < 1) options.fractionalSecondDigits = 3;
  if (date.toDateString() !== new Date().toDateString()) Object.assign(options, { month: "short", day: "numeric" });
  return date.toLocaleString([], options);
}

export function duration(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]].find(([size]) => seconds >= size) ?? [0.001, "ms"];
  return `${count(seconds / size)} ${unit}`;
}

/** A failed check or a held call can't be marked, so it is no part of the rate. */
export const falseRate = ({ records = 0, faults = 0, held = 0, false_blocks: marked = 0 }) => percent(marked, records - faults - held);
