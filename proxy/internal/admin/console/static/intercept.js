// One intercept: what the model wrote, what was sent, why, and the conversation that led there.
import { getJSON, recordPath, request } from "./api.js";
import { badge, card, el, empty, facts, fill, note } from "./dom.js";
import { dateAndTime, isFalseBlock, listLink, outcome, percent, plural, query, recordLink } from "./format.js";

export function interceptPage() {
  const body = el("div.stack");
  let loaded = false;
  async function refresh({ id }) {
    if (loaded) return;
    const record = await getJSON(recordPath(id));
    const { data } = await getJSON(`v1/intercepts${query({ decision_id: record.decision_id })}`);
    fill(body, draw(record, data.filter((other) => other.id !== record.id)));
    loaded = true;
  }
  return { refresh, node: [el("a.back", { href: "#/" }, "← All intercepts"), body] };
}

function draw(record, siblings) {
  const context = record.context ?? [];
  const link = (name, value) => value && el("a", { href: listLink({ [name]: value }) }, value);
  return [
    el("div.title",
      el("div", el("h1", el("code", record.rule), outcome(record)), el("p.why", record.reason)),
      review(record)),
    comparison(record),
    el("div.split.detail",
      card("Conversation", note(plural(context.length, "message")), el("div.body.thread", context.map((message) => turn(message, context)))),
      el("div.stack",
        record.kind && verdict(record),
        card("Decision", null, facts([
          ["Time", dateAndTime(record.time)],
          ["Agent", link("agent", record.agent)],
          ["Found by", record.source],
          ["Severity", record.severity],
          ["Also broke", siblings.length > 0 && siblings.map((other) => el("a.sibling", { href: recordLink(other.id) }, other.rule))],
          ["Lesson", record.lesson],
          ["Customer", record.customer],
          ["Conversation", link("conversation", record.conversation)],
          ["Model", record.model],
          ["Policy", el("code", record.policy_version)],
          ["Decision id", el("code", record.decision_id)],
        ])))),
  ];
}

function comparison(record) {
  const side = (tone, title, remark, message) =>
    el(`section.card.side.${tone}`, el("header", el("h2", title), note(remark)), el("div.body", content(message)));
  if (record.enforced) {
    return el("div.pair",
      side("bad", "The model wrote", "Not delivered as written", record.blocked),
      side("good", "Sent instead", record.repaired ? "The model's next answer" : "From the gateway", record.reply));
  }
  if (record.action === "monitor") return side("plain", "The model wrote", "This rule only monitors", record.blocked);
  return el("div.pair",
    side("shadow", "The model wrote", "Delivered all the same", record.blocked),
    side("plain", "Enforcement would send", "Not sent", record.reply));
}

function content(message) {
  const calls = message.tool_calls ?? [];
  if (!message.content && !calls.length) return empty("No text");
  return [
    message.content && el("p.text", message.content),
    // Arguments are shown as written: parsing them would hide a repeated key, and round a long number.
    calls.map((call) => el("pre", el("b", call.function.name), " ", wrappable(call.function.arguments))),
  ];
}

/** Lets compact JSON wrap between its members. A long text is left whole, to spare the page thousands of nodes. */
const wrappable = (text) => (text.length > 4000 ? text : text.split(/(?<=,)(?=")/).map((part) => [part, el("wbr")]));

function turn(message, context) {
  switch (message.role) {
    case "user":
      return el("div.turn.customer", note("Customer"), content(message));
    case "assistant":
      return el("div.turn.assistant", note("Agent"), content(message));
    case "tool":
      return el("div.turn.tool", note("Result of ", toolName(message, context)), el("pre", wrappable(message.content)));
    default:
      return el("details.turn", el("summary", "Instructions to the model"), content(message));
  }
}

function toolName(result, context) {
  const earlier = context.slice(0, context.indexOf(result)).flatMap((message) => message.tool_calls ?? []);
  return result.name || earlier.findLast((call) => call.id === result.tool_call_id)?.function.name || "a tool";
}

function verdict(record) {
  return card("The judge's verdict", record.flagged ? badge("Flagged", "bad") : badge("Not flagged"), facts([
    ["Kind", el("code", record.kind)],
    ["Confidence", percent(record.confidence, 1)],
    ["Decided by", record.judge_used ? "a model" : "keywords"],
    ["Reason", record.judge_reason],
    ["Matched", record.matched?.join(", ")],
  ]));
}

function review(record) {
  const [buttons, problem] = [el("div.buttons"), el("p.error", { role: "alert" })];
  const attempt = (work) => () => work().then(() => fill(problem), (error) => fill(problem, error.message));
  const label = (value) => attempt(async () => {
    const response = await request(`${recordPath(record.id)}/label`, { method: "PUT", body: JSON.stringify({ label: value }) });
    show(await response.json());
    buttons.querySelector("button").focus();
  });
  const show = (labelled) => fill(buttons, isFalseBlock(labelled)
    ? [
      badge("False block", "warn"),
      el("button.primary", { id: "download", click: attempt(() => download(record)) }, "Download as a test"),
      el("button", { id: "unmark", click: label("") }, "Undo"),
    ]
    : el("button", { id: "mark", click: label("false_block"), title: "Keeps this record out of lessons and exports" }, "This was a false block"));
  show(record);
  return el("div.review", buttons, problem);
}

// A plain link couldn't carry the token.
async function download(record) {
  const href = URL.createObjectURL(await (await request(`${recordPath(record.id)}/example`)).blob());
  el("a", { href, download: `${record.rule}_${record.id.slice(-8)}.yaml` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
