// The one way in which the console makes elements. A string is always a text node, so no data can become markup.

/** Spells out a bidi override, which would show an amount or a sentence backwards. */
const inOrder = (text) => text.replace(/[\u202d\u202e]/g, (override) => `\\u${override.charCodeAt(0).toString(16)}`);

/** Makes an element from "tag.class.class", with optional attributes and listeners. Empty children are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[`on${name}`] = value;
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(typeof child === "string" ? inOrder(child) : child);
  return node;
}

export const card = (title, note, ...body) => el("section.card", { "data-key": title }, el("header", el("h2", { tabindex: -1 }, title), note), body);
export const stat = (name, value, detail) => el("div.card.stat", el("h2", name), el("strong", value), note(detail));
export const note = (...text) => el("span.note", text);
export const empty = (...text) => el("p.empty", text);
export const badge = (text, tone = "plain") => el(`span.badge.${tone}`, text);

/** Lays out [name, value] pairs, and leaves out those with no value. */
export const facts = (pairs) =>
  el("dl.facts", pairs.filter(([, value]) => value).map(([name, value]) => el("div", el("dt", name), el("dd", value))));

/** Shows lines to paste. Only a secure origin has a clipboard, and elsewhere a click selects them. */
export function pasteable(text) {
  const copy = ({ target }) => navigator.clipboard.writeText(text).then(() => (target.textContent = "Copied"));
  return el("div.paste", el("pre", text), navigator.clipboard && el("button", { type: "button", click: copy }, "Copy"));
}
