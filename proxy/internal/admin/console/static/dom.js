// The one way in which the console makes elements. A string is always a text node, so no data can become markup.

/** Makes an element from "tag.class.class", with optional attributes and listeners. Empty children are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

/** Returns a function that redraws node only when its data changes, so that a poll doesn't take away focus or a selection. */
export function redrawer(node, draw) {
  let drawn;
  return (...data) => {
    const next = JSON.stringify(data);
    if (next !== drawn) fill(node, draw(...data));
    drawn = next;
  };
}

export const card = (title, note, ...body) => el("section.card", el("header", el("h2", title), note), body);
export const note = (...text) => el("span.note", text);
export const empty = (text) => el("p.empty", text);
export const badge = (text, tone = "plain") => el(`span.badge.${tone}`, text);

/** Lays out [name, value] pairs, and leaves out those with no value. */
export const facts = (pairs) =>
  el("dl.facts", pairs.filter(([, value]) => value).map(([name, value]) => el("div", el("dt", name), el("dd", value))));
