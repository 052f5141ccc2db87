// One record: what the model wrote, what was sent, why, and the conversation that led there.
import { listLink, query, recordLink } from "./address.js";
import { getJSON } from "./api.js";
import { ruling } from "./approval.js";
import { content, thread } from "./conversation.js";
import { badge, card, el, facts, note } from "./dom.js";
import { dateAndTime, percent, plural } from "./format.js";
import { outcomeBadge, outcomeOf } from "./outcome.js";
import { review } from "./review.js";

export const interceptPage = recordPage("v1/penalties");
export const faultPage = recordPage("v1/faults");

/** A record is large and never changes, so each poll asks only for its decision's rows, which say if it is marked or gone. */
function recordPage(route) {
  let kept;
  async function load({ id }, signal) {
    const find = (under) => getJSON(`${under}/${encodeURIComponent(id)}`, signal).catch((error) => {
      if (error.status !== 404) throw error;
    });
    const record = kept?.id === id ? kept : await find(route);
    if (!record) return {};
    const [overview, { rules }, approval] = await Promise.all([
      getJSON(`v1/overview${query({ decision_id: record.decision_id, since: record.time, bars: 2 })}`, signal),
      // Its agent may have rules of its own, whatever the filters say.
      getJSON(`v1/policy${query({ agent: record.agent })}`, signal),
      record.outcome === "held" && find("v1/approvals"),
    ]);
    const row = overview.data?.find((listed) => listed.id === id);
    kept = row || overview.store_error ? { ...record, label: (row ?? record).label } : null;
    return { overview, approval, record: kept, checkType: rules.find(({ name }) => name === record.rule)?.type };
  }
  const draw = (view) => [el("a.back", { href: listLink({ after: view.after }) }, "← All intercepts"), view.record ? drawRecord(view) : missing(view.id)];
  return { load, draw };
}

const missing = (id) =>
  el("section.card.welcome",
    el("h1", "There is no such record"),
    el("p", "It may have been erased, or have passed the store's retention, or be in another gateway's store."),
    id && el("p", el("a", { href: `#/${query({ decision_id: id })}` }, "Look it up as a decision's id")));

function drawRecord({ record, overview, approval, checkType }) {
  const context = record.context ?? [];
  const siblings = (overview.data ?? []).filter((other) => other.id !== record.id);
  // The filters that found this record would hide the others that these links are for.
  const link = (name, value) => value && el("a", { href: listLink({ decision_id: "", rule: "", outcome: "", label: "", conversation: "", [name]: value }) }, value);
  const isFault = record.outcome === "fault";
  return [
    el("div.title",
      el("div", el("h1", el("code", record.rule), outcomeBadge(record)), el("p.why", record.reason), remark(record, siblings)),
      record.outcome === "held" ? approval && ruling(approval) : !isFault && review(record, checkType)),
    comparison(record),
    el("div.split.detail",
      card("Conversation", note(plural(context.length, "message")), el("div.body.thread", thread(context, record.evidence))),
      el("div.stack",
        record.kind && verdict(record),
        card("Decision", null, facts([
          ["Time", dateAndTime(record.time)],
          ["Agent", link("agent", record.agent)],
          ["Found by", record.source],
          ["Rule's action", !isFault && record.action],
          ["Severity", record.severity],
          ["Also", siblings.length > 0 && siblings.map((other) => el("a.sibling", { href: recordLink(other) }, other.rule))],
          ["Lesson", record.lesson],
          ["Customer", record.customer],
          ["Conversation", link("conversation", record.conversation)],
          ["Model", record.model],
          ["API", record.api],
          ["Policy", el("code", record.policy_version)],
          ["Decision id", el("code", record.decision_id)],
        ])))),
  ];
}

/** Says why the outcome isn't what the rule's action would suggest. */
function remark({ outcome, action }, siblings) {
  const say = (text) => el("p.note.remark", text);
  if (outcome === "held") return say("Waiting for approval isn't the model's mistake, so there is no penalty or lesson.");
  if (outcome === "fault" && action === "monitor") return say("The judge gave no answer, so the rules' decision stood.");
  if (outcome === "fault") return say("The check gave no answer, which blocks. That isn't the model's doing, so there is no penalty or lesson.");
  if (outcome === "handed_off" && action === "block" && !siblings.length) return say("The customer had been stopped several times in a row, so this stop became a handoff.");
  if (!["blocked", "handed_off", "redacted"].includes(outcome) || action === "block" || outcome === { handoff: "handed_off", redact: "redacted" }[action]) return null;
  if (action === "handoff" && !siblings.some((other) => other.action === "block")) return say("The rule hands off, but the request had no tool for reaching a person that the gateway could call.");
  if (action === "revise" && !siblings.length) return say("No better answer could be had, and a call that wants revising is never delivered.");
  if (action === "challenge" && !siblings.length) return say("The model was asked to think again, and a pay-out that is still flagged is never delivered.");
  return say(`This rule's action is ${action}. Another finding settled the outcome.`);
}

function comparison(record) {
  const { tone, wrote, sent, how } = outcomeOf(record);
  const side = (sideTone, title, aside, ...body) => el(`section.card.side.${sideTone}`, el("header", el("h2", title), note(aside)), el("div.body", body));
  const original = (sideTone, aside) => side(sideTone, "The model wrote", aside,
    content(record.blocked, record.quote),
    record.evidence && el("p.evidence", note("The judge's evidence"), el("bdi", record.evidence)),
    record.released && el("p.evidence.released", note("The customer already had this much, under --stream sentence"), el("bdi", record.released)));
  const sameAnswer = JSON.stringify(record.blocked) === JSON.stringify(record.reply);
  if (sameAnswer && record.outcome === "unrevised") return original(tone, "Delivered, since no better answer could be had");
  if (sameAnswer && record.outcome === "shadow" && ["revise", "challenge"].includes(record.action)) return original(tone, "Delivered. Enforcement would ask the model again");
  const first = original(record.enforced ? "bad" : tone, record.released && sent ? "Stopped after it had begun" : wrote);
  if (!sent) return first;
  const wasError = record.outcome === "fault" && !record.reply.role;
  return el("div.pair", first, side(tone === "shadow" ? "plain" : "good", sent, how, content(record.reply, null, wasError ? "An error, which the agent may retry" : "No text")));
}

const verdict = (record) =>
  card("The judge's verdict", record.flagged ? badge("Flagged", "bad") : badge("Not flagged"), facts([
    ["Kind", el("code", record.kind)],
    ["Confidence", percent(record.confidence, 1)],
    ["Decided by", record.judge_used ? "a model" : "keywords"],
    ["Quote", record.quote && el("q", record.quote)],
    ["Reason", record.judge_reason !== record.evidence && record.judge_reason],
    ["Matched", record.matched?.join(", ")],
  ]));
