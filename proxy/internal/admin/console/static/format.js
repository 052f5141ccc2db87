import { badge } from "./dom.js";

export const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);
export const count = (n) => n.toLocaleString();
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const dateAndTime = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

export function percent(part, whole) {
  if (!whole) return "–";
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
  const [size, unit] = [[3600, "h"], [60, "min"], [1, "s"]].find(([size]) => seconds >= size) ?? [0.001, "ms"];
  return `${count(seconds / size)} ${unit}`;
}

/** Says what became of a record's output. */
export function outcome(record) {
  if (record.action === "monitor") return badge("Monitored");
  if (!record.enforced) return badge("Shadow", "shadow");
  if (record.repaired) return badge("Repaired", "good");
  return badge({ handoff: "Handed off", redact: "Redacted" }[record.action] ?? "Blocked", "bad");
}

export const isFalseBlock = (record) => record.label === "false_block";

/** Writes a query string, without the parameters that are empty. */
export function query(parameters) {
  const text = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return text && `?${text}`;
}

export const listLink = (filters) => `#/${query(filters)}`;
export const recordLink = (id) => `#/intercept${query({ id })}`;
