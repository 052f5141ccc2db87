// Approving or denying a held call, on its record's page.
import { request } from "./api.js";
import { badge, el } from "./dom.js";
import { button, failure } from "./edit.js";
import { dateAndTime, money } from "./format.js";

const nameKey = "backstop-approver";
const standings = {
  pending: ["Waiting for a decision", "warn"], approved: ["Approved, and not made yet", "good"], used: ["Approved and delivered", "good"],
  denied: ["Denied", "bad"], expired: ["Expired", "plain"],
};

/** What has been typed for which approval. It outlasts each redraw. */
let draft = {};

export function ruling(approval) {
  const { id, status, by, note, decided, expires, tool, order, customer } = approval;
  if (draft.id !== id) draft = { id, by: localStorage.getItem(nameKey) ?? "", note: "" };
  const decide = (verdict) => () => {
    localStorage.setItem(nameKey, draft.by);
    return request(`v1/approvals/${id}`, { method: "PUT", body: JSON.stringify({ status: verdict, by: draft.by, note: draft.note }) });
  };
  const field = (name, label) =>
    el("input", { name, value: draft[name], placeholder: label, "aria-label": label, maxlength: 500, input: ({ target }) => (draft[name] = target.value) });
  return el("div.review",
    badge(...standings[status]),
    el("p", el("code", tool), money(approval) && [" of ", el("b", money(approval))], order && [" on ", el("bdi", order)], customer && [" for ", el("bdi", customer)]),
    status === "pending" && [
      field("by", "Your name"),
      field("note", "A note, which the customer may be told"),
      el("div.buttons", button("button.primary", id, "Approve", decide("approved"), { id: "approve" }), button("button", id, "Deny", decide("denied"), { id: "deny" })),
      el("p.note", `It expires ${dateAndTime(expires)}.`),
    ],
    by && el("p.note", "By ", el("bdi", by), `, ${dateAndTime(decided)}. `, el("bdi", note)),
    failure(id));
}
