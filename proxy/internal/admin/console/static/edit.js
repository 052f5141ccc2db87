// Buttons that change something at the gateway, and what to say when they fail.
import { el } from "./dom.js";

/** What the last button to be pressed had to say, and what it was about. */
let said = {};

/** subject is the id of what the button changes. work may return a remark. */
export const button = (selector, subject, label, work, attributes) =>
  el(selector, {
    ...attributes,
    click: async ({ detail }) => {
      if (detail > 1) return; // the second click of a double click
      said = { subject, ...await work().then((remark) => ({ remark }), ({ message, status }) => ({ error: message, status })) };
      dispatchEvent(new Event("edited"));
    },
  }, label);

export const failure = (subject) => el("p.error", { role: "alert" }, said.subject === subject && said.error && `That wasn't done. ${said.error}`);
export const remark = (subject) => said.subject === subject && typeof said.remark === "string" && said.remark;

/** An outage is no longer news once it is over, and the page then shows whether the change was made. A refusal stays. */
export function forgetOutage() {
  if (said.error && !(said.status < 500)) said = {};
}
