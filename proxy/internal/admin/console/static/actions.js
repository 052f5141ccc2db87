// What the agents were allowed to do: the calls that wait for a person, the money, and each write and pay-out that was delivered.
import { link, query, recordLink } from "./address.js";
import { getJSON, request } from "./api.js";
import { badge, card, el, empty, facts, note, stat } from "./dom.js";
import { button, failure } from "./edit.js";
import { clock, dateAndTime, money } from "./format.js";
import { pausedNote, steady } from "./list.js";

const pageSize = 25;
const statuses = { delivered: ["No result yet", "warn"], done: ["Done", "good"], failed: ["Failed"], unknown: ["Unclear", "warn"], released: ["Released"] };

export const actionsPage = { load, draw };

async function load({ filters: { window, agent, decision_id, conversation, since, until }, after }, signal) {
  const which = { agent, decision_id, conversation };
  const overview = await getJSON(`v1/overview${query({ ...which, window, since, until, limit: 1, bars: 2 })}`, signal);
  if (overview.store_error) return { overview };
  // The overview has turned a window into a time.
  const during = { ...which, since: overview.chart.since, until };
  const [pending, actions, sums] = await Promise.all([
    getJSON(`v1/approvals${query({ ...which, status: "pending" })}`, signal),
    getJSON(`v1/actions${query({ ...during, order: "newest", limit: pageSize, after })}`, signal),
    getJSON(`v1/overview/money${query(during)}`, signal),
  ]);
  return { overview, pending, actions, sums };
}

function draw(view) {
  if (view.overview.store_error) return card("Actions", null, empty("The store isn't answering."));
  const { pending, actions, after } = steady(view);
  const paused = JSON.stringify([pending, actions]) !== JSON.stringify([view.pending, view.actions]);
  const total = (side) => view.sums.data.filter((sum) => Number(sum[side])).map((sum) => el("div", money({ amount: sum[side], currency: sum.currency })));
  return [
    pending.data.length > 0 && card("Waiting for approval", note(pending.next ? `The oldest ${pending.data.length}` : "Oldest first"), el("div.list", pending.data.map(drawPending))),
    el("div.stats.money",
      stat("Delivered", total("delivered").length ? total("delivered") : "0", "in pay-outs that didn't fail and weren't released"),
      stat("Stopped", total("stopped").length ? total("stopped") : "0", "in pay-outs that were intercepted, each counted once")),
    card("Actions", paused && pausedNote(),
      el("div.list",
        actions.data.map(drawAction),
        !actions.data.length && empty(after ? "There is nothing older." : "No write or pay-out has been delivered."),
        (after || actions.next) && el("footer",
          after && el("a.newest", { href: link("/actions") }, "Back to the newest"),
          actions.next && el("a.older", { href: link("/actions", { after: actions.next }) }, "Older")))),
  ];
}

const cells = (call, status) => [
  el("time", { title: dateAndTime(call.time) }, clock(call.time)),
  el("span.outcome", badge(...status)),
  el("code.name", call.tool),
  el("span.reason", money(call) && el("b", money(call)), call.order && [" on ", el("bdi", call.order)], call.customer && [" for ", el("bdi", call.customer)]),
  el("span.agent", call.agent),
];

const drawPending = (approval) => el("a.row", { "data-key": approval.id, href: recordLink({ id: approval.id, outcome: "held" }) }, cells(approval, ["Held", "warn"]));

const drawAction = (action) =>
  el("details.action", { "data-key": action.id },
    el("summary.row", cells(action, statuses[action.status])),
    el("div.body",
      el("pre", action.arguments),
      facts([
        ["Verified", action.verified && (action.verified.tool ? ["by ", el("code", action.verified.tool)] : "by the application")],
        ["Approved by", action.approved_by && el("bdi", action.approved_by)],
        ["Conversation", action.conversation && el("bdi", action.conversation)],
        ["Decision id", el("code", action.decision_id)],
      ]),
      ["delivered", "unknown"].includes(action.status) && el("div.buttons",
        button("button.release", action.id, "Release", () => request(`v1/actions/${encodeURIComponent(action.id)}/release`, { method: "POST" })),
        note("Do this only if your own system shows that the call never ran. The same call can then be made again.")),
      failure(action.id)));
