// Redraws by changing only what differs, so that a poll leaves alone the focus, a selection and whatever is unfolded.
import { el } from "./dom.js";

const listeners = ["onclick", "oninput", "onchange", "onsubmit"];

/** Makes node's children like the given ones. A child is matched by its data-key, or else by its place among its like. */
export function redraw(node, ...children) {
  const focused = document.activeElement;
  const section = node.contains(focused) && focused.closest("section");
  patchChildren(node, el("div", children));
  if (section && document.activeElement !== focused) {
    (focused.isConnected ? focused : section.querySelector("h2"))?.focus({ preventScroll: true });
  }
}

function keyed(parent) {
  const seen = new Map();
  return new Map([...parent.childNodes].map((child) => {
    const kind = `${child.nodeName} ${child.dataset?.key ?? child.className}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    return [`${kind} ${seen.get(kind)}`, child];
  }));
}

function patchChildren(node, model) {
  const [present, wanted] = [keyed(node), keyed(model)];
  for (const [key, child] of present) if (!wanted.has(key)) child.remove();
  let place = node.firstChild;
  for (const [key, child] of wanted) {
    const kept = present.get(key);
    if (kept) patch(kept, child);
    if (kept && kept === place) place = place.nextSibling;
    else node.insertBefore(kept ?? child, place);
  }
}

function patch(node, model) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (node.data !== model.data) node.data = model.data;
    return;
  }
  const { value, checked } = model;
  for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
    if (name === "open" || node.getAttribute(name) === model.getAttribute(name)) continue;
    if (name === "style") node.style.cssText = model.style.cssText;
    else if (model.hasAttribute(name)) node.setAttribute(name, model.getAttribute(name));
    else node.removeAttribute(name);
  }
  for (const name of listeners) node[name] = model[name];
  patchChildren(node, model);
  if (node.type === "checkbox") node.checked = checked;
  else if (node.matches("input, select") && node.value !== value && !node.isBeingEdited) node.value = value;
}

// What the operator is typing may not be in the address yet. Any other way of moving on ends the edit.
addEventListener("keydown", ({ target }) => (target.isBeingEdited = true));
addEventListener("focusout", ({ target }) => (target.isBeingEdited = false));
