// The records that the filters pick, newest first.
import { listLink, recordLink } from "./address.js";
import { badge, card, el, empty, note } from "./dom.js";
import { clock, dateAndTime, plural } from "./format.js";
import { isFalseBlock, outcomeBadge } from "./outcome.js";

let listed;
// The operator's own change must show, wherever the pointer is.
let edited = 0;
addEventListener("edited", () => (edited = Date.now()));

// After a touch, :hover stays on a row that nothing is over.
let usingMouse = false;
for (const event of ["pointermove", "pointerdown"]) addEventListener(event, ({ pointerType }) => (usingMouse = pointerType === "mouse"));

/** Returns the view to list. That stays the last one while the pointer or the keyboard is on a row, which new records would move. */
export function steady(view) {
  const pointed = document.querySelector(".row:focus-visible") || usingMouse && document.querySelector(".list:hover");
  if (!pointed || listed?.hash !== view.hash || listed.time <= edited || view.overview.store_error) listed = view;
  return listed;
}

export const pausedNote = () => note("Paused while you are on a row");

export function list(view) {
  const { overview: { data, next, total, store_error: storeError }, filters, after } = steady(view);
  if (storeError) return card("Intercepts", null, el("div.list", empty("The store isn't answering.")));
  const paused = JSON.stringify(data) !== JSON.stringify(view.overview.data);
  const named = filters.agent || filters.rule;
  const none = Object.keys(filters).length ? `No record matches.${named ? " Filters take whole names." : ""}` : "Nothing has been intercepted yet.";
  return card("Intercepts", paused ? pausedNote() : note(plural(total.records, "record")),
    el("div.list",
      data.map(row),
      !data.length && empty(after ? "There is nothing older." : none),
      (after || next) && el("footer",
        after && el("a.newest", { href: listLink() }, "Back to the newest"),
        next && el("a.older", { href: listLink({ after: next }) }, "Older"))));
}

const row = (record) =>
  el("a.row", { "data-key": record.id, href: recordLink(record) },
    el("time", { title: dateAndTime(record.time) }, clock(record.time)),
    el("span.outcome", outcomeBadge(record)),
    el("code.name", record.rule),
    el("span.reason",
      isFalseBlock(record) && badge("False block", "warn"),
      record.action === "monitor" && record.outcome !== "monitored" && badge("This rule only monitors"),
      el("bdi", record.reason)),
    el("span.agent", record.agent));

/** Goes back to the row that was open, or to the top of a list that was paged, or narrowed from out of sight. */
export function listMoved(before, view) {
  const section = document.querySelector('[data-key="Intercepts"]');
  if (!section) return;
  if (before.id) return [...section.querySelectorAll(".row")].find((node) => node.dataset.key === before.id)?.focus();
  const filtering = document.getElementById("filters").contains(document.activeElement);
  const outOfSight = section.getBoundingClientRect().top > innerHeight - 100;
  if (before.page !== view.page || filtering || (before.after === view.after && !outOfSight)) return;
  section.scrollIntoView();
  section.querySelector("h2").focus({ preventScroll: true });
}
