// What became of a completion, in the words and the colours that every page uses.
import { badge, el } from "./dom.js";

/** wrote remarks on the model's output. sent heads what took its place, and how remarks on that. */
export const outcomes = new Map([
  ["blocked", { name: "Blocked", tone: "bad", wrote: "Not delivered", sent: "Sent instead", how: "From the gateway" }],
  ["handed_off", { name: "Handed off", tone: "bad", wrote: "Not delivered", sent: "Sent instead", how: "A call that reaches a person" }],
  ["held", { name: "Held", tone: "warn", wrote: "Held for a person", sent: "Sent meanwhile", how: "From the gateway" }],
  ["redacted", { name: "Redacted", tone: "bad", wrote: "Not delivered as written", sent: "Sent instead", how: "With the words at fault masked" }],
  ["repaired", { name: "Revised", tone: "good", wrote: "Not delivered", sent: "Revised to", how: "The model's next answer" }],
  ["unrevised", { name: "Unrevised", tone: "warn", wrote: "Not delivered", sent: "Delivered", how: "The model's own answer" }],
  ["monitored", { name: "Monitored", tone: "plain", wrote: "This rule only monitors" }],
  ["shadow", { name: "Shadow", tone: "shadow", wrote: "Delivered all the same", sent: "Enforcement would send", how: "Not sent" }],
  ["fault", { name: "Check failed", tone: "warn", wrote: "Not delivered, since it couldn't be checked", sent: "Sent instead", how: "From the gateway" }],
]);

/** A check that fails stops nothing if it fails open, or in shadow mode. */
export function outcomeOf({ outcome, action, enforced }) {
  if (outcome === "held" && !enforced) return outcomes.get("shadow");
  if (outcome !== "fault" || enforced) return outcomes.get(outcome);
  if (action === "monitor") return { name: "Unjudged", tone: "warn", wrote: "Delivered without the judge's verdict" };
  return { ...outcomes.get("shadow"), name: "Shadow fault" };
}

export const outcomeBadge = (record) => badge(outcomeOf(record).name, outcomeOf(record).tone);
export const isFalseBlock = (record) => record.label === "false_block";

/** The kinds of record that bars and meters are stacked from. */
export const kinds = [["enforced", "Enforced"], ["shadow", "Shadow"], ["monitored", "Monitored"], ["unrevised", "Unrevised"], ["held", "Held"], ["faults", "Check failed"]];
export const key = (kind, text) => el("span", el(`i.${kind}`), text);
