// What became of a decision's id, when no listed record says.
import { query } from "./address.js";
import { el } from "./dom.js";
import { dateAndTime, plural } from "./format.js";

const pastTense = { block: "Blocked", handoff: "Handed off", hold: "Held", redact: "Redacted", repair: "Revised" };

export function explainDecision({ overview, filters }) {
  const [tone, title, ...text] = explanation(overview, filters.decision_id);
  const { time } = overview.decision;
  return el(`section.card.side.decision.${tone}`, el("header", el("h2", title), time && el("span.note", dateAndTime(time))), el("div.body", el("p", text)));
}

function explanation({ decision: { time, records, ending }, chart, store_error: storeError, outbox_depth: waiting }, id) {
  const log = "The gateway's log has a line with this id.";
  if (records) {
    return ["warn", `The other filters hide this decision's ${plural(records, "record")}`, el("a", { href: `#/${query({ decision_id: id })}` }, "Show it without them")];
  }
  if (ending?.error === "upstream_error") return ["bad", "The model's provider failed", `The agent was sent HTTP ${ending.status}, and no completion. No rule stopped it. ${log}`];
  if (ending?.error === "broken_off") return ["bad", "The reply broke off", `It was passed on as it came, until the provider or the agent hung up. ${log}`];
  if (ending?.error) return ["bad", "Ended in an error", `The agent was sent ${ending.error} (HTTP ${ending.status}), and no completion. ${log}`];
  if (ending && !ending.decision) return ["warn", "Delivered unchecked", `No check read it (${ending.unchecked}).`];
  if (ending?.decision === "allow") {
    const found = ending.rules ? `${ending.rules} fired, and stopped nothing.` : "No rule fired, so there is no record.";
    return ["good", "Allowed", `It was delivered as the model wrote it. ${found}`, ending.unchecked && ` The judge didn't see it (${ending.unchecked}).`];
  }
  if (ending) {
    const why = storeError || waiting ? "Its record will be here once the store has it." : "Its record was erased, has expired, or couldn't be stored.";
    return ["bad", `${ending.shadow ? "In shadow mode, and would have been " + pastTense[ending.decision].toLowerCase() : pastTense[ending.decision]} by ${ending.rules}`, why];
  }
  if (!time) return ["plain", "That isn't a decision's id", "Paste the whole of a response's X-Backstop-Id."];
  const here = Date.parse(time) < Date.parse(chart.started)
    ? "It is from before this replica started."
    : "This replica doesn't remember it: another one answered it, or it is still open, or was no completion, or too many requests have come since.";
  if (storeError) return ["plain", "Not known", `${here} The store can't be asked. ${log}`];
  return ["plain", "No record, so probably allowed", `${here} An error leaves no record either, and a record may have been erased or have expired. ${log}`];
}
