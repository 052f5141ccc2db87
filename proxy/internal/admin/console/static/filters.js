// The one set of filters, which governs everything beneath it.
import { address, link, period } from "./address.js";
import { el } from "./dom.js";
import { outcomes } from "./outcome.js";
import { redraw } from "./patch.js";

const windows = [["", "All"], ["5m", "5 min"], ["1h", "Hour"], ["24h", "Day"], ["168h", "Week"]];
const here = (changes) => link(address().path, { choose: address().choose, ...changes });
const apply = (changes) => location.replace(here(changes));

export function showFilters(wanted, view) {
  const { path, filters } = address();
  const custom = filters.since || filters.until;
  redraw(document.getElementById("filters"), wanted && [
    el("div.when",
      el("div.picker", windows.map(([window, name]) =>
        el("a", { href: here(period({ window })), "aria-current": !custom && window === (filters.window ?? "") && "true" }, name))),
      bound("since", "From", filters),
      bound("until", "To", filters),
      Object.keys(filters).length > 0 && el("a.clear", { href: `#${path}` }, "Clear filters")),
    el("div.what",
      text("agent", "Agent", filters, view?.overview?.agents),
      path !== "/actions" && aboutIntercepts(filters, view),
      text("decision_id", "Decision id", filters),
      filters.conversation && el("a.chip", { href: here({ conversation: "" }), title: "Remove this filter" }, "Conversation ", el("bdi", filters.conversation), " ✕")),
  ]);
}

const aboutIntercepts = (filters, view) => [
  text("rule", "Rule", filters, view?.policy.rules.map((rule) => rule.name)),
  el("select", { name: "outcome", "aria-label": "Outcome", change: ({ target }) => apply({ outcome: target.value }) },
    [["", { name: "Any outcome" }], ...outcomes].map(([value, { name }]) => el("option", { value, selected: value === (filters.outcome ?? "") && "" }, name))),
  el("label.marked",
    el("input", { name: "label", type: "checkbox", checked: Boolean(filters.label) && "", change: ({ target }) => apply({ label: target.checked && "false_block" }) }),
    "Marked false"),
];

const text = (name, label, filters, options = []) => [
  el("input", {
    name, type: "search", value: filters[name] ?? "", placeholder: label, "aria-label": label, list: `${name}-options`,
    autocomplete: "off", autocapitalize: "off", spellcheck: "false", input: ({ target }) => apply({ [name]: target.value.trim() }),
  }),
  el("datalist", { id: `${name}-options` }, options.map((value) => el("option", { value }))),
];

/** The fields are in the operator's own time zone, and the address in UTC. A date with no time takes in the whole of that day. */
function bound(name, label, filters) {
  const time = new Date(filters[name]);
  const wholeDay = time.toTimeString().startsWith("00:00:00");
  const shown = new Date(wholeDay && name === "until" ? time - 1 : time);
  const [day = "", minute = ""] = new Date(shown - shown.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 16).split("T") ?? [];
  const change = ({ target }) => {
    const [date, clock] = [...target.parentNode.children].map((input) => input.value);
    apply({ window: "", [name]: date && new Date(`${date}T${clock || (name === "until" ? "24:00" : "00:00")}`).toJSON() });
  };
  return el("label", label,
    el("input", { name, type: "date", value: day, max: "9999-12-30", change }),
    el("input", { name: `${name}_time`, type: "time", value: wholeDay ? "" : minute, "aria-label": `${label}, the time of day`, disabled: !day && "", change }));
}
